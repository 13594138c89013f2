//! Checking a server's points, and multiplying each by a secret, in constant time.
//!
//! The subgroup check (Scott, ePrint 2021/1130) multiplies P by the curve's 64-bit parameter z, twice. That
//! leaves zP, and an endomorphism gives z²P and z³P for free. With the scalar written in base z, the product
//! then takes 63 doublings, where the usual GLV split into two halves would take 127.
//!
//! Each step adds one of ±P ± zP ± z²P ± z³P to a doubled sum, whose coefficients are even. The two can be
//! equal or opposite only by wrapping around q in the last step, for a negligible share of scalars.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::ct::Mask;

use super::decompress;
use super::field::Fp;
use super::g1::Affine;
use super::kernel::Kernel;
use super::table::select;
use crate::backend::G1_LEN;
use crate::scalar::{self, Scalar};

/// The size of the curve's parameter, which is negative.
const Z: u64 = 0xd201_0000_0001_0000;
/// The cube root of one for which (BETA x, -y) is z² (x, y), in the subgroup and nowhere else.
const BETA: [u64; 6] = [
    0x2e01_ffff_fffe_fffe,
    0xde17_d813_620a_0002,
    0xddb3_a93b_e6f8_9688,
    0xba69_c607_6a0f_77ea,
    0x5f19_672f_df76_ce51,
    0,
];

/// Each point times its scalar, unless one is malformed or outside the subgroup.
pub(super) fn multiply(
    kernel: &dyn Kernel,
    encoded: &[[u8; G1_LEN]],
    scalars: &[Scalar],
) -> Option<Secret<Vec<Affine>>> {
    let points = decompress::points_vartime(kernel, encoded)?;
    let beta = Fp::from_words(BETA);
    let endomorphism = |point: &Affine| Affine { x: &point.x * &beta, ..point.negated() };
    let first = times_z_vartime(kernel, &points)?;
    let second = times_z_vartime(kernel, &first)?;
    if !points.iter().zip(second.iter()).all(|(point, second)| endomorphism(point) == *second) {
        return None;
    }
    let third: Vec<_> = first.iter().map(endomorphism).collect();

    // A point's table is P ± zP ± z²P ± z³P. Each round splits every entry in two, by subtracting and
    // adding the next term, so that a point's eight entries end up side by side.
    let mut tables = Secret::new(points);
    for (terms, entries) in [(&*first, 1), (&*second, 2), (&third, 4)] {
        let [mut twice, mut signed] = [(); 2].map(|()| Vec::with_capacity(2 * tables.len()));
        for (table, term) in tables.chunks(entries).zip(terms) {
            let pair = [term.negated(), *term];
            for &entry in table {
                twice.extend_from_slice(&[entry; 2]);
                signed.extend_from_slice(&pair);
            }
        }
        let mut sums = kernel.lanes(&twice);
        sums.add(&signed);
        tables = sums.sums();
    }

    // One bit from each of the four digits picks an entry and its sign. The rest is double-and-add.
    let digits = signs(scalars);
    let column = |terms: &mut [Affine], bit: u32| {
        for ((term, table), digits) in terms.iter_mut().zip(tables.chunks(8)).zip(digits.iter()) {
            let number = digits.iter().fold(0, |number, digit| 2 * number + (digit >> bit & 1));
            select(term, table, 2 * number.to_le_bytes()[0].cast_signed() - 15);
        }
    };
    let mut terms = Secret::new(vec![Affine::default(); encoded.len()]);
    column(&mut terms, 63);
    let mut sums = kernel.lanes(&terms);
    for bit in (0..63).rev() {
        column(&mut terms, bit);
        sums.double();
        sums.add(&terms);
    }
    Some(sums.sums())
}

/// Each point times z, by double-and-add.
///
/// A multiple this short is never plus or minus a point of the subgroup, so a failure is a refusal.
pub(super) fn times_z_vartime(
    kernel: &dyn Kernel,
    points: &[Affine],
) -> Option<Secret<Vec<Affine>>> {
    let mut sums = kernel.lanes(points);
    for bit in (0..63).rev() {
        sums.double();
        if Z >> bit & 1 == 1 {
            sums.add(points);
        }
    }
    // The server knows its own points.
    (!sums.is_spoiled().declassify()).then(|| sums.sums())
}

/// Each scalar's four digits in base z, lowest first, where a set bit counts +1 and a clear bit -1.
fn signs(scalars: &[Scalar]) -> Secret<Vec<[u64; 4]>> {
    // Read so, a word m is worth 2m - (2^64 - 1).
    let offset =
        (0..4).fold(Scalar::zero(), |sum, _| sum * Scalar::from(Z) + Scalar::from(u64::MAX));
    let half = Scalar::from(2).invert().unwrap_or(Scalar::zero());
    (scalars.iter())
        .map(|scalar| {
            let mut words = scalar::words(&((scalar + offset) * half).to_bytes());
            [4, 3, 2, 1].map(|len| divide_by_z(words.split_at_mut(len).0))
        })
        .collect()
}

/// Long division by a reciprocal, after Möller and Granlund. Returns the remainder.
#[expect(clippy::cast_possible_truncation, reason = "takes each word")]
fn divide_by_z(words: &mut [u64]) -> u64 {
    // It has a 65th bit, which is left out.
    const RECIPROCAL: u64 = (u128::MAX / Z as u128) as u64;
    let mut remainder = 0u64;
    for word in words.iter_mut().rev() {
        let dividend = u128::from(remainder) << 64 | u128::from(*word);
        let estimate = dividend.wrapping_add(u128::from(remainder) * u128::from(RECIPROCAL));
        // For this divisor the estimate falls short by less than 1.4, so the digit by at most one.
        let digit = (estimate >> 64) as u64;
        let rest = dividend.wrapping_sub(u128::from(digit) * u128::from(Z));
        let less = rest.wrapping_sub(Z.into());
        let mut result = [digit, rest as u64];
        Mask::from_bit(!(less >> 127) as u64)
            .assign(&mut result, &[digit.wrapping_add(1), less as u64]);
        [*word, remainder] = result;
    }
    remainder
}

#[cfg(test)]
mod tests {
    use tacita_core::Prg;
    use tacita_core::rand_core::Rng;

    use super::*;

    #[test]
    fn division_matches_the_compilers() {
        let (prg, z) = (&mut Prg::new(&[1; 32]), u128::from(Z));
        let quotients =
            [0, 1, Z - 1, Z, u64::MAX].into_iter().chain((0..2000).map(|_| prg.next_u64()));
        for dividend in quotients.flat_map(|q| [0, 1, z / 2, z - 1].map(|r| u128::from(q) * z + r))
        {
            let mut words = [dividend & u128::from(u64::MAX), dividend >> 64]
                .map(|word| word.try_into().unwrap());
            assert_eq!(u128::from(divide_by_z(&mut words)), dividend % z);
            assert_eq!(words.map(u128::from), [dividend / z, 0]);
        }
    }
}
