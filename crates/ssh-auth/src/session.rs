//! The paper's ssid, which both the KEM secrets and the set intersection are bound to.

use tacita_core::Transcript;

use crate::{Hello, labels};

/// A session whose first message is fixed. The server may learn the caller's context only later.
#[derive(Debug)]
pub(crate) struct Session(Transcript);

impl Session {
    pub(crate) fn new(hello: &Hello) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::HELLO, &hello.to_bytes());
        Self(transcript)
    }

    pub(crate) fn id(mut self, context: &[u8]) -> [u8; 32] {
        self.0.absorb(labels::CONTEXT, context).digest(labels::SESSION)
    }
}
