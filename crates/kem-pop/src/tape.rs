//! The parties' tapes as AES makes them, and sums of their entries.

use tacita_core::Buffer;
use tacita_kernels::aes;

use crate::ring::{self, Ring};

pub(crate) type Tape = [[u8; 16]];

/// A sum of entries that is not reduced yet.
pub(crate) trait Sum: Copy + Default {
    const PER_BLOCK: usize;

    fn entries(tape: &Tape) -> impl Iterator<Item = Self>;
    fn plus(self, other: Self) -> Self;
    fn reduce(self, ring: Ring) -> u16;

    /// Fills four tapes from four keys, with entries that are uniform once reduced.
    fn draw(keys: &[u8], start: impl Fn(usize) -> u128, tapes: &mut Tape) {
        aes::fill_many(keys, keys.len() / 4, start, tapes);
    }
}

/// For FrodoKEM, whose q divides 2^16.
impl Sum for u16 {
    const PER_BLOCK: usize = 8;

    #[inline(always)]
    fn entries(tape: &Tape) -> impl Iterator<Item = Self> {
        tape.as_flattened().as_chunks().0.iter().map(|&bytes| Self::from_le_bytes(bytes))
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn reduce(self, ring: Ring) -> u16 {
        self & ring.largest()
    }
}

/// For ML-KEM, whose entries are words of 32 bits. No sum of them reaches 2^54.
impl Sum for u64 {
    const PER_BLOCK: usize = 4;

    #[inline(always)]
    fn entries(tape: &Tape) -> impl Iterator<Item = Self> {
        words(tape).iter().map(|&word| u32::from_le_bytes(word).into())
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn reduce(self, _: Ring) -> u16 {
        ring::reduce_wide(self)
    }

    /// One word in three million is skipped, which says nothing about those that are kept. Without that
    /// the bias would show through the corrections.
    #[inline]
    fn draw(keys: &[u8], start: impl Fn(usize) -> u128, tapes: &mut Tape) {
        aes::fill_many(keys, keys.len() / 4, &start, tapes);
        if !ring::are_uniform(words(tapes)) {
            let tapes = tapes.chunks_mut(tapes.len() / 4);
            for (lane, (key, tape)) in keys.chunks(keys.len() / 4).zip(tapes).enumerate() {
                draw_with_skips(key, start(lane), tape);
            }
        }
    }
}

#[cold]
fn draw_with_skips(key: &[u8], start: u128, tape: &mut Tape) {
    let (stream, mut block) = (aes::Stream::new(key), Buffer::zeros(1));
    let mut empty = tape.as_flattened_mut().as_chunks_mut().0.iter_mut();
    let mut number = 0;
    while empty.len() > 0 {
        stream.fill(start, number, &mut block);
        let kept = words(&block).iter().filter(|&&word| ring::are_uniform(&[word]));
        kept.zip(&mut empty).for_each(|(word, entry)| *entry = *word);
        number += 1;
    }
}

#[inline(always)]
fn words(tape: &Tape) -> &[[u8; 4]] {
    tape.as_flattened().as_chunks().0
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn words_that_would_be_biased_are_skipped_in_any_tape() {
        let stream = |key, start| {
            let mut blocks = [[0; 16]; 82];
            aes::Stream::new(&[key; 16]).fill(start, 0, &mut blocks);
            words(&blocks).to_vec()
        };
        let is_kept = |word: &[u8; 4]| u32::from_le_bytes(*word) < 4_294_965_943;
        for lane in 0..4 {
            let skips = |&start: &u128| !stream(lane, start)[..324].iter().all(is_kept);
            let start = (0..1 << 20).map(|number| number << 32).find(skips).unwrap();
            let mut tapes = [[0; 16]; 4 * 81];
            u64::draw([0, 1, 2, 3].map(|key| [key; 16]).as_flattened(), |_| start, &mut tapes);
            let kept = |key| stream(key, start).into_iter().filter(is_kept).take(324);
            assert_eq!(words(&tapes), (0..4).flat_map(kept).collect::<Vec<_>>());
        }
    }
}
