//! Keccak-f\[1600\] on four states with AVX2.
//!
//! The `keccak` crate has such a kernel too, but it transposes the states for each call and spills most of them
//! in each round. This one goes from one aligned buffer to another a row at a time, in little over half the time.

#![expect(unsafe_code, reason = "a kernel")]
#![allow(clippy::wildcard_imports, reason = "the intrinsics")]
#![expect(clippy::indexing_slicing, reason = "every index is a constant once loops are unrolled")]

use core::arch::x86_64::*;
use core::mem::{self, transmute};

use super::states::{States, Words};
use crate::cpu::Avx2;

/// How far ρ turns each word (FIPS 202, Algorithm 2).
const OFFSETS: [i32; 25] = {
    let (mut offsets, mut x, mut y, mut t) = ([0; 25], 1, 0, 0);
    while t < 24 {
        offsets[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
        (x, y, t) = (y, (2 * x + 3 * y) % 5, t + 1);
    }
    offsets
};

/// What ι adds in each round (Algorithms 5 and 6).
const ROUND_CONSTANTS: [u64; 24] = {
    let (mut constants, mut register, mut t) = ([0; 24], 1u8, 0);
    while t < 7 * 24 {
        constants[t / 7] |= (register as u64 & 1) << ((1 << (t % 7)) - 1);
        (register, t) = ((register << 1) ^ ((register >> 7) * 0x71), t + 1);
    }
    constants
};

type Row = [__m256i; 5];

/// Leaves the last round's input in `scratch`.
#[inline]
pub(super) fn permute(_: Avx2, states: &mut States, scratch: &mut States) {
    // SAFETY: only a CPU with AVX2 can make the token.
    unsafe { rounds(states, scratch) }
}

#[target_feature(enable = "avx2")]
fn rounds(states: &mut States, scratch: &mut States) {
    let mut parities = [_mm256_setzero_si256(); 5];
    for row in states.as_chunks::<5>().0 {
        for (parity, &words) in parities.iter_mut().zip(row) {
            *parity = _mm256_xor_si256(*parity, load(words));
        }
    }
    // If the compiler could tell the buffers apart, it would try to hold them in registers.
    let (mut from, mut to) = core::hint::black_box((states, scratch));
    for &constant in &ROUND_CONSTANTS {
        let mut theta = parities;
        for x in 0..5 {
            theta[x] = _mm256_xor_si256(parities[(x + 4) % 5], rotate(parities[(x + 1) % 5], 1));
        }
        row::<0>(from, to, &theta, constant, &mut parities);
        row::<1>(from, to, &theta, constant, &mut parities);
        row::<2>(from, to, &theta, constant, &mut parities);
        row::<3>(from, to, &theta, constant, &mut parities);
        row::<4>(from, to, &theta, constant, &mut parities);
        mem::swap(&mut from, &mut to);
    }
}

/// Makes row `Y` of a round's output, and counts it in the columns' parities for the next round.
#[inline]
#[target_feature(enable = "avx2")]
fn row<const Y: usize>(from: &States, to: &mut States, theta: &Row, iota: u64, parities: &mut Row) {
    let mut moved = *theta;
    for (x, moved) in moved.iter_mut().enumerate() {
        let column = (x + 3 * Y) % 5;
        let source = column + 5 * x;
        *moved = rotate(_mm256_xor_si256(load(from[source]), theta[column]), OFFSETS[source]);
    }
    for x in 0..5 {
        let chi = _mm256_andnot_si256(moved[(x + 1) % 5], moved[(x + 2) % 5]);
        let mut words = _mm256_xor_si256(moved[x], chi);
        if (x, Y) == (0, 0) {
            words = _mm256_xor_si256(words, _mm256_set1_epi64x(iota.cast_signed()));
        }
        parities[x] = if Y == 0 { words } else { _mm256_xor_si256(parities[x], words) };
        // SAFETY: both types are 32 plain bytes.
        to[x + 5 * Y] = unsafe { transmute::<__m256i, Words>(words) };
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn rotate(words: __m256i, bits: i32) -> __m256i {
    let left = _mm256_sll_epi64(words, _mm_cvtsi32_si128(bits));
    _mm256_or_si256(left, _mm256_srl_epi64(words, _mm_cvtsi32_si128(64 - bits)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn load(words: Words) -> __m256i {
    // SAFETY: both types are 32 plain bytes.
    unsafe { transmute::<Words, __m256i>(words) }
}
