//! Four SHAKE computations side by side, on inputs of one length.
//!
//! Most of a proof's hashing is many hashes of one shape: one for each party, or for each column. A vector
//! unit permutes four Keccak states in little more than the time of one, so the states are kept interleaved,
//! each in its own *lane* of the vectors. What FIPS 202 calls a lane, 64 bits of one state, is a *word* here.

use tacita_kernels::cpu::vectorized;
use tacita_kernels::keccak::{self, States};

use crate::pack::short_word;

/// Four Keccak sponges that absorb and squeeze in step. They are wiped when dropped.
#[derive(Clone)]
pub(crate) struct Sponges {
    states: States,
    /// How many lanes will be read. A CPU without vectors permutes only those.
    lanes: usize,
    /// The bytes in a block.
    rate: usize,
    /// The bytes of this block that have been absorbed.
    position: usize,
}

impl Sponges {
    pub(crate) fn new(rate: usize, lanes: usize) -> Self {
        Self { states: States::default(), lanes, rate, position: 0 }
    }

    /// Goes back to a copy that was made earlier, so that inputs with a common start absorb it only once.
    #[inline(always)]
    pub(crate) fn rewind(&mut self, copy: &Self) {
        self.states.copy_from_slice(&copy.states);
        self.position = copy.position;
    }

    /// Appends a part to each lane's input. All four must have one length, even those of unused lanes.
    #[inline(never)]
    pub(crate) fn absorb(&mut self, mut parts: [&[u8]; 4]) {
        vectorized(
            #[inline(always)]
            || loop {
                let len = parts[0].len().min(self.rate - self.position);
                let mut fitting = parts;
                for (fitting, part) in fitting.iter_mut().zip(&mut parts) {
                    (*fitting, *part) = part.split_at(len);
                }
                self.absorb_short(fitting);
                if self.position < self.rate {
                    break;
                }
                self.next_block();
            },
        );
    }

    /// Appends `first` to lane 0, `first + 1` to lane 1 and so on, in `LEN` bytes that fit in this block.
    #[inline(always)]
    pub(crate) fn absorb_numbers<const LEN: usize>(&mut self, first: usize) {
        debug_assert!(LEN < 8 && self.position + LEN < self.rate);
        let (first, mask) = (first as u64, (1 << (8 * LEN)) - 1);
        let numbers = [first & mask, (first + 1) & mask, (first + 2) & mask, (first + 3) & mask];
        self.xor_last_word(self.position / 8, numbers, [0; 4]);
        self.position += LEN;
    }

    /// [`absorb`](Self::absorb) for parts that fit in this block. With a constant length it has no loop.
    ///
    /// The position need not be at a word's start. So each word of input is shifted into place, and what
    /// that pushes out is carried into the next word.
    #[inline(always)]
    pub(crate) fn absorb_short(&mut self, [a, b, c, d]: [&[u8]; 4]) {
        let (len, shift) = (a.len(), 8 * (self.position % 8));
        debug_assert!([b.len(), c.len(), d.len()] == [len; 3] && self.position + len <= self.rate);
        let ((a, a_tail), (b, b_tail)) = (a.as_chunks(), b.as_chunks());
        let ((c, c_tail), (d, d_tail)) = (c.as_chunks(), d.as_chunks());
        let inputs = a.iter().zip(b).zip(c.iter().zip(d));
        let state = self.states.split_at_mut(self.position / 8).1.split_at_mut(len / 8).0;
        let (mut carries, word) = ([0; 4], u64::from_le_bytes);
        for (words, ((&a, &b), (&c, &d))) in state.iter_mut().zip(inputs) {
            xor_shifted(&mut words.0, [word(a), word(b), word(c), word(d)], shift, &mut carries);
        }
        let tails =
            [short_word(a_tail), short_word(b_tail), short_word(c_tail), short_word(d_tail)];
        self.xor_last_word(self.position / 8 + len / 8, tails, carries);
        self.position += len;
    }

