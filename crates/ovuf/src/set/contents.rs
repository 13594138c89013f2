//! What a set holds, and looking items up in it.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::codec::{Reader, Writer};

use super::source::{Read, reading};
use super::{
    Change, Entry, Files, Label, Parameters, Retrieved, Rules, Segment, Source, label, merged,
};
use crate::{DecodeError, Error, Function, PublicKey, Tag, Value};

/// A set, as its manifest describes it. Whatever is done to it, it stays fit to be signed.
///
/// ```
/// # use ovuf::set::*;
/// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
/// let (key, mut files) = (ovuf::PrivateKey::generate(rng), Files::new());
/// let mut set = Contents::new("trees", key.public_key(), Rules::default(), Parameters::new(1000, 40)?)?;
/// set.apply(Change::Add, key.tags(["ash", "elm", "oak"]), &mut files)?;
/// set.apply(Change::Remove, key.tags(["elm"]), &mut files)?;
///
/// // A client has no key, and gets its values from a session.
/// assert_eq!(set.contains(&key.evaluate(["ash", "elm"]), &files)?, [true, false]);
/// # Ok::<(), ovuf::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    name: String,
    key: PublicKey,
    rules: Rules,
    parameters: Parameters,
    segments: Vec<Segment>,
}

impl Contents {
    /// The most bytes in a name.
    pub const MAX_NAME_LEN: usize = 255;

    /// The most segments in a manifest. Before there are more, write [its entries](Self::entries_after) as one.
    pub const MAX_SEGMENTS: usize = 256;

    /// An empty set.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if the name is longer than [`MAX_NAME_LEN`](Self::MAX_NAME_LEN).
    pub fn new(
        name: &str,
        key: &PublicKey,
        rules: Rules,
        parameters: Parameters,
    ) -> Result<Self, Error> {
        Error::ensure_range(
            "the length of the set's name",
            name.len() as u64,
            0..=Self::MAX_NAME_LEN as u64,
        )?;
        Ok(Self { name: name.into(), key: key.clone(), rules, parameters, segments: Vec::new() })
    }

    /// Tells one publisher's sets apart.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The key that the tags were made with.
    #[must_use]
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    /// How text becomes an item.
    #[must_use]
    pub fn rules(&self) -> Rules {
        self.rules
    }

    /// How long the tags are.
    #[must_use]
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// The changes that make up the set, oldest first.
    #[must_use]
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Adds tags to the set or removes them, as one new segment that it writes into `files`.
    ///
    /// A set with labels takes [entries](Entry) to add, and a tag that is added again gets its new label.
    /// For a set too large for memory, use [`Segment::write`] and [`append`](Self::append).
    ///
    /// # Errors
    /// Those of [`Segment::from_tags`] and [`append`](Self::append). The set and the files are then as
    /// they were.
    pub fn apply(
        &mut self,
        change: Change,
        tags: impl IntoIterator<Item = impl Into<Entry>>,
        files: &mut Files,
    ) -> Result<(), Error> {
        let mut written = Files::new();
        self.append(&[Segment::from_tags(change, self.parameters, tags, &mut written)?])?;
        files.extend(written);
        Ok(())
    }

    /// Puts segments after those that the set has: all of them, or none.
    ///
    /// If they do not fit, compact the set: write [`entries_after`](Self::entries_after) as one segment,
    /// [`clear`](Self::clear) the set, and append that.
    ///
    /// # Errors
    /// [`Error::OtherParameters`], [`Error::OverCapacity`], or [`Error::OutOfRange`] if there would be more
    /// than [`MAX_SEGMENTS`](Self::MAX_SEGMENTS).
    pub fn append(&mut self, segments: &[Segment]) -> Result<(), Error> {
        self.ensure_same_parameters(segments)?;
        let count = (self.segments.len() + segments.len()) as u64;
        Error::ensure_range("the number of segments", count, 0..=Self::MAX_SEGMENTS as u64)?;
        let added = self.segments.iter().chain(segments).filter(|s| s.change == Change::Add);
        self.parameters.ensure_room(added.map(Segment::count).sum())?;
        self.segments.extend_from_slice(segments);
        Ok(())
    }

    /// Forgets every segment, which leaves the set empty.
    pub fn clear(&mut self) {
        self.segments.clear();
    }

    /// Runs [`Segment::check`] on every segment. Do this once, before the first lookup.
    ///
    /// # Errors
    /// [`Error::ChangedSet`], [`Error::Malformed`], or the source's.
    pub fn check<S: Source>(&self, source: &S) -> Result<(), S::Error> {
        self.segments.iter().try_for_each(|segment| segment.check(source))
    }

    /// For each value, whether its item is in the set (Figure 5, step 3 of "Compute Intersection").
    ///
    /// It reads at most one bucket from each segment for each value, however large the set is.
    ///
    /// # Security
    /// Which buckets are read depends on the tags. Someone who sees that and holds the private key can test
    /// guesses at the items, so read from your own copy. Call [`check`](Self::check) on that copy first.
    ///
    /// # Errors
    /// [`Error::OtherKey`] if a value is from another key, [`Error::ChangedSet`], [`Error::Malformed`], or
    /// the source's.
    pub fn contains<S: Source>(&self, values: &[Value], source: &S) -> Result<Vec<bool>, S::Error> {
        Ok(self.look_up(values, &Retrieved::new(), source)?.iter().map(Option::is_some).collect())
    }

