//! Vectors of integers modulo q, in constant time.

use tacita_core::{Buffer, ct};
use tacita_kernels::cpu::vectorized;

/// ML-KEM's modulus.
pub(crate) const Q: u16 = 3329;
/// The largest multiple of `Q` that a word can hold. Below it, words are uniform modulo `Q`.
const UNIFORM_WORDS: u32 = u32::MAX / Q as u32 * Q as u32;

/// Entries are always reduced.
pub(crate) type Vector = Buffer<u16>;

#[derive(Clone, Copy)]
pub(crate) enum Ring {
    Prime,
    /// With this exponent.
    PowerOfTwo(usize),
}

impl Ring {
    pub(crate) fn bits(self) -> usize {
        match self {
            Self::Prime => 12,
            Self::PowerOfTwo(bits) => bits,
        }
    }

    /// q - 1, which is also -1.
    #[inline(always)]
    pub(crate) fn largest(self) -> u16 {
        match self {
            Self::Prime => Q - 1,
            Self::PowerOfTwo(bits) => u16::MAX >> (16 - bits),
        }
    }

    #[inline(always)]
    pub(crate) fn multiply_add(self, a: u16, b: u16, c: u16) -> u16 {
        match self {
            Self::Prime => reduce(u32::from(a) * u32::from(b) + u32::from(c)),
            Self::PowerOfTwo(_) => a.wrapping_mul(b).wrapping_add(c) & self.largest(),
        }
    }

    #[inline(always)]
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

/// Whether all these little-endian words are under [`UNIFORM_WORDS`].
pub(crate) fn are_uniform(words: &[[u8; 4]]) -> bool {
    // A word that is not is skipped, which says nothing about those that are kept.
    ct::declassified(vectorized(
        #[inline(always)]
        || words.iter().copied().map(u32::from_le_bytes).fold(0, u32::max) < UNIFORM_WORDS,
    ))
}

/// Little-endian words, modulo `Q`.
pub(crate) fn elements(words: &[[u8; 4]]) -> Vector {
    vectorized(
        #[inline(always)]
        || Vector::collect(words.len(), words.iter().map(|&word| reduce(u32::from_le_bytes(word)))),
    )
}

/// Modulo `Q`, by Barrett's method.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "the rest is under 2 Q")]
pub(crate) fn reduce(word: u32) -> u16 {
    const RECIPROCAL: u64 = (1 << 32) / Q as u64;
    let quotient = (u64::from(word).wrapping_mul(RECIPROCAL) >> 32) as u32;
    reduce_once(word.wrapping_sub(quotient.wrapping_mul(Q.into())) as u16)
}

/// The same for a number under 2 `Q`.
#[inline(always)]
pub(crate) fn reduce_once(number: u16) -> u16 {
    let less = number.wrapping_sub(Q);
    less.wrapping_add((less.cast_signed() >> 15).cast_unsigned() & Q)
}

#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "takes each half")]
pub(crate) fn reduce_wide(number: u64) -> u16 {
    const WRAP: u32 = u32::MAX % Q as u32 + 1;
    let [high, low] = [reduce((number >> 32) as u32), reduce(number as u32)];
    reduce(u32::from(high).wrapping_mul(WRAP).wrapping_add(low.into()))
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
