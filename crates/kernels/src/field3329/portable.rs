//! The twin that defines the result.

#![allow(
    clippy::inline_always,
    reason = "a loop around a reduction must be compiled for the caller's vectors"
)]

use super::{Block, LANES, Q};

pub(super) fn add_combination(sum: &mut [Block], factors: &[u16], terms: &[Block]) {
    let stride = sum.len();
    for (place, sum) in sum.iter_mut().enumerate() {
        let mut sums = sum.map(u32::from);
        for (&factor, term) in factors.iter().zip(terms.iter().skip(place).step_by(stride)) {
            add(&mut sums, &[factor; LANES], term);
        }
        *sum = sums.map(reduce);
    }
}

pub(super) fn add_convolutions(sum: &mut Block, pairs: &[[&[Block]; 2]]) {
    let mut sums = sum.map(u32::from);
    for (a, b) in pairs.iter().flat_map(|[a, b]| a.iter().zip(b.iter().rev())) {
        add(&mut sums, a, b);
    }
    *sum = sums.map(reduce);
}

fn add(sums: &mut [u32; LANES], a: &Block, b: &Block) {
    for (sum, (&a, &b)) in sums.iter_mut().zip(a.iter().zip(b)) {
        *sum = sum.wrapping_add(u32::from(a).wrapping_mul(b.into()));
    }
}

/// Modulo 3329, by Barrett's method: a multiplication gives the quotient, or one less.
#[inline(always)]
#[must_use]
#[expect(clippy::cast_possible_truncation, reason = "the rest is under 2 Q")]
pub fn reduce(word: u32) -> u16 {
    const RECIPROCAL: u64 = (1 << 32) / Q as u64;
    let quotient = (u64::from(word).wrapping_mul(RECIPROCAL) >> 32) as u32;
    reduce_once(word.wrapping_sub(quotient.wrapping_mul(Q.into())) as u16)
}

/// The same for a number under twice that: it subtracts 3329, and adds it back under the mask of the sign.
#[inline(always)]
#[must_use]
pub const fn reduce_once(number: u16) -> u16 {
    let less = number.wrapping_sub(Q);
    less.wrapping_add((less.cast_signed() >> 15).cast_unsigned() & Q)
}
