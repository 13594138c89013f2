//! Labelled hashing.

use core::fmt;

use sha2::{Digest, Sha256};

use crate::{Prg, Secret};

/// A hash of a sequence of labelled inputs, for use as a random oracle.
///
/// Each step feeds SHA-256 one frame: an operation byte, the label's length as one byte, the label,
/// the data's length as a big-endian `u64`, and the data. Two different sequences of steps therefore
/// never hash the same bytes, and no output's input is a prefix of another's.
///
/// Outputs leave the transcript as it was. Clone it to share a prefix among many inputs.
#[derive(Clone)]
pub struct Transcript(Sha256);

/// The name of a protocol, an input or an output in a [`Transcript`].
#[derive(Clone, Copy, Debug)]
pub struct Label {
    text: &'static str,
    len: u8,
}

#[derive(Clone, Copy)]
enum Operation {
    Start = 0,
    Absorb = 1,
    Digest = 2,
    Secret = 3,
    Prg = 4,
}

impl Transcript {
    /// Starts a transcript for `protocol`, whose label should carry a version.
    #[must_use]
    pub fn new(protocol: Label) -> Self {
        let mut transcript = Self(Sha256::new());
        transcript.frame(Operation::Start, protocol, &[]);
        transcript
    }

    /// Adds an input.
    pub fn absorb(&mut self, label: Label, data: &[u8]) -> &mut Self {
        self.frame(Operation::Absorb, label, data);
        self
    }

    /// Derives a value that may be published.
    #[must_use]
    pub fn digest(&self, label: Label) -> [u8; 32] {
        self.output(Operation::Digest, label)
    }

    /// Derives a secret, independent of any digest under the same label.
    #[must_use]
    pub fn secret(&self, label: Label) -> Secret<[u8; 32]> {
        Secret::new(self.output(Operation::Secret, label))
    }

    /// Derives a stream of any length.
    #[must_use]
    pub fn prg(&self, label: Label) -> Prg {
        Prg::new(&Secret::new(self.output(Operation::Prg, label)))
    }

    fn output(&self, operation: Operation, label: Label) -> [u8; 32] {
        let mut fork = self.clone();
        fork.frame(operation, label, &[]);
        fork.0.finalize().into()
    }

    fn frame(&mut self, operation: Operation, label: Label, data: &[u8]) {
        self.0.update([operation as u8, label.len]);
        self.0.update(label.text);
        self.0.update((data.len() as u64).to_be_bytes());
        self.0.update(data);
    }
}

impl fmt::Debug for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transcript(..)")
    }
}

impl Label {
    /// Makes a label. Use it in a `const`, so that its length is checked when it compiles.
    ///
    /// # Panics
    /// If `text` is longer than 255 bytes.
    #[must_use]
    #[expect(clippy::cast_possible_truncation, reason = "checked on the line before")]
    pub const fn new(text: &'static str) -> Self {
        assert!(text.len() <= u8::MAX as usize, "a label has at most 255 bytes");
        Self { text, len: text.len() as u8 }
    }
}
