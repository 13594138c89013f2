//! The matrix and the noise (FIPS 203, Section 4.2.2), from four SHAKE streams at a time.
//!
//! Each polynomial has a stream of its own, whose input is shorter than a block. So the streams' states are
//! set up directly, with their padding, and go through the four-lane Keccak together.

use core::arch::x86_64::{
    _mm_add_epi16, _mm_cvtsi32_si128, _mm_cvtsi64_si128, _mm_set1_epi16, _mm_shuffle_epi8,
    _mm_unpacklo_epi8, _mm256_and_si256, _mm256_castsi256_si128, _mm256_cmpgt_epi16,
    _mm256_extracti128_si256, _mm256_movemask_epi8, _mm256_packs_epi16, _mm256_set_m128i,
    _mm256_set1_epi16, _mm256_set1_epi64x, _mm256_shuffle_epi8, _mm256_srl_epi16, _mm256_sub_epi16,
};

use tacita_kernels::keccak::{State, permute_apart};

use super::encoding::{SLACK, Unpacker};
use super::ntt::transpose;
use super::vector::{Poly, Q, load_bytes, store_bytes};

const SHAKE128_RATE: usize = 168;
const SHAKE256_RATE: usize = 136;

/// For each subset of eight 16-bit lanes, given as a bit mask: the byte offsets of its members, in order and
/// one to a byte. A shuffle by those moves the members to the front.
static MEMBERS: [i64; 256] = {
    let (mut table, mut set) = ([0; 256], 1_usize);
    while set < 256 {
        table[set] = table[set & (set - 1)] << 8 | (2 * set.trailing_zeros()) as i64;
        set += 1;
    }
    table
};

/// Up to four SHAKE streams, each of a seed and a suffix of its own.
struct Streams {
    states: [State; 4],
    len: usize,
}

/// Algorithm 7, `SampleNTT`, for each entry of the matrix by rows. Its time depends on the seed, which is
/// part of the public key.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn matrix_vartime(seed: &[u8], rank: u8, entries: &mut [Poly]) {
    let mut places = (0..rank).flat_map(|row| (0..rank).map(move |column| [column, row]));
    for batch in entries.chunks_mut(4) {
        let mut streams = Streams::new(SHAKE128_RATE, seed, places.by_ref().take(batch.len()));
        // A polynomial is 512 bytes of accepted coefficients. Most take three blocks, and a few take four.
        let (mut kept, mut lens) = ([[0; 512 + 2 * SLACK]; 4], [0; 4]);
        while lens[..batch.len()].iter().any(|&len| len < 512) {
            for (lane, state) in streams.next().iter().enumerate() {
                lens[lane] = keep_small_vartime(&to_bytes(state), &mut kept[lane], lens[lane]);
            }
        }
        for (poly, kept) in batch.iter_mut().zip(&kept) {
            for (x, bytes) in poly.iter_mut().zip(kept.as_chunks::<32>().0) {
                *x = _mm256_set_m128i(load_bytes(&bytes[16..]), load_bytes(bytes));
            }
            transpose(poly);
        }
    }
}

