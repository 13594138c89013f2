//! The proof's hashes and its random oracles: SHAKE128 if κ = 128, and otherwise SHAKE256.

use alloc::vec;
use alloc::vec::Vec;

use shake::{
    ExtendableOutput, Shake128, Shake128Reader, Shake256, Shake256Reader, Update, XofReader,
};
use tacita_core::Buffer;

use crate::labels::{self, Label};
use crate::sponges::Sponges;
use crate::{Kem, Parameters, ring};

/// The bytes in a block of SHAKE128.
pub(crate) const SHAKE128_RATE: usize = 168;
const SHAKE256_RATE: usize = 136;

/// A SHAKE that takes input.
pub(crate) enum Hash {
    Shake128(Shake128),
    Shake256(Shake256),
}

/// A SHAKE that gives output.
pub(crate) enum Stream {
    Shake128(Shake128Reader),
    Shake256(Shake256Reader),
}

impl Parameters {
    /// The specification's `H_t` of the parts, back to back.
    pub(crate) fn stream(&self, label: impl Into<u8>, parts: &[&[u8]]) -> Stream {
        let mut hash = Hash::of(self.kem);
        hash.absorb(&labels::prefix(self, label.into()));
        for part in parts {
            hash.absorb(part);
        }
        hash.stream()
    }

    /// Its first 2κ bits, in memory that is not wiped.
    pub(crate) fn digest(&self, label: impl Into<u8>, parts: &[&[u8]]) -> Vec<u8> {
        self.stream(label, parts).public_bytes(2 * self.kem.seed_len())
    }

    /// Starts `H_t` in up to four lanes, whose inputs all begin with the parts of `head`.
    pub(crate) fn sponges(&self, label: impl Into<u8>, lanes: usize, head: &[&[u8]]) -> Sponges {
        let mut sponges = Sponges::new(rate(self.kem), lanes);
        sponges.absorb([&labels::prefix(self, label.into()); 4]);
        for part in head {
            sponges.absorb([part; 4]);
        }
        sponges
    }

    /// The digests of `head ‖ u16 j ‖ body` for up to four columns j, from `first` up, back to back.
    pub(crate) fn digest_columns(
        &self,
        label: Label,
        head: &[u8],
        first: usize,
        bodies: &[Buffer],
    ) -> Vec<u8> {
        // A lane that has no column repeats the first, and is not read.
        let body = |lane| bodies.get(lane).or(bodies.first()).map_or(&[][..], |body| body);
        let mut sponges = self.sponges(label, bodies.len(), &[head]);
        sponges.absorb_numbers::<2>(first);
        sponges.absorb([body(0), body(1), body(2), body(3)]);
        sponges.finish();
        let len = 2 * self.kem.seed_len();
        let mut digests = vec![0; bodies.len() * len];
        for (lane, digest) in digests.chunks_mut(len).enumerate() {
            sponges.read(lane, 0, digest);
        }
        digests
    }
}

impl Hash {
    /// The SHAKE of this KEM's security level, with no prefix.
    pub(crate) fn of(kem: Kem) -> Self {
        if rate(kem) == SHAKE128_RATE {
            Self::Shake128(Shake128::default())
        } else {
            Self::Shake256(Shake256::default())
        }
    }

    // The `shake` crate inlines a copy for each of its backends, so this and `fill` are its only callers.
    #[inline(never)]
    pub(crate) fn absorb(&mut self, bytes: &[u8]) {
        match self {
            Self::Shake128(hash) => hash.update(bytes),
            Self::Shake256(hash) => hash.update(bytes),
        }
    }

    pub(crate) fn stream(self) -> Stream {
        match self {
            Self::Shake128(hash) => Stream::Shake128(hash.finalize_xof()),
            Self::Shake256(hash) => Stream::Shake256(hash.finalize_xof()),
        }
    }
}

impl Stream {
    #[inline(never)]
    pub(crate) fn fill(&mut self, bytes: &mut [u8]) {
        match self {
            Self::Shake128(reader) => reader.read(bytes),
            Self::Shake256(reader) => reader.read(bytes),
        }
    }

    /// The next bytes, in memory that is not wiped.
    pub(crate) fn public_bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.fill(&mut bytes);
        bytes
    }

    pub(crate) fn secret_bytes(&mut self, len: usize) -> Buffer {
        self.public_bytes(len).into()
    }

    /// The next `count` words that pass rejection sampling, which [`ring::elements`] makes uniform modulo q.
    pub(crate) fn uniform_words(&mut self, count: usize) -> Buffer<[u8; 4]> {
        let (mut words, mut kept) = (Buffer::zeros(count), 0);
        while kept < count {
            let missing = words.split_at_mut(kept).1;
            self.fill(missing.as_flattened_mut());
            kept += ring::keep_uniform(missing);
        }
        words
    }
}

/// The bytes in a block of this KEM's SHAKE.
pub(crate) fn rate(kem: Kem) -> usize {
    kem.by_level([SHAKE128_RATE, SHAKE256_RATE, SHAKE256_RATE])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Found by search: the stream of this input has a word to skip among its first 42.
    const SKIPS: u32 = 21_899;

    #[test]
    fn words_that_would_be_biased_are_skipped() {
        let stream = || {
            let mut hash = Hash::of(Kem::MlKem512);
            hash.absorb(&SKIPS.to_le_bytes());
            hash.stream()
        };
        let mut plain = stream().public_bytes(4 * 51).as_chunks().0.to_vec();
        plain.retain(|&word| u32::from_le_bytes(word) < 4_294_965_943);
        let mut stream = stream();
        assert_eq!([&stream.uniform_words(42)[..], &stream.uniform_words(8)].concat(), plain);
    }
}
