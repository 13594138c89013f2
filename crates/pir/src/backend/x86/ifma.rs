//! The integers modulo p = 2^255 − 19, eight at a time on AVX-512 IFMA. It is for public numbers.
//!
//! An element has five limbs of 51 bits. Every operation leaves them below 2^51 + 2^16, so that any result
//! can be multiplied.

#![allow(clippy::wildcard_imports, reason = "the intrinsics")]
#![expect(
    clippy::indexing_slicing,
    reason = "every index is a constant once the loops are unrolled"
)]
#![expect(clippy::wrong_self_convention, reason = "elements are too large to copy")]

use core::arch::x86_64::*;
use core::array;
use core::mem::transmute;

const BITS: u32 = 51;
const MASK: u64 = (1 << BITS) - 1;

#[derive(Clone, Copy)]
pub(crate) struct Elements([__m512i; 5]);

#[derive(Clone, Copy)]
pub(crate) struct Lane([u64; 5]);

impl Elements {
    /// Reads little-endian numbers, less their top bits.
    #[target_feature(enable = "avx512f")]
    pub(super) fn from_bytes(numbers: &[[u8; 32]; 8]) -> Self {
        let limb = |bytes: &[u8; 32], i: usize| {
            // The last limb starts within the last eight bytes.
            let start = (51 * i / 8).min(24);
            u64::from_le_bytes(array::from_fn(|k| bytes[start + k])) >> (51 * i - 8 * start) & MASK
        };
        let lanes = numbers.each_ref().map(|bytes| Lane(array::from_fn(|i| limb(bytes, i))));
        Self::from_lanes(lanes.each_ref())
    }

    /// The numbers, reduced and little-endian.
    pub(super) fn to_bytes(&self) -> [[u8; 32]; 8] {
        self.to_lanes().map(|Lane(limbs)| {
            // The number is below 2p, and at least p just if adding 19 carries out of it.
            let excess = limbs.iter().fold(19, |carry, limb| (limb + carry) >> BITS);
            let (mut bytes, mut carry) = ([0; 32], 19 * excess);
            for (limb, offset) in limbs.into_iter().zip((0..).step_by(51)) {
                let sum = limb + carry;
                carry = sum >> BITS;
                let word = ((sum & MASK) << (offset % 8)).to_le_bytes();
                bytes[offset / 8..].iter_mut().zip(word).for_each(|(byte, part)| *byte |= part);
            }
            bytes
        })
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    pub(super) fn from_lanes(lanes: [&Lane; 8]) -> Self {
        let mut limbs = [[0; 8]; 5];
        for (at, lane) in lanes.into_iter().enumerate() {
            for (limbs, limb) in limbs.iter_mut().zip(lane.0) {
                limbs[at] = limb;
            }
        }
        // SAFETY: both types are plain integers, and have the same size.
        Self(unsafe { transmute::<[[u64; 8]; 5], [__m512i; 5]>(limbs) })
    }

    pub(super) fn to_lanes(&self) -> [Lane; 8] {
        // SAFETY: as above.
        let limbs = unsafe { transmute::<[__m512i; 5], [[u64; 8]; 5]>(self.0) };
        array::from_fn(|at| Lane(limbs.map(|limbs| limbs[at])))
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(super) fn plus(&self, other: &Self) -> Self {
        let mut sums = self.0;
        for (sum, limb) in sums.iter_mut().zip(other.0) {
            *sum = _mm512_add_epi64(*sum, limb);
        }
        carry(&sums)
    }

    /// Adding 2p keeps each limb above zero.
    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(super) fn minus(&self, other: &Self) -> Self {
        let mut sums = self.0;
        for (i, sum) in sums.iter_mut().enumerate() {
            let twice_p = splat(2 * (MASK - if i == 0 { 18 } else { 0 }));
            *sum = _mm512_sub_epi64(_mm512_add_epi64(*sum, twice_p), other.0[i]);
        }
        carry(&sums)
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(super) fn times(&self, other: &Self) -> Self {
        // The high half of a product starts at bit 52, and so counts twice in the next column.
        let mut columns = [splat(0); 10];
        for i in 0..5 {
            for j in 0..5 {
                columns[i + j + 1] =
                    _mm512_madd52hi_epu64(columns[i + j + 1], self.0[i], other.0[j]);
            }
        }
        for column in &mut columns {
            *column = _mm512_add_epi64(*column, *column);
        }
        for i in 0..5 {
            for j in 0..5 {
                columns[i + j] = _mm512_madd52lo_epu64(columns[i + j], self.0[i], other.0[j]);
            }
        }
        // What passes 2^255 comes back times 19.
        let mut limbs = [splat(0); 5];
        for (i, limb) in limbs.iter_mut().enumerate() {
            let over = columns[i + 5];
            let shifted =
                _mm512_add_epi64(_mm512_slli_epi64::<4>(over), _mm512_slli_epi64::<1>(over));
            *limb = _mm512_add_epi64(_mm512_add_epi64(columns[i], over), shifted);
        }
        carry(&limbs)
    }
}

/// Takes limbs below 2^62.
#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn carry(limbs: &[__m512i; 5]) -> Elements {
    let mut carried = *limbs;
    for (i, limb) in carried.iter_mut().enumerate() {
        let low = _mm512_and_si512(*limb, splat(MASK));
        let over = _mm512_srli_epi64::<BITS>(limbs[(i + 4) % 5]);
        *limb = match i {
            0 => _mm512_madd52lo_epu64(low, over, splat(19)),
            _ => _mm512_add_epi64(low, over),
        };
    }
    Elements(carried)
}

#[inline]
#[target_feature(enable = "avx512f")]
fn splat(word: u64) -> __m512i {
    _mm512_set1_epi64(word.cast_signed())
}
