//! The table scan, two entries at a time.

use core::mem::transmute;

use tacita_core::ct::Mask;
use tacita_kernels::outlined;
use tacita_kernels::vector::Vector;

use super::super::g1::Affine;

/// The words in two entries.
const WORDS: usize = 24;

/// The table has an even number of entries, and at most 128.
#[inline]
pub(in super::super) fn scan<V: Vector>(cpu: V::Cpu, table: &[Affine], wanted: u8) -> Affine {
    debug_assert!(table.len().is_multiple_of(2) && table.len() <= 128);
    outlined!(cpu, {
        // The one bit reaches the lowest place at the pair that is wanted.
        let mut marker = V::splat(cpu, 1).opaque() << usize::from(wanted / 2);
        let mut kept = [marker.all(0); WORDS / 4];
        for pair in table.as_chunks::<2>().0 {
            // SAFETY: both types are 192 plain bytes.
            let words = unsafe { &*(&raw const *pair).cast::<[u64; WORDS]>() };
            let mask = marker.is_odd();
            marker = marker >> 1;
            for (kept, words) in kept.iter_mut().zip(words.chunks_exact(V::LANES)) {
                *kept = *kept | V::from_fn(cpu, |lane| words[lane]) & mask;
            }
        }
        let mut halves = [[0; WORDS / 2]; 2];
        for (words, kept) in halves.as_flattened_mut().chunks_exact_mut(V::LANES).zip(&kept) {
            words.copy_from_slice(kept.lanes());
        }
        let [mut first, second] = halves;
        Mask::from_bit(wanted.into()).assign(&mut first, &second);
        // SAFETY: both types are 96 plain bytes, and these are an entry's or all zero.
        unsafe { transmute::<[u64; WORDS / 2], Affine>(first) }
    })
}
