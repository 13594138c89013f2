//! The client's side of the VOPRF, and what lets it show a value to someone else.

use alloc::sync::Arc;
use alloc::vec::Vec;

use curve25519_dalek::Scalar;
use tacita_core::codec::{Reader, Writer};
use tacita_core::ct::{self, Mask};
use tacita_core::{Prg, Secret, scrubbed};
use tacita_kernels::spread;

use super::{Element, Elements, JOB, MAX_ITEMS, PublicKey, random_scalar, suite};
use crate::{Error, Value, wire};

/// A client that has sent its blinded inputs.
pub(crate) struct Blinded {
    key: PublicKey,
    inputs: Secret<Vec<[u8; 32]>>,
    blinds: Secret<Vec<Scalar>>,
    pub(crate) elements: Elements,
}

/// One item's blind, and all that was sent for its batch. A value alone cannot be checked.
#[derive(Clone)]
pub(crate) struct Witness {
    blind: Secret<Scalar>,
    place: usize,
    exchange: Arc<Exchange>,
}

struct Exchange {
    blinded: Elements,
    answers: Elements,
    proof: suite::Proof,
}

impl Blinded {
    pub(crate) fn new(key: &PublicKey, items: &[&[u8]], prg: &mut Prg) -> Self {
        let inputs: Secret<Vec<_>> = items.iter().map(|item| *key.input(item)).collect();
        let blinds: Secret<Vec<_>> = items.iter().map(|_| random_scalar(prg)).collect();
        let jobs = inputs.chunks(JOB).zip(blinds.chunks(JOB));
        let elements =
            Elements::publish(jobs, |(inputs, blinds)| suite::hash_to_group(inputs).times(blinds));
        Self { key: key.clone(), inputs, blinds, elements }
    }

    /// The verdict reads only what the server has seen, so it cannot depend on the items.
    pub(crate) fn finish(&self, message: &[u8]) -> Result<Vec<Value>, Error> {
        let exchange = wire::read(message, wire::VOPRF_ANSWERS, |reader| {
            Exchange::read(self.elements.clone(), reader)
        })?;
        exchange.verify(&self.key)?;

        let (exchange, mut inverses) = (Arc::new(exchange), self.blinds.clone());
        Scalar::invert_batch_alloc(&mut inverses);
        let jobs = exchange.answers.batches.iter().zip(inverses.chunks(JOB));
        let secrets = self.inputs.chunks(JOB).zip(self.blinds.chunks(JOB));
        let mut batches = spread::map(jobs.zip(secrets).enumerate(), |job| -> Vec<_> {
            let (number, ((answers, inverses), (inputs, blinds))) = job;
            let value = |((point, (input, blind)), place): ((&_, (&_, &Scalar)), _)| {
                let witness =
                    Witness { blind: Secret::new(*blind), place, exchange: exchange.clone() };
                self.key.value(input, point).with_witness(witness)
            };
            scrubbed(|| {
                let points = answers.times(inverses).encode();
                points
                    .iter()
                    .zip(inputs.iter().zip(blinds))
                    .zip(number * JOB..)
                    .map(value)
                    .collect()
            })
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
        let expected = suite::hash_to_group(&[&*input]).times(&[*self.blind]).encode();
        let is_expected = |sent: &[u8; 32]| {
            expected
                .iter()
                .any(|it| Mask::equal(&ct::to_block(it), &ct::to_block(sent)).declassify())
        };
        match blinded.bytes.get(self.place).zip(answers.bytes.get(self.place)) {
            Some((blinded, answer)) if is_expected(blinded) => {
                let point = Element::decode(answer)?.point * self.blind.invert();
                Ok(key.value(&input, &Secret::new(point.compress().0)))
            }
            _ => Err(Error::WrongValue),
        }
    }

    pub(crate) fn decode(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let blind = Secret::new(suite::decode_scalar(reader.array()?)?);
        let (place, count) = (reader.count(MAX_ITEMS)?, reader.count(MAX_ITEMS)?);
        let exchange = Exchange::read(Elements::decode(reader.arrays(count)?)?, reader)?.into();
        Ok(Self { blind, place, exchange })
    }

    pub(crate) fn encode(&self, writer: &mut Writer) {
        let Exchange { blinded, answers, proof } = &*self.exchange;
        writer.bytes(self.blind.as_bytes()).count(self.place).count(blinded.bytes.len());
        writer.bytes(blinded.bytes.as_flattened()).bytes(answers.bytes.as_flattened());
        writer.bytes(proof.map(|scalar| scalar.to_bytes()).as_flattened());
    }
}

impl Exchange {
    /// Reads the server's part.
    fn read(blinded: Elements, reader: &mut Reader<'_>) -> Result<Self, Error> {
        let answers = Elements::decode(reader.arrays(blinded.bytes.len())?)?;
        let proof =
            [suite::decode_scalar(reader.array()?)?, suite::decode_scalar(reader.array()?)?];
        Ok(Self { blinded, answers, proof })
    }

    fn verify(&self, key: &PublicKey) -> Result<(), Error> {
        let is_right = suite::verify(&key.element, [&self.blinded, &self.answers], self.proof);
        is_right.then_some(()).ok_or(Error::WrongKey)
    }
}
