//! Vectors of integers modulo q, in constant time.

use tacita_core::{Buffer, ct};
use tacita_kernels::cpu::vectorized;
pub(crate) use tacita_kernels::field3329::{reduce, reduce_once};

/// ML-KEM's modulus.
pub(crate) const Q: u16 = 3329;
/// The largest multiple of `Q` that 32 bits can hold. Below it, random words are uniform modulo `Q`.
const UNIFORM_WORDS: u32 = u32::MAX / Q as u32 * Q as u32;

/// Entries modulo q, which are always reduced. It is wiped when dropped.
pub(crate) type Vector = Buffer<u16>;

/// The paper's `Z_q`.
#[derive(Clone, Copy)]
pub(crate) enum Ring {
    /// ML-KEM's, where q is [`Q`].
    Prime,
    /// FrodoKEM's, where q is 2 to this power.
    PowerOfTwo(usize),
}

impl Ring {
    /// ⌈log2 q⌉, the bits that an entry takes in a key or a proof.
    pub(crate) fn bits(self) -> usize {
        match self {
            Self::Prime => 12,
            Self::PowerOfTwo(bits) => bits,
        }
    }

    /// q − 1, which is also −1. If q is a power of two, it is the mask that reduces.
    #[inline]
    pub(crate) fn largest(self) -> u16 {
        match self {
            Self::Prime => Q - 1,
            Self::PowerOfTwo(bits) => u16::MAX >> (16 - bits),
        }
    }

    /// a b + c.
    #[inline(always)]
    pub(crate) fn multiply_add(self, a: u16, b: u16, c: u16) -> u16 {
        match self {
            Self::Prime => reduce((u32::from(a) * u32::from(b)).wrapping_add(c.into())),
            Self::PowerOfTwo(_) => a.wrapping_mul(b).wrapping_add(c) & self.largest(),
        }
    }

    pub(crate) fn negate(self, a: u16) -> u16 {
        self.multiply_add(a, self.largest(), 0)
    }

    /// Adds `factor` times each term to its sum. The factor is public.
    pub(crate) fn add_scaled(self, sums: &mut [u16], factor: u16, terms: &[u16]) {
        debug_assert_eq!(sums.len(), terms.len());
        if factor != 0 {
            vectorized(
                #[inline(always)]
                move || {
                    for (sum, &term) in sums.iter_mut().zip(terms) {
                        *sum = self.multiply_add(factor, term, *sum);
                    }
                },
            );
        }
    }
}

/// The dot product modulo q, over the shorter of the two.
#[inline(always)]
pub(crate) fn dot(a: &[u16], b: &[u16]) -> u16 {
    let mut total = 0;
    // 384 products and the total so far stay under 2^32, so one reduction serves them all.
    for (a, b) in a.chunks(384).zip(b.chunks(384)) {
        // Entries have 12 bits, so they are the same when signed. That form has an instruction: `pmaddwd`.
        let mut sum = i32::from(total);
        for (a, b) in a.iter().zip(b) {
            sum = sum.wrapping_add(i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
        }
        total = reduce(sum.cast_unsigned());
    }
    total
}

/// Transposes a matrix that is given row by row, with `width` entries in each.
pub(crate) fn transpose(entries: &[u16], width: usize) -> Vector {
    let mut columns = Vector::zeros(entries.len());
    for (place, column) in columns.chunks_mut(entries.len() / width).enumerate() {
        for (entry, row) in column.iter_mut().zip(entries.chunks_exact(width)) {
            *entry = row.get(place).copied().unwrap_or(0);
        }
    }
    columns
}

/// Whether rejection sampling keeps all these random little-endian words, as it does all but one in three
/// million.
pub(crate) fn are_uniform(words: &[[u8; 4]]) -> bool {
    let largest = vectorized(
        #[inline(always)]
        || words.iter().fold(0, |largest, &word| u32::from_le_bytes(word).max(largest)),
    );
    // A word that is too large is thrown away, which says nothing about those that are kept.
    ct::declassified(largest < UNIFORM_WORDS)
}

/// Rejection sampling: moves the words that are kept to the front, in their order, and counts them.
pub(crate) fn keep_uniform(words: &mut [[u8; 4]]) -> usize {
    if are_uniform(words) {
        return words.len();
    }
    let mut kept = 0;
    for place in 0..words.len() {
        if words.get(place..=place).is_some_and(are_uniform) {
            words.swap(kept, place);
            kept += 1;
        }
    }
    kept
}

/// Little-endian words, each modulo `Q`.
pub(crate) fn elements(words: &[[u8; 4]]) -> Vector {
    let mut elements = Vector::zeros(words.len());
    vectorized(
        #[inline(always)]
        || {
            for (element, &word) in elements.iter_mut().zip(words) {
                *element = reduce(u32::from_le_bytes(word));
            }
        },
    );
    elements
}

/// [`reduce`] for 64 bits, as high · 2^32 + low.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "takes each half")]
pub(crate) fn reduce_wide(number: u64) -> u16 {
    const TWO_TO_THE_32: u32 = u32::MAX % Q as u32 + 1;
    let (high, low) = (reduce((number >> 32) as u32), reduce(number as u32));
    reduce(u32::from(high).wrapping_mul(TWO_TO_THE_32).wrapping_add(low.into()))
}

/// a + b modulo `Q`.
#[inline(always)]
pub(crate) fn add(a: u16, b: u16) -> u16 {
    reduce_once(a.wrapping_add(b))
}

/// a − b modulo `Q`.
#[inline(always)]
pub(crate) fn subtract(a: u16, b: u16) -> u16 {
    reduce_once(a.wrapping_add(Q).wrapping_sub(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reduction_matches_division() {
        let edges = (0..70_000).flat_map(|offset| [offset, u32::MAX - offset, offset * 61_356]);
        for word in edges {
            assert_eq!(u32::from(reduce(word)), word % 3329);
            let wide = u64::from(word) * 0xffff_fffb;
            assert_eq!(u64::from(reduce_wide(wide)), wide % 3329);
        }
        assert_eq!(UNIFORM_WORDS, 4_294_965_943);
    }
}
