//! The chain of secrets, and the transcript that every key is bound to.

use alloc::vec::Vec;

use subtle::ConstantTimeEq;
use tacita_core::{Buffer, Secret, ct};

use crate::suite::{Expander, Hash, Key, Short};
use crate::wire::{ClientHello, Kind, Message};
use crate::{Alert, Error, PublicKey, Suite, labels, wire};

/// Holds only the latest secret of the chain.
#[derive(Clone)]
pub(crate) struct KeySchedule {
    pub(crate) suite: Suite,
    transcript: Hash,
    secret: Option<Expander>,
}

/// A secret that protects one direction, or that exports.
pub(crate) struct Traffic {
    pub(crate) suite: Suite,
    secret: Buffer,
}

impl KeySchedule {
    /// Where the client knows the server's key, the transcript opens with that, though it is never sent.
    pub(crate) fn new(suite: Suite, pinned: Option<&PublicKey>, client_hello: &[u8]) -> Self {
        let transcript = suite.hash().with(&pinned.map(wire::server_key).unwrap_or_default());
        Self { suite, transcript: transcript.with(client_hello), secret: None }
    }

    pub(crate) fn record(&mut self, message: &[u8]) {
        self.transcript.add(message);
    }

    /// Moves on to the next secret, with a KEM's secret or else with zeros.
    #[inline(never)]
    pub(crate) fn mix(&mut self, shared: Option<&[u8]>) {
        let (suite, zeros) = (self.suite, [0; 48].split_at(self.suite.hash_len()).0);
        let derive = |secret: Expander| {
            secret.expand_short(labels::DERIVED, &suite.hash().digest(), zeros.len())
        };
        let salt = self.secret.take().map(derive);
        let next = suite.mac(salt.as_ref().map_or(zeros, |salt| salt), shared.unwrap_or(zeros));
        self.secret = Some(suite.expander(&next));
    }

    /// Derives from the latest secret and the transcript so far.
    #[inline(never)]
    pub(crate) fn derive(&self, label: &[u8]) -> Traffic {
        let secret = self.latest().expand(label, &self.transcript.digest(), self.suite.hash_len());
        Traffic { suite: self.suite, secret }
    }

    /// Ties a secret that a replay would repeat to the transcript so far, which has the server's randomness.
    pub(crate) fn bind(&self, traffic: &Traffic) -> Traffic {
        traffic.child(labels::SERVER_HANDSHAKE_BOUND, &self.transcript.digest())
    }

    pub(crate) fn finished(&self, label: &[u8]) -> Vec<u8> {
        let key = self.latest().expand_short(label, &[], self.suite.hash_len());
        wire::message(Kind::Finished, &self.suite.mac(&key, &self.transcript.digest()))
    }

    /// Checks the peer's Finished, or the server's proof of its key, and records it.
    pub(crate) fn check_finished(
        &mut self,
        label: &[u8],
        message: Message<'_>,
    ) -> Result<(), Error> {
        // The peer learns the verdict from whether the handshake goes on.
        let matches = ct::declassified(self.finished(label).ct_eq(message.bytes));
        self.record(message.bytes);
        Alert::DECRYPT_ERROR.unless(
            matches.into(),
            "the peer has not proved its key: a message was changed, or one side has the wrong key",
        )
    }

    fn latest(&self) -> &Expander {
        self.secret.as_ref().unwrap_or_else(|| unreachable!("every mode mixes before it derives"))
    }
}

/// What tells a server which of its keys a hello's ciphertext is for. `secret` is that ciphertext's.
///
/// It covers the client's randomness and ephemeral key, so nobody can move the ciphertext into a hello of
/// their own.
pub(crate) fn key_check(
    suite: Suite,
    server: &PublicKey,
    secret: &[u8],
    hello: &ClientHello,
) -> [u8; 16] {
    let mut schedule = KeySchedule::new(suite, Some(server), &hello.random);
    schedule.record(&hello.key_share);
    schedule.mix(Some(secret));
    let mut check = [0; 16];
    check.copy_from_slice(&schedule.latest().expand_short(
        labels::KEY_CHECK,
        &schedule.transcript.digest(),
        16,
    ));
    check
}

impl Traffic {
    pub(crate) fn key_and_iv(&self) -> (Short, Buffer) {
        let secret = self.suite.expander(&self.secret);
        (
            secret.expand_short(labels::KEY, &[], self.suite.key_len()),
            secret.expand(labels::IV, &[], 12),
        )
    }

    pub(crate) fn updated(&self) -> Self {
        self.child(labels::UPDATE, &[])
    }

    /// RFC 8446, section 7.5.
    pub(crate) fn export(&self, label: &[u8], context: &[u8], len: usize) -> Result<Key, Error> {
        if label.len() > 249 || len > 255 * self.suite.hash_len() {
            return Err(Error::Misuse(
                "an exporter's label has at most 249 bytes, and its output 255 hashes",
            ));
        }
        let (hash, child) =
            (self.suite.hash().with(context), self.child(label, &self.suite.hash().digest()));
        let mut output =
            self.suite.expander(&child.secret).expand(labels::EXPORTER, &hash.digest(), len);
        Ok(Secret::new(core::mem::take(&mut output)))
    }

    fn child(&self, label: &[u8], context: &[u8]) -> Self {
        Self {
            suite: self.suite,
            secret: self.suite.expander(&self.secret).expand(label, context, self.suite.hash_len()),
        }
    }
}
