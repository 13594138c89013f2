//! The client's steps when it knows no key: plain KEMTLS.
//!
//! This is "Application to KEMTLS with Client Authentication" in the paper's Section 3.1: a full handshake that
//! also brings a semi-static key, so that the next can match. It has none of the paper's numbered stages.

use alloc::vec::Vec;

use super::{ClientHandshake, Expect};
use crate::channel::Channel;
use crate::wire::{self, CredentialType, Message};
use crate::{Alert, Credential, Error, Kem, Refusal, RetryPolicy, labels};

impl ClientHandshake<'_> {
    /// Takes the handshake keys, from `K_e` alone. They hide what follows only from someone who just listens.
    pub(super) fn start_full(&mut self, channel: &mut Channel, secret: &[u8]) -> Expect {
        self.schedule.mix(None);
        self.schedule.mix(Some(secret));
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_HANDSHAKE));
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_HANDSHAKE));
        Expect::FullExtensions
    }

    /// Verifies the server's credential before anything is encapsulated to its key.
    #[inline(never)]
    pub(super) fn read_certificate(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        server_type: CredentialType,
        request: Option<Vec<Kem>>,
    ) -> Result<Expect, Error> {
        let entries = wire::read_certificate(message.body)?;
        let credential = Credential::new(server_type, &entries)?.ok_or(Refusal::NoKey)?;
        let verifier = self.config.verifier.as_ref().ok_or(Error::OUT_OF_ORDER)?;
        let server = verifier.verify(credential, self.now)?;
        if !self.hello.server_kems.contains(&server.key.kem()) {
            return Err(Refusal::KemNotAccepted.into());
        }
        self.server = Some(server);
        self.schedule.add_message(message.bytes);

        // K_s gives AHS, and with it the keys that only the certificate's owner has.
        self.send_encapsulation(channel)?;
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_AUTHENTICATED));
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_AUTHENTICATED));
        match request {
            Some(kems) if self.hello.policy == RetryPolicy::Anonymous => {
                Ok(Expect::Proof(Some(kems)))
            }
            Some(kems) => self.answer_request(channel, &kems),
            None => {
                // We were not asked who we are, so K_c is zeros.
                self.schedule.mix(None);
                Ok(self.finish_first(channel))
            }
        }
    }

    /// Answers `CertificateRequest` with our certificate. Even a refusal tells the KEM of our key, so under the
    /// anonymous policy this too waits for the proof.
    pub(super) fn answer_request(
        &mut self,
        channel: &mut Channel,
        kems: &[Kem],
    ) -> Result<Expect, Error> {
        let fits = self.identity().is_none_or(|own| kems.contains(&own.public_key().kem()));
        Alert::HANDSHAKE_FAILURE.unless(fits, "the server does not accept the KEM of our key")?;
        self.send_credential(channel);
        if self.identity().is_some() {
            return Ok(Expect::Encapsulation);
        }
        self.schedule.mix(None);
        Ok(self.finish_full(channel))
    }

    /// Decides whose Finished is next, once a request has been answered. A server that proved its key sends
    /// the first Finished, which makes up for the round trip that the proof took.
    pub(super) fn finish_full(&mut self, channel: &mut Channel) -> Expect {
        match self.hello.policy {
            RetryPolicy::Anonymous => Expect::FirstFinished(None),
            RetryPolicy::Identify => self.finish_first(channel),
        }
    }

    /// Sends our Finished before the server's, as plain KEMTLS does.
    fn finish_first(&mut self, channel: &mut Channel) -> Expect {
        self.send_finished(channel);
        channel.may_write_early = self.config.write_before_finished;
        Expect::LastFinished
    }
}
