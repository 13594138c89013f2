//! The server's steps for a client that knows no key: plain KEMTLS.

use super::{Expect, Line, Session};
use crate::channel::Channel;
use crate::key_schedule::KeySchedule;
use crate::wire::{self, CredentialType, Message};
use crate::{Alert, Error, Identity, Mode, RetryPolicy, labels};

impl<'a> Session<'a> {
    #[inline(never)]
    pub(super) fn start_full(&mut self, channel: &mut Channel) -> Result<Expect<'a>, Error> {
        let shows_raw_keys = self.config.shows_raw_keys;
        let can_show = |identity: &Identity, kind| match kind {
            CredentialType::Chain => !identity.chain.is_empty(),
            CredentialType::RawKey => !identity.chain.is_empty() || shows_raw_keys,
            CredentialType::KeyId => false,
        };
        let kinds = self.hello.server_types.as_deref().unwrap_or(&[CredentialType::Chain]);
        let mut pairs = kinds
            .iter()
            .flat_map(|&kind| self.identities.iter().map(move |&identity| (identity, kind)));
        let (identity, kind) = (pairs.find(|&(identity, kind)| can_show(identity, kind)))
            .ok_or(Alert::HANDSHAKE_FAILURE.because(
                "the client knows no key of ours, and there is no certificate to show it",
            ))?;
        let asks = self.config.clients.verifier.is_some();
        self.chosen.server_type = self.hello.server_types.as_ref().and(Some(kind));
        self.chosen.client_type = self.chosen.client_type.filter(|_| asks);

        let (hello, secret) = self.send_hello(channel, Mode::Full)?;
        let mut line =
            Line { identity, schedule: KeySchedule::new(self.suite, None, &self.hello_bytes) };
        line.schedule.record(&hello);
        line.schedule.mix(None);
        line.schedule.mix(Some(&secret));
        channel.outgoing.set_key(line.schedule.derive(labels::SERVER_HANDSHAKE));
        channel.incoming.set_key(line.schedule.derive(labels::CLIENT_HANDSHAKE));

        channel.send(&mut line.schedule, &self.chosen.to_message());
        if asks {
            channel.send(&mut line.schedule, &wire::request(&self.config.kems));
        }
        self.send_semi_static_key(channel, &mut line, None);
        channel.send(&mut line.schedule, &identity.message(kind));
        Ok(Expect::FullEncapsulation(line))
    }

    #[inline(never)]
    pub(super) fn read_full_encapsulation(
        &self,
        channel: &mut Channel,
        message: Message<'_>,
        mut line: Line<'a>,
    ) -> Result<Expect<'a>, Error> {
        line.read_encapsulation(message)?;
        channel.outgoing.set_key(line.schedule.derive(labels::SERVER_AUTHENTICATED));
        channel.incoming.set_key(line.schedule.derive(labels::CLIENT_AUTHENTICATED));
        if self.config.clients.verifier.is_some() {
            if self.hello.policy == RetryPolicy::Anonymous {
                channel.send_finished(&mut line.schedule, labels::SERVER_VERIFY);
            }
            return Ok(Expect::FullCertificate(line));
        }
        line.schedule.mix(None);
        Ok(Expect::FirstFinished(line))
    }

    #[inline(never)]
    pub(super) fn read_full_certificate(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        mut line: Line<'a>,
    ) -> Result<Expect<'a>, Error> {
        let client = self.read_credential(message, &mut line)?;
        let finishes_first = self.hello.policy == RetryPolicy::Anonymous;
        if finishes_first && self.config.write_before_finished {
            self.refuse_at_once()?;
            channel.may_write_early = self.ensure_admitted().is_ok();
        }
        self.answer_credential(channel, &mut line, client.as_ref())?;
        if finishes_first {
            let exporter = line.send_finished(channel);
            return Ok(Expect::LastFinished(line, exporter));
        }
        Ok(Expect::FirstFinished(line))
    }
}
