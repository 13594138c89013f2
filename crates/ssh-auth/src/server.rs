//! The server: steps 6, 9 to 11 and 14 of Fig. 4.

use mkem::Encapsulation;
use psi_plus::Set;

use crate::rand_core::CryptoRng;
use crate::session::Session;
use crate::{Challenge, Error, Hello, Padding, Proof, PublicKey, Request};

/// A server that has sent its [`Hello`].
#[derive(Debug)]
pub struct Server {
    session: Session,
    encapsulation: Encapsulation,
    sender: psi_plus::Sender,
    set_size: usize,
}

/// A server that has sent its [`Challenge`].
#[derive(Debug)]
pub struct Verifier(psi_plus::Verifier);

/// Evidence that the client holds an authorized key. It does not say which, or how many.
#[derive(Debug)]
#[non_exhaustive]
pub struct Authorized;

impl Server {
    /// Opens a login. `authorized` may be empty, as for an unknown user, and may repeat a key.
    ///
    /// # Errors
    /// [`Error::TooManyKeys`], or [`Error::Kem`] if the RSA keys are too long in all.
    pub fn start(
        authorized: &[PublicKey],
        padding: Padding,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Hello), Error> {
        let set_size = padding.set_size(authorized.len())?;
        let (encapsulation, ciphertext) =
            mkem::encapsulate(authorized, padding.for_ciphertext(), rng)?;
        let (sender, offer) = psi_plus::Sender::start(rng);
        let hello = Hello { offer, ciphertext };
        Ok((Self { session: Session::new(&hello), encapsulation, sender, set_size }, hello))
    }

    /// The number of keys that the client will see.
    #[must_use]
    pub fn padded_set_size(&self) -> usize {
        self.set_size
    }

    /// Answers the client's request. No key matches unless both sides give the same `context`.
    ///
    /// # Errors
    /// None in this version of the protocol: [`Self::start`] has checked the set.
    pub fn challenge(
        self,
        context: &[u8],
        request: &Request,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Verifier, Challenge), Error> {
        let session = self.session.id(context);
        let items = self.encapsulation.secrets(&session);
        let set = Set::new(&items).padded_to(self.set_size);
        let (verifier, table) = self.sender.respond(set, &session, &request.0, rng)?;
        Ok((Verifier(verifier), Challenge(table)))
    }
}

impl Verifier {
    /// Checks the client's proof. `None` means that it holds no authorized key, or declined.
    #[must_use]
    pub fn verify(self, proof: &Proof) -> Option<Authorized> {
        self.0.verify(&proof.0).map(|_| Authorized)
    }
}
