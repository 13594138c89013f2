//! The table scan, 32 bytes at a time.
//!
//! Every byte of `distance` starts at the wanted index and counts down, so it is zero at exactly that entry.

use core::arch::asm;
use core::arch::x86_64::{
    __m256i, _mm256_add_epi8, _mm256_blendv_epi8, _mm256_cmpeq_epi8, _mm256_set1_epi8,
    _mm256_setzero_si256,
};
use core::mem::transmute;

use tacita_kernels::cpu::{Avx2, Ifma};

use super::super::g1::Affine;

#[inline]
pub(in super::super) fn scan_avx2(_: Avx2, table: &[Affine], wanted: u8) -> Affine {
    // SAFETY: the token proves that the CPU has AVX2.
    unsafe { with_blends(table, wanted) }
}

#[inline]
pub(in super::super) fn scan_ifma(_: Ifma, table: &[Affine], wanted: u8) -> Affine {
    // SAFETY: the token proves that the CPU has AVX-512F and AVX-512VL.
    unsafe { with_ternary_logic(table, wanted) }
}

#[target_feature(enable = "avx2")]
fn with_blends(table: &[Affine], wanted: u8) -> Affine {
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

/// This is assembly because the compiler could pick masked loads, which need not read what they skip.
#[target_feature(enable = "avx512f,avx512vl")]
fn with_ternary_logic(table: &[Affine], wanted: u8) -> Affine {
    let mut distance = _mm256_set1_epi8(wanted.cast_signed());
    let [mut a, mut b, mut c, zero] = [_mm256_setzero_si256(); 4];
    for entry in table {
        // SAFETY: it reads the entry's 96 bytes, and writes only its outputs.
        unsafe {
            asm!(
                // This form exists only for the first 16 registers, so they are named.
                "vpcmpeqb ymm0, ymm1, ymm2",
                // 0xf8 is the truth table of x | y & z.
                "vpternlogq {a}, ymm0, [{entry}], 0xf8",
                "vpternlogq {b}, ymm0, [{entry} + 32], 0xf8",
                "vpternlogq {c}, ymm0, [{entry} + 64], 0xf8",
                a = inout(ymm_reg) a,
                b = inout(ymm_reg) b,
                c = inout(ymm_reg) c,
                entry = in(reg) entry,
                out("ymm0") _,
                in("ymm1") distance,
                in("ymm2") zero,
                options(readonly, nostack, preserves_flags),
            );
        }
        distance = _mm256_add_epi8(distance, _mm256_set1_epi8(-1));
    }
    // SAFETY: both types are 96 plain bytes, and these are an entry's or all zero.
    unsafe { transmute::<[__m256i; 3], Affine>([a, b, c]) }
}
