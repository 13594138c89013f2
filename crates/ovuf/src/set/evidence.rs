//! Evidence that an item is in a set, or is not, for someone who has neither the set nor a session.

use alloc::vec::Vec;
use core::fmt;

use tacita_core::Secret;
use tacita_core::codec::Writer;

use super::segment::Opening;
use super::source::{Read, reading};
use super::{Change, Contents, Label, Manifest, Source, bucket, label};
use crate::backend::G1_LEN;
use crate::key::Kind;
use crate::voprf::Witness;
use crate::{DecodeError, Error, Value, wire};

/// A segment has at most 2^20 buckets.
const MAX_PATH_LEN: usize = 20;

/// An item, its value, and from each segment the bucket that its tag belongs in. It reveals the item,
/// and any label that it has or is ever given under this key.
///
/// # Security
/// It binds the publisher only as far as [`Parameters::collision_bits`](super::Parameters::collision_bits).
/// Under [`Function::Voprf`](crate::Function::Voprf) it holds its whole session, which the server can recognise.
///
/// # Examples
/// ```
/// # use ovuf::set::*;
/// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
/// # let (key, signer) = (ovuf::PrivateKey::generate(rng), SigningKey::generate(rng));
/// # let mut set = Contents::new("trees", key.public_key(), Rules::default(), Parameters::new(1000, 80)?)?;
/// # let mut files = Files::new();
/// # set.apply(Change::Add, key.tags(["oak"]), &mut files)?;
/// # let (manifest, values) = (Manifest::sign(&set, 0..1, None, &signer)?, key.evaluate(["oak"]));
/// // A client has the value from its session.
/// let bytes = Evidence::collect(manifest.contents(), b"oak", &values[0], &files)?.to_bytes();
///
/// // Anyone who has the manifest can check the result.
/// assert_eq!(Evidence::from_bytes(&bytes)?.verify(&manifest)?, Finding::Present(b"oak"));
/// # Ok::<(), ovuf::Error>(())
/// ```
#[derive(Clone)]
pub struct Evidence {
    item: Secret<Vec<u8>>,
    value: Kind<Secret<[u8; G1_LEN]>, Witness>,
    openings: Vec<Opening>,
}

