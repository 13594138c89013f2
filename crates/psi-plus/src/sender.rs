//! The sender: the left column of Figure  8.

use alloc::vec::Vec;

use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Prg, Secret};

use crate::key_agreement::SenderKey;
use crate::rand_core::{CryptoRng, Rng};
use crate::session::Session;
use crate::wire::Half;
use crate::{Error, MAX_SENDER_ITEMS, Offer, Proof, Request, Set, Table, polynomial};

/// A sender that has made its offer.
#[derive(Debug)]
pub struct Sender {
    key: SenderKey,
    offer: Offer,
}

/// A sender that has sent its table.
#[derive(Debug)]
pub struct Verifier {
    secret: Secret<Half>,
}

/// Evidence that the two sets share an item. It does not say which, or how many.
#[derive(Debug)]
#[non_exhaustive]
pub struct Overlap;

impl Sender {
    /// Opens a run. The sender needs neither its set nor the context yet.
    ///
    /// # Examples
    /// The sender's side, where `call` sends a message and returns the receiver's answer:
    ///
    /// ```
    /// use psi_plus::{Proof, Request, Sender, Set};
    ///
    /// let mut rng = psi_plus::rand_core::UnwrapErr(getrandom::SysRng);
    /// # let (mut peer_rng, mut peer) = (psi_plus::rand_core::UnwrapErr(getrandom::SysRng), None);
    /// # let mut call = |bytes: Vec<u8>| match peer.take() {
    /// #     None => {
    /// #         let offer = psi_plus::Offer::from_bytes(&bytes).unwrap();
    /// #         let (receiver, request) = psi_plus::Receiver::start(Set::new(&["oak"]), b"session", &offer, &mut peer_rng).unwrap();
    /// #         peer = Some(receiver);
    /// #         request.to_bytes()
    /// #     }
    /// #     Some(receiver) => receiver.finish(&psi_plus::Table::from_bytes(&bytes, 8).unwrap()).prove().to_bytes(),
    /// # };
    /// let (sender, offer) = Sender::start(&mut rng);
    /// // The limit bounds how many guesses the receiver can test.
    /// let request = Request::from_bytes(&call(offer.to_bytes()), 4)?;
    /// let set = Set::new(&["ash", "elm", "oak"]).padded_to(8);
    /// let (verifier, table) = sender.respond(set, b"session", &request, &mut rng)?;
    /// let proof = Proof::from_bytes(&call(table.to_bytes()))?;
    /// assert!(verifier.verify(&proof).is_some());
    /// # Ok::<(), psi_plus::Error>(())
    /// ```
    pub fn start(rng: &mut (impl CryptoRng + ?Sized)) -> (Self, Offer) {
        Self::start_from(&mut Prg::from_rng(rng))
    }

    /// Answers the receiver's request: `GenChallenge` in Figure  9.
    ///
    /// # Security
    /// The receiver learns the padded size of `set`, and which of its own items are in it.
    ///
    /// # Errors
    /// If `set` does not fit in its padded size, or that is over [`MAX_SENDER_ITEMS`].
    pub fn respond<T: AsRef<[u8]>>(
        self,
        set: Set<'_, T>,
        context: &[u8],
        request: &Request,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Verifier, Table), Error> {
        let prg = &mut Prg::from_rng(rng);
        let session = Session::new(context, &self.offer);
        let ids = set.ids(&session, MAX_SENDER_ITEMS)?;
        Ok(self.generate_challenge(&session, &ids.padded(prg), request, prg))
    }

    fn start_from(prg: &mut Prg) -> (Self, Offer) {
        let key = SenderKey::random(prg);
        let offer = Offer(key.message());
        (Self { key, offer: offer.clone() }, offer)
    }

    fn generate_challenge(
        self,
        session: &Session,
        ids: &[Block],
        request: &Request,
        prg: &mut Prg,
    ) -> (Verifier, Table) {
        let secret = Secret::new([prg.next_u64(), prg.next_u64()]);

        // B = E⁻¹(m, P(H(m))). For an item that the receiver lacks, this is a point whose key nobody else knows.
        let values = polynomial::evaluate(&request.coefficients, ids);
        let messages: Secret<Vec<[u8; 32]>> = (ids.iter().zip(values.iter()))
            .map(|(id, value)| session.cipher(id).decrypt(&ct::to_bytes(value)))
            .collect();
        // K[k₁] = s ⊕ k₂, where (k₁, k₂) = H′(m, KA.key₁(a, B)).
        let mut entries: Vec<Block> = (ids.iter().zip(self.key.agree(&messages).iter()))
            .map(|(id, shared_key)| {
                let (tag, pad) = session.tag_and_pad(id, shared_key);
                [tag[0], tag[1], pad[0] ^ (*secret)[0], pad[1] ^ (*secret)[1]]
            })
            .collect();
        // Once sorted, the entries are public: their order no longer follows the items'.
        ct::sort::<2, 4>(&mut entries);

        let table = Table { commitment: session.commitment(&secret), entries };
        (Verifier { secret }, table)
    }
}

impl Verifier {
    /// Checks the receiver's proof: s = s′ in Figure 8.
    /// `None` means that the sets share nothing, or that the receiver
    /// chose not to say.
    #[must_use]
    pub fn verify(self, proof: &Proof) -> Option<Overlap> {
        // The verdict is the protocol's output.
        Mask::equal(&self.secret, &proof.0).declassify().then_some(Overlap)
    }
}
