//! The client's side of the VOPRF, and what lets it show a value to someone else.

use alloc::sync::Arc;
use alloc::vec::Vec;

use curve25519_dalek::Scalar;
use tacita_core::codec::{Reader, Writer};
use tacita_core::{Prg, Secret, scrubbed};
use tacita_kernels::spread;

use super::suite::{self, Element, JOB};
use super::{MAX_ITEMS, PublicKey, random_scalar, read_elements, write_elements};
use crate::{Error, Value, wire};

/// A client that has sent its blinded inputs.
pub(crate) struct Blinded {
    key: PublicKey,
    inputs: Secret<Vec<[u8; 32]>>,
    blinds: Secret<Vec<Scalar>>,
    pub(crate) elements: Vec<Element>,
}

/// One item's blind, and all that was sent for its batch. A value alone cannot be checked.
#[derive(Clone)]
pub(crate) struct Witness {
    blind: Secret<Scalar>,
    place: usize,
    exchange: Arc<Exchange>,
}

struct Exchange {
    blinded: Vec<Element>,
    answers: Vec<Element>,
    proof: suite::Proof,
}

impl Blinded {
    pub(crate) fn new(key: &PublicKey, items: &[&[u8]], prg: &mut Prg) -> Self {
        let inputs: Secret<Vec<_>> = items.iter().map(|item| *key.input(item)).collect();
        let blinds: Secret<Vec<_>> = items.iter().map(|_| random_scalar(prg)).collect();
        let blind = |(input, blind): (&[u8; 32], &Scalar)| {
            Element::publish(&(suite::hash_to_group(input) * blind))
        };
        let elements =
            spread::map(inputs.chunks(JOB).zip(blinds.chunks(JOB)), |(inputs, blinds)| {
                scrubbed(|| inputs.iter().zip(blinds).map(blind).collect::<Vec<_>>())
            });
        Self { key: key.clone(), inputs, blinds, elements: elements.concat() }
    }

    /// The verdict reads only what the server has seen, so it cannot depend on the items.
    pub(crate) fn finish(&self, message: &[u8]) -> Result<Vec<Value>, Error> {
        let exchange = wire::read(message, wire::VOPRF_ANSWERS, |reader| {
            Exchange::read(self.elements.clone(), reader)
        })?;
        exchange.verify(&self.key)?;

        let (exchange, mut inverses) = (Arc::new(exchange), self.blinds.clone());
        Scalar::invert_batch_alloc(&mut inverses);
        let secrets = self.inputs.iter().zip(self.blinds.iter().zip(inverses.iter()));
        let claims: Vec<_> = secrets.zip(&exchange.answers).enumerate().collect();
        let mut batches = spread::map(claims.chunks(JOB), |claims| -> Vec<_> {
            let values = claims.iter().map(|&(place, ((input, (blind, inverse)), answer))| {
                let witness =
                    Witness { blind: Secret::new(*blind), place, exchange: exchange.clone() };
                self.key.value(input, &(answer.point * inverse)).with_witness(witness)
            });
            scrubbed(|| values.collect())
        });
        Ok(batches.drain(..).flatten().collect())
    }
}

impl Witness {
    /// None is longer.
    pub(crate) const MAX_LEN: usize = 128 + 64 * MAX_ITEMS;

    /// The value that it shows `item` to have.
    pub(crate) fn verify(&self, key: &PublicKey, item: &[u8]) -> Result<Value, Error> {
        self.exchange.verify(key)?;
        let (Exchange { blinded, answers, .. }, input) = (&*self.exchange, key.input(item));
        match blinded.get(self.place).zip(answers.get(self.place)) {
            Some((blinded, answer))
                if suite::hash_to_group(&*input) * *self.blind == blinded.point =>
            {
                Ok(key.value(&input, &(answer.point * self.blind.invert())))
            }
            _ => Err(Error::WrongValue),
        }
    }

    pub(crate) fn decode(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let blind = Secret::new(suite::decode_scalar(reader.array()?)?);
        let (place, count) = (reader.count(MAX_ITEMS)?, reader.count(MAX_ITEMS)?);
        let exchange = Exchange::read(read_elements(reader, count)?, reader)?.into();
        Ok(Self { blind, place, exchange })
    }

    pub(crate) fn encode(&self, writer: &mut Writer) {
        let Exchange { blinded, answers, proof } = &*self.exchange;
        writer.bytes(self.blind.as_bytes()).count(self.place).count(blinded.len());
        write_elements(writer, blinded);
        write_elements(writer, answers);
        writer.bytes(proof.map(|scalar| scalar.to_bytes()).as_flattened());
    }
}

impl Exchange {
    /// Reads the server's part.
    fn read(blinded: Vec<Element>, reader: &mut Reader<'_>) -> Result<Self, Error> {
        let answers = read_elements(reader, blinded.len())?;
        let proof =
            [suite::decode_scalar(reader.array()?)?, suite::decode_scalar(reader.array()?)?];
        Ok(Self { blinded, answers, proof })
    }

    fn verify(&self, key: &PublicKey) -> Result<(), Error> {
        let is_right = suite::verify(&key.element, [&self.blinded, &self.answers], self.proof);
        is_right.then_some(()).ok_or(Error::WrongKey)
    }
}
