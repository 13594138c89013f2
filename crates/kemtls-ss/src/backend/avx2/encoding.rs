//! Coefficients of `bits` bits each, from 1 to 12, to and from bytes: section 4.2.1 of FIPS 203.

use alloc::vec::Vec;
use core::arch::x86_64::{
    __m256i, _mm256_add_epi32, _mm256_and_si256, _mm256_blend_epi16, _mm256_blend_epi32,
    _mm256_castsi256_si128, _mm256_cmpgt_epi16, _mm256_extracti128_si256, _mm256_madd_epi16,
    _mm256_mulhi_epu16, _mm256_mulhrs_epi16, _mm256_mullo_epi16, _mm256_mullo_epi32,
    _mm256_or_si256, _mm256_set_m128i, _mm256_set1_epi16, _mm256_set1_epi32, _mm256_set1_epi64x,
    _mm256_setr_epi32, _mm256_setr_epi64x, _mm256_setzero_si256, _mm256_shuffle_epi8,
    _mm256_slli_epi16, _mm256_sllv_epi32, _mm256_sllv_epi64, _mm256_srli_epi32, _mm256_srli_epi64,
    _mm256_srlv_epi32, _mm256_srlv_epi64, _mm256_sub_epi16, _mm256_unpackhi_epi64,
};

use super::vector::{Poly, Q, ZERO, canonical, load_bytes, store_bytes};

/// The length of a polynomial of whole coefficients.
pub(super) const POLY_LEN: usize = 384;
/// Loads and stores have sixteen bytes, and so may pass the end of what they mean by up to so many.
pub(super) const SLACK: usize = 16;

/// Algorithm 6, `ByteDecode`, without its reduction, for sixteen coefficients at a time.
///
/// Eight coefficients fill exactly `bits` bytes, so each half of a register is loaded from a whole byte on. A
/// byte shuffle gives each 32-bit lane the four bytes that its pair of coefficients starts in. Shifts then
/// align the pair, and move its second to the lane's upper half.
pub(super) struct Unpacker {
    bits: usize,
    /// These two move each pair of coefficients to the bottom of a 32-bit lane.
    sources: __m256i,
    shifts: __m256i,
    /// The shift that takes the second of a pair to the lane's upper half.
    gap: __m256i,
    mask: __m256i,
}

impl Unpacker {
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn new(bits: u8) -> Self {
        let d = i32::from(bits);
        // The bit at which each pair starts. Its byte, and the next three, are the sources of that lane.
        let starts = _mm256_setr_epi32(0, 2 * d, 4 * d, 6 * d, 0, 2 * d, 4 * d, 6 * d);
        let first =
            _mm256_mullo_epi32(_mm256_srli_epi32::<3>(starts), _mm256_set1_epi32(0x0101_0101));
        Self {
            bits: bits.into(),
            sources: _mm256_add_epi32(first, _mm256_set1_epi32(0x0302_0100)),
            shifts: _mm256_and_si256(starts, _mm256_set1_epi32(7)),
            gap: _mm256_set1_epi32(16 - d),
            mask: _mm256_set1_epi16((1 << bits) - 1),
        }
    }

    /// The coefficients from `16 * index` on. The bytes have [`SLACK`] after them.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn get(&self, bytes: &[u8], index: usize) -> __m256i {
        let bytes = &bytes[2 * self.bits * index..];
        let halves = _mm256_set_m128i(load_bytes(&bytes[self.bits..]), load_bytes(bytes));
        let pairs = _mm256_srlv_epi32(_mm256_shuffle_epi8(halves, self.sources), self.shifts);
        let spread = _mm256_blend_epi16::<0xaa>(pairs, _mm256_sllv_epi32(pairs, self.gap));
        _mm256_and_si256(spread, self.mask)
    }
}

/// Algorithm 6 for a whole polynomial. It takes `32 * bits` bytes.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn unpack(bytes: &[u8], bits: u8) -> Poly {
    let (mut padded, mut poly, unpacker) = ([0; POLY_LEN + SLACK], ZERO, Unpacker::new(bits));
    padded[..bytes.len()].copy_from_slice(bytes);
    for (index, x) in poly.iter_mut().enumerate() {
        *x = unpacker.get(&padded, index);
    }
    poly
}

