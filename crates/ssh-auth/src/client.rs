//! The client: steps 7, 8, 12 and 13 of Figure  4.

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
    ///
    /// # Examples
    /// The client's side, which proves nothing to a server that has too few keys to hide among:
    ///
    /// ```
    /// use tacita_ssh_auth::{Challenge, Client, Hello, KeyType, PrivateKey};
    ///
    /// let mut rng = tacita_ssh_auth::rand_core::UnwrapErr(getrandom::SysRng);
    /// let keys = vec![PrivateKey::generate(KeyType::Ed25519, &mut rng)?];
    /// # let (authorized, context) = ([keys[0].public_key().clone()], b"session");
    /// # let (server, hello) = tacita_ssh_auth::Server::start(&authorized, Default::default(), &mut rng)?;
    /// # let hello_bytes = hello.to_bytes();
    /// let (client, request) = Client::start(&keys, context, &Hello::from_bytes(&hello_bytes)?, &mut rng)?;
    /// # let (verifier, challenge) = server.challenge(context, &request, &mut rng)?;
    /// # let challenge_bytes = challenge.to_bytes();
    /// // Send `request.to_bytes()`, and read the answer.
    /// let outcome = client.finish(&Challenge::from_bytes(&challenge_bytes)?);
    /// assert_eq!(outcome.matches(), [0]);
    ///
    /// let proof = if outcome.padded_set_size() >= 16 { outcome.prove() } else { outcome.decline() };
    /// # assert!(verifier.verify(&proof).is_none());
    /// # Ok::<(), tacita_ssh_auth::Error>(())
    /// ```
    pub fn start(
        keys: &(impl Keyring + ?Sized),
        context: &[u8],
        hello: &Hello,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Request), Error> {
        let session = Session::new(hello).id(context);
        // Figure 4, step 7: M_C holds ⟨pk, Dec(sk, c)⟩ for each key.
        // The keyring gets a generator of its own, so that it can neither see nor shift ours.
        let secrets = keys.decapsulate(&hello.ciphertext, &session, &mut Prg::from_rng(rng));
        let secrets = secrets.map_err(Error::Keyring)?;

        Self::request(&secrets, &session, hello, &mut Prg::from_rng(rng))
    }

    /// Figure 4, step 8: `M_C` goes into the set intersection.
    fn request(
        secrets: &[Option<SharedSecret>],
        session: &[u8; 32],
        hello: &Hello,
        prg: &mut Prg,
    ) -> Result<(Self, Request), Error> {
        // A key whose type the server left out keeps its place, as a dummy. If it were dropped, the
        // request's size would tell the server how many keys have that type.
        let items: Vec<_> = (secrets.iter())
            .map(|secret| secret.clone().unwrap_or(SharedSecret::from_bytes(prg.bytes())))
            .collect();

        let set = Set::new(&items).padded_to(padding::client_set_size(items.len())?);
        let (receiver, request) = Receiver::start(set, session, &hello.offer, prg)?;
        Ok((Self(receiver), Request(request)))
    }

    /// Finds out which keys are authorized: Figure 4, step 12.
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

    /// Logs in: Figure 4, step 13, with d = 1. If no key matched, this equals [`Self::decline`].
    #[must_use]
    pub fn prove(self) -> Proof {
        Proof(self.intersection.prove())
    }

    /// Answers as a client with no authorized key does: d = 0.
    #[must_use]
    pub fn decline(self) -> Proof {
        Proof(self.intersection.decline())
    }
}
