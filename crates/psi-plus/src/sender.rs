//! The sender: the left column of Fig. 8.

use alloc::vec::Vec;

use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Prg, Secret};

use crate::key_agreement::SenderKey;
use crate::rand_core::{CryptoRng, Rng};
use crate::session::{Half, Session};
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
    pub fn start(rng: &mut (impl CryptoRng + ?Sized)) -> (Self, Offer) {
        let key = SenderKey::random(&mut Prg::from_rng(rng));
        let offer = Offer(key.message());
        (Self { key, offer: offer.clone() }, offer)
    }

    /// Answers the receiver's request: `GenChallenge` in Fig. 9.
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
        let ids = set.pad(&set.ids(&session, MAX_SENDER_ITEMS)?, prg);
        let secret = Secret::new([prg.next_u64(), prg.next_u64()]);

        let values = polynomial::evaluate(&request.coefficients, &ids);
        let messages: Secret<Vec<[u8; 32]>> = (ids.iter().zip(values.iter()))
            .map(|(id, value)| session.cipher(id).decrypt(&ct::to_bytes(value)))
            .collect();
        let mut entries: Vec<Block> = (ids.iter().zip(self.key.agree(&messages).iter()))
            .map(|(id, shared_key)| {
                let (tag, pad) = session.tag_and_pad(id, shared_key);
                [tag[0], tag[1], pad[0] ^ (*secret)[0], pad[1] ^ (*secret)[1]]
            })
            .collect();
        // Once sorted, the entries are public: their order no longer follows the items'.
        ct::sort::<2, 4>(&mut entries);

        let table = Table { commitment: session.commitment(&secret), entries };
        Ok((Verifier { secret }, table))
    }
}

impl Verifier {
    /// Checks the receiver's proof. `None` means that the sets share nothing, or that the receiver
    /// chose not to say.
    #[must_use]
    pub fn verify(self, proof: &Proof) -> Option<Overlap> {
        // The verdict is the protocol's output.
        Mask::equal(&self.secret, &proof.0).declassify().then_some(Overlap)
    }
}
