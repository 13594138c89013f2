//! Sums of products that are reduced modulo q only once, at the end.
//!
//! A share is used twice and then dropped, so reducing it first would cost more than both uses.

use zeroize::DefaultIsZeroes;

use crate::scalar::{self, Scalar};

/// A scalar's words, least significant first.
pub(super) type Weight = [u64; 4];

/// For each power of 2^64, the sum of its products, and how often that has wrapped.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum([(u128, u64); 10]);

impl DefaultIsZeroes for Sum {}

pub(super) fn weights(scalars: &[Scalar]) -> alloc::vec::Vec<Weight> {
    scalars.iter().map(|scalar| scalar::words(&scalar.to_bytes())).collect()
}

impl Sum {
    #[inline]
    pub(super) fn add(&mut self, weight: &Weight, share: &scalar::Long) {
        for (power, &a) in weight.iter().enumerate() {
            for ((sum, wraps), &b) in self.0.split_at_mut(power).1.iter_mut().zip(share) {
                let wrapped;
                (*sum, wrapped) = sum.overflowing_add(u128::from(a) * u128::from(b));
                *wraps = wraps.wrapping_add(wrapped.into());
            }
        }
    }

    #[expect(clippy::cast_possible_truncation, reason = "takes each word")]
    pub(super) fn reduce(&self) -> Scalar {
        let (mut words, mut carry) = ([[0; 8]; 16], [0u128; 2]);
        for (word, &(sum, wraps)) in words.iter_mut().zip(self.0.iter().chain(&[(0, 0); 3])) {
            let low = carry[0] + u128::from(sum as u64);
            *word = (low as u64).to_le_bytes();
            carry = [carry[1] + (sum >> 64) + (low >> 64), wraps.into()];
        }
        let mut halves = words.as_flattened().as_chunks().0.iter().map(Scalar::from_bytes_wide);
        let [low, high] = [(); 2].map(|()| halves.next().unwrap_or(Scalar::zero()));
        low + high * TWO_TO_THE_512
    }
}

const TWO_TO_THE_512: Scalar = Scalar::from_raw([0, 0, 1, 0]).square().square();

#[cfg(test)]
mod tests {
    use tacita_core::Prg;

    use super::*;

    #[test]
    fn matches_reducing_at_each_step() {
        let prg = &mut Prg::new(&[1; 32]);
        let random = (0..300).map(|_| {
            (scalar::random(prg), core::array::from_fn(|_| i128::from_le_bytes(prg.bytes()) >> 7))
        });
        let (mut sum, mut expected) = (Sum::default(), Scalar::zero());
        for (weight, wide) in random.chain(core::iter::repeat_n((-Scalar::one(), [-1; 6]), 20_000))
        {
            sum.add(&weights(&[weight])[0], &scalar::carry(&wide));
            expected += weight * scalar::reduce(&wide);
            assert_eq!(sum.reduce(), expected);
        }
    }
}
