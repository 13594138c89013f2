//! Labels: a few bytes for each item, which only those who have its value can read.
//!
//! There is no MAC, and a reader checks nothing. The manifest binds the bytes already, and a failure would
//! reveal a match.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::rand_core::Rng;
use tacita_core::{Secret, Transcript};

use super::Parameters;
use crate::{Error, Tag, Value, labels};

/// It is a hash of the label, so that a changed label gets another pad and a publisher needs no state.
pub(super) const NONCE_LEN: usize = 5;

/// A label that has been unsealed, with the zeros that pad it.
pub type Label = Secret<Vec<u8>>;

/// What a segment lists for one item: its tag and, if the set has labels, its sealed label.
///
/// Entries sort by their tags, and then by their sealed labels. A [`Tag`] converts into one with no label.
///
/// ```
/// # use ovuf::set::*;
/// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
/// let (key, mut files) = (ovuf::PrivateKey::generate(rng), Files::new());
/// let parameters = Parameters::new(1000, 40)?.with_labels(4)?;
/// let mut set = Contents::new("trees", key.public_key(), Rules::default(), parameters)?;
/// let values = key.evaluate(["oak", "fir"]);
/// set.apply(Change::Add, [Entry::seal(&values[0], b"old", 4)?], &mut files)?;
///
/// let labels = set.look_up(&values, &Retrieved::new(), &files)?;
/// assert_eq!(**labels[0].as_ref().unwrap(), b"old\0");
/// assert!(labels[1].is_none());
/// # Ok::<(), ovuf::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// The item's tag.
    pub tag: Tag,
    /// It has [`Parameters::sealed_len`] bytes.
    pub sealed: Box<[u8]>,
}

impl Entry {
    /// Pads a label with zeros to [the set's length](Parameters::label_len), and seals it under the item's value.
    ///
    /// # Security
    /// Anyone can see when a tag's label changes, or returns to an earlier one.
    ///
    /// # Errors
    /// [`Error::LabelTooLong`].
    pub fn seal(value: &Value, label: &[u8], len: usize) -> Result<Self, Error> {
        let (found, most) = (label.len(), len.min(Parameters::MAX_LABEL_LEN));
        if found > most {
            return Err(Error::LabelTooLong { found, most });
        }
        let mut sealed: Box<[u8]> = vec![0; sealed_len(most)].into();
        if let Some((nonce, body)) = sealed.split_first_chunk_mut::<NONCE_LEN>() {
            body.split_at_mut(found).0.copy_from_slice(label);
            let hash = keyed(value).absorb(labels::LABEL, body).secret(labels::LABEL_NONCE);
            nonce.copy_from_slice(hash.split_at(NONCE_LEN).0);
            apply_pad(value, nonce, body);
        }
        Ok(Self { tag: value.tag(), sealed })
    }
}

impl From<Tag> for Entry {
    #[inline]
    fn from(tag: Tag) -> Self {
        Self { tag, sealed: Box::default() }
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Entry(..)")
    }
}

/// With no labels there is no nonce either.
#[inline]
pub(super) fn sealed_len(label_len: usize) -> usize {
    if label_len == 0 { 0 } else { NONCE_LEN + label_len }
}

/// Under another value than it was sealed for, it gives random bytes.
pub(super) fn unseal(value: &Value, sealed: &[u8]) -> Label {
    let Some((nonce, body)) = sealed.split_at_checked(NONCE_LEN) else { return Secret::default() };
    let mut label = Secret::new(body.to_vec());
    apply_pad(value, nonce, &mut label);
    label
}

fn apply_pad(value: &Value, nonce: &[u8], body: &mut [u8]) {
    let mut pad = tacita_core::Buffer::zeros(body.len());
    keyed(value).absorb(labels::NONCE, nonce).prg(labels::LABEL).fill_bytes(&mut pad);
    body.iter_mut().zip(pad.iter()).for_each(|(byte, pad)| *byte ^= pad);
}

fn keyed(value: &Value) -> Transcript {
    let mut hash = Transcript::new(labels::PROTOCOL);
    hash.absorb(labels::KEY, &*value.label_key());
    hash
}
