//! The key schedule: the chain of secrets, and the transcript that every key is bound to.
//!
//! Each KEM's secret moves the chain on by one step ([`KeySchedule::mix`]), and each stage's traffic secret is
//! derived from the latest step ([`KeySchedule::derive`]). The names are those of the paper's Table 1, and the
//! numbers are its stages:
//!
//! ```text
//! Matching (Figure 4)            Retry (Figure 5)               Full KEMTLS
//! K_t → ES    1 EHTS             K_e → ES    1 EHTS             0   → ES
//! K_s → HS    2 SHTS, 3 CHTS,    K_s → HS    2 SHTS, 3 CHTS     K_e → HS    SHTS, CHTS
//!             4 ETS                                             K_s → AHS   SAHTS, CAHTS
//! K_e → IMS
//! K_c → MS    5 SAHTS, 6 CAHTS,  K_c → MS    5 SAHTS, 6 CAHTS,  K_c → MS    SATS, CATS
//!             7 SATS, 8 CATS                 7 SATS, 8 CATS
//! ```
//!
//! `K_t` is the secret that is encapsulated to the server's semi-static key for period t, `K_s` to its
//! long-term key, `K_e` to the client's ephemeral key, and `K_c` to the client's long-term key. The anonymous
//! flights have no stage 1.

use alloc::vec::Vec;

use subtle::ConstantTimeEq;
use tacita_core::{Buffer, Secret, ct};

use crate::suite::{Expander, Hash, HashOutput, SharedSecret};
use crate::wire::{ClientHello, Kind, Message};
use crate::{Alert, Error, PublicKey, Suite, labels, wire};

/// Holds only the latest secret of the chain, so that nothing earlier can be stolen from it.
#[derive(Clone)]
pub(crate) struct KeySchedule {
    pub(crate) suite: Suite,
    transcript: Hash,
    /// `None` until the first [`mix`](Self::mix).
    secret: Option<Expander>,
}

/// A stage's secret, which protects the records of one direction. The exporter's secret is one too.
pub(crate) struct TrafficSecret {
    pub(crate) suite: Suite,
    /// The last label that it was derived under.
    #[cfg_attr(not(feature = "std"), expect(dead_code, reason = "only the key log reads it"))]
    pub(crate) label: &'static [u8],
    pub(crate) secret: Buffer,
}

impl KeySchedule {
    /// Where the client knows the server's key, the transcript opens with that, though it is never sent. The
    /// paper has the server's certificate (SC) in that place.
    pub(crate) fn new(suite: Suite, pinned: Option<&PublicKey>, client_hello: &[u8]) -> Self {
        let transcript = suite.hash().with(&pinned.map(wire::server_key).unwrap_or_default());
        Self { suite, transcript: transcript.with(client_hello), secret: None }
    }

    pub(crate) fn add_message(&mut self, message: &[u8]) {
        self.transcript.add(message);
    }

    /// Moves on to the next secret of the chain: HKDF-Extract of a KEM's secret, salted with one that is
    /// derived from the last. Where there is no such secret, as for a client with no key, it takes zeros.
    #[inline(never)]
    pub(crate) fn mix(&mut self, shared: Option<&[u8]>) {
        let suite = self.suite;
        let zeros = [0; 48].split_at(suite.hash_len()).0;
        let salt = self.secret.take().map(|last| {
            last.expand_short(labels::DERIVED, &suite.hash().digest(), suite.hash_len())
        });
        let next = suite.mac(salt.as_deref().unwrap_or(zeros), shared.unwrap_or(zeros));
        self.secret = Some(suite.expander(&next));
    }

    /// A stage's secret, from the latest of the chain and the transcript so far: TLS's Derive-Secret.
    #[inline(never)]
    pub(crate) fn derive(&self, label: &'static [u8]) -> TrafficSecret {
        let secret = self.latest().expand(label, &self.transcript.digest(), self.suite.hash_len());
        TrafficSecret { suite: self.suite, label, secret }
    }

    /// Makes SHTS+ from SHTS. A replayed first flight would repeat SHTS, so this ties it to the transcript so
    /// far, which has the server's randomness.
    pub(crate) fn bind(&self, traffic: &TrafficSecret) -> TrafficSecret {
        traffic.child(labels::SERVER_HANDSHAKE_BOUND, &self.transcript.digest())
    }

    /// A Finished message: the MAC of the transcript, under the key that `label` derives (`fk_s` or `fk_c`).
    /// The server's proof of its key has the same form.
    pub(crate) fn finished(&self, label: &[u8]) -> Vec<u8> {
        let key = self.latest().expand_short(label, &[], self.suite.hash_len());
        wire::message(Kind::Finished, &self.suite.mac(&key, &self.transcript.digest()))
    }

    /// Checks the peer's Finished, or the server's proof of its key, and adds it to the transcript.
    pub(crate) fn check_finished(
        &mut self,
        label: &[u8],
        message: Message<'_>,
    ) -> Result<(), Error> {
        // The peer learns the verdict from whether the handshake goes on.
        let matches = ct::declassified(self.finished(label).ct_eq(message.bytes));
        self.add_message(message.bytes);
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
    schedule.add_message(&hello.key_share);
    schedule.mix(Some(secret));
    let mut check = [0; 16];
    check.copy_from_slice(&schedule.latest().expand_short(
        labels::KEY_CHECK,
        &schedule.transcript.digest(),
        16,
    ));
    check
}

impl TrafficSecret {
    /// The AEAD's key and IV (RFC 8446, Section 7.3).
    pub(crate) fn key_and_iv(&self) -> (HashOutput, Buffer) {
        let secret = self.suite.expander(&self.secret);
        (
            secret.expand_short(labels::KEY, &[], self.suite.key_len()),
            secret.expand(labels::IV, &[], 12),
        )
    }

    /// The secret after a `KeyUpdate` (RFC 8446, Section 7.2).
    pub(crate) fn updated(&self) -> Self {
        self.child(labels::UPDATE, &[])
    }

    /// TLS-Exporter (RFC 8446, Section 7.5). The limits are those of HKDF-Expand-Label.
    pub(crate) fn export(
        &self,
        label: &[u8],
        context: &[u8],
        len: usize,
    ) -> Result<SharedSecret, Error> {
        if label.len() > 249 || len > 255 * self.suite.hash_len() {
            return Err(Error::Misuse(
                "an exporter's label has at most 249 bytes, and its output 255 hashes",
            ));
        }
        let for_label = self.expand(label, &self.suite.hash().digest());
        let context = self.suite.hash().with(context).digest();
        let mut output = self.suite.expander(&for_label).expand(labels::EXPORTER, &context, len);
        Ok(Secret::new(core::mem::take(&mut output)))
    }

    fn child(&self, label: &'static [u8], context: &[u8]) -> Self {
        Self { suite: self.suite, label, secret: self.expand(label, context) }
    }

    fn expand(&self, label: &[u8], context: &[u8]) -> Buffer {
        self.suite.expander(&self.secret).expand(label, context, self.suite.hash_len())
    }
}
