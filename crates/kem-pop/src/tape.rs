//! The parties' tapes as AES makes them, and sums of their entries.

use tacita_core::{aes, vectorized};

use crate::ring::{self, Ring, UNIFORM_WORDS};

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
        words(tape).map(Self::from)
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
        let largest = vectorized(
            #[inline(always)]
            || words(tapes).fold(0, u32::max),
        );
        if largest >= UNIFORM_WORDS {
            let tapes = tapes.chunks_mut(tapes.len() / 4);
            for (lane, (key, tape)) in keys.chunks(keys.len() / 4).zip(tapes).enumerate() {
                draw_with_skips(key, start(lane), tape);
            }
        }
    }
}

#[cold]
fn draw_with_skips(key: &[u8], start: u128, tape: &mut Tape) {
    let stream = aes::Stream::new(key);
    let block = |number| {
        let mut block = [[0; 16]];
        stream.fill(start, number, &mut block);
        let mut words = words(&block);
        [(); 4].map(|()| words.next().unwrap_or(u32::MAX))
    };
    let kept = (0..).flat_map(block).filter(|&word| word < UNIFORM_WORDS);
    for (entry, word) in tape.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(kept) {
        *entry = word.to_le_bytes();
    }
}

#[inline(always)]
fn words(tape: &Tape) -> impl Iterator<Item = u32> {
    tape.as_flattened().as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes))
}
