//! ML-KEM's number-theoretic transform (FIPS 203, Algorithms 9 to 12), in constant time.

use tacita_kernels::cpu::vectorized;

use crate::ring::{Q, reduce_once};

pub(super) type Polynomial = [u16; 256];

/// A public factor, with the quotient that makes a product by it cheap (Shoup's method).
#[derive(Clone, Copy)]
struct Factor {
    value: u16,
    quotient: u16,
}

/// 17 to the power of each 7-bit number, reversed.
const ZETAS: [Factor; 128] = powers(1, 0);
/// The same for twice the number, plus one.
const GAMMAS: [Factor; 128] = powers(2, 1);
/// The inverse of 128.
const SCALE: Factor = Factor::new(3303);

/// Transforms each polynomial of a vector.
pub(super) fn forward(vector: &mut [u16]) {
    #[inline(always)]
    fn layer<const LEN: usize>(polynomial: &mut Polynomial) {
        let pairs = polynomial.as_chunks_mut::<LEN>().0.as_chunks_mut().0;
        for ([low, high], zeta) in pairs.iter_mut().zip(ZETAS.split_at(128 / LEN).1) {
            for (low, high) in low.iter_mut().zip(high) {
                let product = zeta.times(*high);
                (*low, *high) = (add(*low, product), subtract(*low, product));
            }
        }
    }
    for polynomial in vector.as_chunks_mut().0 {
        vectorized(
            #[inline(always)]
            || {
                layer::<128>(polynomial);
                layer::<64>(polynomial);
                layer::<32>(polynomial);
                layer::<16>(polynomial);
                layer::<8>(polynomial);
                layer::<4>(polynomial);
                layer::<2>(polynomial);
            },
        );
    }
}

pub(super) fn inverse(vector: &mut [u16]) {
    #[inline(always)]
    fn layer<const LEN: usize>(polynomial: &mut Polynomial) {
        let pairs = polynomial.as_chunks_mut::<LEN>().0.as_chunks_mut().0;
        for ([low, high], zeta) in pairs.iter_mut().zip(ZETAS.split_at(256 / LEN).0.iter().rev()) {
            for (low, high) in low.iter_mut().zip(high) {
                (*low, *high) = (add(*low, *high), zeta.times(subtract(*high, *low)));
            }
        }
    }
    for polynomial in vector.as_chunks_mut().0 {
        vectorized(
            #[inline(always)]
            || {
                layer::<2>(polynomial);
                layer::<4>(polynomial);
                layer::<8>(polynomial);
                layer::<16>(polynomial);
                layer::<32>(polynomial);
                layer::<64>(polynomial);
                layer::<128>(polynomial);
                for entry in polynomial {
                    *entry = SCALE.times(*entry);
                }
            },
        );
    }
}

/// Adds the product of two transforms.
pub(super) fn multiply_add(sum: &mut Polynomial, a: &Polynomial, b: &Polynomial) {
    let factors = a.as_chunks().0.iter().zip(b.as_chunks().0).zip(&GAMMAS);
    vectorized(
        #[inline(always)]
        || {
            for ([even, odd], ((&[a0, a1], &[b0, b1]), gamma)) in
                sum.as_chunks_mut().0.iter_mut().zip(factors)
            {
                *even = sum_of_products(*even, [a0, b0], [gamma.times(a1), b1]);
                *odd = sum_of_products(*odd, [a0, b1], [a1, b0]);
            }
        },
    );
}

#[inline(always)]
fn sum_of_products(sum: u16, [a, b]: [u16; 2], [c, d]: [u16; 2]) -> u16 {
    let products = (u32::from(a) * u32::from(b)).wrapping_add(u32::from(c) * u32::from(d));
    crate::ring::reduce(products.wrapping_add(sum.into()))
}

#[inline(always)]
fn add(a: u16, b: u16) -> u16 {
    reduce_once(a.wrapping_add(b))
}

#[inline(always)]
pub(super) fn subtract(a: u16, b: u16) -> u16 {
    reduce_once(a.wrapping_add(Q).wrapping_sub(b))
}

#[expect(clippy::cast_possible_truncation, reason = "each result is under 2^16")]
impl Factor {
    const fn new(value: u32) -> Self {
        Self { value: value as u16, quotient: ((value << 16) / Q as u32) as u16 }
    }

    #[inline(always)]
    fn times(self, entry: u16) -> u16 {
        let quotient = ((u32::from(entry) * u32::from(self.quotient)) >> 16) as u16;
        reduce_once(entry.wrapping_mul(self.value).wrapping_sub(quotient.wrapping_mul(Q)))
    }
}

#[expect(clippy::indexing_slicing, reason = "it runs at compile time")]
const fn powers(scale: usize, offset: usize) -> [Factor; 128] {
    let (mut table, mut index) = ([Factor::new(0); 128], 0usize);
    while index < 128 {
        let (mut power, mut exponent) =
            (1, scale * (index.reverse_bits() >> (usize::BITS - 7)) + offset);
        while exponent > 0 {
            (power, exponent) = (power * 17 % Q as u32, exponent - 1);
        }
        table[index] = Factor::new(power);
        index += 1;
    }
    table
}
