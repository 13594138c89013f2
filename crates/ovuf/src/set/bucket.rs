//! A bucket: the sorted tags with one prefix, as Rice-coded gaps, and then any sealed labels.
//!
//! Published tags are public, so nothing here runs in constant time.

use alloc::vec::Vec;

use tacita_core::codec::{Reader, Writer};

use super::label::NONCE_LEN;
use super::parameters::ceil_log2;
use super::{Change, Entry, Parameters};
use crate::{DecodeError, Tag};

/// A bucket holds from 2^11 to 2^12 tags on average, unless the whole segment has fewer.
const MEAN_BITS: u32 = 12;
/// 64 standard deviations above the largest mean.
pub(super) const MAX_TAGS: usize = 2 << MEAN_BITS;
/// No bucket's quotients come to more bits than this.
const MAX_QUOTIENT_BITS: usize = 1 << MEAN_BITS;
const MAX_GAPS_LEN: usize = 4 + (MAX_TAGS * 129 + MAX_QUOTIENT_BITS) / 8;
pub(super) const MAX_LEN: usize = MAX_GAPS_LEN + MAX_TAGS * (NONCE_LEN + Parameters::MAX_LABEL_LEN);

const INVALID: DecodeError = DecodeError::InvalidField("bucket");

/// How the tags of one segment are cut up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub(super) tag_bits: u32,
    /// The first bits of a tag, which number its bucket.
    pub(super) prefix_bits: u32,
    /// The last bits of a gap, which are written as they are. The rest is written in unary.
    pub(super) rice_bits: u32,
    /// The bytes that each tag's label takes.
    pub(super) sealed_len: usize,
}

/// The tags of a bucket, and their sealed labels back to back.
#[derive(Default)]
pub(super) struct Bucket {
    pub(super) tags: Vec<Tag>,
    pub(super) sealed: Vec<u8>,
}

impl Bucket {
    pub(super) fn append(&mut self, mut other: Self) {
        self.tags.append(&mut other.tags);
        self.sealed.append(&mut other.sealed);
    }

    /// The sealed label of a tag that is here.
    pub(super) fn find(&self, tag: Tag) -> Option<&[u8]> {
        self.label(self.tags.binary_search(&tag).ok()?)
    }

    #[inline]
    pub(super) fn entry(&self, place: usize) -> Option<Entry> {
        Some(Entry { tag: *self.tags.get(place)?, sealed: self.label(place)?.into() })
    }

    #[inline]
    fn label(&self, place: usize) -> Option<&[u8]> {
        let len = self.sealed.len().checked_div(self.tags.len())?;
        self.sealed.get(place * len..(place + 1) * len)
    }
}

impl Shape {
    /// `count` is within the capacity. A segment that removes has no labels.
    pub(super) fn new(change: Change, parameters: Parameters, count: u64) -> Self {
        let (tag_bits, log) = (parameters.tag_bits(), ceil_log2(count));
        let sealed_len = if change == Change::Add { parameters.sealed_len() } else { 0 };
        Self {
            tag_bits,
            prefix_bits: log.saturating_sub(MEAN_BITS),
            rice_bits: tag_bits - log,
            sealed_len,
        }
    }

    pub(super) fn buckets(self) -> u64 {
        1 << self.prefix_bits
    }

    #[inline]
    #[expect(clippy::cast_possible_truncation, reason = "a prefix has at most 20 bits")]
    pub(super) fn bucket_of(self, tag: Tag) -> u64 {
        tag.0.unbounded_shr(128 - self.prefix_bits) as u64
    }

    /// All buckets together are no longer than this.
    pub(super) fn max_total_len(self, count: u64) -> u64 {
        self.buckets() * (5 + MAX_QUOTIENT_BITS as u64 / 8)
            + count * u64::from(self.rice_bits + 1) / 8
            + count * self.sealed_len as u64
    }

    /// No one bucket is longer.
    pub(super) fn max_len(self) -> usize {
        MAX_GAPS_LEN + MAX_TAGS * self.sealed_len
    }

    /// The bits of a tag that its bucket lists.
    #[inline]
    pub(super) fn suffix_of(self, tag: Tag) -> u128 {
        (tag.0 << self.prefix_bits).unbounded_shr(128 - self.suffix_bits())
    }

    /// The tags are shortened, sorted, distinct and of one bucket.
    pub(super) fn encode(self, tags: &[Tag], sealed: &[u8]) -> Vec<u8> {
        let mut bits = BitWriter {
            bytes: Writer::default().count(tags.len()).finish(),
            ..BitWriter::default()
        };
        let mut previous = 0;
        for tag in tags {
            let suffix = self.suffix_of(*tag);
            let gap = suffix - core::mem::replace(&mut previous, suffix);
            (0..gap.unbounded_shr(self.rice_bits)).for_each(|_| bits.write(1, 1));
            bits.write(0, 1);
            bits.write(gap, self.rice_bits);
        }
        bits.write(0, (8 - bits.pending_len) % 8);
        bits.bytes.extend_from_slice(sealed);
        bits.bytes
    }

