//! The kernels on the matrix, for AVX2 and for AVX-512, from one text.
//!
//! The product is bound by memory, and reads each line once. The hints run the transform on one column in
//! each lane, in doubles: with a fused multiply-add, a product modulo a prime of 48 bits is exact.

#![expect(
    clippy::cast_possible_truncation,
    clippy::cast_precision_loss,
    reason = "all fit 53 bits"
)]

/// How many lines ahead the product asks for. The CPU's own prefetching stops at the end of each page.
const AHEAD: usize = 64;

/// The module that calls it gives each intrinsic and each type of vector its plain name.
macro_rules! kernels {
    ($token:ident, $features:literal) => {
        use alloc::vec;
        use alloc::vec::Vec;
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        use core::array;
        use core::mem::transmute;

        use tacita_kernels::cpu::$token;

        use crate::backend::{LIMBS, Limbs, PAIRS_PER_SUM, Pair, Sums, WIDTH};
        use crate::ring::{self, D, ONE_OVER_D, Q, ROOTS};

        /// The vectors in a pair of rows, and the doubles in a vector.
        const VECTORS: usize = size_of::<Pair>() / size_of::<Ints>();
        const LANES: usize = size_of::<Doubles>() / 8;

        pub(in crate::backend) fn product(_: $token, pairs: &[Pair], entries: &[Limbs]) -> Sums {
            // SAFETY: the token shows that the CPU has the features.
            unsafe { sum_rows(pairs, entries) }
        }

        pub(in crate::backend) fn hints(
            _: $token,
            pairs: &[Pair],
            a: &[Vec<i64>],
        ) -> Vec<[i64; WIDTH]> {
            let mut hints = vec![[0; WIDTH]; D];
            for first in (0..WIDTH).step_by(LANES) {
                // SAFETY: the token shows that the CPU has the features.
                let sums = unsafe { sum_columns(pairs, first, a) };
                for (row, sums) in hints.iter_mut().zip(sums) {
                    // SAFETY: a vector is its lanes.
                    let sums = unsafe { transmute::<Doubles, [f64; LANES]>(sums) };
                    for (hint, sum) in row.iter_mut().skip(first).zip(sums) {
                        *hint = ring::centre(sum as i64);
                    }
                }
            }
            hints
        }

        #[target_feature(enable = $features)]
        fn sum_rows(pairs: &[Pair], entries: &[Limbs]) -> Sums {
            let mut totals = [[0; WIDTH]; LIMBS];
            for (pairs, entries) in pairs.chunks(PAIRS_PER_SUM).zip(entries.chunks(PAIRS_PER_SUM)) {
                let mut sums = [[splat_int(0); VECTORS]; LIMBS];
                for (pair, Limbs(limbs)) in pairs.iter().zip(entries) {
                    _mm_prefetch::<_MM_HINT_T0>(
                        (&raw const *pair).wrapping_add(super::AHEAD).cast(),
                    );
                    // SAFETY: both types are plain integers, and have the same size.
                    let cells = unsafe { transmute::<Pair, [Ints; VECTORS]>(*pair) };
                    for (sums, &limb) in sums.iter_mut().zip(limbs) {
                        // SAFETY: the same.
                        let limb = splat_int(unsafe { transmute::<[i16; 2], i32>(limb) });
                        for (sum, cells) in sums.iter_mut().zip(cells) {
                            *sum = add_ints(*sum, multiply_pairs(cells, limb));
                        }
                    }
                }
                // SAFETY: the same.
                let sums: [i32; WIDTH * LIMBS] = unsafe { transmute(sums) };
                for (total, sum) in totals.as_flattened_mut().iter_mut().zip(sums) {
                    *total += i64::from(sum);
                }
            }
            totals
        }

        /// The hints of the columns from `first` on. No value gets to 2^52 in size.
        #[target_feature(enable = $features)]
        fn sum_columns(pairs: &[Pair], first: usize, a: &[Vec<i64>]) -> Vec<Doubles> {
            let (mut sums, mut cells) = (vec![splat(0.0); D], vec![splat(0.0); D]);
            for (square, a) in pairs.chunks(D / 2).zip(a) {
                for (two, pair) in cells.as_chunks_mut::<2>().0.iter_mut().zip(square) {
                    for (row, cells) in two.iter_mut().enumerate() {
                        let lanes = array::from_fn(|lane| pair.cell(row, first + lane).into());
                        // SAFETY: a vector is its lanes.
                        *cells = unsafe { transmute::<[f64; LANES], Doubles>(lanes) };
                    }
                }
                transform(&mut cells);
                // Putting 1/X for X reverses a transform.
                for ((sum, &cells), &a) in sums.iter_mut().zip(cells.iter().rev()).zip(a) {
                    *sum = reduce(add(*sum, times(cells, splat(a as f64))));
                }
            }
            invert(&mut sums);
            sums
        }

        #[target_feature(enable = $features)]
        fn transform(polynomials: &mut [Doubles]) {
            let mut roots = ROOTS.iter().skip(1);
            for half in (0..D.ilog2()).rev().map(|level| 1 << level) {
                for (group, &root) in polynomials.chunks_exact_mut(2 * half).zip(&mut roots) {
                    let ((low, high), root) = (group.split_at_mut(half), splat(root as f64));
                    for (a, b) in low.iter_mut().zip(high) {
                        let product = times(*b, root);
                        (*a, *b) = (add(*a, product), subtract(*a, product));
                    }
                }
            }
        }

        #[target_feature(enable = $features)]
        fn invert(polynomials: &mut [Doubles]) {
            let mut roots = ROOTS.iter().rev();
            for half in (0..D.ilog2()).map(|level| 1 << level) {
                for (group, &root) in polynomials.chunks_exact_mut(2 * half).zip(&mut roots) {
                    let ((low, high), root) = (group.split_at_mut(half), splat(root as f64));
                    for (a, b) in low.iter_mut().zip(high) {
                        (*a, *b) = (reduce(add(*a, *b)), times(subtract(*b, *a), root));
                    }
                }
            }
            for coefficient in polynomials {
                *coefficient = times(*coefficient, splat(ONE_OVER_D as f64));
            }
        }

        /// For `a` below 2^52 and `b` below 2^47 in size. The result is below 1.2 q.
        #[inline]
        #[target_feature(enable = $features)]
        fn times(a: Doubles, b: Doubles) -> Doubles {
            let high = multiply(a, b);
            add(reduce(high), multiply_subtract(a, b, high))
        }

        #[inline]
        #[target_feature(enable = $features)]
        fn reduce(x: Doubles) -> Doubles {
            let quotient = round::<NEAREST>(multiply(x, splat(1.0 / Q as f64)));
            subtract_product(quotient, splat(Q as f64), x)
        }

        /// Round to the nearest integer, and raise no exception.
        const NEAREST: i32 = 8;
    };
}

pub(crate) mod avx2 {
    use core::arch::x86_64::{
        __m256d as Doubles, __m256i as Ints, _mm256_add_epi32 as add_ints, _mm256_add_pd as add,
        _mm256_fmsub_pd as multiply_subtract, _mm256_fnmadd_pd as subtract_product,
        _mm256_madd_epi16 as multiply_pairs, _mm256_mul_pd as multiply, _mm256_round_pd as round,
        _mm256_set1_epi32 as splat_int, _mm256_set1_pd as splat, _mm256_sub_pd as subtract,
    };

    kernels!(Fma, "avx2,fma");
}

pub(crate) mod avx512 {
    use core::arch::x86_64::{
        __m512d as Doubles, __m512i as Ints, _mm512_add_epi32 as add_ints, _mm512_add_pd as add,
        _mm512_fmsub_pd as multiply_subtract, _mm512_fnmadd_pd as subtract_product,
        _mm512_madd_epi16 as multiply_pairs, _mm512_mul_pd as multiply,
        _mm512_roundscale_pd as round, _mm512_set1_epi32 as splat_int, _mm512_set1_pd as splat,
        _mm512_sub_pd as subtract,
    };

    kernels!(Avx512Bw, "avx512f,avx512bw");
}
