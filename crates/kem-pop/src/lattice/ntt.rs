//! ML-KEM's number-theoretic transform (FIPS 203, Algorithms 9 to 12), in constant time.
//!
//! FIPS 203's layers pair coefficients that are 128, 64, ... and at last 2 apart, and the short distances do not
//! suit vectors. This is the same transform in *constant geometry* (Pease's form): every layer pairs entry i of
//! the low half with entry i of the high half, and interleaves the results. That rotates the 8 bits of each
//! position left by one, which brings the next layer's pairs 128 apart again. After the 7 layers, one more
//! rotation restores the standard order. So one loop, which the compiler vectorizes, serves all layers.

use core::mem;

use tacita_kernels::cpu::vectorized;

use crate::ring::{self, Q, add, reduce_once, subtract};

pub(super) type Polynomial = [u16; 256];

/// A public factor for each of 128 pairs, with the quotient ⌊factor · 2^16 / q⌋ that [`times`] needs.
struct Factors {
    values: [u16; 128],
    quotients: [u16; 128],
}

/// The twiddle factors of each layer.
///
/// In layer l, the low l bits of a pair's position number the block of Algorithm 9 that it belongs to. Block b
/// takes ζ to the power BitRev7(2^l + b).
#[expect(clippy::indexing_slicing, reason = "it runs at compile time")]
static TWIDDLES: [Factors; 7] = {
    let (mut layers, mut place) = ([Factors::ZERO; 7], 0);
    while place < 7 * 128 {
        let (blocks, pair) = (1 << (place / 128), place % 128);
        layers[place / 128].set(pair, bit_reverse(blocks + pair % blocks));
        place += 1;
    }
    layers
};

/// Algorithm 11 multiplies pair i modulo X^2 − γ, where γ is ζ to the power 2 BitRev7(i) + 1.
static GAMMAS: Factors = {
    let (mut gammas, mut pair) = (Factors::ZERO, 0);
    while pair < 128 {
        gammas.set(pair, 2 * bit_reverse(pair) + 1);
        pair += 1;
    }
    gammas
};

/// The inverse of 128.
const SCALE: u16 = 3303;

/// `NTT` (Algorithm 9) of each polynomial in a vector, by Cooley-Tukey butterflies.
pub(super) fn forward(vector: &mut [u16]) {
    let mut scratch = [0; 256];
    for polynomial in vector.as_chunks_mut().0 {
        let (mut from, mut to) = (polynomial, &mut scratch);
        for twiddles in &TWIDDLES {
            forward_layer(from, to, twiddles);
            mem::swap(&mut from, &mut to);
        }
        // After an odd number of swaps, `to` is the polynomial again.
        let (low, high) = from.split_at(128);
        for (pair, (&low, &high)) in to.as_chunks_mut().0.iter_mut().zip(low.iter().zip(high)) {
            *pair = [low, high];
        }
    }
    tacita_core::wipe(&mut scratch);
}

/// Evaluates many polynomials of 128 coefficients at each [`root`]. The entries are 128 rows of one length, with a
/// polynomial down each column. It is Algorithm 9 with rows for its pairs, so every butterfly is a long vector.
pub(crate) fn forward_side_by_side(entries: &mut [u16]) {
    for (layer, twiddles) in TWIDDLES.iter().enumerate() {
        let (len, factors) =
            (entries.len() >> layer, twiddles.values.iter().zip(&twiddles.quotients));
        for (block, (&factor, &quotient)) in entries.chunks_exact_mut(len).zip(factors) {
            let (low, high) = block.split_at_mut(len / 2);
            long_butterfly(low, high, factor, quotient);
        }
    }
}

/// Inlined, its test that the halves do not overlap would be made for all blocks at once, and would fail.
#[inline(never)]
fn long_butterfly(low: &mut [u16], high: &mut [u16], factor: u16, quotient: u16) {
    vectorized(
        #[inline(always)]
        move || {
            for (low, high) in low.iter_mut().zip(high) {
                let product = times(factor, quotient, *high);
                (*low, *high) = (add(*low, product), subtract(*low, product));
            }
        },
    );
}

/// The point at which a transform's pair, of 128, is the polynomial's value.
pub(crate) fn root(pair: usize) -> u16 {
    GAMMAS.times(pair, 1)
}

/// The inverse `NTT` (Algorithm 10) of each polynomial, by Gentleman-Sande butterflies. It undoes the steps of
/// [`forward`] from last to first.
pub(crate) fn inverse(vector: &mut [u16]) {
    let mut scratch = [0; 256];
    for polynomial in vector.as_chunks_mut().0 {
        // Each layer doubles the result, which is made up for here.
        let (low, high) = scratch.split_at_mut(128);
        let scale = |entry| times(SCALE, const { quotient(SCALE) }, entry);
        for (&[a, b], (low, high)) in polynomial.as_chunks().0.iter().zip(low.iter_mut().zip(high))
        {
            (*low, *high) = (scale(a), scale(b));
        }
        let (mut from, mut to) = (&mut scratch, polynomial);
        for twiddles in TWIDDLES.iter().rev() {
            inverse_layer(from, to, twiddles);
            mem::swap(&mut from, &mut to);
        }
    }
    tacita_core::wipe(&mut scratch);
}

