//! The client's steps when it knows the server's key, with or without a match.

use super::{ClientHandshake, Expect};
use crate::channel::Channel;
use crate::key_schedule::Traffic;
use crate::suite::Key;
use crate::{Error, Mode, labels};

impl ClientHandshake<'_> {
    /// Sends the client's identity, under the period's secret or else the ephemeral one, and the secret for the
    /// server's long-term key. Unless the hello has settled that as `long_term`, its ciphertext goes first, as in
    /// the paper. Returns the secret for the server's answer.
    #[inline(never)]
    pub(super) fn send_flight(
        &mut self,
        channel: &mut Channel,
        secret: &[u8],
        long_term: Option<&Key>,
    ) -> Result<Traffic, Error> {
        self.schedule.mix(Some(secret));
        if let Some(long_term) = long_term {
            self.schedule.mix(Some(long_term));
        } else {
            channel.outgoing.set_key(self.schedule.derive(labels::EARLY_HANDSHAKE));
            self.send_encapsulation(channel)?;
        }

        let for_server = self.schedule.derive(labels::SERVER_HANDSHAKE);
        let early = (channel.early_room > 0).then(|| self.schedule.derive(labels::EARLY_DATA));
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_HANDSHAKE));
        self.send_credential(channel);
        if let Some(early) = early {
            channel.outgoing.set_key(early);
        }
        Ok(for_server)
    }

    /// In an anonymous retry, the client says nothing until the server has proved its key.
    pub(super) fn await_proof(
        &mut self,
        channel: &mut Channel,
        ephemeral: &[u8],
        long_term: &[u8],
    ) -> Expect {
        self.schedule.mix(Some(ephemeral));
        self.schedule.mix(Some(long_term));
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_HANDSHAKE));
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_HANDSHAKE));
        Expect::Proof(None)
    }

    /// The ciphertext comes under `for_server`, or else goes on under the key of the server's proof. With no
    /// identity there is none to wait for.
    pub(super) fn await_encapsulation(
        &mut self,
        channel: &mut Channel,
        for_server: Option<Traffic>,
    ) -> Expect {
        if self.identity().is_some() {
            if let Some(for_server) = for_server {
                channel.incoming.set_key(for_server);
            }
            return Expect::Encapsulation;
        }
        self.schedule.mix(None);
        self.await_extensions(channel)
    }

    /// Moves on to the keys that only the holders of both long-term keys have.
    pub(super) fn await_extensions(&self, channel: &mut Channel) -> Expect {
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_AUTHENTICATED));
        let own = self.schedule.derive(labels::CLIENT_AUTHENTICATED);
        if self.hello.early_data && channel.mode == Some(Mode::Matching) {
            return Expect::KeyOrExtensions(Some(own));
        }
        // Nothing is sent before Finished but an alert, which the server can then read.
        channel.outgoing.set_key(own);
        Expect::KeyOrExtensions(None)
    }
}
