//! The keys of either function.

use alloc::vec::Vec;
use core::fmt;
use core::hash::{Hash, Hasher};

use tacita_core::codec::Reader;
use tacita_core::rand_core::CryptoRng;
use tacita_core::{Prg, Secret, Transcript};
use tacita_kernels::spread;

use crate::backend::{G1_LEN, G2_LEN};
use crate::pairing::{self, BATCH};
use crate::{DecodeError, Error, Tag, Value, labels, voprf, wire};

/// Opens the encoding of a public key of the VOPRF. A compressed point of G2 has its top bit set.
const VOPRF_MARK: u8 = 1;

/// What turns an item into its value. Each key serves one, and their tags differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Function {
    /// The paper's, whose values anyone can verify. It is the faster for a publisher.
    #[default]
    Ovuf,
    /// The VOPRF of RFC 9497, on ristretto255 and SHA-512. It is far cheaper for a small query.
    Voprf,
}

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
    pub(crate) kind: Kind<pairing::PrivateKey, voprf::PrivateKey>,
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
pub struct PublicKey(pub(crate) Kind<pairing::PublicKey, voprf::PublicKey>);

/// Something of the one function, or of the other.
#[derive(Clone, Debug)]
pub(crate) enum Kind<O, V> {
    Ovuf(O),
    Voprf(V),
}

impl Function {
    /// Both functions.
    pub const ALL: &[Self] = &[Self::Ovuf, Self::Voprf];

    /// `ovuf` or `voprf`.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Ovuf => "ovuf",
            Self::Voprf => "voprf",
        }
    }
}

impl PrivateKey {
    /// Makes a key of [`Function::Ovuf`] (Algorithm 1, step 1).
    pub fn generate(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        Self::new(Kind::Ovuf(pairing::PrivateKey::generate(&mut Prg::from_rng(rng))))
    }

    /// This key if it serves `function`, or else one that is derived from it by a hash. So whoever has a key
    /// that was [generated](Self::generate) has one for each function.
    ///
    /// # Errors
    /// [`Error::OtherFunction`] if this is itself such a derived key.
    pub fn for_function(&self, function: Function) -> Result<Self, Error> {
        match (&self.kind, function) {
            (Kind::Ovuf(_), Function::Voprf) => {
                let mut hash = Transcript::new(labels::PROTOCOL);
                let seed = hash.absorb(labels::KEY, &self.to_bytes()).secret(labels::VOPRF_SEED);
                Ok(Self::new(Kind::Voprf(voprf::PrivateKey::derive(&seed))))
            }
            (Kind::Voprf(_), Function::Ovuf) => Err(Error::OtherFunction),
            _ => Ok(self.clone()),
        }
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// [`Error::Malformed`] for anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Reader::exact(bytes, |reader| {
            Ok(Self::new(if bytes.first() == Some(&wire::VOPRF_KEY.kind) {
                reader.header(wire::VOPRF_KEY)?;
                Kind::Voprf(voprf::PrivateKey::decode(reader.array()?)?)
            } else {
                reader.header(wire::PRIVATE_KEY)?;
                Kind::Ovuf(pairing::PrivateKey::decode(reader.array()?)?)
            }))
        })
    }

    /// The key, for storage.
    #[must_use]
    pub fn to_bytes(&self) -> Secret<Vec<u8>> {
        match &self.kind {
            Kind::Ovuf(key) => wire::secret(wire::PRIVATE_KEY, &Secret::new(key.scalar.to_bytes())),
            Kind::Voprf(key) => key.to_bytes(),
        }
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
        match &self.kind {
            Kind::Ovuf(key) => key.evaluate_batch(items),
            Kind::Voprf(key) => key.evaluate_batch(items),
        }
    }

    pub(crate) fn new(kind: Kind<pairing::PrivateKey, voprf::PrivateKey>) -> Self {
        let public = PublicKey(match &kind {
            Kind::Ovuf(key) => Kind::Ovuf(key.public.clone()),
            Kind::Voprf(key) => Kind::Voprf(key.public.clone()),
        });
        Self { kind, public }
    }
}

impl PublicKey {
    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// [`Error::Malformed`] if it is the identity or not in its group.
    pub fn from_bytes(bytes: &[u8; G2_LEN]) -> Result<Self, Error> {
        let [VOPRF_MARK, rest @ ..] = bytes else {
            return Ok(Self(Kind::Ovuf(pairing::PublicKey::decode(bytes)?)));
        };
        let point = rest.split_first_chunk().filter(|(_, zeros)| zeros.iter().all(|&b| b == 0));
        let (point, _) = point.ok_or(DecodeError::InvalidField("public key"))?;
        Ok(Self(Kind::Voprf(voprf::PublicKey::new(&voprf::Element::decode(point)?))))
    }

    /// The key as a compressed point of G2. One of [`Function::Voprf`] is a byte 1, its point, and zeros.
    #[must_use]
    pub fn to_bytes(&self) -> [u8; G2_LEN] {
        match &self.0 {
            Kind::Ovuf(key) => key.encode(),
            Kind::Voprf(key) => {
                let mut bytes = [0; G2_LEN];
                bytes[0] = VOPRF_MARK;
                bytes[1..33].copy_from_slice(&key.element.bytes);
                bytes
            }
        }
    }

    /// The function that it serves.
    #[must_use]
    pub fn function(&self) -> Function {
        match self.0 {
            Kind::Ovuf(_) => Function::Ovuf,
            Kind::Voprf(_) => Function::Voprf,
        }
    }

    /// Checks that `value` is the function's value on `item`, with two pairings (Algorithm 1, step 3).
    ///
    /// # Errors
    /// [`Error::WrongValue`] if it is not, or [`Error::OtherFunction`] under [`Function::Voprf`].
    pub fn verify(&self, item: &[u8], value: &[u8; G1_LEN]) -> Result<Value, Error> {
        self.0.ovuf()?.verify(item, value)
    }

    /// Checks many items and their values, with two pairings in all.
    ///
    /// # Errors
    /// [`Error::WrongValue`] if any value is wrong, or [`Error::OtherFunction`] under [`Function::Voprf`].
    pub fn verify_batch(
        &self,
        claims: &[(impl AsRef<[u8]>, [u8; G1_LEN])],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Vec<Value>, Error> {
        let (items, values): (Vec<_>, Vec<_>) =
            claims.iter().map(|(item, value)| (item.as_ref(), value)).unzip();
        self.0.ovuf()?.verify_encoded(&items, &values, &mut Prg::from_rng(rng))
    }

    pub(crate) fn id(&self) -> &[u8; 32] {
        match &self.0 {
            Kind::Ovuf(key) => &key.id,
            Kind::Voprf(key) => &key.id,
        }
    }
}

impl<O, V> Kind<O, V> {
    pub(crate) fn ovuf(&self) -> Result<&O, Error> {
        if let Self::Ovuf(own) = self { Ok(own) } else { Err(Error::OtherFunction) }
    }

    pub(crate) fn voprf(&self) -> Result<&V, Error> {
        if let Self::Voprf(own) = self { Ok(own) } else { Err(Error::OtherFunction) }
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
        self.id() == other.id()
    }
}

impl Eq for PublicKey {}

impl Hash for PublicKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({:x})", base16ct::HexDisplay(self.id()))
    }
}