/// Algorithm 8, `SamplePolyCBD`, on the PRF's outputs for the counters from zero on. η is 3 for the first
/// `wide` polynomials, and then 2.
///
/// A coefficient is the number of ones in η bits, less that in the next η.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn noise(seed: &[u8], wide: u8, polys: &mut [Poly]) {
    // The number of bits that are set in each number below eight. It is looked up within a register.
    let weights = _mm256_set1_epi64x(0x0302_0201_0201_0100);
    for (batch, first) in polys.chunks_mut(4).zip([0, 4, 8]) {
        let counters = (first..).take(batch.len());
        let mut streams = Streams::new(SHAKE256_RATE, seed, counters.clone().map(|n| [n]));
        let mut bytes = [[0; 2 * SHAKE256_RATE]; 4];
        // A polynomial takes 64η bytes, which is one block for η = 2 and two for η = 3.
        for block in 0..=usize::from(first < wide) {
            for (bytes, state) in bytes.iter_mut().zip(streams.next()) {
                bytes.as_chunks_mut::<SHAKE256_RATE>().0[block]
                    .copy_from_slice(&to_bytes(state)[..SHAKE256_RATE]);
            }
        }
        for ((poly, bytes), counter) in batch.iter_mut().zip(&bytes).zip(counters) {
            let eta = if counter < wide { 3 } else { 2 };
            let unpacker = Unpacker::new(2 * eta);
            for (index, x) in poly.iter_mut().enumerate() {
                let bits = unpacker.get(bytes, index);
                let plus = _mm256_and_si256(bits, _mm256_set1_epi16((1 << eta) - 1));
                let minus = _mm256_srl_epi16(bits, _mm_cvtsi32_si128(eta.into()));
                *x = _mm256_sub_epi16(
                    _mm256_shuffle_epi8(weights, plus),
                    _mm256_shuffle_epi8(weights, minus),
                );
            }
        }
    }
}

/// The rejection step: appends a block's 12-bit candidates that are below q to `len` bytes of `kept`, until
/// there are 256 or more. Returns the new length.
#[target_feature(enable = "avx2")]
fn keep_small_vartime(
    block: &[u8; 200],
    kept: &mut [u8; 512 + 2 * SLACK],
    mut len: usize,
) -> usize {
    let unpacker = Unpacker::new(12);
    for index in 0..SHAKE128_RATE / 24 {
        if len >= 512 {
            break;
        }
        let candidates = unpacker.get(block, index);
        let is_small = _mm256_cmpgt_epi16(_mm256_set1_epi16(Q), candidates);
        // One bit for each candidate: a mask for each half of the register.
        let [low, _, high, _] =
            _mm256_movemask_epi8(_mm256_packs_epi16(is_small, is_small)).to_le_bytes();
        for (half, set) in [
            (_mm256_castsi256_si128(candidates), low),
            (_mm256_extracti128_si256::<1>(candidates), high),
        ] {
            let offsets = _mm_cvtsi64_si128(MEMBERS[usize::from(set)]);
            // Each offset n becomes the two bytes n and n + 1.
            let sources =
                _mm_add_epi16(_mm_unpacklo_epi8(offsets, offsets), _mm_set1_epi16(0x0100));
            // All eight lanes are stored, and the next store overwrites those that were rejected.
            store_bytes(&mut kept[len..], _mm_shuffle_epi8(half, sources));
            len += 2 * set.count_ones() as usize;
        }
    }
    len
}

#[inline]
fn to_bytes(state: &State) -> [u8; 200] {
    let mut bytes = [0; 200];
    for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(state) {
        *bytes = word.to_le_bytes();
    }
    bytes
}

impl Streams {
    /// The seed has 32 bytes, and a suffix under eight.
    fn new<const N: usize>(
        rate: usize,
        seed: &[u8],
        suffixes: impl Iterator<Item = [u8; N]>,
    ) -> Self {
        let mut streams = Self { states: [[0; 25]; 4], len: 0 };
        for (state, suffix) in streams.states.iter_mut().zip(suffixes) {
            for (word, bytes) in state.iter_mut().zip(seed.as_chunks().0) {
                *word = u64::from_le_bytes(*bytes);
            }
            // SHAKE's padding: 0x1f after the input, and a last bit at the end of the block.
            state[4] = suffix.iter().rfold(0x1f, |word, &byte| word << 8 | u64::from(byte));
            state[rate / 8 - 1] = 1 << 63;
            streams.len += 1;
        }
        streams
    }

    /// The states, each of which starts with its stream's next block.
    fn next(&mut self) -> &[State] {
        permute_apart(&mut self.states, self.len);
        &self.states[..self.len]
    }
}
