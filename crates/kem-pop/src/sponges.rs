//! SHAKE of up to four inputs of one length, which share the vector lanes of each permutation.

use tacita_kernels::cpu::vectorized;
use tacita_kernels::keccak::{self, Scratch, States};

/// Wiped when dropped.
#[derive(Clone)]
pub(crate) struct Sponges {
    states: States,
    scratch: Scratch,
    count: usize,
    /// In bytes, as is the position.
    rate: usize,
    position: usize,
}

impl Sponges {
    pub(crate) fn new(rate: usize, count: usize) -> Self {
        Self { states: States::default(), scratch: Scratch::default(), count, rate, position: 0 }
    }

    /// Goes back to a copy that was made earlier.
    #[inline(always)]
    pub(crate) fn rewind(&mut self, copy: &Self) {
        self.states.copy_from_slice(&copy.states);
        self.position = copy.position;
    }

    /// Appends a part to each input. They must have one length, even those beyond the count.
    #[inline(always)]
    pub(crate) fn absorb(&mut self, parts: [&[u8]; 4]) {
        debug_assert!(parts.iter().all(|part| part.len() == parts[0].len()));
        if self.position + parts[0].len() < self.rate {
            self.absorb_within_block(parts);
        } else {
            self.absorb_blocks(parts);
        }
    }

    /// Appends `first` to the first input, and the next numbers to the others, in `LEN` bytes each.
    #[inline(always)]
    pub(crate) fn absorb_numbers<const LEN: usize>(&mut self, first: usize) {
        let [a, b, c, d] = &[0, 1, 2, 3].map(|lane| (first as u64 + lane).to_le_bytes());
        self.absorb([a.split_at(LEN).0, b.split_at(LEN).0, c.split_at(LEN).0, d.split_at(LEN).0]);
    }

    /// Ends the inputs, and makes the first block of each output.
    #[inline(always)]
    pub(crate) fn finish(&mut self) {
        for (position, byte) in [(self.position, 0x1f), (self.rate - 1, 0x80)] {
            for word in self.states.get_mut(position / 8).map_or(&mut [][..], |words| &mut words.0)
            {
                *word ^= byte << (8 * (position % 8));
            }
        }
        self.next_block();
    }

    #[inline]
    pub(crate) fn next_block(&mut self) {
        keccak::permute(&mut self.states, self.count, &mut self.scratch);
        self.position = 0;
    }

    /// Copies whole words from the block of one output, from `offset` bytes in.
    #[inline(always)]
    pub(crate) fn read(&self, lane: usize, offset: usize, bytes: &mut [u8]) {
        debug_assert!(lane < self.count && offset + bytes.len() <= self.rate);
        debug_assert!(offset.is_multiple_of(8) && bytes.len().is_multiple_of(8));
        for (bytes, words) in
            bytes.as_chunks_mut().0.iter_mut().zip(self.states.split_at(offset / 8).1)
        {
            *bytes = words.0.get(lane).copied().unwrap_or(0).to_le_bytes();
        }
    }

    #[inline(never)]
    fn absorb_blocks(&mut self, mut parts: [&[u8]; 4]) {
        vectorized(
            #[inline(always)]
            || {
                while parts[0].len() >= self.rate - self.position {
                    let mut blocks = parts;
                    for (block, part) in blocks.iter_mut().zip(&mut parts) {
                        (*block, *part) = part.split_at(self.rate - self.position);
                    }
                    self.absorb_within_block(blocks);
                    self.next_block();
                }
                self.absorb_within_block(parts);
            },
        );
    }

    #[inline(always)]
    fn absorb_within_block(&mut self, [a, b, c, d]: [&[u8]; 4]) {
        let (len, shift) = (a.len(), 8 * (self.position % 8));
        let (whole, rest) = self.states.split_at_mut(self.position / 8).1.split_at_mut(len / 8);
        let [a, b, c, d] = [a.as_chunks(), b.as_chunks(), c.as_chunks(), d.as_chunks()];
        // What the shift pushes out of a word is carried to the next one.
        let mut carries = [0; 4];
        for (words, ((&a, &b), (&c, &d))) in
            whole.iter_mut().zip(a.0.iter().zip(b.0).zip(c.0.iter().zip(d.0)))
        {
            add_shifted(&mut words.0, [a, b, c, d].map(u64::from_le_bytes), shift, &mut carries);
        }
        // The rate is at least four words short of the state.
        if let [words, next, ..] = rest {
            let tail =
                |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
            add_shifted(
                &mut words.0,
                [tail(a.1), tail(b.1), tail(c.1), tail(d.1)],
                shift,
                &mut carries,
            );
            add_shifted(&mut next.0, [0; 4], shift, &mut carries);
        }
        self.position += len;
    }
}

impl Drop for Sponges {
    fn drop(&mut self) {
        tacita_core::wipe(&mut self.states);
        tacita_core::wipe(&mut self.scratch);
    }
}

#[inline(always)]
fn add_shifted(words: &mut [u64; 4], inputs: [u64; 4], shift: usize, carries: &mut [u64; 4]) {
    for ((word, input), carry) in words.iter_mut().zip(inputs).zip(carries) {
        (*word, *carry) = (*word ^ input << shift ^ *carry, input >> 1 >> (63 - shift));
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use tacita_core::Prg;

    use super::*;
    use crate::Kem;
    use crate::hash::{self, Hash};

    #[test]
    fn each_lane_matches_the_shake_crate() {
        let inputs = [1, 2, 3, 4].map(|seed| Prg::new(&[seed; 32]).bytes::<350>());
        for (kem, head_len) in [Kem::MlKem512, Kem::MlKem768]
            .into_iter()
            .flat_map(|kem| (0..9).chain([135, 136, 168, 171]).map(move |len| (kem, len)))
        {
            let (rate, head) = (hash::rate(kem), &inputs[3][..head_len]);
            for (len, count) in (0..350).zip((1..=4).cycle()) {
                let parts = inputs.each_ref().map(|input| &input[..len]);
                let mut sponges = Sponges::new(rate, count);
                sponges.absorb([head; 4]);
                sponges.absorb(parts);
                sponges.finish();
                let first = sponges.clone();
                sponges.next_block();
                for (lane, part) in parts.into_iter().enumerate().take(count) {
                    let (mut found, mut hash) = (vec![0; 2 * rate], Hash::bare(kem));
                    first.read(lane, 0, &mut found[..8]);
                    first.read(lane, 8, &mut found[8..rate]);
                    sponges.read(lane, 0, &mut found[rate..]);
                    hash.absorb(&[head, part].concat());
                    assert_eq!(found, hash.finish(2 * rate));
                }
            }
        }
    }
}
