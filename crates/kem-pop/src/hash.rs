//! The proof's hashes. They are SHAKE, at the KEM's security level.

use alloc::vec;
use alloc::vec::Vec;
use core::iter;

use shake::{
    ExtendableOutput, Shake128, Shake128Reader, Shake256, Shake256Reader, Update, XofReader,
};
use tacita_core::Buffer;
use tacita_kernels::keccak;
use tacita_kernels::spread;

use crate::sponges::Sponges;
use crate::{Kem, Parameters, ring};

const VERSION: u8 = 1;
/// Marks the paper's presets, whose depths others have too.
const PAPER: u8 = 0x80;

/// What a hash is for.
#[derive(Clone, Copy)]
pub(crate) enum Label {
    Attributes,
    Seeds,
    Noise,
    Masks,
    Leaf,
    Column,
    Commitment,
    MatrixSeed,
    Audit,
    Statement,
    Combinations,
    Image,
    Response,
    HiddenParties,
}

#[derive(Clone)]
pub(crate) enum Hash {
    Narrow(Shake128),
    Wide(Shake256),
}

pub(crate) enum Stream {
    Narrow(Shake128Reader),
    Wide(Shake256Reader),
}

impl Parameters {
    pub(crate) fn hash(&self, label: Label, parts: &[&[u8]]) -> Hash {
        let mut hash = Hash::bare(self.kem);
        hash.absorb(&self.prefix(label));
        for part in parts {
            hash.absorb(part);
        }
        hash
    }

    /// A public digest, of twice the security level.
    pub(crate) fn digest(&self, label: Label, parts: &[&[u8]]) -> Vec<u8> {
        self.hash(label, parts).finish(2 * self.kem.seed_len())
    }

    /// Starts `count` hashes alike.
    pub(crate) fn sponges(&self, label: Label, count: usize, head: &[&[u8]]) -> Sponges {
        let mut sponges = Sponges::new(rate(self.kem), count);
        sponges.absorb([&self.prefix(label); 4]);
        for part in head {
            sponges.absorb([part; 4]);
        }
        sponges
    }

    /// Does each column's job, which gives a body and a result. Returns the digests of `head`, a column's number
    /// and its body, back to back, and the results.
    pub(crate) fn digest_columns<T: Send, U: Send>(
        &self,
        label: Label,
        head: &[u8],
        jobs: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> (Buffer<u8>, U) + Sync,
    ) -> (Vec<u8>, Vec<U>) {
        let (abreast, len) = (keccak::lanes(), 2 * self.kem.seed_len());
        let (mut digests, mut jobs) = (vec![0; self.columns * len], jobs.into_iter());
        let groups = digests.chunks_mut(abreast * len).zip((0..).step_by(abreast));
        let groups = groups.map(|group| (group, jobs.by_ref().take(abreast).collect::<Vec<_>>()));
        let results = spread::map(groups, |((digests, first), jobs)| {
            let (bodies, results): (Vec<_>, Vec<_>) = spread::map(jobs, &work).into_iter().unzip();
            let body = |lane| bodies.get(lane).or(bodies.first()).map_or(&[][..], |body| body);
            let mut hash = self.sponges(label, bodies.len(), &[head]);
            hash.absorb_numbers::<2>(first);
            hash.absorb([0, 1, 2, 3].map(body));
            hash.finish();
            for (lane, digest) in digests.chunks_mut(len).enumerate() {
                hash.read(lane, 0, digest);
            }
            results
        });
        (digests, results.into_iter().flatten().collect())
    }

    fn prefix(&self, label: Label) -> [u8; 10] {
        let id = self.kem as u8 | if self.preset.is_paper() { PAPER } else { 0 };
        let mut prefix = *b"kempop....";
        prefix[6..].copy_from_slice(&[VERSION, id, self.depth().to_le_bytes()[0], label as u8]);
        prefix
    }
}

impl Hash {
    pub(crate) fn bare(kem: Kem) -> Self {
        if rate(kem) == 168 {
            Self::Narrow(Shake128::default())
        } else {
            Self::Wide(Shake256::default())
        }
    }

    pub(crate) fn absorb(&mut self, bytes: &[u8]) {
        match self {
            Self::Narrow(hash) => hash.update(bytes),
            Self::Wide(hash) => hash.update(bytes),
        }
    }

    pub(crate) fn finish(self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.stream().fill(&mut bytes);
        bytes
    }

    pub(crate) fn stream(self) -> Stream {
        match self {
            Self::Narrow(hash) => Stream::Narrow(hash.finalize_xof()),
            Self::Wide(hash) => Stream::Wide(hash.finalize_xof()),
        }
    }
}

impl Stream {
    pub(crate) fn bytes(&mut self, len: usize) -> Buffer<u8> {
        let mut bytes = Buffer::zeros(len);
        self.fill(&mut bytes);
        bytes
    }

    /// Reads ahead, so it takes the stream.
    pub(crate) fn into_u16s(mut self) -> impl Iterator<Item = usize> {
        let batches = iter::repeat_with(move || {
            let mut batch = [[0; 2]; 32];
            self.fill(batch.as_flattened_mut());
            batch
        });
        batches.flatten().map(|bytes| u16::from_le_bytes(bytes).into())
    }

    /// Words that [`ring::elements`] makes uniform. That a word is skipped says nothing about the others.
    pub(crate) fn uniform_words(&mut self, count: usize) -> Buffer<[u8; 4]> {
        let mut words = Buffer::zeros(count);
        self.fill(words.as_flattened_mut());
        if ring::are_uniform(&words) {
            return words;
        }
        let kept = words.iter().copied().filter(|&word| ring::are_uniform(&[word]));
        let more = self.uniform_words(count - kept.clone().count());
        Buffer::collect(count, kept.chain(more.iter().copied()))
    }

    fn fill(&mut self, bytes: &mut [u8]) {
        match self {
            Self::Narrow(reader) => reader.read(bytes),
            Self::Wide(reader) => reader.read(bytes),
        }
    }
}

/// That of the KEM's SHAKE, in bytes.
pub(crate) fn rate(kem: Kem) -> usize {
    kem.by_level([168, 136, 136])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Found by search: the stream of this input has a word to skip among its first 42.
    const SKIPS: u32 = 21_899;

    #[test]
    fn words_that_would_be_biased_are_skipped() {
        let stream = || {
            let mut hash = Hash::bare(Kem::MlKem512);
            hash.absorb(&SKIPS.to_le_bytes());
            hash.stream()
        };
        let mut plain = stream().bytes(4 * 51).as_chunks().0.to_vec();
        plain.retain(|&word| u32::from_le_bytes(word) < 4_294_965_943);
        let mut stream = stream();
        assert_eq!([&stream.uniform_words(42)[..], &stream.uniform_words(8)].concat(), plain);
    }
}
