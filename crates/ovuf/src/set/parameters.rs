//! How long a set's tags and labels are.

use super::label;
use crate::{Error, Tag};

/// A set's capacity and its rate of false positives, which together fix the length of its tags, and the
/// length of any labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameters {
    capacity: u64,
    false_positive_bits: u8,
    label_len: usize,
}

impl Parameters {
    /// The most items in any set.
    pub const MAX_CAPACITY: u64 = 1 << 32;

    /// With that capacity, these fill a whole tag.
    pub const MAX_FALSE_POSITIVE_BITS: u8 = 96;

    /// The most bytes in a label.
    pub const MAX_LABEL_LEN: usize = 1024;

    /// With up to `capacity` items ever added, any other item is found with a chance of at most
    /// 2^-`false_positive_bits`.
    ///
    /// # Security
    /// 40 bits suit lookups. Where [`Evidence`](super::Evidence) must bind the key's holder, see
    /// [`collision_bits`](Self::collision_bits).
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless the capacity is from 1 to 2^32, and the bits from 1 to 96.
    pub fn new(capacity: u64, false_positive_bits: u8) -> Result<Self, Error> {
        Error::ensure_range("the capacity", capacity, 1..=Self::MAX_CAPACITY)?;
        Error::ensure_range(
            "the number of false-positive bits",
            false_positive_bits.into(),
            1..=Self::MAX_FALSE_POSITIVE_BITS.into(),
        )?;
        Ok(Self { capacity, false_positive_bits, label_len: 0 })
    }

    /// The same, with a label of so many bytes for each item, or with none for 0.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if that is over 1024.
    pub fn with_labels(self, label_len: usize) -> Result<Self, Error> {
        Error::ensure_range(
            "the length of labels",
            label_len as u64,
            0..=Self::MAX_LABEL_LEN as u64,
        )?;
        Ok(Self { label_len, ..self })
    }

    /// The bytes in each label, or 0 if there are none.
    #[must_use]
    pub fn label_len(self) -> usize {
        self.label_len
    }

    /// What a label takes in a segment: five bytes more.
    #[inline]
    #[must_use]
    pub fn sealed_len(self) -> usize {
        label::sealed_len(self.label_len)
    }

    /// The most items that segments may add, in all.
    #[must_use]
    pub fn capacity(self) -> u64 {
        self.capacity
    }

    /// The exponent of the rate of false positives.
    #[must_use]
    pub fn false_positive_bits(self) -> u8 {
        self.false_positive_bits
    }

    /// The key's holder can find two items that share a tag in about 2^this tries: half the bits of a tag,
    /// and so at most 64. It can then list one, and have the other found or shown present.
    ///
    /// Finding an item that shares a tag with one of a full, given list takes 2^`false_positive_bits`.
    #[must_use]
    pub fn collision_bits(self) -> u32 {
        self.tag_bits() / 2
    }

    /// Clears the bits of a tag that the set does not list. The order of tags is kept.
    #[inline]
    #[must_use]
    pub fn shorten(self, tag: Tag) -> Tag {
        Tag(tag.0 & !u128::MAX.unbounded_shr(self.tag_bits()))
    }

    #[inline]
    pub(super) fn tag_bits(self) -> u32 {
        ceil_log2(self.capacity) + u32::from(self.false_positive_bits)
    }

    pub(super) fn ensure_room(self, count: u64) -> Result<(), Error> {
        let capacity = self.capacity;
        if count <= capacity { Ok(()) } else { Err(Error::OverCapacity { count, capacity }) }
    }
}

#[inline]
pub(super) fn ceil_log2(number: u64) -> u32 {
    u64::BITS - number.saturating_sub(1).leading_zeros()
}
