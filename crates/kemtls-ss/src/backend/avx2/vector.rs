//! Sixteen coefficients in a register, and their arithmetic modulo q.
//!
//! AVX2 gives the low and the high half of a 16-bit product in separate instructions. Both reductions here are
//! built from those halves, so no value ever widens to 32 bits.

use core::arch::x86_64::{
    __m128i, __m256i, _mm256_add_epi16, _mm256_and_si256, _mm256_mulhi_epi16, _mm256_mulhrs_epi16,
    _mm256_mullo_epi16, _mm256_set1_epi16, _mm256_srai_epi16, _mm256_sub_epi16,
};
use core::mem::transmute;

pub(super) const Q: i16 = 3329;
/// The inverse of q modulo R, which is 2^16.
pub(super) const Q_INVERSE: i16 = -3327;
pub(super) const ZERO: Poly = [load([0; 16]); 16];

/// 256 coefficients. Register r has those from 16r on, unless the polynomial is transformed: see `ntt`.
pub(super) type Poly = [__m256i; 16];

/// A constant for each lane, ready for Montgomery multiplication.
///
/// It holds c·R mod q, so that the reduction's division by R leaves a plain product. It also holds that times
/// the inverse of q, which saves one multiplication of four.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    scaled: __m256i,
    over_q: __m256i,
}

impl Factor {
    /// The values are in `0..q`.
    #[expect(clippy::cast_possible_truncation, reason = "it is a residue")]
    pub(super) const fn new(values: [i32; 16]) -> Self {
        let (mut scaled, mut over_q, mut lane) = ([0; 16], [0; 16], 0);
        while lane < 16 {
            // The residue nearest to zero, which keeps products small.
            scaled[lane] = (((values[lane] << 16) + Q as i32 / 2) % Q as i32) as i16 - Q / 2;
            over_q[lane] = scaled[lane].wrapping_mul(Q_INVERSE);
            lane += 1;
        }
        Self { scaled: load(scaled), over_q: load(over_q) }
    }

    /// Montgomery multiplication by the constants. It takes anything, and gives at most 2497 in size, which
    /// is 3q/4.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn times(&self, x: __m256i) -> __m256i {
        // This multiple of q has the same low half as the product. So their difference is an exact multiple
        // of R, and the difference of the high halves is the quotient.
        let multiple = _mm256_mulhi_epi16(_mm256_mullo_epi16(x, self.over_q), _mm256_set1_epi16(Q));
        _mm256_sub_epi16(_mm256_mulhi_epi16(x, self.scaled), multiple)
    }
}

/// Barrett's reduction. It takes anything, and gives at most q/2 in size.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn reduce(x: __m256i) -> __m256i {
    // 2^26 / q, and then a rounding shift by the other ten bits.
    let estimate = _mm256_mulhi_epi16(x, _mm256_set1_epi16(20_159));
    let quotient = _mm256_mulhrs_epi16(estimate, _mm256_set1_epi16(1 << 5));
    _mm256_sub_epi16(x, _mm256_mullo_epi16(quotient, _mm256_set1_epi16(Q)))
}

/// Takes anything, and gives the residue in `0..q`, by adding q to each lane that is still negative.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn canonical(x: __m256i) -> __m256i {
    let x = reduce(x);
    _mm256_add_epi16(x, _mm256_and_si256(_mm256_srai_epi16::<15>(x), _mm256_set1_epi16(Q)))
}

/// Adds a polynomial to another. It does not reduce.
#[target_feature(enable = "avx2")]
pub(super) fn add(sum: &mut Poly, other: &Poly) {
    for (x, y) in sum.iter_mut().zip(other) {
        *x = _mm256_add_epi16(*x, *y);
    }
}

pub(super) const fn load(lanes: [i16; 16]) -> __m256i {
    // SAFETY: both types are 256 plain bits.
    unsafe { transmute(lanes) }
}

#[cfg(test)]
pub(super) const fn store(vector: __m256i) -> [i16; 16] {
    // SAFETY: both types are 256 plain bits.
    unsafe { transmute(vector) }
}

/// The first sixteen bytes.
#[inline]
pub(super) fn load_bytes(bytes: &[u8]) -> __m128i {
    let mut half = [0; 16];
    half.copy_from_slice(&bytes[..16]);
    // SAFETY: both types are 128 plain bits.
    unsafe { transmute::<[u8; 16], _>(half) }
}

/// Overwrites the first sixteen bytes.
#[inline]
pub(super) fn store_bytes(bytes: &mut [u8], half: __m128i) {
    // SAFETY: both types are 128 plain bits.
    bytes[..16].copy_from_slice(&unsafe { transmute::<__m128i, [u8; 16]>(half) });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::avx2::with_avx2;

    #[test]
    fn reductions_keep_their_bounds_for_every_input() {
        #[target_feature(enable = "avx2")]
        fn test() {
            let q = i32::from(Q);
            // Times R, 1580 and 1749 are the extremes.
            let values =
                [0, 1, 2, 17, 169, 929, 1580, 1664, 1665, 1749, 2285, 2400, 3000, 3303, 3327, 3328];
            let factor = Factor::new(values);
            for x in i16::MIN..=i16::MAX {
                let all = load([x; 16]);
                assert_eq!(store(canonical(all)), [x.rem_euclid(Q); 16]);
                assert!(store(reduce(all))[0].abs() <= Q / 2);
                for (product, value) in
                    store(factor.times(all)).map(i32::from).into_iter().zip(values)
                {
                    assert!(product.abs() <= 2497 && (product - value * i32::from(x)) % q == 0);
                }
            }
        }
        with_avx2(test);
    }
}