    /// Ends the inputs with SHAKE's suffix and padding (FIPS 202, Sections 5.1 and 6.2), and makes the first
    /// block of each output.
    #[inline(always)]
    pub(crate) fn finish(&mut self) {
        self.xor_byte(self.position, 0x1f);
        self.xor_byte(self.rate - 1, 0x80);
        self.next_block();
    }

    /// Permutes the states.
    #[inline]
    pub(crate) fn next_block(&mut self) {
        keccak::permute(&mut self.states, self.lanes);
        self.position = 0;
    }

    /// Copies whole words from one lane's block of output, from `offset` bytes in.
    #[inline(always)]
    pub(crate) fn read(&self, lane: usize, offset: usize, bytes: &mut [u8]) {
        debug_assert!(lane < self.lanes && offset + bytes.len() <= self.rate);
        debug_assert!(offset.is_multiple_of(8) && bytes.len().is_multiple_of(8));
        let state = self.states.split_at(offset / 8).1;
        for (bytes, words) in bytes.as_chunks_mut().0.iter_mut().zip(state) {
            *bytes = words.0.get(lane).copied().unwrap_or(0).to_le_bytes();
        }
    }

    /// Absorbs the last bytes of four parts into word `place`, and what is carried into the next one.
    #[inline(always)]
    fn xor_last_word(&mut self, place: usize, inputs: [u64; 4], mut carries: [u64; 4]) {
        let shift = 8 * (self.position % 8);
        // Both words are always there, since the rate is at least four words short of the state.
        if let [words, next, ..] = self.states.split_at_mut(place).1 {
            xor_shifted(&mut words.0, inputs, shift, &mut carries);
            xor_shifted(&mut next.0, [0; 4], shift, &mut carries);
        }
    }

    #[inline(always)]
    fn xor_byte(&mut self, position: usize, byte: u64) {
        if let Some(words) = self.states.get_mut(position / 8) {
            for word in &mut words.0 {
                *word ^= byte << (8 * (position % 8));
            }
        }
    }
}

impl Drop for Sponges {
    fn drop(&mut self) {
        tacita_core::wipe(&mut self.states);
    }
}

/// In each lane, XORs in the shifted input and the carry, and leaves the bits shifted out as the next carry.
#[inline(always)]
fn xor_shifted(words: &mut [u64; 4], inputs: [u64; 4], shift: usize, carries: &mut [u64; 4]) {
    for ((word, input), carry) in words.iter_mut().zip(&inputs).zip(carries) {
        *word ^= input << shift ^ *carry;
        // In two steps, since a shift by 64 is not defined.
        *carry = input >> 1 >> (63 - shift);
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
            for (len, lanes) in (0..350).zip((1..=4).cycle()) {
                let parts = inputs.each_ref().map(|input| &input[..len]);
                let mut sponges = Sponges::new(rate, lanes);
                sponges.absorb([head; 4]);
                sponges.absorb(parts);
                sponges.finish();
                let first = sponges.clone();
                sponges.next_block();
                for (lane, part) in parts.into_iter().enumerate().take(lanes) {
                    let (mut found, mut hash) = (vec![0; 2 * rate], Hash::of(kem));
                    first.read(lane, 0, &mut found[..8]);
                    first.read(lane, 8, &mut found[8..rate]);
                    sponges.read(lane, 0, &mut found[rate..]);
                    hash.absorb(&[head, part].concat());
                    assert_eq!(found, hash.stream().public_bytes(2 * rate));
                }
            }
        }
    }

    #[test]
    fn numbers_are_absorbed_as_their_bytes_at_any_position() {
        for head_len in 0..9 {
            let mut direct = Sponges::new(168, 4);
            direct.absorb([&[7; 8][..head_len]; 4]);
            let mut plain = direct.clone();
            direct.absorb_numbers::<2>(0xfffe);
            plain.absorb([&[0xfe, 0xff], &[0xff, 0xff], &[0, 0], &[1, 0]]);
            let contents = |sponges: &Sponges| (sponges.states.map(|w| w.0), sponges.position);
            assert_eq!(contents(&direct), contents(&plain));
        }
    }
}