/// Adds `MultiplyNTTs` of a and b (Algorithms 11 and 12) to `sum`.
pub(super) fn multiply_add(sum: &mut Polynomial, a: &Polynomial, b: &Polynomial) {
    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "every index is under its array's length")]
    fn pairs(sum: &mut Polynomial, a: &Polynomial, b: &Polynomial) {
        let product = |x: u16, y: u16| u32::from(x) * u32::from(y);
        for i in 0..128 {
            let (a0, a1, b0, b1) = (a[2 * i], a[2 * i + 1], b[2 * i], b[2 * i + 1]);
            let even = product(a0, b0).wrapping_add(product(GAMMAS.times(i, a1), b1));
            let odd = product(a0, b1).wrapping_add(product(a1, b0));
            sum[2 * i] = ring::reduce(even.wrapping_add(sum[2 * i].into()));
            sum[2 * i + 1] = ring::reduce(odd.wrapping_add(sum[2 * i + 1].into()));
        }
    }
    vectorized(
        #[inline(always)]
        move || pairs(sum, a, b),
    );
}

#[inline(never)]
fn forward_layer(from: &Polynomial, to: &mut Polynomial, twiddles: &Factors) {
    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "every index is under its array's length")]
    fn butterflies(from: &Polynomial, to: &mut Polynomial, twiddles: &Factors) {
        for i in 0..128 {
            let (low, product) = (from[i], twiddles.times(i, from[128 + i]));
            (to[2 * i], to[2 * i + 1]) = (add(low, product), subtract(low, product));
        }
    }
    vectorized(
        #[inline(always)]
        move || butterflies(from, to, twiddles),
    );
}

#[inline(never)]
fn inverse_layer(from: &Polynomial, to: &mut Polynomial, twiddles: &Factors) {
    #[inline(always)]
    #[expect(clippy::indexing_slicing, reason = "every index is under its array's length")]
    fn butterflies(from: &Polynomial, to: &mut Polynomial, twiddles: &Factors) {
        for i in 0..128 {
            let (a, b) = (from[2 * i], from[2 * i + 1]);
            // Algorithm 10 takes a layer's factors in reverse: each is then minus the inverse of the forward one.
            (to[i], to[128 + i]) = (add(a, b), twiddles.times(127 - i, subtract(b, a)));
        }
    }
    vectorized(
        #[inline(always)]
        move || butterflies(from, to, twiddles),
    );
}

#[expect(clippy::indexing_slicing, reason = "pairs are numbered under 128")]
impl Factors {
    const ZERO: Self = Self { values: [0; 128], quotients: [0; 128] };

    /// Makes a pair's factor ζ = 17 to the power `exponent`, by squaring and multiplying.
    const fn set(&mut self, pair: usize, mut exponent: usize) {
        let (mut power, mut square) = (1, 17);
        while exponent > 0 {
            if exponent % 2 == 1 {
                power = times(square, quotient(square), power);
            }
            (square, exponent) = (times(square, quotient(square), square), exponent / 2);
        }
        (self.values[pair], self.quotients[pair]) = (power, quotient(power));
    }

    #[inline(always)]
    fn times(&self, pair: usize, entry: u16) -> u16 {
        times(self.values[pair], self.quotients[pair], entry)
    }
}

/// `factor` times `entry` modulo q, by Shoup's method. The factor's precomputed quotient gives that of the
/// product, or one less, so all else can be done in 16 bits.
#[inline(always)]
const fn times(factor: u16, quotient: u16, entry: u16) -> u16 {
    let quotient = ((entry as u32 * quotient as u32) >> 16) as u16;
    reduce_once(entry.wrapping_mul(factor).wrapping_sub(quotient.wrapping_mul(Q)))
}

#[expect(clippy::cast_possible_truncation, reason = "the factor is under q")]
const fn quotient(factor: u16) -> u16 {
    (((factor as u32) << 16) / Q as u32) as u16
}

/// FIPS 203's `BitRev7`.
const fn bit_reverse(number: usize) -> usize {
    number.reverse_bits() >> (usize::BITS - 7)
}

#[cfg(test)]
mod tests {
    use tacita_core::Prg;

    use super::*;

    /// Pair i of a transform is the polynomial modulo X^2 − γ: its even and its odd coefficients, each evaluated
    /// at γ.
    fn by_definition(polynomial: &Polynomial) -> Polynomial {
        core::array::from_fn(|place| {
            let gamma = (0..=2 * bit_reverse(place / 2)).fold(1, |power, _| power * 17 % 3329);
            let half = polynomial[place % 2..].iter().step_by(2).rev();
            half.fold(0, |sum, &entry| (sum * gamma + u32::from(entry)) % 3329).try_into().unwrap()
        })
    }

    #[test]
    fn the_transform_matches_its_definition_and_is_undone() {
        let prg = &mut Prg::new(&[1; 32]);
        let mut random = || core::array::from_fn(|_| u16::from_le_bytes(prg.bytes()) % Q);
        let polynomials = [[0; 256], [Q - 1; 256], random(), random()];
        let mut vector = polynomials;
        forward(vector.as_flattened_mut());
        assert_eq!(vector, polynomials.each_ref().map(by_definition));
        inverse(vector.as_flattened_mut());
        assert_eq!(vector, polynomials);
    }
}