/// What verified evidence shows.
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Finding<'a> {
    /// The set holds this item.
    Present(&'a [u8]),
    /// The set does not hold this item.
    Absent(&'a [u8]),
}

impl Evidence {
    /// The longest item.
    pub const MAX_ITEM_LEN: usize = 1 << 22;
    /// No evidence is longer. With one segment and no labels it is about 20 kB. For a known set, use
    /// [`max_len`](Self::max_len).
    pub const MAX_LEN: usize = 64
        + Self::MAX_ITEM_LEN
        + Witness::MAX_LEN
        + Contents::MAX_SEGMENTS * (8 + bucket::MAX_LEN + 32 * MAX_PATH_LEN);

    /// No evidence for this set is longer.
    #[must_use]
    pub fn max_len(contents: &Contents) -> usize {
        let openings =
            contents.segments().iter().map(|s| 8 + s.shape().max_len() + 32 * MAX_PATH_LEN);
        64 + Self::MAX_ITEM_LEN + Witness::MAX_LEN + openings.sum::<usize>()
    }

    /// Collects the evidence for an item, given the item's value.
    ///
    /// # Errors
    /// Those of [`Contents::contains`], [`Error::NotNormalized`], or [`Error::OutOfRange`] if the item is
    /// too long. [`Error::OtherFunction`] for a value of the VOPRF that no session gave.
    pub fn collect<S: Source>(
        contents: &Contents,
        item: &[u8],
        value: &Value,
        source: &S,
    ) -> Result<Self, S::Error> {
        reading(source, |read| Self::open(contents, item, value, read))
    }

    fn open(
        contents: &Contents,
        item: &[u8],
        value: &Value,
        read: &mut Read<'_>,
    ) -> Result<Self, Error> {
        Error::ensure_range("the item's length", item.len() as u64, 0..=Self::MAX_ITEM_LEN as u64)?;
        ensure_normal(contents, item)?;
        let (tag, mut openings) = (contents.tag(value)?, Vec::new());
        for segment in contents.segments() {
            let number = segment.shape().bucket_of(tag);
            let opening = segment.open(number, read)?;
            segment.verify(number, &opening)?;
            openings.push(opening);
        }
        let value = match &contents.key().0 {
            Kind::Ovuf(_) => Kind::Ovuf(Secret::new(*value.as_bytes())),
            Kind::Voprf(_) => Kind::Voprf(value.witness().ok_or(Error::OtherFunction)?.clone()),
        };
        Ok(Self { item: Secret::new(item.into()), value, openings })
    }

    /// Checks the evidence against a manifest, which may have expired since.
    ///
    /// # Errors
    /// [`Error::NotNormalized`], [`Error::WrongValue`], [`Error::ChangedSet`] or [`Error::Malformed`] if
    /// it shows nothing.
    pub fn verify(&self, manifest: &Manifest) -> Result<Finding<'_>, Error> {
        let (label, item) = (self.verify_label(manifest)?, &self.item);
        Ok(if label.is_some() { Finding::Present(item) } else { Finding::Absent(item) })
    }

    /// The item, which only [`verify`](Self::verify) shows anything of.
    #[must_use]
    pub fn item(&self) -> &[u8] {
        &self.item
    }

    /// [`verify`](Self::verify), with the label of an item that is present. Without labels, that is empty.
    ///
    /// # Errors
    /// The same.
    pub fn verify_label(&self, manifest: &Manifest) -> Result<Option<Label>, Error> {
        let contents = manifest.contents();
        ensure_normal(contents, &self.item)?;
        let value = match &self.value {
            Kind::Ovuf(value) => contents.key().verify(&self.item, value)?,
            Kind::Voprf(witness) => witness.verify(contents.key().0.voprf()?, &self.item)?,
        };
        let tag = contents.tag(&value)?;
        if self.openings.len() != contents.segments().len() {
            return Err(Error::ChangedSet);
        }
        let mut found = None;
        for (segment, opening) in contents.segments().iter().zip(&self.openings) {
            if let Some(sealed) = segment.verify(segment.shape().bucket_of(tag), opening)?.find(tag)
            {
                found = (segment.change == Change::Add).then(|| label::unseal(&value, sealed));
            }
        }
        Ok(found)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// [`Error::Malformed`] for anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let is_voprf = bytes.first() == Some(&wire::VOPRF_EVIDENCE.kind);
        wire::read(bytes, if is_voprf { wire::VOPRF_EVIDENCE } else { wire::EVIDENCE }, |reader| {
            let len = reader.count(Self::MAX_ITEM_LEN)?;
            let item = Secret::new(reader.bytes(len)?.into());
            let value = if is_voprf {
                Kind::Voprf(Witness::decode(reader)?)
            } else {
                Kind::Ovuf(Secret::new(*reader.array()?))
            };
            let openings = (0..reader.count(Contents::MAX_SEGMENTS)?).map(|_| {
                let len = reader.count(bucket::MAX_LEN)?;
                let (bucket, len) = (reader.bytes(len)?.into(), reader.count(MAX_PATH_LEN)?);
                Ok(Opening { bucket, path: reader.arrays(len)?.into() })
            });
            Ok(Self { item, value, openings: openings.collect::<Result<_, DecodeError>>()? })
        })
    }

    /// The evidence, to hand over with its manifest.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer =
            Writer::new(self.value.ovuf().map_or(wire::VOPRF_EVIDENCE, |_| wire::EVIDENCE));
        writer.string(&self.item);
        match &self.value {
            Kind::Ovuf(value) => _ = writer.bytes(&**value),
            Kind::Voprf(witness) => witness.encode(&mut writer),
        }
        writer.count(self.openings.len());
        for Opening { bucket, path } in &self.openings {
            writer.string(bucket).count(path.len()).bytes(path.as_flattened());
        }
        writer.finish()
    }
}

/// Otherwise another spelling of a listed item could be shown absent.
fn ensure_normal(contents: &Contents, item: &[u8]) -> Result<(), Error> {
    let rules = contents.rules();
    let untrimmed = rules.untrimmed_item(item).filter(|_| !rules.hashes());
    let normal = untrimmed.or_else(|| rules.listed_item(item).ok().flatten()).unwrap_or_default();
    if **normal == *item { Ok(()) } else { Err(Error::NotNormalized) }
}

impl fmt::Debug for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Evidence(..)")
    }
}

impl fmt::Debug for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Present(_)) { "Present(..)" } else { "Absent(..)" })
    }
}
