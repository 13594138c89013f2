//! Rijndael with a 256-bit block and key: the paper's ideal cipher.
//!
//! A round differs from two AES rounds side by side only in `ShiftRows`. So each round moves the
//! bytes to where AES's own shift will put them right, and leaves the rest to the `aes` crate,
//! which uses the CPU's instructions where it finds them and is constant-time everywhere.

#![expect(clippy::indexing_slicing, reason = "every index is a constant of the cipher")]

use core::array;

use aes::Block;
use aes::hazmat::{cipher_round, equiv_inv_cipher_round, inv_mix_columns, mix_columns};
use tacita_core::Secret;

const ROUNDS: usize = 14;
const ROUND_CONSTANTS: [u8; ROUNDS] =
    [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36, 0x6c, 0xd8, 0xab, 0x4d];

/// The arguments are how far each row moves left, in Rijndael-256 and in AES.
const BEFORE_ENCRYPTION: [usize; 32] = shuffle([0, 1, 3, 4], [0, 1, 2, 3]);
const BEFORE_DECRYPTION: [usize; 32] = shuffle([0, 7, 5, 4], [0, 3, 2, 1]);

type State = [u8; 32];

pub(crate) struct Rijndael256 {
    round_keys: Secret<[State; ROUNDS + 1]>,
}

impl Rijndael256 {
    pub(crate) fn new(key: &State) -> Self {
        let mut round_keys = Secret::new([*key; ROUNDS + 1]);
        for (round, constant) in ROUND_CONSTANTS.into_iter().enumerate() {
            let mut key = round_keys[round];
            let words = key.as_chunks_mut::<4>().0;
            for i in 0..8 {
                let [a, b, c, d] = words[(i + 7) % 8];
                let mixed = match i {
                    0 => xor(sub_word([b, c, d, a]), &[constant, 0, 0, 0]),
                    4 => sub_word([a, b, c, d]),
                    _ => [a, b, c, d],
                };
                words[i] = xor(words[i], &mixed);
            }
            round_keys[round + 1] = key;
        }
        Self { round_keys }
    }

    pub(crate) fn encrypt(&self, block: &State) -> State {
        let [first, middle @ .., last] = &*self.round_keys;
        let round = |state: State| {
            on_halves(BEFORE_ENCRYPTION.map(|i| state[i]), |h| cipher_round(h, &Block::default()))
        };
        let state = middle.iter().fold(xor(*block, first), |state, key| xor(round(state), key));
        xor(on_halves(round(state), inv_mix_columns), last)
    }

    /// The equivalent inverse cipher of FIPS 197, section 5.3.5.
    pub(crate) fn decrypt(&self, block: &State) -> State {
        let [first, middle @ .., last] = &*self.round_keys;
        let round = |state: State| {
            let shuffled = BEFORE_DECRYPTION.map(|i| state[i]);
            on_halves(shuffled, |half| equiv_inv_cipher_round(half, &Block::default()))
        };
        let state = middle.iter().rfold(xor(*block, last), |state, key| {
            xor(round(state), &on_halves(*key, inv_mix_columns))
        });
        xor(on_halves(round(state), mix_columns), first)
    }
}

fn on_halves(mut state: State, operation: impl Fn(&mut Block)) -> State {
    for half in state.as_chunks_mut::<16>().0 {
        operation(half.into());
    }
    state
}

/// With four equal columns `ShiftRows` does nothing, so a round less `MixColumns` is the S-box.
fn sub_word(word: [u8; 4]) -> [u8; 4] {
    let mut block = Block::from_fn(|i| word[i % 4]);
    cipher_round(&mut block, &Block::default());
    inv_mix_columns(&mut block);
    array::from_fn(|i| block[i])
}

fn xor<const N: usize>(a: [u8; N], b: &[u8; N]) -> [u8; N] {
    array::from_fn(|i| a[i] ^ b[i])
}

/// For each byte, the one to put there so that the `aes` shifts have the effect of the `wide` ones.
const fn shuffle(wide: [usize; 4], aes: [usize; 4]) -> [usize; 32] {
    let mut sources = [0; 32];
    let mut i = 0;
    while i < 32 {
        let (column, row) = (i / 4, i % 4);
        let taken_from = column / 4 * 4 + (column + aes[row]) % 4;
        sources[taken_from * 4 + row] = (column + wide[row]) % 8 * 4 + row;
        i += 1;
    }
    sources
}

#[cfg(test)]
mod tests {
    use simple_rijndael::rijndael::Rijndael;
    use tacita_core::Prg;

    use super::*;

    #[test]
    fn agrees_with_a_table_based_implementation() {
        let mut prg = Prg::new(&[1; 32]);
        let random = (0..500).map(|_| (prg.bytes(), prg.bytes()));
        for (key, block) in random.chain([([0; 32], [0; 32]), ([0xff; 32], [0xff; 32])]) {
            let (ours, theirs) = (Rijndael256::new(&key), Rijndael::new(&key, 32).unwrap());
            assert_eq!(ours.encrypt(&block)[..], theirs.encrypt(&block).unwrap());
            assert_eq!(ours.decrypt(&block)[..], theirs.decrypt(&block).unwrap());
        }
    }
}
