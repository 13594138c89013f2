//! The inner loop of the store's solver, with a band and a value in one register each.

use core::arch::x86_64::{
    __m256i, _mm_cvtsi64_si128, _mm256_and_si256, _mm256_andnot_si256, _mm256_cmpgt_epi64,
    _mm256_or_si256, _mm256_set1_epi64x, _mm256_setzero_si256, _mm256_sll_epi64, _mm256_sub_epi64,
    _mm256_xor_si256,
};
use core::mem::transmute;

use tacita_core::ct::Mask;

use super::ColumnKernel;
use crate::store::solver::{Equation, Slot};

cpufeatures::new!(avx2, "avx2");

pub(super) fn column_kernel() -> Option<ColumnKernel> {
    // SAFETY: the function is handed out only on a CPU that has AVX2.
    (!cfg!(tacita_portable) && avx2::get())
        .then_some(|slots, column| unsafe { clear_column(slots, column) })
}

#[target_feature(enable = "avx2")]
#[expect(clippy::indexing_slicing, reason = "the index is below 4, and public")]
fn clear_column(slots: &mut [Slot], column: usize) -> (Equation, Mask) {
    let splat = |word: u64| _mm256_set1_epi64x(word.cast_signed());
    let zero = _mm256_setzero_si256();
    let (word, column) = (3 - column / 64 % 4, column as u64);
    let to_sign = _mm_cvtsi64_si128((63 - column % 64).cast_signed());

    let (mut pivot, mut found) = ([zero; 2], zero);
    for [start, _, equation @ ..] in slots {
        // Both conditions are in the sign bit.
        let has_bit = _mm256_sll_epi64(splat(equation[word]), to_sign);
        let not_started = _mm256_sub_epi64(splat(column), splat(*start));
        let has_column = _mm256_cmpgt_epi64(zero, _mm256_andnot_si256(not_started, has_bit));
        let is_pivot = _mm256_andnot_si256(found, has_column);
        found = _mm256_or_si256(found, has_column);

        let mut halves = load(*equation);
        for (half, pivot) in halves.iter_mut().zip(&mut pivot) {
            *pivot = _mm256_xor_si256(*pivot, _mm256_and_si256(*half, is_pivot));
            *half = _mm256_xor_si256(*half, _mm256_and_si256(*pivot, has_column));
        }
        *equation = store(halves);
    }
    (store(pivot), Mask::from_bit(store([found; 2])[0]))
}

fn load(equation: Equation) -> [__m256i; 2] {
    // SAFETY: both types are 512 plain bits.
    unsafe { transmute(equation) }
}

fn store(halves: [__m256i; 2]) -> Equation {
    // SAFETY: as above.
    unsafe { transmute(halves) }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;
    use core::array;

    use tacita_core::Prg;
    use tacita_core::rand_core::Rng;

    use super::*;
    use crate::store::solver;

    #[test]
    fn agrees_with_its_twin() {
        let Some(kernel) = column_kernel() else {
            return std::eprintln!("skipped: this CPU has no AVX2");
        };
        let prg = &mut Prg::new(&[1; 32]);
        for column in (0..600).chain([3 << 20]) {
            let slot = |_| {
                let mut slot: Slot =
                    array::from_fn(|_| [0, u64::MAX, prg.next_u64()][prg.next_u32() as usize % 3]);
                slot[0] = (column as u64 + prg.next_u64() % 5).saturating_sub(2);
                slot
            };
            let mut ours: Vec<_> = (0..column % 23).map(slot).collect();
            let mut twins = ours.clone();
            let (pivot, found) = kernel(&mut ours, column);
            let (twin_pivot, twin_found) = solver::clear_column(&mut twins, column);
            assert_eq!(
                (ours, pivot, found.declassify()),
                (twins, twin_pivot, twin_found.declassify())
            );
        }
    }
}
