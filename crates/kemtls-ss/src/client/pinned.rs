//! The client's steps when it knows the server's key: the paper's protocol, with or without a match.

use super::{ClientHandshake, Expect};
use crate::channel::Channel;
use crate::key_schedule::Traffic;
use crate::wire::{self, Kind};
use crate::{Error, labels};

impl ClientHandshake<'_> {
    /// Stages 1 to 4, from the period's secret or else the ephemeral one. Returns the server's secret.
    pub(super) fn send_flight(
        &mut self,
        channel: &mut Channel,
        secret: &[u8],
    ) -> Result<Traffic, Error> {
        self.schedule.mix(Some(secret));
        channel.outgoing.set_key(self.schedule.derive(labels::EARLY_HANDSHAKE));
        self.send_encapsulation(channel)?;

        let for_server = self.schedule.derive(labels::SERVER_HANDSHAKE);
        let early = (channel.early_room > 0).then(|| self.schedule.derive(labels::EARLY_DATA));
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_HANDSHAKE));
        self.send_credential(channel);
        if let Some(early) = early {
            channel.outgoing.set_key(early);
        }
        Ok(for_server)
    }

    /// With no identity there is no ciphertext to wait for.
    pub(super) fn await_encapsulation(
        &mut self,
        channel: &mut Channel,
        for_server: Traffic,
    ) -> Expect {
        if self.identity().is_some() {
            channel.incoming.set_keys([for_server]);
            return Expect::Encapsulation;
        }
        self.schedule.mix(None);
        self.await_extensions(channel)
    }

    /// Stages 5 and 6.
    pub(super) fn await_extensions(&self, channel: &mut Channel) -> Expect {
        channel.incoming.set_keys([self.schedule.derive(labels::SERVER_AUTHENTICATED)]);
        if !self.hello.early_data {
            // Nothing is sent before Finished but an alert, which the server can then read.
            channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_AUTHENTICATED));
        }
        Expect::KeyOrExtensions(self.schedule.derive(labels::CLIENT_AUTHENTICATED))
    }

    /// Stage 8.
    pub(super) fn finish_last(&mut self, channel: &mut Channel, authenticated: Traffic) {
        if channel.early_data_accepted {
            channel.send(&mut self.schedule, &wire::message(Kind::EndOfEarlyData, &[]));
        }
        if self.hello.early_data {
            channel.outgoing.set_key(authenticated);
        }
        channel.send_finished(&mut self.schedule, labels::CLIENT_FINISHED);
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_APPLICATION));
    }
}
