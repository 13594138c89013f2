//! The Dodis-Yampolskiy function F(y) = g1^(1 / (sk + y)), and its keys (Algorithm 1 of the paper).

use alloc::vec::Vec;
use core::fmt;
use core::hash::{Hash, Hasher};

use tacita_core::codec::Reader;
use tacita_core::rand_core::CryptoRng;
use tacita_core::{Prg, Secret, Transcript, ct};
use tacita_kernels::spread;

use crate::backend::{Backend, Curve, G1, G1_LEN, G2, G2_LEN, Sum};
use crate::scalar::{self, Scalar};
use crate::{DecodeError, Error, Tag, Value, labels, wire};

/// So many products share their inversions, and still fit in a core's cache.
pub(crate) const BATCH: usize = 512;
/// The same where each point has a table of its own.
pub(crate) const SMALL_BATCH: usize = 256;

/// The key that evaluates the function. Publishers and query servers hold it.
///
/// ```
/// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
/// let key = ovuf::PrivateKey::generate(rng);
/// let tags = key.tags("ash\nelm\noak".lines());
///
/// let restored = ovuf::PrivateKey::from_bytes(&key.to_bytes())?;
/// assert_eq!(restored.evaluate(["elm"])[0].tag(), tags[1]);
/// # Ok::<(), ovuf::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PrivateKey {
    pub(crate) scalar: Secret<Scalar>,
    pub(crate) public: PublicKey,
}

/// The key that verifies the function's values.
///
/// ```
/// # let key = ovuf::PrivateKey::generate(&mut ovuf::rand_core::UnwrapErr(getrandom::SysRng));
/// let value = *key.evaluate(["oak"])[0].as_bytes();
///
/// let public = ovuf::PublicKey::from_bytes(&key.public_key().to_bytes())?;
/// assert!(public.verify(b"oak", &value).is_ok());
/// assert_eq!(public.verify(b"elm", &value).unwrap_err(), ovuf::Error::WrongValue);
/// # Ok::<(), ovuf::Error>(())
/// ```
#[derive(Clone)]
pub struct PublicKey {
    pub(crate) point: G2,
    pub(crate) id: [u8; 32],
    /// Has absorbed the key, so that a server cannot choose its key to suit an item.
    transcript: Transcript,
}

impl PrivateKey {
    /// Makes a key (Algorithm 1, step 1).
    pub fn generate(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        Self::generate_from(&mut Prg::from_rng(rng))
    }

    fn generate_from(prg: &mut Prg) -> Self {
        loop {
            if let Some(key) = Self::from_scalar(scalar::random(prg)) {
                return key;
            }
        }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// [`Error::Malformed`] for anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Reader::exact(bytes, |reader| {
            reader.header(wire::PRIVATE_KEY)?;
            let key = Self::from_scalar(scalar::decode(reader.array()?)?);
            Ok(key.ok_or(DecodeError::InvalidField("scalar"))?)
        })
    }

    /// The key, for storage.
    #[must_use]
    pub fn to_bytes(&self) -> Secret<Vec<u8>> {
        wire::secret(wire::PRIVATE_KEY, &Secret::new(self.scalar.to_bytes()))
    }

    /// The matching public key.
    #[must_use]
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// The function's value on each item (Algorithm 1, step 2).
    #[must_use]
    pub fn evaluate<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        &self,
        items: impl IntoIterator<Item = &'a T>,
    ) -> Vec<Value> {
        self.values_of(&as_slices(items))
    }

    /// What a set lists for each item (Figure 5, step 2 of "Initialize"). Batches of a few thousand are
    /// the fastest.
    #[must_use]
    pub fn tags<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        &self,
        items: impl IntoIterator<Item = &'a T>,
    ) -> Vec<Tag> {
        self.tags_of(&as_slices(items))
    }

    fn values_of(&self, items: &[&[u8]]) -> Vec<Value> {
        let mut values = Vec::with_capacity(items.len());
        for batch in &mut spread::map(items.chunks(BATCH), |batch| self.evaluate_batch(batch)) {
            values.append(batch);
        }
        values
    }

    fn tags_of(&self, items: &[&[u8]]) -> Vec<Tag> {
        let tags = |batch| self.evaluate_batch(batch).iter().map(Value::tag).collect::<Vec<_>>();
        spread::map(items.chunks(BATCH), tags).concat()
    }

    fn evaluate_batch(&self, items: &[&[u8]]) -> Vec<Value> {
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
    /// Reads a compressed point of G2.
    ///
    /// # Errors
    /// [`Error::Malformed`] if it is the identity or not in the group.
    pub fn from_bytes(bytes: &[u8; G2_LEN]) -> Result<Self, Error> {
        let point = Backend::g2_decode(bytes).ok_or(DecodeError::InvalidField("public key"))?;
        Ok(Self::from_point(&point))
    }

    /// The key as a compressed point of G2.
    #[must_use]
    pub fn to_bytes(&self) -> [u8; G2_LEN] {
        Backend::g2_encode(&self.point)
    }

    /// Checks that `value` is the function's value on `item`, with two pairings (Algorithm 1, step 3).
    ///
    /// # Errors
    /// [`Error::WrongValue`] if it is not.
    pub fn verify(&self, item: &[u8], value: &[u8; G1_LEN]) -> Result<Value, Error> {
        let point = Backend::decode(value).ok_or(Error::WrongValue)?;
        let inputs = self.inputs(&[item]);
        let y = inputs.first().ok_or(Error::WrongValue)?;
        let sums = [Backend::add(&Sum::default(), &point), Backend::multiply(&point, y)];
        self.check(&[sums], &Scalar::one())?;
        self.values(&inputs, &[point]).pop().ok_or(Error::WrongValue)
    }

    /// Checks many items and their values, with two pairings in all.
    ///
    /// # Errors
    /// [`Error::WrongValue`] if any value is wrong.
    pub fn verify_batch(
        &self,
        claims: &[(impl AsRef<[u8]>, [u8; G1_LEN])],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Vec<Value>, Error> {
        let (items, values): (Vec<_>, Vec<_>) =
            claims.iter().map(|(item, value)| (item.as_ref(), value)).unzip();
        self.verify_encoded(&items, &values, &mut Prg::from_rng(rng))
    }

    /// The scalar y of each item.
    pub(crate) fn inputs(&self, items: &[&[u8]]) -> Secret<Vec<Scalar>> {
        (items.iter())
            .map(|item| scalar::hash(self.transcript.clone().absorb(labels::ITEM, item)))
            .collect()
    }

    fn verify_encoded(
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
                Value::new(self.id, point, &transcript.secret(labels::TAG))
            })
            .collect()
    }

    fn from_point(point: &G2) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::KEY, &Backend::g2_encode(point));
        Self { point: *point, id: transcript.digest(labels::KEY_ID), transcript }
    }
}

/// Borrows the items' bytes, so that no secret is copied and the work on them is compiled only once.
pub(crate) fn as_slices<'a, T: AsRef<[u8]> + ?Sized + 'a>(
    items: impl IntoIterator<Item = &'a T>,
) -> Vec<&'a [u8]> {
    items.into_iter().map(T::as_ref).collect()
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for PublicKey {}

impl Hash for PublicKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({:x})", base16ct::HexDisplay(&self.id))
    }
}