    /// For each value whose item is in the set, its label: all [`Parameters::label_len`] bytes of it. A false
    /// positive gets random bytes.
    ///
    /// It reads no file of a segment that is in `retrieved`.
    ///
    /// # Security
    /// As for [`contains`](Self::contains).
    ///
    /// # Errors
    /// Likewise, and [`Error::OutOfRange`] if `retrieved` has not one sighting for each value.
    pub fn look_up<S: Source>(
        &self,
        values: &[Value],
        retrieved: &Retrieved,
        source: &S,
    ) -> Result<Vec<Option<Label>>, S::Error> {
        reading(source, |read| self.find(values, retrieved, read))
    }

    fn find(
        &self,
        values: &[Value],
        retrieved: &Retrieved,
        read: &mut Read<'_>,
    ) -> Result<Vec<Option<Label>>, Error> {
        // In the order of their tags, the values that share a bucket are side by side.
        let mut tags = Secret::new(Vec::with_capacity(values.len()));
        for (position, value) in values.iter().enumerate() {
            tags.push((self.tag(value)?.0, position));
        }
        tags.sort_unstable();

        let mut found = vec![None; values.len()];
        for (place, segment) in self.segments.iter().enumerate() {
            let mut settle = |position: usize, sealed: &[u8]| {
                if let Some((found, value)) = found.get_mut(position).zip(values.get(position)) {
                    *found = (segment.change == Change::Add).then(|| label::unseal(value, sealed));
                }
            };
            if let Some(sightings) = retrieved.get(&place) {
                let count = values.len() as u64;
                Error::ensure_range("the number of rows", sightings.len() as u64, count..=count)?;
                // These are the results, which the caller gets.
                let listed = sightings.iter().enumerate().filter(|(_, s)| s.is_listed.declassify());
                listed.for_each(|(position, sighting)| settle(position, &sighting.sealed));
                continue;
            }
            let shape = segment.shape();
            let bucket_of = |&(tag, _): &(u128, usize)| shape.bucket_of(Tag(tag));
            for group in tags.chunk_by(|a, b| bucket_of(a) == bucket_of(b)) {
                let Some(first) = group.first() else { continue };
                let bucket = segment.bucket(bucket_of(first), read)?;
                for &(tag, position) in group {
                    if let Some(sealed) = bucket.find(Tag(tag)) {
                        settle(position, sealed);
                    }
                }
            }
        }
        Ok(found)
    }

    /// The tags that are in the set, in order. It holds one bucket of each segment at a time.
    pub fn tags<S: Source>(&self, source: &S) -> impl Iterator<Item = Result<Tag, S::Error>> {
        self.tags_after(&[], source)
    }

    /// What [`tags`](Self::tags) would give once `changes` were appended, even if there is no room for them.
    ///
    /// If one was written for other parameters, it gives only [`Error::OtherParameters`].
    pub fn tags_after<'a, S: Source>(
        &'a self,
        changes: &'a [Segment],
        source: &S,
    ) -> impl Iterator<Item = Result<Tag, S::Error>> {
        self.entries_after(changes, source).map(|entry| Ok(entry?.tag))
    }

    /// The same, with their sealed labels.
    pub fn entries_after<'a, S: Source>(
        &'a self,
        changes: &'a [Segment],
        source: &S,
    ) -> impl Iterator<Item = Result<Entry, S::Error>> {
        let refusal = self.ensure_same_parameters(changes).err();
        let segments = self.segments.iter().chain(changes).filter(move |_| refusal.is_none());
        let added =
            merged(segments, source).filter(|next| !matches!(next, Ok((Change::Remove, _))));
        refusal.map(|error| Err(error.into())).into_iter().chain(added.map(|next| Ok(next?.1)))
    }

    /// What the set would list for a value.
    pub(super) fn tag(&self, value: &Value) -> Result<Tag, Error> {
        if value.key_id == *self.key.id() {
            Ok(self.parameters.shorten(value.tag()))
        } else {
            Err(Error::OtherKey)
        }
    }

    fn ensure_same_parameters(&self, segments: &[Segment]) -> Result<(), Error> {
        let same = segments.iter().all(|segment| segment.parameters == self.parameters);
        if same { Ok(()) } else { Err(Error::OtherParameters) }
    }

    /// Version 1 of a manifest has no labels, no tables, no phone numbers and one function.
    pub(super) fn decode(reader: &mut Reader<'_>, version: u8) -> Result<Self, Error> {
        let name =
            str::from_utf8(reader.string()?).map_err(|_| DecodeError::InvalidField("name"))?;
        let key = PublicKey::from_bytes(reader.array()?)?;
        let &[rules, false_positive_bits] = reader.array()?;
        let mut parameters = Parameters::new(reader.u64()?, false_positive_bits)?;
        if version > 1 {
            parameters = parameters.with_labels(u16::from_be_bytes(*reader.array()?).into())?;
        } else if key.function() != Function::Ovuf || rules >> 6 != 0 {
            return Err(DecodeError::InvalidField("version").into());
        }
        let mut contents = Self::new(name, &key, Rules::from_byte(rules)?, parameters)?;
        let segments = (0..reader.count(Self::MAX_SEGMENTS)?).map(|_| {
            let segment = Segment::decode(reader, parameters)?;
            if version > 1 { segment.decode_table(reader) } else { Ok(segment) }
        });
        contents.append(&segments.collect::<Result<Vec<_>, _>>()?)?;
        Ok(contents)
    }

    pub(super) fn encode(&self, writer: &mut Writer) {
        writer.string(self.name.as_bytes()).bytes(&self.key.to_bytes());
        writer.bytes(&[self.rules.to_byte(), self.parameters.false_positive_bits()]);
        let [.., high, low] = self.parameters.label_len().to_be_bytes();
        writer.u64(self.parameters.capacity()).bytes(&[high, low]).count(self.segments.len());
        self.segments.iter().for_each(|segment| segment.encode(writer));
    }
}
