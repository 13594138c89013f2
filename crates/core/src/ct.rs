//! Building blocks whose branches and memory accesses do not depend on the data.
//!
//! They work on arrays of `u64`, which the compiler turns into vector instructions. That is why
//! [`Mask`] is a whole word, where general constant-time libraries pass a byte.

use alloc::vec::Vec;
use core::fmt;
use core::hint::black_box;
use core::ops::{BitAnd, BitOr, Not};

use crate::Secret;
use crate::valgrind::{self, State};

/// 256 bits, most significant word first.
pub type Block = [u64; 4];

/// Reads a block, so that blocks compare as their bytes do.
#[must_use]
#[inline]
pub fn to_block(bytes: &[u8; 32]) -> Block {
    let mut block = [0; 4];
    for (word, bytes) in block.iter_mut().zip(bytes.as_chunks().0) {
        *word = u64::from_be_bytes(*bytes);
    }
    block
}

/// The inverse of [`to_block`].
#[must_use]
#[inline]
pub fn to_bytes(block: &Block) -> [u8; 32] {
    let mut bytes = [0; 32];
    for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(block) {
        *bytes = word.to_be_bytes();
    }
    bytes
}

/// Tells Valgrind that the bytes of `value` are secret, so that it reports any branch or address that
/// depends on them. For a `Vec`, pass its slice. Outside Valgrind on x86-64, this and [`declassify`] do nothing.
#[inline]
pub fn classify<T: ?Sized>(value: &mut T) {
    valgrind::mark(value, State::Undefined);
}

/// Tells Valgrind that the bytes of `value` are public from here on. Say why wherever this is called.
#[inline]
pub fn declassify<T: ?Sized>(value: &mut T) {
    valgrind::mark(value, State::Defined);
}

/// A public copy of `value`, which itself stays secret. Say why wherever this is called.
#[must_use]
#[inline]
pub fn declassified<T: Copy>(mut value: T) -> T {
    declassify(&mut value);
    value
}

/// A secret truth value: a word of all ones or all zeros.
#[derive(Clone, Copy, Default)]
pub struct Mask(u64);

impl Mask {
    /// False.
    pub const FALSE: Self = Self(0);
    /// True.
    pub const TRUE: Self = Self(u64::MAX);

    /// Whether the lowest bit of `word` is set.
    #[must_use]
    #[inline]
    pub fn from_bit(word: u64) -> Self {
        // An optimiser that knows there are only two values may bring the branch back.
        Self(black_box((word & 1).wrapping_neg()))
    }

    /// Whether `a == b`.
    #[must_use]
    #[inline]
    pub fn equal<const N: usize>(a: &[u64; N], b: &[u64; N]) -> Self {
        let difference = a.iter().zip(b).fold(0, |sum, (a, b)| sum | (a ^ b));
        Self::from_bit(!(difference | difference.wrapping_neg()) >> 63)
    }

    /// Whether `a < b`, for the same number of words with the most significant first.
    #[must_use]
    #[inline]
    pub fn less<const N: usize>(a: &[u64; N], b: &[u64; N]) -> Self {
        Self::prefix_less(a, b, N)
    }

    /// Sets `target` to `source` if true.
    #[inline]
    pub fn assign<const N: usize>(self, target: &mut [u64; N], source: &[u64; N]) {
        for (target, source) in target.iter_mut().zip(source) {
            *target ^= self.0 & (*target ^ source);
        }
    }

    /// XORs `source` into `target` if true.
    #[inline]
    pub fn xor<const N: usize>(self, target: &mut [u64; N], source: &[u64; N]) {
        for (target, source) in target.iter_mut().zip(source) {
            *target ^= self.0 & source;
        }
    }

    /// Swaps `a` and `b` if true.
    #[inline]
    pub fn swap<const N: usize>(self, a: &mut [u64; N], b: &mut [u64; N]) {
        for (a, b) in a.iter_mut().zip(b) {
            let difference = self.0 & (*a ^ *b);
            *a ^= difference;
            *b ^= difference;
        }
    }

    /// One if true and zero if false, still secret.
    #[must_use]
    #[inline]
    pub fn to_bit(self) -> u64 {
        self.0 & 1
    }

    /// Makes the value public. Say why that is safe wherever this is called.
    #[must_use]
    #[inline]
    pub fn declassify(self) -> bool {
        declassified(self.0) != 0
    }

    #[inline]
    fn prefix_less<const N: usize>(a: &[u64; N], b: &[u64; N], words: usize) -> Self {
        let prefix = a.iter().zip(b).take(words);
        let borrow = prefix.rfold(false, |borrow, (a, b)| a.borrowing_sub(*b, borrow).1);
        Self::from_bit(borrow.into())
    }
}

impl BitAnd for Mask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Mask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Mask {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl zeroize::DefaultIsZeroes for Mask {}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Mask(..)")
    }
}

/// The last position of `wanted` among `blocks`. The answer is made public, and the scan shows nothing else.
#[must_use]
pub fn position<'a>(blocks: impl IntoIterator<Item = &'a Block>, wanted: &Block) -> Option<usize> {
    let (mut found, mut position) = (Mask::FALSE, [0]);
    for (block, index) in blocks.into_iter().zip(0..) {
        let is_wanted = Mask::equal(block, wanted);
        is_wanted.assign(&mut position, &[index]);
        found = found | is_wanted;
    }
    usize::try_from(declassified(position[0])).ok().filter(|_| found.declassify())
}

/// Sorts `rows` by their first `KEY` words, with a bitonic network. The sort is not stable.
pub fn sort<const KEY: usize, const N: usize>(rows: &mut [[u64; N]]) {
    sort_towards::<KEY, N>(rows, true);
}

/// For each block, whether an earlier one is equal to it.
#[must_use]
pub fn repeats(blocks: &[Block]) -> Secret<Vec<Mask>> {
    let numbered = blocks.iter().zip(0..).map(|(&[a, b, c, d], index)| [a, b, c, d, index]);
    let mut rows: Secret<Vec<[u64; 5]>> = numbered.collect();
    sort::<5, 5>(&mut rows);

    // Equal blocks are now neighbours, earliest first. A second sort takes each verdict home.
    let mut previous = None;
    let mut verdicts: Secret<Vec<[u64; 1]>> = (rows.iter())
        .map(|[block @ .., index]| {
            let repeat = previous.replace(block).map_or(Mask::FALSE, |b| Mask::equal(b, block));
            [index << 1 | repeat.to_bit()]
        })
        .collect();
    sort::<1, 1>(&mut verdicts);
    verdicts.iter().map(|&[verdict]| Mask::from_bit(verdict)).collect()
}

// Recursion keeps small merges inside the cache, where a pass-by-pass network would not.
fn sort_towards<const KEY: usize, const N: usize>(rows: &mut [[u64; N]], ascending: bool) {
    if rows.len() > 1 {
        let (low, high) = rows.split_at_mut(rows.len() / 2);
        sort_towards::<KEY, N>(low, !ascending);
        sort_towards::<KEY, N>(high, ascending);
        merge::<KEY, N>(rows, ascending);
    }
}

fn merge<const KEY: usize, const N: usize>(rows: &mut [[u64; N]], ascending: bool) {
    if rows.len() > 1 {
        let (low, high) = rows.split_at_mut(rows.len().next_power_of_two() / 2);
        for (a, b) in low.iter_mut().zip(&mut *high) {
            let (first, second) = if ascending { (a, b) } else { (b, a) };
            Mask::prefix_less(second, first, KEY).swap(first, second);
        }
        merge::<KEY, N>(low, ascending);
        merge::<KEY, N>(high, ascending);
    }
}
