//! The Dodis-Yampolskiy function F(y) = g1^(1 / (sk + y)), and its keys (Algorithm 1 of the paper).

use alloc::vec::Vec;

use tacita_core::{Prg, Secret, Transcript, ct};
use tacita_kernels::spread;

use crate::backend::{Backend, Curve, G1, G1_LEN, G2, G2_LEN, Sum};
use crate::scalar::{self, Scalar};
use crate::{DecodeError, Error, Value, labels};

/// So many products share their inversions, and still fit in a core's cache.
pub(crate) const BATCH: usize = 512;
/// The same where each point has a table of its own.
pub(crate) const SMALL_BATCH: usize = 256;

#[derive(Clone, Debug)]
pub(crate) struct PrivateKey {
    pub(crate) scalar: Secret<Scalar>,
    pub(crate) public: PublicKey,
}

#[derive(Clone, Debug)]
pub(crate) struct PublicKey {
    pub(crate) point: G2,
    pub(crate) id: [u8; 32],
    /// Has absorbed the key, so that a server cannot choose its key to suit an item.
    transcript: Transcript,
}

impl PrivateKey {
    pub(crate) fn generate(prg: &mut Prg) -> Self {
        loop {
            if let Some(key) = Self::from_scalar(scalar::random(prg)) {
                return key;
            }
        }
    }

    pub(crate) fn decode(bytes: &[u8; scalar::LEN]) -> Result<Self, DecodeError> {
        Self::from_scalar(scalar::decode(bytes)?).ok_or(scalar::INVALID)
    }

    pub(crate) fn evaluate_batch(&self, items: &[&[u8]]) -> Vec<Value> {
        let inputs = self.public.inputs(items);
        let mut exponents: Secret<Vec<_>> = inputs.iter().map(|y| *self.scalar + y).collect();
        // An input is a hash of the public key, so nobody can find one that makes a zero.
        let _ = scalar::invert_all(&mut exponents);
        self.public.values(&inputs, &Backend::multiply_generator(&exponents))
    }

    fn from_scalar(scalar: Scalar) -> Option<Self> {
        // A zero is no key, and so no secret.
        (!scalar::is_zero(&scalar).declassify()).then(|| Self {
            // This is the public key.
            public: PublicKey::from_point(&ct::declassified(Backend::g2_combine(&scalar, None))),
            scalar: Secret::new(scalar),
        })
    }
}

impl PublicKey {
    pub(crate) fn decode(bytes: &[u8; G2_LEN]) -> Result<Self, Error> {
        let point = Backend::g2_decode(bytes).ok_or(DecodeError::InvalidField("public key"))?;
        Ok(Self::from_point(&point))
    }

    pub(crate) fn encode(&self) -> [u8; G2_LEN] {
        Backend::g2_encode(&self.point)
    }

    pub(crate) fn verify(&self, item: &[u8], value: &[u8; G1_LEN]) -> Result<Value, Error> {
        let point = Backend::decode(value).ok_or(Error::WrongValue)?;
        let inputs = self.inputs(&[item]);
        let y = inputs.first().ok_or(Error::WrongValue)?;
        let sums = [Backend::add(&Sum::default(), &point), Backend::multiply(&point, y)];
        self.check(&[sums], &Scalar::one())?;
        self.values(&inputs, &[point]).pop().ok_or(Error::WrongValue)
    }

    /// The scalar y of each item.
    pub(crate) fn inputs(&self, items: &[&[u8]]) -> Secret<Vec<Scalar>> {
        (items.iter())
            .map(|item| scalar::hash(self.transcript.clone().absorb(labels::ITEM, item)))
            .collect()
    }

    pub(crate) fn verify_encoded(
        &self,
        items: &[&[u8]],
        values: &[&[u8; G1_LEN]],
        prg: &mut Prg,
    ) -> Result<Vec<Value>, Error> {
        let mut points = Secret::new(Vec::with_capacity(values.len()));
        for value in values {
            points.push(Backend::decode(value).ok_or(Error::WrongValue)?);
        }
        self.verify_points(&self.inputs(items), &points, prg)
    }

    /// The small-exponents batch test. Errors cannot cancel, since the weights are drawn after the points are
    /// fixed.
    pub(crate) fn verify_points(
        &self,
        inputs: &[Scalar],
        points: &[G1],
        prg: &mut Prg,
    ) -> Result<Vec<Value>, Error> {
        // 128 random bits, above a set bit that makes the weight odd.
        let weight = |_| {
            let [low, high] = [prg.bytes(), prg.bytes()].map(u64::from_le_bytes);
            Scalar::from_raw([low, high, 0, 0]).double() + Scalar::one()
        };
        let weights: Secret<Vec<_>> = inputs.iter().map(weight).collect();
        let mask = Secret::new(scalar::random(prg));

        debug_assert_eq!(inputs.len(), points.len());
        let batches = points
            .chunks(SMALL_BATCH)
            .zip(inputs.chunks(SMALL_BATCH).zip(weights.chunks(SMALL_BATCH)));
        let sums = spread::map(batches, |(points, (inputs, weights))| {
            let scaled: Secret<Vec<_>> = inputs.iter().zip(weights).map(|(y, w)| y * w).collect();
            Backend::weighted_sums(points, weights, &scaled, &mask)
        });
        if !points.is_empty() {
            self.check(&sums, &weights.iter().sum())?;
        }
        Ok(self.values(inputs, points))
    }

    /// `e(F, pk * g2^y) = e(g1, g2)`, with y moved to the left. Each part has the sum of some F under
    /// their weights, and under those times y.
    fn check(&self, parts: &[[Sum; 2]], total_weight: &Scalar) -> Result<(), Error> {
        let mut sums = [Sum::default(), Backend::multiply(&Backend::generator(), &-total_weight)];
        for part in parts {
            for (sum, point) in sums.iter_mut().zip(Backend::normalize(part).iter()) {
                *sum = Backend::add(sum, point);
            }
        }
        match &**Backend::normalize(&sums) {
            // One verdict for all items, which the caller gets. Under `vole` it does not depend on them.
            // Under `paper`, a cheating server can make it test a guess.
            [a, b] if ct::declassified(Backend::pairings_cancel(a, &self.point, b)) => Ok(()),
            _ => Err(Error::WrongValue),
        }
    }

    /// Gives each point its tag, which is H(y, F(y)) in Figure 5.
    fn values(&self, inputs: &[Scalar], points: &[G1]) -> Vec<Value> {
        inputs
            .iter()
            .zip(points)
            .map(|(input, point)| {
                let point = Backend::encode(point);
                let mut transcript = self.transcript.clone();
                transcript.absorb(labels::INPUT, &input.to_bytes()).absorb(labels::VALUE, &point);
                Value::new(self.id, &point, transcript)
            })
            .collect()
    }

    fn from_point(point: &G2) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::KEY, &Backend::g2_encode(point));
        Self { point: *point, id: transcript.digest(labels::KEY_ID), transcript }
    }
}
