//! Sums of products modulo 3329, in 32 lanes and in constant time. All entries are reduced, coming in and going out.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;

pub use self::portable::{reduce, reduce_once};

#[cfg(target_arch = "x86_64")]
use crate::cpu::Avx2;

/// The entries that are worked on side by side.
pub const LANES: usize = 32;
/// So many products of entries, and one entry more, fit in 32 bits. No sum may have more.
pub const MOST_TERMS: usize = 387;
const Q: u16 = 3329;

/// An entry for each lane.
pub type Block = [u16; LANES];

/// Adds a combination of rows to `sum`: each factor times its row of `terms`. Those are as long as `sum`.
pub fn add_combination(sum: &mut [Block], factors: &[u16], terms: &[Block]) {
    debug_assert!(factors.len() <= MOST_TERMS && terms.len() == factors.len() * sum.len());
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx2::detect() {
        return avx2::add_combination(cpu, sum, factors, terms);
    }
    portable::add_combination(sum, factors, terms);
}

/// For each pair of slices of one length, adds the product of each block of the first with the one that is as far from
/// the end of the second.
pub fn add_convolutions(sum: &mut Block, pairs: &[[&[Block]; 2]]) {
    debug_assert!(pairs.iter().all(|[a, b]| a.len() == b.len()));
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx2::detect() {
        return avx2::add_convolutions(cpu, sum, pairs);
    }
    portable::add_convolutions(sum, pairs);
}

/// Compares the kernel with its twin, on so many terms. The entries repeat as needed, and need not be reduced.
///
/// # Panics
/// If they differ.
#[cfg(all(any(test, fuzzing), target_arch = "x86_64"))]
pub fn compare_twins(count: usize, entries: &[u16]) {
    use alloc::vec::Vec;

    let Some(cpu) = Avx2::detect() else { return };
    let (count, mut entries) =
        (count % (MOST_TERMS + 1), entries.iter().cycle().map(|entry| entry % Q));
    let mut blocks = |len| -> Vec<Block> {
        (0..len).map(|_| [(); LANES].map(|()| entries.next().unwrap_or(0))).collect()
    };
    let (mut fast, terms, a, b) = (blocks(2), blocks(2 * count), blocks(count), blocks(count));
    let (mut plain, factors) = (fast.clone(), a.as_flattened().split_at(count).0);
    avx2::add_combination(cpu, &mut fast, factors, &terms);
    portable::add_combination(&mut plain, factors, &terms);
    assert_eq!(fast, plain);

    let ((a, c), (b, d)) = (a.split_at(count / 3), b.split_at(count / 3));
    for (mut fast, mut plain) in blocks(1).into_iter().map(|block| (block, block)) {
        avx2::add_convolutions(cpu, &mut fast, &[[a, b], [c, d]]);
        portable::add_convolutions(&mut plain, &[[a, b], [c, d]]);
        assert_eq!(fast, plain);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_sum_of_the_largest_entries_does_not_overflow() {
        let (mut sum, full) = ([[Q - 1; LANES]], alloc::vec![[Q - 1; LANES]; MOST_TERMS]);
        portable::add_combination(&mut sum, &[Q - 1; MOST_TERMS], &full);
        assert_eq!(sum, [[386; LANES]]);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn the_kernel_matches_its_twin() {
        let Some(_) = crate::detect_or_report!(Avx2) else { return };
        let prg = &mut tacita_core::Prg::new(&[1; 32]);
        for count in (0..40).chain([MOST_TERMS - 1, MOST_TERMS]) {
            compare_twins(count, &[Q - 1]);
            compare_twins(count, &[(); 1009].map(|()| u16::from_le_bytes(prg.bytes())));
        }
    }
}
