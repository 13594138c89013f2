//! Whether a client is admitted, and when it is told.
//!
//! Anyone can show anyone's public key. So an untrusted key gets the same answer as a trusted one, and is
//! refused only when its holder has proved to be there.

use super::{Line, Session};
use crate::channel::Channel;
use crate::keys::Role;
use crate::wire::{self, CredentialType, Message};
use crate::{Alert, Credential, Error, Mode, PublicKey, Refusal};

const OTHER_KEM: Error = Error::Refused(Refusal::KemNotAccepted);

impl Session<'_> {
    /// The key that the client must prove, if it shows one.
    pub(super) fn read_credential(
        &mut self,
        message: Message<'_>,
        line: &mut Line<'_>,
    ) -> Result<Option<PublicKey>, Error> {
        line.schedule.record(message.bytes);
        let entries = wire::read_certificate(message.body)?;
        let Some(credential) =
            Credential::new(self.hello.client_type.unwrap_or(CredentialType::Chain), &entries)?
        else {
            // In the other modes it may have come only for the semi-static key, and is turned away later.
            return if self.mode == Mode::Matching {
                self.ensure_admitted().map(|()| None)
            } else {
                Ok(None)
            };
        };
        let config = self.config;
        let accept = |key: PublicKey| {
            if config.kems.contains(&key.kem()) { Ok(key) } else { Err(OTHER_KEM) }
        };
        // It is expanded even if the verifier has it ready, or the time of the answer would show that.
        let shown = credential.key().and_then(accept);
        let Some(verifier) = &config.clients.verifier else { return shown.map(Some) };

        match verifier
            .verify(credential, self.now)
            .and_then(|client| Ok((accept(client.key.clone())?, client)))
        {
            Ok((key, client)) => {
                self.client = Some(client);
                Ok(Some(key))
            }
            Err(refusal) => {
                self.refusal = Some(refusal);
                let unowned = || PublicKey::unowned(line.identity.public_key().kem());
                match credential {
                    Credential::KeyId(_) => Ok(Some(verifier.stand_in().unwrap_or_else(unowned))),
                    // That it shows no usable key is no news to the client.
                    _ => shown.map(Some).or(Err(refusal)),
                }
            }
        }
    }

    /// Sends a ciphertext for any key of the client's, and moves on to the master secret.
    pub(super) fn answer_credential(
        &mut self,
        channel: &mut Channel,
        line: &mut Line<'_>,
        key: Option<&PublicKey>,
    ) -> Result<(), Error> {
        let (ciphertext, secret) = key
            .map(|key| key.encapsulate(Role::Static, &mut self.coins.draw()))
            .transpose()?
            .unzip();
        if let Some(ciphertext) = ciphertext {
            channel.send(&mut line.schedule, &wire::encapsulation(&ciphertext));
        }
        line.schedule.mix(secret.as_ref().map(|secret| &secret[..]));
        Ok(())
    }

    /// For a server whose application acts before the client's Finished. Its answer would show whom it trusts
    /// anyway, and it must never serve another.
    pub(super) fn refuse_at_once(&self) -> Result<(), Error> {
        self.refusal.map_or(Ok(()), Err)
    }

    pub(super) fn ensure_admitted(&self) -> Result<(), Error> {
        self.refuse_at_once()?;
        Alert::CERTIFICATE_REQUIRED.unless(
            self.client.is_some() || !self.config.clients.is_required,
            "the client shows no key",
        )
    }
}
