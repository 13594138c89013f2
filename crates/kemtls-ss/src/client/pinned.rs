//! The client's steps when it knows the server's key: the paper's Figure 4 if the periods match, and its
//! Figure 5 or our anonymous retry if they do not.

use super::{ClientHandshake, Expect};
use crate::channel::Channel;
use crate::key_schedule::TrafficSecret;
use crate::suite::SharedSecret;
use crate::{Error, Mode, labels};

impl ClientHandshake<'_> {
    /// Sends the flight that has the client's identity, and returns SHTS, for the server's answer.
    ///
    /// `secret` is `K_t` in a first flight, and `K_e` in the paper's retry. `long_term` is `K_s`, if the hello
    /// had its ciphertext. Otherwise that goes first, as in the paper.
    pub(super) fn send_flight(
        &mut self,
        channel: &mut Channel,
        secret: &[u8],
        long_term: Option<&SharedSecret>,
    ) -> Result<TrafficSecret, Error> {
        self.schedule.mix(Some(secret));
        if let Some(long_term) = long_term {
            self.schedule.mix(Some(long_term));
        } else {
            // Stage 1 (EHTS) hides C_s, which might show which server is meant (the paper's Section 6).
            channel.outgoing.set_key(self.schedule.derive(labels::EARLY_HANDSHAKE));
            self.send_encapsulation(channel)?;
        }

        // Stage 2 (SHTS), stage 3 (CHTS) and stage 4 (ETS) all come from HS, before the certificate is in the
        // transcript. So reading that certificate takes both of the secrets above.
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
        // Stage 2 (SHTS) and stage 3 (CHTS).
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_HANDSHAKE));
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_HANDSHAKE));
        Expect::Proof(None)
    }

    /// Waits for SKC. It comes under `for_server`, or else goes on under the key of the server's proof. A
    /// client with no identity gets none, and takes zeros for `K_c`.
    pub(super) fn await_encapsulation(
        &mut self,
        channel: &mut Channel,
        for_server: Option<TrafficSecret>,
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

    /// Moves on to stage 5 (SAHTS) and stage 6 (CAHTS), which only the holders of both long-term keys have.
    pub(super) fn await_extensions(&self, channel: &mut Channel) -> Expect {
        channel.incoming.set_key(self.schedule.derive(labels::SERVER_AUTHENTICATED));
        let own = self.schedule.derive(labels::CLIENT_AUTHENTICATED);
        if self.hello.early_data && channel.mode == Some(Mode::Matching) {
            // If the server takes our early data, `EndOfEarlyData` must still go under its key.
            return Expect::KeyOrExtensions(Some(own));
        }
        // Nothing is sent before Finished but an alert, which the server can then read.
        channel.outgoing.set_key(own);
        Expect::KeyOrExtensions(None)
    }
}
