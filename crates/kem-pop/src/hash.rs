//! The proof's hashes. They are SHAKE, at the KEM's security level.

use alloc::vec;
use alloc::vec::Vec;

use keccak::{Backend, BackendClosure, Keccak, ParState1600, State1600};
use shake::{
    ExtendableOutput, Shake128, Shake128Reader, Shake256, Shake256Reader, Update, XofReader,
};
use tacita_core::Secret;
use zeroize::Zeroize;

use crate::ring::{self, UNIFORM_WORDS};
use crate::{Kem, Parameters};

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

/// Four inputs of under one block each, which share the vector lanes of each permutation.
pub(crate) struct Four {
    rate: usize,
    /// The padded inputs, which a caller may change between uses.
    pub(crate) inputs: [[u8; 168]; 4],
    states: [State1600; 4],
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

    pub(crate) fn prefix(&self, label: Label) -> Vec<u8> {
        let id = self.kem as u8 | if self.preset.is_paper() { PAPER } else { 0 };
        [&b"kempop"[..], &[VERSION, id, self.depth().to_le_bytes()[0], label as u8]].concat()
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
    pub(crate) fn bytes(&mut self, len: usize) -> Secret<Vec<u8>> {
        let mut bytes = Secret::new(vec![0; len]);
        self.fill(&mut bytes);
        bytes
    }

    pub(crate) fn u16(&mut self) -> usize {
        let mut bytes = [0; 2];
        self.fill(&mut bytes);
        u16::from_le_bytes(bytes).into()
    }

    /// Uniform elements of ML-KEM's field. That a word is skipped says nothing about the others.
    pub(crate) fn elements(&mut self, count: usize) -> ring::Vector {
        let mut elements = Secret::new(Vec::with_capacity(count));
        while elements.len() < count {
            let bytes = self.bytes(4 * (count - elements.len()));
            let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
            elements.extend(words.filter(|&word| word < UNIFORM_WORDS).map(ring::reduce));
        }
        elements
    }

    fn fill(&mut self, bytes: &mut [u8]) {
        match self {
            Self::Narrow(reader) => reader.read(bytes),
            Self::Wide(reader) => reader.read(bytes),
        }
    }
}

impl Four {
    /// All four inputs start as `template`.
    pub(crate) fn new(rate: usize, template: &[u8]) -> Self {
        debug_assert!(template.len() < rate);
        let input = core::array::from_fn(|index| {
            let byte = template.get(index).copied().unwrap_or(0);
            byte | (0x1f * u8::from(index == template.len())) | (0x80 * u8::from(index == rate - 1))
        });
        Self { rate, inputs: [input; 4], states: [[0; 25]; 4] }
    }

    /// Hashes the inputs as they are now. The outputs are whole words.
    pub(crate) fn hash(&mut self, outputs: [&mut [u8]; 4]) {
        for (state, input) in self.states.iter_mut().zip(&self.inputs) {
            let (outer, inner) = state.split_at_mut(21);
            outer
                .iter_mut()
                .zip(input.as_chunks().0)
                .for_each(|(w, &b)| *w = u64::from_le_bytes(b));
            inner.fill(0);
        }
        let mut blocks = outputs.map(|output| output.chunks_mut(self.rate));
        while blocks[0].len() > 0 {
            Keccak::new().with_backend(Permute(&mut self.states));
            for (blocks, state) in blocks.iter_mut().zip(&self.states) {
                let words = blocks.next().unwrap_or_default().as_chunks_mut().0;
                words.iter_mut().zip(state).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
            }
        }
    }
}

impl Drop for Four {
    fn drop(&mut self) {
        self.inputs.zeroize();
        self.states.zeroize();
    }
}

/// That of the KEM's SHAKE, in bytes.
pub(crate) fn rate(kem: Kem) -> usize {
    kem.by_level([168, 136, 136])
}

struct Permute<'a>(&'a mut [State1600]);

impl BackendClosure for Permute<'_> {
    fn call_once<B: Backend>(self) {
        let (groups, rest) = ParState1600::<B>::slice_as_chunks_mut(self.0);
        groups.iter_mut().for_each(B::get_par_f1600());
        rest.iter_mut().for_each(B::get_f1600());
    }
}
