//! The server's steps for a client that knows its key, with or without a match.
//!
//! The ciphertext for that key comes in the hello under the anonymous policy, and in a message of its own in
//! the paper's flights.

use alloc::vec::Vec;
use core::mem;

use subtle::ConstantTimeEq;
use tacita_core::ct;

use super::{AfterCertificate, DISCARD_BUDGET, Expect, Line, Session};
use crate::channel::Channel;
use crate::hashes::sha256;
use crate::key_schedule::{KeySchedule, key_check};
use crate::suite::Key;
use crate::wire::{self, Message};
use crate::{Alert, Error, Identity, Mode, RECORD_OVERHEAD, RetryPolicy, labels};

/// The identity that a hello's ciphertext is for, and that ciphertext's secret.
type LongTerm<'a> = (&'a Identity, Key);

impl<'a> Session<'a> {
    /// With the period's key and the client's first suite, it waits to see whether the next record opens.
    #[inline(never)]
    pub(super) fn start_pinned(&mut self, channel: &mut Channel) -> Result<Expect<'a>, Error> {
        let long_term = self.open_long_term()?;
        let Some(period_secret) = self.open_semi_static()? else {
            return self.retry(channel, long_term);
        };
        self.mode = Mode::Matching;
        let Some((identity, secret)) = long_term else {
            return Ok(self.await_encapsulation(channel, &[], &period_secret));
        };
        let mut line = self.line(identity, &[], &period_secret);
        line.schedule.mix(Some(&secret));
        let kept =
            AfterCertificate { long_term: Some(secret), ..self.await_certificate(channel, &line) };
        Ok(Expect::PinnedCertificate(line, kept))
    }

    /// Gives up on any first flight, and lets the ephemeral secret stand in for the period's.
    #[inline(never)]
    pub(super) fn retry(
        &mut self,
        channel: &mut Channel,
        long_term: Option<LongTerm<'a>>,
    ) -> Result<Expect<'a>, Error> {
        let (hello, ephemeral) = self.send_hello(channel, Mode::Retry)?;
        self.may_discard = self.hello.semi_static.as_ref().map_or(0, |_| DISCARD_BUDGET);
        let Some((identity, secret)) = long_term else {
            return Ok(self.await_encapsulation(channel, &hello, &ephemeral));
        };
        let mut line = self.line(identity, &hello, &ephemeral);
        line.schedule.mix(Some(&secret));
        // The key for writing is set here and not again, so that the next message goes on from the proof's nonce.
        let kept = self.await_certificate(channel, &line);
        channel.send_finished(&mut line.schedule, labels::SERVER_VERIFY);
        Ok(Expect::PinnedCertificate(line, kept))
    }

    /// Notes a record that does not open. In the paper's flights the first has one ciphertext, so a second is the retry of a
    /// client that knows another key than ours. It would otherwise wait for an answer until its time-out.
    pub(super) fn is_second_ciphertext(&mut self, wire_len: usize) -> bool {
        let can_tell = self.hello.policy == RetryPolicy::Identify && !self.hello.early_data;
        let Some((_, like)) = self.hello.semi_static.as_ref().filter(|_| can_tell) else {
            return false;
        };
        wire_len == RECORD_OVERHEAD + wire::encapsulation(like).len()
            && mem::replace(&mut self.has_discarded_ciphertext, true)
    }

    /// The paper's ciphertext for our long-term key. Which key opened its record tells which is meant.
    #[inline(never)]
    pub(super) fn read_pinned_encapsulation(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        lines: Vec<Line<'a>>,
    ) -> Result<Expect<'a>, Error> {
        let mut line = lines.into_iter().nth(channel.incoming.chosen).ok_or(Error::OUT_OF_ORDER)?;
        self.may_discard = 0;
        line.read_encapsulation(message)?;
        let kept = self.await_certificate(channel, &line);
        Ok(Expect::PinnedCertificate(line, kept))
    }

    /// Answers the client's certificate with all that the server has to say.
    #[inline(never)]
    pub(super) fn read_pinned_certificate(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        mut line: Line<'a>,
        AfterCertificate { own, early_data, .. }: AfterCertificate,
    ) -> Result<Expect<'a>, Error> {
        self.may_discard = 0;
        let client = self.read_credential(message, &mut line)?;
        let takes_early_data = early_data.is_some()
            && self
                .ring_for(line.identity)
                .and_then(|ring| ring.announced_at(self.now))
                .is_some_and(|key| key.max_early_data > 0);
        if takes_early_data || self.config.write_before_finished {
            self.refuse_at_once()?;
        }
        let matched = self
            .hello
            .semi_static
            .as_ref()
            .map(|(period, _)| *period)
            .filter(|_| self.mode == Mode::Matching);
        if let Some(own) = own {
            let (hello, secret) = self.send_hello(channel, Mode::Matching)?;
            line.schedule.record(&hello);
            // The paper uses `own` as it is. A replayed flight would then repeat its key and nonce.
            channel.outgoing.set_key(line.schedule.bind(&own));
            line.schedule.mix(Some(&secret));
        }
        self.answer_credential(channel, &mut line, client.as_ref())?;
        channel.outgoing.set_key(line.schedule.derive(labels::SERVER_AUTHENTICATED));
        let from_client = line.schedule.derive(labels::CLIENT_AUTHENTICATED);

        if let Some(period) = matched.filter(|_| early_data.is_some()) {
            channel.early_room =
                if takes_early_data { self.admit_early_data(&line, period) } else { 0 };
            self.chosen.early_data = channel.early_room > 0;
            self.may_discard = if self.chosen.early_data { 0 } else { DISCARD_BUDGET };
        }
        self.send_semi_static_key(channel, &mut line, matched);
        channel.send(&mut line.schedule, &self.chosen.to_message());
        let exporter = line.send_finished(channel);
        channel.may_write_early =
            self.config.write_before_finished && self.ensure_admitted().is_ok();
        channel.early_data_accepted = self.chosen.early_data;

        if let Some(early) = early_data.filter(|_| self.chosen.early_data) {
            channel.incoming.set_key(early);
            return Ok(Expect::EndOfEarlyData(line, from_client, exporter));
        }
        channel.incoming.set_key(from_client);
        Ok(Expect::LastFinished(line, exporter))
    }

    /// Tries every key that the client could mean, so that the time does not show which fits.
    fn open_long_term(&self) -> Result<Option<LongTerm<'a>>, Error> {
        let Some((ciphertext, check)) = &self.hello.long_term else { return Ok(None) };
        let mut found = None;
        for &identity in &self.identities {
            wire::ensure_ciphertext(ciphertext, identity.public_key().kem())?;
            let secret = identity.key.decapsulate(ciphertext)?;
            let fits =
                key_check(self.suite, identity.public_key(), &secret, &self.hello).ct_eq(check);
            // The client learns the verdict from whether the handshake goes on.
            if ct::declassified(fits).into() {
                found.get_or_insert((identity, secret));
            }
        }
        found
            .map(Some)
            .ok_or(Alert::HANDSHAKE_FAILURE.because("the client knows another key than ours"))
    }

    /// The secret of the hello's ciphertext for a period's key, if a first flight could be read with it.
    fn open_semi_static(&self) -> Result<Option<Key>, Error> {
        let Some(((period, ciphertext), identity)) =
            self.hello.semi_static.as_ref().zip(self.identities.first())
        else {
            return Ok(None);
        };
        wire::ensure_ciphertext(ciphertext, identity.public_key().kem())?;
        let ring = self
            .ring_for(identity)
            .filter(|_| self.hello.suites.first() == Some(&Some(self.suite)));
        Ok(ring.and_then(|ring| ring.decapsulate(*period, ciphertext)))
    }

    /// The schedule for one of our keys, after the period's secret or else after our hello and its secret.
    fn line(&self, identity: &'a Identity, own_hello: &[u8], secret: &[u8]) -> Line<'a> {
        let mut schedule =
            KeySchedule::new(self.suite, Some(identity.public_key()), &self.hello_bytes);
        schedule.record(own_hello);
        schedule.mix(Some(secret));
        Line { identity, schedule }
    }

    /// Takes the handshake keys, once the long-term key's secret is in the schedule.
    fn await_certificate(&self, channel: &mut Channel, line: &Line<'_>) -> AfterCertificate {
        channel.incoming.set_key(line.schedule.derive(labels::CLIENT_HANDSHAKE));
        let own = line.schedule.derive(labels::SERVER_HANDSHAKE);
        if self.mode == Mode::Retry {
            channel.outgoing.set_key(own);
            return AfterCertificate::default();
        }
        let early_data = self.hello.early_data.then(|| line.schedule.derive(labels::EARLY_DATA));
        AfterCertificate { own: Some(own), early_data, long_term: None }
    }

    /// Waits for the paper's ciphertext, under each key that the client could mean.
    fn await_encapsulation(
        &self,
        channel: &mut Channel,
        own_hello: &[u8],
        secret: &[u8],
    ) -> Expect<'a> {
        let mut lines = Vec::with_capacity(self.identities.len());
        channel.incoming.forget_keys();
        for identity in &self.identities {
            let line = self.line(identity, own_hello, secret);
            channel.incoming.add_candidate(line.schedule.derive(labels::EARLY_HANDSHAKE));
            lines.push(line);
        }
        Expect::PinnedEncapsulation(lines)
    }

    /// Early data is written for the client's first application protocol.
    fn admit_early_data(&self, line: &Line<'_>, period: u64) -> usize {
        let is_for_us = self.chosen.protocol.is_none()
            || self.chosen.protocol.as_ref() == self.hello.protocols.first();
        let ring = self.ring_for(line.identity).filter(|_| is_for_us);
        ring.map_or(0, |ring| ring.admit_early_data(period, &sha256(&self.hello_bytes)) as usize)
    }
}
