//! The server's steps for a client that knows no key: plain KEMTLS.
//!
//! This is "Application to KEMTLS with Client Authentication" in the paper's Section 3.1: a full handshake that
//! also brings a semi-static key, so that the next can match. It has none of the paper's numbered stages.

use super::{Branch, Expect, Session};
use crate::channel::Channel;
use crate::key_schedule::KeySchedule;
use crate::wire::{self, CredentialType, Message};
use crate::{Alert, Error, Identity, Mode, RetryPolicy, labels};

impl<'a> Session<'a> {
    /// Answers the hello with ours, and then EE, any request for the client's key, SPK and our certificate.
    #[inline(never)]
    pub(super) fn start_full(&mut self, channel: &mut Channel) -> Result<Expect<'a>, Error> {
        let (identity, kind) =
            self.choose_credential().ok_or(Alert::HANDSHAKE_FAILURE.because(
                "the client knows no key of ours, and there is no certificate to show it",
            ))?;
        let asks = self.config.clients.verifier.is_some();
        // Each type is named only if the hello named one, and the client's only if we ask for its key.
        self.chosen.server_type = self.hello.server_types.as_ref().and(Some(kind));
        self.chosen.client_type = self.chosen.client_type.filter(|_| asks);

        let (hello, secret) = self.send_hello(channel, Mode::Full)?;
        let mut branch =
            Branch { identity, schedule: KeySchedule::new(self.suite, None, &self.hello_bytes) };
        branch.schedule.add_message(&hello);
        // With no K_t, ES comes from zeros. K_e then gives HS.
        branch.schedule.mix(None);
        branch.schedule.mix(Some(&secret));
        channel.outgoing.set_key(branch.schedule.derive(labels::SERVER_HANDSHAKE));
        channel.incoming.set_key(branch.schedule.derive(labels::CLIENT_HANDSHAKE));

        channel.send(&mut branch.schedule, &self.chosen.to_message());
        if asks {
            channel.send(&mut branch.schedule, &wire::request(&self.config.kems));
        }
        self.send_semi_static_key(channel, &mut branch, None);
        channel.send(&mut branch.schedule, &identity.message(kind));
        Ok(Expect::FullEncapsulation(branch))
    }

    /// Takes CKC. `K_s` gives AHS, and with it the keys that only we and the sender of that ciphertext have.
    #[inline(never)]
    pub(super) fn read_full_encapsulation(
        &self,
        channel: &mut Channel,
        message: Message<'_>,
        mut branch: Branch<'a>,
    ) -> Result<Expect<'a>, Error> {
        branch.read_encapsulation(message)?;
        channel.outgoing.set_key(branch.schedule.derive(labels::SERVER_AUTHENTICATED));
        channel.incoming.set_key(branch.schedule.derive(labels::CLIENT_AUTHENTICATED));
        if self.config.clients.verifier.is_some() {
            if self.hello.policy == RetryPolicy::Anonymous {
                // The client shows its certificate only after this proof (SV).
                channel.send_finished(&mut branch.schedule, labels::SERVER_VERIFY);
            }
            return Ok(Expect::FullCertificate(branch));
        }
        // We did not ask who the client is, so K_c is zeros.
        branch.schedule.mix(None);
        Ok(Expect::FirstFinished(branch))
    }

    /// Takes CC, and answers with SKC. In the anonymous flights our Finished goes with that, which makes up for
    /// the round trip that the proof took.
    #[inline(never)]
    pub(super) fn read_full_certificate(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        mut branch: Branch<'a>,
    ) -> Result<Expect<'a>, Error> {
        let client = self.read_credential(message, &mut branch)?;
        let finishes_first = self.hello.policy == RetryPolicy::Anonymous;
        if finishes_first && self.config.write_before_finished {
            self.refuse_at_once()?;
            channel.may_write_early = self.ensure_admitted().is_ok();
        }
        self.answer_credential(channel, &mut branch, client.as_ref())?;
        if finishes_first {
            let exporter = branch.send_finished(channel);
            return Ok(Expect::LastFinished(branch, exporter));
        }
        Ok(Expect::FirstFinished(branch))
    }

    /// The first type of credential that the client takes and we may show, with the first key that has it.
    fn choose_credential(&self) -> Option<(&'a Identity, CredentialType)> {
        let can_show = |identity: &Identity, kind| match kind {
            CredentialType::Chain => !identity.chain.is_empty(),
            // A key with a certificate is no secret anyway.
            CredentialType::RawKey => !identity.chain.is_empty() || self.config.shows_raw_keys,
            CredentialType::KeyId => false,
        };
        let kinds = self.hello.server_types.as_deref().unwrap_or(&[CredentialType::Chain]);
        kinds.iter().find_map(|&kind| {
            let identity = self.identities.iter().find(|identity| can_show(identity, kind))?;
            Some((*identity, kind))
        })
    }
}
