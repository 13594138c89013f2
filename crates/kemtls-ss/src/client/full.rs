//! The client's steps when it knows no key: plain KEMTLS.

use super::{ClientHandshake, Expect};
use crate::channel::Channel;
use crate::wire::{self, CredentialType, Message};
use crate::{Alert, Credential, Error, labels};

impl ClientHandshake<'_> {
    pub(super) fn start_full(&mut self, channel: &mut Channel, secret: &[u8]) -> Expect {
        self.schedule.mix(None);
        self.schedule.mix(Some(secret));
        channel.incoming.set_keys([self.schedule.derive(labels::SERVER_HANDSHAKE)]);
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_HANDSHAKE));
        Expect::FullExtensions
    }

    pub(super) fn read_request(&mut self, message: Message<'_>) -> Result<(), Error> {
        let kems = wire::read_request(message.body)?;
        self.schedule.record(message.bytes);
        let fits = self.identity().is_none_or(|own| kems.contains(&own.public_key().kem()));
        Alert::HANDSHAKE_FAILURE.unless(fits, "the server does not accept the KEM of our key")
    }

    /// Verifies the server's credential before anything is encapsulated to its key.
    pub(super) fn read_certificate(
        &mut self,
        channel: &mut Channel,
        message: Message<'_>,
        server_type: CredentialType,
        is_requested: bool,
    ) -> Result<Expect, Error> {
        let entries = wire::read_certificate(message.body)?;
        let credential =
            Credential::new(server_type, &entries)?.ok_or(Error::Refused("it shows no key"))?;
        let server = self
            .config
            .verifier
            .as_ref()
            .ok_or(Error::OUT_OF_ORDER)?
            .verify(credential, self.now)?;
        if !self.hello.server_kems.contains(&server.key.kem()) {
            return Err(Error::Refused("its key is of a KEM that was not offered"));
        }
        self.server = Some(server);
        self.schedule.record(message.bytes);

        self.send_encapsulation(channel)?;
        channel.incoming.set_keys([self.schedule.derive(labels::SERVER_AUTHENTICATED)]);
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_AUTHENTICATED));
        // A server that asks for no identity has none kept from it.
        self.is_withheld &= is_requested;
        if is_requested {
            self.send_credential(channel);
            if self.identity().is_some() {
                return Ok(Expect::Encapsulation);
            }
        }
        self.schedule.mix(None);
        Ok(self.finish_first(channel))
    }

    pub(super) fn finish_first(&mut self, channel: &mut Channel) -> Expect {
        channel.send_finished(&mut self.schedule, labels::CLIENT_FINISHED);
        channel.outgoing.set_key(self.schedule.derive(labels::CLIENT_APPLICATION));
        channel.may_write_early = self.config.write_before_finished && !self.is_withheld;
        Expect::FullFinished
    }
}
