//! The server's steps for a client that knows its key: the paper's Figure 4 if the periods match, and its
//! Figure 5 or our anonymous retry if they do not.
//!
//! `C_s`, the ciphertext for that key, comes in the hello under the anonymous policy, and in a message of its
//! own (CKC) in the paper's flights. So each step here goes one of two ways, by whether `long_term` is known
//! yet.

use alloc::vec::Vec;
use core::mem;

use subtle::ConstantTimeEq;
use tacita_core::ct;

use super::{AfterCertificate, Branch, DISCARD_BUDGET, Expect, Session};
use crate::channel::Channel;
use crate::hashes::sha256;
use crate::key_schedule::{KeySchedule, key_check};
use crate::keys::Unfinished;
use crate::suite::SharedSecret;
use crate::wire::{self, Message};
use crate::{Alert, Error, Identity, Mode, RECORD_OVERHEAD, RetryPolicy, labels};

/// The identity that a hello's ciphertext is for, and that ciphertext's secret, `K_s`.
type LongTerm<'a> = (&'a Identity, SharedSecret);

impl<'a> Session<'a> {
    /// Chooses between the figures. With the period's key and the client's first suite it takes Figure 4, but
    /// sends nothing until the next record has opened, since that key may not be the client's after all.
    #[inline(never)]
    pub(super) fn start_pinned(&mut self, channel: &mut Channel) -> Result<Expect<'a>, Error> {
        let mut semi_static = self.decapsulate_semi_static()?;
        let long_term = self.decapsulate_long_term(semi_static.as_mut())?;
        let Some(period_secret) = semi_static.and_then(|it| it.into_secret().ok()) else {
            return self.retry(channel, long_term);
        };
        self.mode = Mode::Matching;
        let Some((identity, secret)) = long_term else {
            return Ok(self.await_encapsulation(channel, &[], &period_secret));
        };
        let mut branch = self.branch(identity, &[], &period_secret);
        branch.schedule.mix(Some(&secret));
        let mut kept = self.await_certificate(channel, &branch);
        kept.long_term = Some(secret);
        Ok(Expect::PinnedCertificate(branch, kept))
    }

    /// Figure 5: rejects stages 1' to 4', which any first flight was under, and lets `K_e` stand in for `K_t`.
    /// In the anonymous flights it also proves our key (SV), which the client waits for.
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
        let mut branch = self.branch(identity, &hello, &ephemeral);
        branch.schedule.mix(Some(&secret));
        // The key for writing is set here and not again, so that the next message goes on from the proof's
        // nonce.
        let kept = self.await_certificate(channel, &branch);
        channel.send_finished(&mut branch.schedule, labels::SERVER_VERIFY);
        Ok(Expect::PinnedCertificate(branch, kept))
    }

    /// Notes a record that does not open, and tells whether the client must know another key than ours.
    ///
    /// In the paper's flights, a first flight has one record of CKC's size. A second is the client's retry,
    /// which would have opened under the right key. Were it skipped too, the client would wait until its
    /// time-out. Early data can have any size, so with that nothing can be told.
    pub(super) fn is_second_ciphertext(&mut self, wire_len: usize) -> bool {
        let can_tell = self.hello.policy == RetryPolicy::Identify && !self.hello.early_data;
        let Some((_, of_same_size)) = self.hello.semi_static.as_ref().filter(|_| can_tell) else {
            return false;
        };
        wire_len == RECORD_OVERHEAD + wire::encapsulation(of_same_size).len()
            && mem::replace(&mut self.has_discarded_ciphertext, true)
    }

    /// Takes the paper's CKC. Which EHTS opened its record tells which of our keys is meant.
    #[inline(never)]
    pub(super) fn read_pinned_encapsulation(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        branches: Vec<Branch<'a>>,
    ) -> Result<Expect<'a>, Error> {
        let mut branch =
            branches.into_iter().nth(channel.incoming.chosen).ok_or(Error::OUT_OF_ORDER)?;
        self.may_discard = 0;
        branch.read_encapsulation(message)?;
        let kept = self.await_certificate(channel, &branch);
        Ok(Expect::PinnedCertificate(branch, kept))
    }

    /// Takes `ClientCertificate` (CC), and answers with the server's whole flight: in a match its hello, and
    /// then SKC, SPK, EE and its Finished.
    #[inline(never)]
    pub(super) fn read_pinned_certificate(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        mut branch: Branch<'a>,
        AfterCertificate { own, early_data, .. }: AfterCertificate,
    ) -> Result<Expect<'a>, Error> {
        self.may_discard = 0;
        let client = self.read_credential(message, &mut branch)?;
        let announced = || self.ring_for(branch.identity)?.announced_at(self.now);
        let takes_early_data =
            early_data.is_some() && announced().is_some_and(|key| key.max_early_data > 0);
        if takes_early_data || self.config.write_before_finished {
            self.refuse_at_once()?;
        }
        let matched_period = match (self.mode, &self.hello.semi_static) {
            (Mode::Matching, Some((period, _))) => Some(*period),
            _ => None,
        };

        if let Some(own) = own {
            // Figure 4: our hello goes only now, and K_e gives IMS. In a retry it has gone already.
            let (hello, secret) = self.send_hello(channel, Mode::Matching)?;
            branch.schedule.add_message(&hello);
            // The paper uses SHTS as it is. A replayed flight would then repeat its key and nonce.
            channel.outgoing.set_key(branch.schedule.bind(&own));
            branch.schedule.mix(Some(&secret));
        }
        self.answer_credential(channel, &mut branch, client.as_ref())?;
        // Stage 5 (SAHTS) and stage 6 (CAHTS), from MS.
        channel.outgoing.set_key(branch.schedule.derive(labels::SERVER_AUTHENTICATED));
        let from_client = branch.schedule.derive(labels::CLIENT_AUTHENTICATED);

        if let Some(period) = matched_period.filter(|_| early_data.is_some()) {
            channel.early_room =
                if takes_early_data { self.admit_early_data(&branch, period) } else { 0 };
            self.chosen.early_data = channel.early_room > 0;
            // Early data that is refused is on its way all the same, and must be skipped.
            self.may_discard = if self.chosen.early_data { 0 } else { DISCARD_BUDGET };
        }
        self.send_semi_static_key(channel, &mut branch, matched_period);
        channel.send(&mut branch.schedule, &self.chosen.to_message());
        let exporter = branch.send_finished(channel);
        channel.may_write_early =
            self.config.write_before_finished && self.ensure_admitted().is_ok();
        channel.early_data_accepted = self.chosen.early_data;

        if let Some(early) = early_data.filter(|_| self.chosen.early_data) {
            channel.incoming.set_key(early);
            return Ok(Expect::EndOfEarlyData(branch, from_client, exporter));
        }
        channel.incoming.set_key(from_client);
        Ok(Expect::LastFinished(branch, exporter))
    }

    /// Decapsulates the hello's `C_s`, if it has one. It tries every key that the client could mean, so that
    /// the time does not show which fits. `K_t` and `K_e` share its work on the curve.
    fn decapsulate_long_term(
        &mut self,
        mut semi_static: Option<&mut Unfinished>,
    ) -> Result<Option<LongTerm<'a>>, Error> {
        let Some((ciphertext, check)) = &self.hello.long_term else { return Ok(None) };
        let mut found = None;
        for &identity in &self.identities {
            wire::ensure_ciphertext(ciphertext, identity.public_key().kem())?;
            let mut own = identity.key.begin(ciphertext)?;
            Unfinished::advance(
                [Some(&mut own), semi_static.take(), self.ephemeral.as_mut()],
                None,
            );
            let secret = own.into_secret()?;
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

    /// Decapsulates the paper's `SemiStaticKEMCiphertext` (SSKC) to `K_t`, if we have the period's key and
    /// could read a first flight with it.
    fn decapsulate_semi_static(&self) -> Result<Option<Unfinished>, Error> {
        let Some(((period, ciphertext), identity)) =
            self.hello.semi_static.as_ref().zip(self.identities.first())
        else {
            return Ok(None);
        };
        wire::ensure_ciphertext(ciphertext, identity.public_key().kem())?;
        // The first flight is under the client's first suite.
        let has_suite = self.hello.suites.first() == Some(&Some(self.suite));
        let ring = self.ring_for(identity).filter(|_| has_suite);
        Ok(ring.and_then(|ring| ring.begin(*period, ciphertext)))
    }

    /// The schedule for one of our keys, as far as ES. In a match `secret` is `K_t`, and `own_hello` is empty
    /// since none has been sent. In a retry they are `K_e` and the hello that had its ciphertext.
    fn branch(&self, identity: &'a Identity, own_hello: &[u8], secret: &[u8]) -> Branch<'a> {
        let mut schedule =
            KeySchedule::new(self.suite, Some(identity.public_key()), &self.hello_bytes);
        schedule.add_message(own_hello);
        schedule.mix(Some(secret));
        Branch { identity, schedule }
    }

    /// Takes stage 2 (SHTS), stage 3 (CHTS) and stage 4 (ETS) from HS, once `K_s` is in the schedule.
    fn await_certificate(&self, channel: &mut Channel, branch: &Branch<'_>) -> AfterCertificate {
        channel.incoming.set_key(branch.schedule.derive(labels::CLIENT_HANDSHAKE));
        let own = branch.schedule.derive(labels::SERVER_HANDSHAKE);
        if self.mode == Mode::Retry {
            channel.outgoing.set_key(own);
            return AfterCertificate::default();
        }
        let early_data = self.hello.early_data.then(|| branch.schedule.derive(labels::EARLY_DATA));
        AfterCertificate { own: Some(own), early_data, long_term: None }
    }

    /// Waits for the paper's CKC under stage 1 (EHTS). Each key that the client could mean gives its own, since
    /// the transcript opens with the key.
    fn await_encapsulation(
        &self,
        channel: &mut Channel,
        own_hello: &[u8],
        secret: &[u8],
    ) -> Expect<'a> {
        let mut branches = Vec::with_capacity(self.identities.len());
        channel.incoming.forget_keys();
        for identity in &self.identities {
            let branch = self.branch(identity, own_hello, secret);
            channel.incoming.add_candidate(branch.schedule.derive(labels::EARLY_HANDSHAKE));
            branches.push(branch);
        }
        Expect::PinnedEncapsulation(branches)
    }

    /// How many wire bytes of early data to take. That is none for a hello that may be a replay (the paper's
    /// stages 1 to 4 are replayable), or if we chose another application protocol than the client's first, for
    /// which it was written.
    fn admit_early_data(&self, branch: &Branch<'_>, period: u64) -> usize {
        let is_for_us = self.chosen.protocol.is_none()
            || self.chosen.protocol.as_ref() == self.hello.protocols.first();
        let ring = self.ring_for(branch.identity).filter(|_| is_for_us);
        ring.map_or(0, |ring| ring.admit_early_data(period, &sha256(&self.hello_bytes)) as usize)
    }
}
