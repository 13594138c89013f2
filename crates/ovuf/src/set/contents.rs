//! What a set holds, and looking items up in it.

use alloc::collections::BinaryHeap;
use alloc::string::String;
use alloc::vec::{self, Vec};
use core::cmp::Reverse;
use core::iter;
use core::ops::Range;

use tacita_core::codec::{Reader, Writer};

use super::{Change, Parameters, Rules, Segment, Source};
use crate::{DecodeError, Error, PublicKey, Tag, Value};

/// A set, as its manifest describes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Contents {
    /// Tells one publisher's sets apart. It has at most 255 bytes.
    pub name: String,
    /// The key that the tags were made with.
    pub key: PublicKey,
    /// How text becomes an item.
    pub rules: Rules,
    /// How long the tags are.
    pub parameters: Parameters,
    /// The changes that make up the set, oldest first.
    pub segments: Vec<Segment>,
}

impl Contents {
    /// The most bytes in a name.
    pub const MAX_NAME_LEN: usize = 255;

    /// The most segments in a manifest. Before there are more, write [`tags`](Self::tags) as one.
    pub const MAX_SEGMENTS: usize = 256;

    /// An empty set.
    #[must_use]
    pub fn new(name: &str, key: &PublicKey, rules: Rules, parameters: Parameters) -> Self {
        Self { name: name.into(), key: key.clone(), rules, parameters, segments: Vec::new() }
    }

    /// For each value, whether its item is in the set.
    ///
    /// It reads at most one bucket from each segment for each value, however large the set is.
    ///
    /// # Security
    /// Which buckets are read depends on the tags. Someone who sees that and holds the private key can test
    /// guesses at the items, so read from your own copy. Call [`Segment::check`] on that copy first.
    ///
    /// # Errors
    /// [`Error::OtherKey`] if a value is from another key, [`Error::ChangedSet`], [`Error::Malformed`], or
    /// the source's.
    pub fn contains<S: Source>(&self, values: &[Value], source: &S) -> Result<Vec<bool>, S::Error> {
        let tags =
            values.iter().enumerate().map(|(position, value)| Ok((self.tag(value)?, position)));
        let mut tags = tags.collect::<Result<Vec<_>, Error>>()?;
        tags.sort_unstable();

        let mut found = alloc::vec![false; values.len()];
        for segment in &self.segments {
            let shape = segment.shape();
            for group in tags.chunk_by(|a, b| shape.bucket_of(a.0) == shape.bucket_of(b.0)) {
                let Some(&(first, _)) = group.first() else { continue };
                let bucket = segment.bucket(shape.bucket_of(first), source)?;
                for (tag, position) in group {
                    if let (Ok(_), Some(found)) =
                        (bucket.binary_search(tag), found.get_mut(*position))
                    {
                        *found = segment.change == Change::Add;
                    }
                }
            }
        }
        for (tag, _) in &mut tags {
            zeroize::Zeroize::zeroize(&mut tag.0);
        }
        Ok(found)
    }

    /// The tags that are in the set, in order. It holds one bucket of each segment at a time.
    pub fn tags<S: Source>(&self, source: &S) -> impl Iterator<Item = Result<Tag, S::Error>> {
        let cursor = |segment| Cursor {
            segment,
            unread: 0..Segment::shape(segment).buckets(),
            bucket: Vec::new().into_iter(),
        };
        let mut cursors: Vec<_> = self.segments.iter().map(cursor).collect();
        let mut to_advance: Vec<_> = (0..cursors.len()).collect();
        // The least tag comes out first, and of equal ones the latest segment's.
        let (mut heap, mut previous) = (BinaryHeap::new(), None);

        let mut next = move || loop {
            while let Some(position) = to_advance.pop() {
                let Some(cursor) = cursors.get_mut(position) else { continue };
                let adds = cursor.segment.change == Change::Add;
                heap.extend(cursor.next(source)?.map(|tag| (Reverse(tag), position, adds)));
            }
            let Some((Reverse(tag), position, adds)) = heap.pop() else { return Ok(None) };
            to_advance.push(position);
            if previous.replace(tag) != Some(tag) && adds {
                return Ok(Some(tag));
            }
        };
        iter::from_fn(move || next().transpose())
    }

    /// What the set would list for a value.
    pub(super) fn tag(&self, value: &Value) -> Result<Tag, Error> {
        if value.key_id == self.key.id {
            Ok(self.parameters.shorten(value.tag()))
        } else {
            Err(Error::OtherKey)
        }
    }

    /// Checks that a manifest can hold this. If the segments are too many or add too much, write
    /// [`tags`](Self::tags) as one.
    ///
    /// # Errors
    /// [`Error::OutOfRange`], [`Error::OverCapacity`] or [`Error::OtherParameters`].
    pub fn validate(&self) -> Result<(), Error> {
        Error::ensure_range(
            "the length of the set's name",
            self.name.len() as u64,
            0..=Self::MAX_NAME_LEN as u64,
        )?;
        let segments = self.segments.len() as u64;
        Error::ensure_range("the number of segments", segments, 0..=Self::MAX_SEGMENTS as u64)?;
        if self.segments.iter().any(|segment| segment.parameters != self.parameters) {
            return Err(Error::OtherParameters);
        }
        let added = self.segments.iter().filter(|segment| segment.change == Change::Add);
        self.parameters.ensure_room(added.map(Segment::count).sum())
    }

    pub(super) fn decode(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let name =
            str::from_utf8(reader.string()?).map_err(|_| DecodeError::InvalidField("name"))?;
        let key = PublicKey::from_bytes(reader.array()?)?;
        let &[rules, false_positive_bits] = reader.array()?;
        let parameters = Parameters::new(reader.u64()?, false_positive_bits)?;
        let mut contents = Self::new(name, &key, Rules::from_byte(rules)?, parameters);
        for _ in 0..reader.count(Self::MAX_SEGMENTS)? {
            contents.segments.push(Segment::decode(reader, parameters)?);
        }
        contents.validate().map(|()| contents)
    }

    pub(super) fn encode(&self, writer: &mut Writer) {
        writer.string(self.name.as_bytes()).bytes(&self.key.to_bytes());
        writer.bytes(&[self.rules.to_byte(), self.parameters.false_positive_bits()]);
        writer.u64(self.parameters.capacity()).count(self.segments.len());
        self.segments.iter().for_each(|segment| segment.encode(writer));
    }
}

/// A place in a segment.
struct Cursor<'a> {
    segment: &'a Segment,
    unread: Range<u64>,
    bucket: vec::IntoIter<Tag>,
}

impl Cursor<'_> {
    fn next<S: Source>(&mut self, source: &S) -> Result<Option<Tag>, S::Error> {
        while self.bucket.len() == 0
            && let Some(number) = self.unread.next()
        {
            self.bucket = self.segment.bucket(number, source)?.into_iter();
        }
        Ok(self.bucket.next())
    }
}
