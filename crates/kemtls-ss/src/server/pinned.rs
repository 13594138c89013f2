//! The server's steps for a client that knows its key: the paper's protocol, with or without a match.

use alloc::vec::Vec;
use core::mem;

use sha2::{Digest, Sha256};

use super::{DISCARD_BUDGET, Expect, Line, Session};
use crate::channel::Channel;
use crate::key_schedule::{KeySchedule, Traffic};
use crate::wire::{self, Message};
use crate::{Error, Mode, RECORD_OVERHEAD, labels};

impl<'a> Session<'a> {
    /// With the period's key and the client's first suite, it waits to see whether the next record opens.
    pub(super) fn start_pinned(&mut self, channel: &mut Channel) -> Result<Expect<'a>, Error> {
        let Some(((period, ciphertext), identity)) =
            self.hello.semi_static.as_ref().zip(self.identities.first())
        else {
            return self.retry(channel);
        };
        wire::ensure_ciphertext(ciphertext, identity.public_key().kem())?;
        let ring = self
            .config
            .ring_for(identity)
            .filter(|_| self.hello.suites.first() == Some(&Some(self.suite)));
        let Some(secret) = ring.and_then(|ring| ring.decapsulate(*period, ciphertext)) else {
            return self.retry(channel);
        };
        self.mode = Mode::Matching;
        Ok(self.await_encapsulation(channel, &[], &secret))
    }

    /// Gives up on any first flight, and lets the ephemeral secret stand in for the period's.
    pub(super) fn retry(&mut self, channel: &mut Channel) -> Result<Expect<'a>, Error> {
        let (hello, secret) = self.send_hello(channel, Mode::Retry)?;
        self.may_discard = self.hello.semi_static.as_ref().map_or(0, |_| DISCARD_BUDGET);
        Ok(self.await_encapsulation(channel, &hello, &secret))
    }

    /// Notes a record that does not open. A first flight has one ciphertext, so a second is the retry of a
    /// client that knows another key than ours. It would otherwise wait for an answer until its time-out.
    pub(super) fn is_second_ciphertext(&mut self, wire_len: usize) -> bool {
        let Some((_, like)) = self.hello.semi_static.as_ref().filter(|_| !self.hello.early_data)
        else {
            return false;
        };
        wire_len == RECORD_OVERHEAD + wire::encapsulation(like).len()
            && mem::replace(&mut self.has_discarded_ciphertext, true)
    }

    /// Stages 2 to 4.
    pub(super) fn read_pinned_encapsulation(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        lines: Vec<Line<'a>>,
    ) -> Result<Expect<'a>, Error> {
        let mut line = lines.into_iter().nth(channel.incoming.chosen).ok_or(Error::OUT_OF_ORDER)?;
        self.may_discard = 0;
        line.read_encapsulation(message)?;
        channel.incoming.set_keys([line.schedule.derive(labels::CLIENT_HANDSHAKE)]);
        if self.mode == Mode::Retry {
            channel.outgoing.set_key(line.schedule.derive(labels::SERVER_HANDSHAKE));
        }
        let own = line.schedule.derive(labels::SERVER_HANDSHAKE);
        let early = (self.mode == Mode::Matching && self.hello.early_data)
            .then(|| line.schedule.derive(labels::EARLY_DATA));
        Ok(Expect::PinnedCertificate(line, own, early))
    }

    /// Stages 5 to 7: all that the server has to say.
    pub(super) fn read_pinned_certificate(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        mut line: Line<'a>,
        own: &Traffic,
        early: Option<Traffic>,
    ) -> Result<Expect<'a>, Error> {
        let client = self.read_credential(message, &mut line)?;
        let matched = self
            .hello
            .semi_static
            .as_ref()
            .map(|(period, _)| *period)
            .filter(|_| self.mode == Mode::Matching);
        if matched.is_some() {
            let (hello, secret) = self.send_hello(channel, Mode::Matching)?;
            line.schedule.record(&hello);
            // The paper uses `own` as it is. A replayed flight would then repeat its key and nonce.
            channel.outgoing.set_key(line.schedule.bind(own));
            line.schedule.mix(Some(&secret));
        }
        self.answer_credential(channel, &mut line, client.as_ref())?;
        channel.outgoing.set_key(line.schedule.derive(labels::SERVER_AUTHENTICATED));
        let from_client = line.schedule.derive(labels::CLIENT_AUTHENTICATED);

        if let Some(period) = matched.filter(|_| early.is_some()) {
            channel.early_room = self.admit_early_data(&line, period);
            self.chosen.early_data = channel.early_room > 0;
            self.may_discard = if self.chosen.early_data { 0 } else { DISCARD_BUDGET };
        }
        self.send_semi_static_key(channel, &mut line, matched);
        channel.send(&mut line.schedule, &self.chosen.to_message());
        let exporter = line.send_finished(channel);
        channel.may_write_early =
            self.config.write_before_finished && self.ensure_admitted().is_ok();
        channel.early_data_accepted = self.chosen.early_data;

        if let Some(early) = early.filter(|_| self.chosen.early_data) {
            channel.incoming.set_keys([early]);
            return Ok(Expect::EndOfEarlyData(line, from_client, exporter));
        }
        channel.incoming.set_keys([from_client]);
        Ok(Expect::PinnedFinished(line, exporter))
    }

    /// Stage 1, for each key that the client could mean.
    fn await_encapsulation(
        &self,
        channel: &mut Channel,
        own_hello: &[u8],
        secret: &[u8],
    ) -> Expect<'a> {
        let line = |&identity: &&'a crate::Identity| {
            let mut schedule =
                KeySchedule::new(self.suite, Some(identity.public_key()), &self.hello_bytes);
            schedule.record(own_hello);
            schedule.mix(Some(secret));
            Line { identity, schedule }
        };
        let lines: Vec<_> = self.identities.iter().map(line).collect();
        channel
            .incoming
            .set_keys(lines.iter().map(|line| line.schedule.derive(labels::EARLY_HANDSHAKE)));
        Expect::PinnedEncapsulation(lines)
    }

    /// Early data is written for the client's first application protocol.
    fn admit_early_data(&self, line: &Line<'_>, period: u64) -> usize {
        let is_for_us = self.chosen.protocol.is_none()
            || self.chosen.protocol.as_ref() == self.hello.protocols.first();
        let ring = self.config.ring_for(line.identity).filter(|_| is_for_us);
        ring.map_or(0, |ring| {
            ring.admit_early_data(period, &Sha256::digest(&self.hello_bytes).into()) as usize
        })
    }
}
