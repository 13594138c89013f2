//! The server: steps 6, 9 to 11 and 14 of Figure  4.

use mkem::{Encapsulation, Unfinished};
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

/// A server whose [`Hello`] is ready, and that has yet to do most of its work on the keys.
#[derive(Debug)]
pub struct Opening<'a> {
    session: Session,
    encapsulation: Unfinished<'a>,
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
    ///
    /// # Examples
    /// The server's side, where `call` sends a message and returns the client's answer:
    ///
    /// ```
    /// use tacita_ssh_auth::{Padding, Proof, PublicKey, Request, Server};
    ///
    /// let mut rng = tacita_ssh_auth::rand_core::UnwrapErr(getrandom::SysRng);
    /// # use tacita_ssh_auth::{Challenge, Client, Hello, KeyType, PrivateKey};
    /// # let keys = [PrivateKey::generate(KeyType::Ed25519, &mut rng)?];
    /// # let (line, context) = (keys[0].public_key().to_openssh(), b"session");
    /// # let (mut peer_rng, mut peer) = (tacita_ssh_auth::rand_core::UnwrapErr(getrandom::SysRng), None);
    /// # let mut call = |bytes: Vec<u8>| match peer.take() {
    /// #     None => {
    /// #         let (client, request) = Client::start(&keys, context, &Hello::from_bytes(&bytes).unwrap(), &mut peer_rng).unwrap();
    /// #         peer = Some(client);
    /// #         request.to_bytes()
    /// #     }
    /// #     Some(client) => client.finish(&Challenge::from_bytes(&bytes).unwrap()).prove().to_bytes(),
    /// # };
    /// let authorized = [PublicKey::from_openssh(line)?];
    /// let (server, hello) = Server::start(&authorized, Padding::at_least(16), &mut rng)?;
    /// let request = Request::from_bytes(&call(hello.to_bytes()))?;
    /// let (verifier, challenge) = server.challenge(context, &request, &mut rng)?;
    /// let proof = Proof::from_bytes(&call(challenge.to_bytes()))?;
    /// assert!(verifier.verify(&proof).is_some());
    /// # Ok::<(), tacita_ssh_auth::Error>(())
    /// ```
    pub fn start(
        authorized: &[PublicKey],
        padding: Padding,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Hello), Error> {
        let (opening, hello) = Opening::new(authorized, padding, rng)?;
        Ok((opening.finish()?, hello))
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
        // Figure 4, step 10: M_S holds ⟨pk, Msg(r, pk)⟩ for each key.
        let items = self.encapsulation.secrets(&session);
        let set = Set::new(&items).padded_to(self.set_size);
        // Figure 4, step 9 is the request's size. Figure 4, step 11: M_S goes into the set intersection.
        let (verifier, table) = self.sender.respond(set, &session, &request.0, rng)?;
        Ok((Verifier(verifier), Challenge(table)))
    }
}

impl<'a> Opening<'a> {
    /// [`Server::start`] in two steps, so that the second can run while the client works on the hello.
    ///
    /// # Errors
    /// Those of [`Server::start`].
    pub fn new(
        authorized: &'a [PublicKey],
        padding: Padding,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Hello), Error> {
        let set_size = padding.set_size(authorized.len())?;
        // Figure 4, step 6: (c, r) ← Enc(K_S).
        let (encapsulation, ciphertext) =
            mkem::begin_encapsulation(authorized, padding.for_ciphertext(), rng)?;
        let (sender, offer) = psi_plus::Sender::start(rng);
        let hello = Hello { offer, ciphertext };
        Ok((Self { session: Session::new(&hello), encapsulation, sender, set_size }, hello))
    }

    /// The number of keys that the client will see.
    #[must_use]
    pub fn padded_set_size(&self) -> usize {
        self.set_size
    }

    /// Does the work for each key on a curve. Its time shows their types, as that of the first step does RSA's.
    ///
    /// # Errors
    /// [`Error::Kem`], for a fault in the arithmetic.
    pub fn finish(self) -> Result<Server, Error> {
        let Self { session, encapsulation, sender, set_size } = self;
        Ok(Server { session, encapsulation: encapsulation.finish()?, sender, set_size })
    }
}

impl Verifier {
    /// Checks the client's proof. `None` means that it holds no authorized key, or declined.
    #[must_use]
    pub fn verify(self, proof: &Proof) -> Option<Authorized> {
        // Figure 4, step 14.
        self.0.verify(&proof.0).map(|_| Authorized)
    }
}
