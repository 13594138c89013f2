//! Writing a segment.

use alloc::vec::Vec;

use tacita_core::codec::Writer;

use super::bucket::{self, Bucket, Shape};
use super::segment::HEADER_LEN;
use super::{Change, Entry, Files, Parameters, Segment, merkle};
use crate::{Error, wire};

impl Segment {
    /// Writes a segment of any tags, or [entries](Entry) with labels, into `files`. Of two labels for one
    /// tag it keeps the one that sorts first when sealed.
    ///
    /// # Errors
    /// [`Error::OverCapacity`] if there are too many, or [`Error::OtherParameters`] for labels of another
    /// length than the set's.
    pub fn from_tags(
        change: Change,
        parameters: Parameters,
        tags: impl IntoIterator<Item = impl Into<Entry>>,
        files: &mut Files,
    ) -> Result<Self, Error> {
        let (segment, data, index) =
            Self::from_list(change, parameters, tags.into_iter().map(Into::into).collect())?;
        files.insert(segment.data_file().0.into(), data);
        files.insert(segment.index_file().0.into(), index);
        Ok(segment)
    }

    /// The segment, its data and its index.
    fn from_list(
        change: Change,
        parameters: Parameters,
        mut tags: Vec<Entry>,
    ) -> Result<(Self, Vec<u8>, Vec<u8>), Error> {
        for entry in &mut tags {
            entry.tag = parameters.shorten(entry.tag);
        }
        tags.sort_unstable();
        tags.dedup_by_key(|entry| entry.tag);
        let (count, mut data) = (tags.len() as u64, Vec::new());
        let (segment, index) =
            Self::write(change, parameters, count, tags.into_iter().map(Ok), |bytes| {
                data.extend_from_slice(bytes);
                Ok::<_, Error>(())
            })?;
        Ok((segment, data, index))
    }

    /// Streams a segment's data file to `sink`, and returns the segment and its index.
    ///
    /// There must be `count` tags or [entries](Entry), which are sorted and still distinct when
    /// [shortened](Parameters::shorten). It takes about 0.1 bytes of memory for each.
    ///
    /// # Errors
    /// [`Error::OverCapacity`], [`Error::UnsortedTags`], [`Error::OtherParameters`], or those of `tags` and `sink`.
    ///
    /// # Examples
    /// ```
    /// use ovuf::set::{Change, Parameters, Segment};
    /// # let key = ovuf::PrivateKey::generate(&mut ovuf::rand_core::UnwrapErr(getrandom::SysRng));
    ///
    /// let parameters = Parameters::new(1000, 40)?;
    /// let mut tags: Vec<_> = key.tags(["ash", "elm"]).into_iter().map(|t| parameters.shorten(t)).collect();
    /// tags.sort();
    /// tags.dedup();
    ///
    /// let (count, mut data) = (tags.len() as u64, Vec::new());
    /// let sink = |bytes: &[u8]| Ok::<_, ovuf::Error>(data.extend_from_slice(bytes));
    /// let (segment, index) = Segment::write(Change::Add, parameters, count, tags.into_iter().map(Ok), sink)?;
    /// assert_eq!((segment.data_file().1, segment.index_file().1), (data.len() as u64, index.len() as u64));
    /// # Ok::<(), ovuf::Error>(())
    /// ```
    pub fn write<E: From<Error>>(
        change: Change,
        parameters: Parameters,
        count: u64,
        tags: impl Iterator<Item = Result<impl Into<Entry>, E>>,
        mut sink: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(Self, Vec<u8>), E> {
        parameters.ensure_room(count)?;
        let shape = Shape::new(change, parameters, count);
        let (mut index, mut leaves) = (Writer::new(wire::INDEX), Vec::new());
        let (mut data_len, mut written) = (HEADER_LEN, 0);
        sink(&Writer::new(wire::DATA).finish())?;
        index.u64(data_len);

        let mut entries = tags.map(|entry| entry.map(Into::<Entry>::into));
        let mut next = entries.next().transpose()?;
        for number in 0..shape.buckets() {
            let Bucket { mut tags, mut sealed } = Bucket::default();
            while let Some(entry) = next.take_if(|entry| shape.bucket_of(entry.tag) == number) {
                let tag = parameters.shorten(entry.tag);
                if tags.last() >= Some(&tag) {
                    return Err(Error::UnsortedTags.into());
                }
                if change == Change::Add && entry.sealed.len() != shape.sealed_len {
                    return Err(Error::OtherParameters.into());
                }
                tags.push(tag);
                sealed.extend(entry.sealed.iter().take(shape.sealed_len));
                Error::ensure_range(
                    "a bucket's size",
                    tags.len() as u64,
                    0..=bucket::MAX_TAGS as u64,
                )?;
                next = entries.next().transpose()?;
            }
            let bytes = shape.encode(&tags, &sealed);
            sink(&bytes)?;
            (data_len, written) = (data_len + bytes.len() as u64, written + tags.len() as u64);
            index.u64(data_len);
            leaves.push(merkle::leaf(&bytes));
        }
        if next.is_some() || written != count {
            return Err(Error::UnsortedTags.into());
        }
        let (root, nodes) = merkle::tree(leaves);
        let segment = Self::new(change, parameters, count, data_len, root);
        Ok((segment, index.bytes(nodes.as_flattened()).finish()))
    }
}