/// Algorithm 5, `ByteEncode`. It takes coefficients in `0..2^bits`, and appends their bytes.
///
/// Neighbours are joined three times over: two in 32 bits, four in 64, and eight in 128. Those eight are `bits`
/// whole bytes, and each store overwrites the unused end of the last.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn pack(poly: &Poly, bits: u8, out: &mut Vec<u8>) {
    let (mut padded, d, len) = ([0; POLY_LEN + SLACK], i64::from(bits), usize::from(bits));
    // The second four go above the first, and what overflows 64 bits goes to the upper lane. A shift by 64
    // gives zero.
    let up = _mm256_setr_epi64x(4 * d, 64, 4 * d, 64);
    let down = _mm256_setr_epi64x(0, 64 - 4 * d, 0, 64 - 4 * d);
    for (index, &x) in poly.iter().enumerate() {
        let twos = _mm256_madd_epi16(x, _mm256_set1_epi32(1 | 1 << (16 + bits)));
        let fours = _mm256_or_si256(
            _mm256_blend_epi32::<0xaa>(twos, _mm256_setzero_si256()),
            _mm256_sllv_epi64(_mm256_srli_epi64::<32>(twos), _mm256_set1_epi64x(2 * d)),
        );
        let eights = _mm256_or_si256(
            _mm256_srlv_epi64(fours, down),
            _mm256_sllv_epi64(_mm256_unpackhi_epi64(fours, fours), up),
        );
        store_bytes(&mut padded[2 * index * len..], _mm256_castsi256_si128(eights));
        store_bytes(&mut padded[(2 * index + 1) * len..], _mm256_extracti128_si256::<1>(eights));
    }
    out.extend_from_slice(&padded[..32 * len]);
}

/// Compress and then `ByteEncode`. It takes any coefficients, rounds x·2^bits/q for at most 11 bits, and
/// appends the bytes.
///
/// A division could leak x by its time. So the quotient is estimated with a multiplication, and its remainder,
/// which is exact in 16 bits, says how much to add.
#[target_feature(enable = "avx2")]
#[expect(clippy::cast_possible_truncation, reason = "the ratio is below 2^12")]
#[inline(never)]
pub(super) fn compress(poly: &mut Poly, bits: u8, out: &mut Vec<u8>) {
    // 2^(12 + bits) / q, rounded down.
    let ratio = _mm256_set1_epi16((const { (1 << 23) / Q as i32 } >> (11 - bits)) as i16);
    for x in &mut *poly {
        // The estimate is short of x * 2^bits / q by less than 2, so the rest is below 2q.
        let residue = canonical(*x);
        let estimate = _mm256_mulhi_epu16(_mm256_slli_epi16::<4>(residue), ratio);
        let rest = _mm256_sub_epi16(
            _mm256_mullo_epi16(residue, _mm256_set1_epi16(1 << bits)),
            _mm256_mullo_epi16(estimate, _mm256_set1_epi16(Q)),
        );
        // Rounding adds one past q/2, and another past 3q/2. A comparison that holds gives −1.
        let once = _mm256_cmpgt_epi16(rest, _mm256_set1_epi16(Q / 2));
        let twice = _mm256_cmpgt_epi16(rest, _mm256_set1_epi16(Q + Q / 2));
        let rounded = _mm256_sub_epi16(_mm256_sub_epi16(estimate, once), twice);
        *x = _mm256_and_si256(rounded, _mm256_set1_epi16((1 << bits) - 1));
    }
    pack(poly, bits, out);
}

/// `ByteDecode` and then Decompress. It takes `32 * bits` bytes, and gives coefficients in `0..q`.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn decompress(bytes: &[u8], bits: u8) -> Poly {
    let mut poly = unpack(bytes, bits);
    for x in &mut poly {
        // x/2^bits in fixed point with 15 bits, by which `mulhrs` multiplies q and rounds.
        let fraction = _mm256_mullo_epi16(*x, _mm256_set1_epi16(1 << (15 - bits)));
        *x = _mm256_mulhrs_epi16(fraction, _mm256_set1_epi16(Q));
    }
    poly
}

#[cfg(test)]
mod tests {
    use core::array;

    use super::*;
    use crate::backend::avx2::vector::{load, store};
    use crate::backend::avx2::with_avx2;

    #[test]
    fn every_coefficient_is_rounded_and_packed_as_the_standard_says() {
        #[target_feature(enable = "avx2")]
        fn test() {
            let q = i32::from(Q);
            for bits in [1, 4, 5, 10, 11] {
                for start in (i16::MIN..=i16::MAX).step_by(256) {
                    let values: Vec<i16> = (start..=start + 255).collect();
                    let (mut poly, mut bytes) =
                        (array::from_fn(|i| load(values.as_chunks().0[i])), Vec::new());
                    compress(&mut poly, bits, &mut bytes);
                    let (back, len) = (decompress(&bytes, bits).map(store), usize::from(bits));
                    for (index, x) in values.into_iter().enumerate() {
                        let y = ((i32::from(x).rem_euclid(q) << bits) + q / 2) / q % (1 << bits);
                        let bit = |at: usize| i32::from(bytes[at / 8] >> (at % 8) & 1);
                        assert_eq!((0..len).map(|i| bit(index * len + i) << i).sum::<i32>(), y);
                        assert_eq!(
                            i32::from(back.as_flattened()[index]),
                            (y * q + (1 << bits) / 2) >> bits
                        );
                    }
                }
            }
        }
        with_avx2(test);
    }
}
