//! The second function: RFC 9497's VOPRF, which needs one round trip.

mod client;
mod elements;
mod suite;

use alloc::vec::Vec;

use curve25519_dalek::{RistrettoPoint, Scalar};
use tacita_core::codec::Writer;
use tacita_core::ct::{self, Mask};
use tacita_core::{Prg, Secret, Transcript, scrubbed};

pub(crate) use self::client::{Blinded, Witness};
pub(crate) use self::elements::Elements;
use self::elements::JOB;
pub(crate) use self::suite::Element;
use crate::{DecodeError, Value, labels, wire};

/// The most items in one request.
pub(crate) const MAX_ITEMS: usize = 1 << 12;

#[derive(Clone, Debug)]
pub(crate) struct PrivateKey {
    scalar: Secret<Scalar>,
    pub(crate) public: PublicKey,
}

#[derive(Clone, Debug)]
pub(crate) struct PublicKey {
    pub(crate) element: Element,
    pub(crate) id: [u8; 32],
    /// Has absorbed the key, so that a server cannot choose its key to suit an item.
    transcript: Transcript,
}

impl PrivateKey {
    pub(crate) fn derive(seed: &[u8; 32]) -> Self {
        scrubbed(|| Self::new(suite::derive_key(seed, labels::VOPRF_KEY_INFO)))
    }

    pub(crate) fn decode(bytes: &[u8; 32]) -> Result<Self, DecodeError> {
        // A zero is no key, and so no secret.
        if Mask::equal(&ct::to_block(bytes), &[0; 4]).declassify() {
            return Err(DecodeError::InvalidField("scalar"));
        }
        scrubbed(|| suite::decode_scalar(bytes).map(Self::new))
    }

    pub(crate) fn to_bytes(&self) -> Secret<Vec<u8>> {
        wire::secret(wire::VOPRF_KEY, self.scalar.as_bytes())
    }

    pub(crate) fn evaluate_batch(&self, items: &[&[u8]]) -> Vec<Value> {
        let mut values = Vec::with_capacity(items.len());
        scrubbed(|| {
            for items in items.chunks(JOB) {
                let inputs: Secret<Vec<_>> =
                    items.iter().map(|item| *self.public.input(item)).collect();
                let products =
                    suite::hash_to_group(&inputs).times(&self.repeated(items.len())).encode();
                let pairs = inputs.iter().zip(products.iter());
                values.extend(pairs.map(|(input, product)| self.public.value(input, product)));
            }
        });
        values
    }

    /// The server's one message: an answer for each blinded input, and a proof for all.
    pub(crate) fn answer(&self, blinded: &Elements, prg: &mut Prg) -> Vec<u8> {
        let jobs = blinded.batches.iter().zip(blinded.bytes.chunks(JOB));
        let answers =
            Elements::publish(jobs, |(batch, some)| batch.times(&self.repeated(some.len())));
        let key = (&*self.scalar, &self.public.element);
        let proof = scrubbed(|| suite::prove(key, [blinded, &answers], &random_scalar(prg)));

        let mut writer = Writer::new(wire::VOPRF_ANSWERS);
        writer.bytes(answers.bytes.as_flattened());
        writer.bytes(proof.map(|scalar| scalar.to_bytes()).as_flattened()).finish()
    }

    fn repeated(&self, count: usize) -> Secret<Vec<Scalar>> {
        core::iter::repeat_n(*self.scalar, count).collect()
    }

    fn new(scalar: Scalar) -> Self {
        let public = PublicKey::new(&Element::publish(&RistrettoPoint::mul_base(&scalar)));
        Self { scalar: Secret::new(scalar), public }
    }
}

impl PublicKey {
    pub(crate) fn new(element: &Element) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::KEY, &element.bytes);
        Self { element: *element, id: transcript.digest(labels::KEY_ID), transcript }
    }

    /// The RFC's input. As a hash it is short, whatever the item.
    fn input(&self, item: &[u8]) -> Secret<[u8; 32]> {
        Secret::new(self.transcript.clone().absorb(labels::ITEM, item).digest(labels::VOPRF_INPUT))
    }

    fn value(&self, input: &[u8; 32], unblinded: &[u8; 32]) -> Value {
        let (output, mut hash) = (suite::output(input, unblinded), self.transcript.clone());
        hash.absorb(labels::VALUE, &*output);
        Value::new(self.id, output.first_chunk().unwrap_or(&[0; _]), hash)
    }
}

/// It is zero only by a negligible chance.
fn random_scalar(prg: &mut Prg) -> Scalar {
    Scalar::from_bytes_mod_order_wide(&Secret::new(prg.bytes()))
}
