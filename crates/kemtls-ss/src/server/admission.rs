//! Whether a client is admitted, and when it is told.
//!
//! Anyone can show anyone's public key. So an untrusted key gets the same answer as a trusted one, and is
//! refused only when its holder has proved to be there.

use super::{Branch, Session};
use crate::channel::Channel;
use crate::keys::Role;
use crate::wire::{self, CredentialType, Message};
use crate::{Alert, Credential, Error, Mode, PublicKey, Refusal};

const OTHER_KEM: Error = Error::Refused(Refusal::KemNotAccepted);

impl Session<'_> {
    /// Judges `ClientCertificate` (CC), and returns the key that the client must prove, if it shows one: the
    /// paper's `pk_c`. A refusal is only noted here.
    pub(super) fn read_credential(
        &mut self,
        message: Message<'_>,
        branch: &mut Branch<'_>,
    ) -> Result<Option<PublicKey>, Error> {
        branch.schedule.add_message(message.bytes);
        let entries = wire::read_certificate(message.body)?;
        let Some(credential) =
            Credential::new(self.hello.client_type.unwrap_or(CredentialType::Chain), &entries)?
        else {
            // A client with no key that is not in a match may have come only for the semi-static key. It gets
            // that, and is turned away after its Finished.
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

        let verdict = verifier.verify(credential, self.now);
        match verdict.and_then(|client| Ok((accept(client.key.clone())?, client))) {
            Ok((key, client)) => {
                self.client = Some(client);
                Ok(Some(key))
            }
            Err(refusal) => {
                self.refusal = Some(refusal);
                let unowned = || PublicKey::unowned(branch.identity.public_key().kem());
                match credential {
                    // An unknown id names no key, so the answer goes to one that nobody owns.
                    Credential::KeyId(_) => Ok(Some(verifier.stand_in().unwrap_or_else(unowned))),
                    // That it shows no usable key is no news to the client.
                    _ => shown.map(Some).or(Err(refusal)),
                }
            }
        }
    }

    /// Sends `ServerKEMCiphertext` (SKC), which has `C_c`, and mixes in `K_c` to give MS. Only the holder of
    /// the client's key can follow from here. A client with no key gets no SKC, and its `K_c` is zeros.
    pub(super) fn answer_credential(
        &mut self,
        channel: &mut Channel,
        branch: &mut Branch<'_>,
        key: Option<&PublicKey>,
    ) -> Result<(), Error> {
        let Some(key) = key else {
            branch.schedule.mix(None);
            return Ok(());
        };
        let (ciphertext, secret) =
            key.encapsulate(Role::Static, &mut self.coins.draw()).finish()?;
        channel.send(&mut branch.schedule, &wire::encapsulation(&ciphertext));
        branch.schedule.mix(Some(&secret));
        Ok(())
    }

    /// Fails now for an untrusted client. This is for a server whose application acts before the client's
    /// Finished. Its answer would show whom it trusts
    /// anyway, and it must never serve another.
    pub(super) fn refuse_at_once(&self) -> Result<(), Error> {
        self.refusal.map_or(Ok(()), Err)
    }

    /// Fails for an untrusted client, and for one with no key where a key is required.
    pub(super) fn ensure_admitted(&self) -> Result<(), Error> {
        self.refuse_at_once()?;
        Alert::CERTIFICATE_REQUIRED.unless(
            self.client.is_some() || !self.config.clients.is_required,
            "the client shows no key",
        )
    }
}