    /// Accepts only what [`encode`](Self::encode) writes.
    pub(super) fn decode(self, number: u64, bytes: &[u8]) -> Result<Bucket, DecodeError> {
        let (count, rest) =
            Reader::exact(bytes, |r| Ok::<_, DecodeError>((r.count(MAX_TAGS)?, r.rest())))?;
        let (rest, sealed) =
            rest.split_at(rest.len().checked_sub(count * self.sealed_len).ok_or(INVALID)?);
        let mut bits = BitReader { bytes: rest, position: 0 };
        let prefix = u128::from(number).unbounded_shl(128 - self.prefix_bits);
        let largest = u128::MAX >> (128 - self.suffix_bits());
        let max_quotient = largest.unbounded_shr(self.rice_bits);

        let (mut tags, mut suffix) = (Vec::with_capacity(count), 0u128);
        for _ in 0..count {
            let (previous, quotient) = (suffix, bits.read_unary());
            let gap = quotient.unbounded_shl(self.rice_bits) | bits.read(self.rice_bits);
            suffix = suffix.checked_add(gap).ok_or(INVALID)?;
            if quotient > max_quotient
                || suffix > largest
                || (suffix == previous && !tags.is_empty())
            {
                return Err(INVALID);
            }
            tags.push(Tag(prefix | suffix << (128 - self.tag_bits)));
        }
        let ends_there = bits.position.div_ceil(8) == rest.len();
        if ends_there && bits.read(7) == 0 {
            Ok(Bucket { tags, sealed: sealed.into() })
        } else {
            Err(INVALID)
        }
    }

    fn suffix_bits(self) -> u32 {
        self.tag_bits - self.prefix_bits
    }
}

/// Writes the high bit first.
#[derive(Default)]
struct BitWriter {
    bytes: Vec<u8>,
    pending: u128,
    pending_len: u32,
}

impl BitWriter {
    /// Writes the low `len` bits of `value`.
    fn write(&mut self, value: u128, len: u32) {
        if len > 64 {
            self.write(value >> 64, len - 64);
            return self.write(value, 64);
        }
        self.pending = self.pending << len | value & ((1 << len) - 1);
        self.pending_len += len;
        while self.pending_len >= 8 {
            self.pending_len -= 8;
            self.bytes.push((self.pending >> self.pending_len).to_le_bytes()[0]);
        }
    }
}

/// Reads zeros past the end.
struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl BitReader<'_> {
    /// So many bits of a window are always the stream's.
    const STEP: u32 = 56;

    #[inline]
    fn read(&mut self, mut len: u32) -> u128 {
        let mut bits = 0;
        while len > 0 {
            let step = len.min(Self::STEP);
            bits = bits << step | u128::from(self.window() >> (64 - step));
            (self.position, len) = (self.position + step as usize, len - step);
        }
        bits
    }

    /// Counts the ones before the next zero, and passes that too.
    #[inline]
    fn read_unary(&mut self) -> u128 {
        let mut count = 0;
        loop {
            let ones = self.window().leading_ones();
            if ones < Self::STEP {
                self.position += ones as usize + 1;
                return count + u128::from(ones);
            }
            self.position += Self::STEP as usize;
            count += u128::from(Self::STEP);
        }
    }

    #[inline]
    fn window(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let padded = || core::array::from_fn(|index| rest.get(index).copied().unwrap_or(0));
        u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(padded))
            << (self.position % 8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tags of 8 bits, and gaps with 6 low bits.
    const SHAPE: Shape = Shape { tag_bits: 8, prefix_bits: 0, rice_bits: 6, sealed_len: 0 };

    #[test]
    fn a_worked_example() {
        // The gaps 0, 5 and 131 are 0|000000, 0|000101 and 110|000011.
        let tags = [0, 5, 136].map(|tag| Tag(tag << 120));
        let bytes = [0, 0, 0, 3, 0b0000_0000, 0b0001_0111, 0b0000_0110];
        assert_eq!(SHAPE.encode(&tags, &[]), bytes);
        assert_eq!(SHAPE.decode(0, &bytes).unwrap().tags, tags);

        let (shape, labelled) =
            (Shape { sealed_len: 2, ..SHAPE }, [&bytes[..], b"aabbcc"].concat());
        assert_eq!(shape.encode(&tags, b"aabbcc"), labelled);
        assert_eq!(shape.decode(0, &labelled).unwrap().find(tags[1]).unwrap(), b"bb");
        assert!(shape.decode(0, &bytes).is_err() && shape.decode(0, &labelled[..12]).is_err());
    }

    #[test]
    fn only_one_encoding_is_accepted() {
        let refused: [(&str, &[u8]); 8] = [
            ("a sum too large", &[0, 0, 0, 2, 0b1110_0010, 0b0011_1000, 0b1000_0000]),
            ("a repeat", &[0, 0, 0, 2, 0b0000_0010, 0b0000_0000]),
            ("a tag too large", &[0, 0, 0, 1, 0b1111_0000, 0]),
            ("padding", &[0, 0, 0, 1, 0b0000_0011]),
            ("a byte too many", &[0, 0, 0, 1, 0b0000_0010, 0]),
            ("a byte too few", &[0, 0, 0, 1]),
            ("too many tags", &[0, 1, 0, 0]),
            ("no count", &[0, 0]),
        ];
        for (flaw, bytes) in refused {
            assert!(SHAPE.decode(0, bytes).is_err(), "{flaw}");
        }
    }

    #[test]
    fn a_quotient_may_span_windows() {
        let shape = Shape { rice_bits: 0, ..SHAPE };
        for second in 1..=255 {
            let tags = [Tag(0), Tag(second << 120)];
            assert_eq!(shape.decode(0, &shape.encode(&tags, &[])).unwrap().tags, tags);
        }
    }

    #[test]
    fn the_widest_tags_do_not_overflow() {
        for (count, tags) in [(1, &[Tag(u128::MAX)][..]), (2, &[Tag(0), Tag(u128::MAX)])] {
            let shape = Shape { tag_bits: 128, rice_bits: 128 - ceil_log2(count), ..SHAPE };
            assert_eq!(shape.decode(0, &shape.encode(tags, &[])).unwrap().tags, tags);
            assert!(shape.decode(0, &[&[0, 0, 0, 1][..], &[0xff; 17]].concat()).is_err());
        }
    }
}
