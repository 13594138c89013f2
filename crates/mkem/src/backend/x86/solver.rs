//! The inner loops of the store's solver, with a band and a value in one register each.

#![allow(clippy::wildcard_imports, reason = "the intrinsics")]

use core::arch::asm;
use core::arch::x86_64::*;
use core::mem::transmute;

use tacita_core::ct::{Block, Mask};
use tacita_kernels::cpu::Avx2;

use crate::store::equation::{BAND, Equation, Pivot};

/// As [`Pivot::clear`].
pub(crate) fn clear(_: Avx2, pivot: &mut Pivot, equations: &mut [Equation], starts: &[u64]) {
    // SAFETY: the token proves that the CPU has AVX2.
    unsafe { clear_in_registers(pivot, equations, starts) }
}

/// As [`sum`](crate::store::equation::sum).
pub(crate) fn sum(_: Avx2, bits: &Block, cells: &[Block; BAND]) -> Block {
    // SAFETY: the token proves that the CPU has AVX2.
    unsafe { sum_in_registers(bits, cells) }
}

#[target_feature(enable = "avx2")]
fn clear_in_registers(pivot: &mut Pivot, equations: &mut [Equation], starts: &[u64]) {
    let (word, column) = (3 - pivot.column / 64 % 4, pivot.column as u64);
    let (to_sign, next_column) = (splat(63 - column % 64), splat(column + 1));
    let mut candidate = load(pivot.equation);
    let mut found = splat(pivot.found.to_bit().wrapping_neg());

    for (equation, &start) in equations.iter_mut().zip(starts) {
        // No start is below zero, so one comparison tests both the bit and the start.
        let has_bit = _mm256_sllv_epi64(splat(equation.0[word]), to_sign);
        let has_column = _mm256_cmpgt_epi64(choose(has_bit, next_column, splat(0)), splat(start));

        let mut halves = load(*equation);
        for (half, candidate) in halves.iter_mut().zip(&mut candidate) {
            // Until the pivot is found, each equation in turn is the candidate.
            *candidate = choose(found, *candidate, *half);
            *half = _mm256_xor_si256(*half, _mm256_and_si256(*candidate, has_column));
        }
        *equation = store(halves);
        found = _mm256_or_si256(found, has_column);
    }
    pivot.equation = store([0, 1].map(|i| _mm256_and_si256(candidate[i], found)));
    pivot.found = Mask::from_bit(unpack(found)[0]);
}

#[target_feature(enable = "avx2")]
fn sum_in_registers(bits: &Block, cells: &[Block; BAND]) -> Block {
    let mut words = [3, 2, 1, 0].map(|i| splat(bits[i]));
    let mut totals = [splat(0); 4];
    for bit in (0..64).rev() {
        for (i, (word, total)) in words.iter_mut().zip(&mut totals).enumerate() {
            *total = _mm256_xor_si256(*total, choose(*word, pack(cells[64 * i + bit]), splat(0)));
            *word = _mm256_add_epi64(*word, *word);
        }
    }
    unpack(totals.into_iter().fold(splat(0), |a, b| _mm256_xor_si256(a, b)))
}

/// `yes` in the lanes where `sign` is negative, and `no` in the others.
///
/// It is in assembly because the compiler, seeing that all lanes agree, would be free to branch.
#[inline]
#[target_feature(enable = "avx2")]
fn choose(sign: __m256i, yes: __m256i, no: __m256i) -> __m256i {
    let chosen;
    // SAFETY: it writes only the register that it names.
    unsafe {
        asm!(
            "vblendvpd {}, {}, {}, {}",
            lateout(ymm_reg) chosen,
            in(ymm_reg) no,
            in(ymm_reg) yes,
            in(ymm_reg) sign,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    chosen
}

const fn splat(word: u64) -> __m256i {
    pack([word; 4])
}

const fn pack(lanes: [u64; 4]) -> __m256i {
    // SAFETY: both types are 256 plain bits.
    unsafe { transmute(lanes) }
}

fn unpack(register: __m256i) -> [u64; 4] {
    // SAFETY: as above.
    unsafe { transmute(register) }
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
    use crate::store::equation;

    fn words<const N: usize>(prg: &mut Prg) -> [u64; N] {
        array::from_fn(|_| [0, u64::MAX, prg.next_u64()][prg.next_u32() as usize % 3])
    }

    #[test]
    fn each_loop_agrees_with_its_twin() {
        let Some(cpu) = tacita_kernels::detect_or_report!(Avx2) else { return };
        let prg = &mut Prg::new(&[1; 32]);
        for column in (0..600).chain([3 << 20]) {
            let [mut ours, mut twin] = [Pivot::new(column); 2];
            // The second pass starts with whatever the first found.
            for len in [column % 7, column % 23] {
                let start = |_| (column as u64 + prg.next_u64() % 5).saturating_sub(2);
                let starts: Vec<_> = (0..len).map(start).collect();
                let mut equations: Vec<_> = (0..len).map(|_| Equation(words(prg))).collect();
                let mut twins = equations.clone();
                clear(cpu, &mut ours, &mut equations, &starts);
                twin.clear(&mut twins, &starts);
                assert!(equations.iter().zip(&twins).all(|(a, b)| a.0 == b.0));
                assert_eq!(ours.equation.0, twin.equation.0);
                assert_eq!(ours.found.declassify(), twin.found.declassify());
            }
            let (bits, cells) = (words(prg), array::from_fn(|_| words(prg)));
            assert_eq!(sum(cpu, &bits, &cells), equation::sum(&bits, &cells));
        }
    }
}
