//! The paper's oracles H, E, H′ and Hash (Figure 9), made local to one run.

use tacita_core::Transcript;
use tacita_core::ct::{self, Block};

use crate::rijndael::Rijndael256;
use crate::wire::Half;
use crate::{Offer, labels};

#[derive(Debug)]
pub(crate) struct Session(Transcript);

impl Session {
    pub(crate) fn new(context: &[u8], offer: &Offer) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::CONTEXT, context).absorb(labels::OFFER, &offer.to_bytes());
        Self(transcript)
    }

    /// H(m): where the item sits on the polynomial. It stands for the item from here on.
    pub(crate) fn id(&self, item: &[u8]) -> Block {
        ct::to_block(&self.0.clone().absorb(labels::ITEM, item).secret(labels::ID))
    }

    /// E(m, ·).
    pub(crate) fn cipher(&self, id: &Block) -> Rijndael256 {
        Rijndael256::new(&self.with_id(id).secret(labels::CIPHER_KEY))
    }

    /// H′(m, key): the tag that finds the item's entry, and the pad that hides s in it.
    pub(crate) fn tag_and_pad(&self, id: &Block, shared_key: &[u8; 32]) -> (Half, Half) {
        let hash = self.with_id(id).absorb(labels::SHARED_KEY, shared_key).secret(labels::ENTRY);
        let [a, b, c, d] = ct::to_block(&hash);
        ([a, b], [c, d])
    }

    /// Hash(s).
    pub(crate) fn commitment(&self, secret: &Half) -> Block {
        let secret = secret.map(u64::to_be_bytes);
        let mut transcript = self.0.clone();
        transcript.absorb(labels::PROOF, secret.as_flattened());
        ct::to_block(&transcript.digest(labels::COMMITMENT))
    }

    fn with_id(&self, id: &Block) -> Transcript {
        let mut transcript = self.0.clone();
        transcript.absorb(labels::ID, &ct::to_bytes(id));
        transcript
    }
}
