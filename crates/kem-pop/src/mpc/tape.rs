//! The parties' random tapes: the paper's `ExpandTape` and `Sample`.
//!
//! This is Figure 4, phase 1, lines 8 and 9, and Figure 5, lines 6 and 7. A tape is a party's share, as raw AES
//! output. An entry is a little-endian word of 16 bits for FrodoKEM, and of 32 for ML-KEM. Entries are not
//! reduced modulo q one by one: only their sums are.

use tacita_core::Buffer;

use super::expander::Expander;
use crate::ring::{self, Ring};

/// One tape, or several back to back, in AES blocks.
pub(super) type Tape = [[u8; 16]];

/// How many entries one block holds.
pub(super) fn entries_per_block(ring: Ring) -> usize {
    match ring {
        Ring::Prime => 4,
        Ring::PowerOfTwo(_) => 8,
    }
}

/// Fills the tapes of four parties, from `first` up, with entries that are uniform modulo q.
pub(super) fn draw(ring: Ring, expander: &Expander, first: usize, keys: &[u8], tapes: &mut Tape) {
    expander.fill(first, keys, tapes);
    // ML-KEM's q does not divide 2^32, so one word in three million must be rejected. Otherwise the hidden
    // tape would be biased, and would not quite mask the values in the correction.
    if matches!(ring, Ring::Prime) && !ring::are_uniform(tapes.as_flattened().as_chunks().0) {
        let tapes = tapes.chunks_mut(tapes.len() / 4);
        for (lane, (key, tape)) in keys.chunks(keys.len() / 4).zip(tapes).enumerate() {
            redraw(expander, first + lane, key, tape);
        }
    }
}

/// Draws a tape again with spare blocks, as many as it takes to replace the rejected words.
#[cold]
fn redraw(expander: &Expander, party: usize, key: &[u8], tape: &mut Tape) {
    for spare in 1.. {
        let mut longer = Buffer::zeros(tape.len() + spare);
        expander.fill(party, key, &mut longer);
        if ring::keep_uniform(longer.as_flattened_mut().as_chunks_mut().0) >= 4 * tape.len() {
            return tape.copy_from_slice(longer.split_at(tape.len()).0);
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn words_that_would_be_biased_are_skipped_in_any_tape() {
        let expander = Expander::for_tapes(&[0; 16], 0, 16);
        let keys = [0, 1, 2, 3].map(|key| [key; 16]);
        let stream = |first, lane: usize| {
            let mut blocks = [[0; 16]; 82];
            expander.fill(first + lane, &keys[lane], &mut blocks);
            blocks.as_flattened().as_chunks().0.to_vec()
        };
        let is_kept = |word: &[u8; 4]| u32::from_le_bytes(*word) < 4_294_965_943;
        for lane in 0..4 {
            let skips = |&first: &usize| !stream(first, lane)[..324].iter().all(is_kept);
            let first = (0..1 << 20).find(skips).unwrap();
            let mut tapes = [[0; 16]; 4 * 81];
            draw(Ring::Prime, &expander, first, keys.as_flattened(), &mut tapes);
            let kept = |lane| stream(first, lane).into_iter().filter(is_kept).take(324);
            assert_eq!(tapes.as_flattened(), (0..4).flat_map(kept).flatten().collect::<Vec<_>>());
        }
    }
}
