//! The table scan, 32 bytes at a time.

use core::arch::x86_64::{
    __m256i, _mm256_add_epi8, _mm256_blendv_epi8, _mm256_cmpeq_epi8, _mm256_set1_epi8,
    _mm256_setzero_si256,
};
use core::mem::transmute;

use super::super::Affine;
use super::Avx2;

impl Avx2 {
    #[inline]
    #[expect(clippy::unused_self, reason = "holding the token is what makes the call safe")]
    pub(in super::super) fn scan(self, table: &[Affine], wanted: u8) -> Affine {
        // SAFETY: only `detect` makes an `Avx2`, and only on a CPU that has the instructions.
        unsafe { scan(table, wanted) }
    }
}

#[target_feature(enable = "avx2")]
fn scan(table: &[Affine], wanted: u8) -> Affine {
    // Behind the barrier the lanes may differ, so the compiler cannot turn the mask into a branch.
    let mut distance = core::hint::black_box(_mm256_set1_epi8(wanted.cast_signed()));
    let zero = _mm256_setzero_si256();
    let mut point = [zero; 3];
    for &entry in table {
        let keep = _mm256_cmpeq_epi8(distance, zero);
        distance = _mm256_add_epi8(distance, _mm256_set1_epi8(-1));
        // SAFETY: both types are 96 plain bytes.
        let entry = unsafe { transmute::<Affine, [__m256i; 3]>(entry) };
        for (part, entry) in point.iter_mut().zip(entry) {
            *part = _mm256_blendv_epi8(*part, entry, keep);
        }
    }
    // SAFETY: both types are 96 plain bytes, and these are an entry's or all zero.
    unsafe { transmute::<[__m256i; 3], Affine>(point) }
}

#[cfg(test)]
mod tests {
    use super::super::super::{Blst, scan_portable};
    use super::super::packed::tests::found;
    use super::*;
    use crate::backend::windows;

    #[test]
    fn matches_the_portable_scan() {
        let Some(cpu) = found(Avx2::detect()) else { return };
        let table = windows::weights::<Blst>(&[1; 64]);
        for (len, wanted) in (1..=64u8).flat_map(|len| (0..len).map(move |wanted| (len, wanted))) {
            let table = &table[..len.into()];
            let (fast, plain) = (cpu.scan(table, wanted), scan_portable(table, wanted));
            assert_eq!((fast.x.0, fast.y.0), (plain.x.0, plain.y.0));
        }
    }
}
