//! The client: steps 7, 8, 12 and 13 of Fig. 4.

use alloc::vec::Vec;

use psi_plus::{Intersection, Receiver, Set};
use tacita_core::Prg;

use crate::rand_core::CryptoRng;
use crate::session::Session;
use crate::{Challenge, Error, Hello, Keyring, Proof, Request, SharedSecret, padding};

/// A client that has sent its [`Request`].
#[derive(Debug)]
pub struct Client(Receiver);

/// What the client learned. The server knows none of it until the client chooses to prove.
#[derive(Debug)]
pub struct Outcome {
    intersection: Intersection,
    padded_set_size: usize,
}

impl Client {
    /// Answers the server's first message with all of `keys`.
    ///
    /// # Security
    /// `context` must identify the secure channel and the server at its other end.
    ///
    /// # Errors
    /// [`Error::TooManyKeys`] or [`Error::Keyring`].
    pub fn start(
        keys: &(impl Keyring + ?Sized),
        context: &[u8],
        hello: &Hello,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Request), Error> {
        let session = Session::new(hello).id(context);
        // The keyring gets a generator of its own, so that it can neither see nor shift ours.
        let secrets = keys.decapsulate(&hello.ciphertext, &session, &mut Prg::from_rng(rng));
        let secrets = secrets.map_err(Error::Keyring)?;

        // A key whose type the server left out keeps its place, as a dummy. If it were dropped, the
        // request's size would tell the server how many keys have that type.
        let prg = &mut Prg::from_rng(rng);
        let items: Vec<_> = (secrets.iter())
            .map(|secret| secret.clone().unwrap_or(SharedSecret::from_bytes(prg.bytes())))
            .collect();

        let set = Set::new(&items).padded_to(padding::client_set_size(items.len())?);
        let (receiver, request) = Receiver::start(set, &session, &hello.offer, prg)?;
        Ok((Self(receiver), Request(request)))
    }

    /// Finds out which keys are authorized.
    #[must_use]
    pub fn finish(self, challenge: &Challenge) -> Outcome {
        Outcome {
            intersection: self.0.finish(&challenge.0),
            padded_set_size: challenge.0.padded_set_size(),
        }
    }
}

impl Outcome {
    /// The positions, in the keyring, of the keys that are authorized.
    #[must_use]
    pub fn matches(&self) -> Vec<usize> {
        self.intersection.indices()
    }

    /// The most keys that the client can be hiding among. The server may have fewer real ones.
    #[must_use]
    pub fn padded_set_size(&self) -> usize {
        self.padded_set_size
    }

    /// Logs in. If no key matched, this equals [`Self::decline`].
    #[must_use]
    pub fn prove(self) -> Proof {
        Proof(self.intersection.prove())
    }

    /// Answers as a client with no authorized key does.
    #[must_use]
    pub fn decline(self) -> Proof {
        Proof(self.intersection.decline())
    }
}
