//! A k-way merge of segments into what they leave of each tag.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::iter;
use core::ops::Range;

use super::bucket::Bucket;
use super::source::{Read, reading};
use super::{Change, Entry, Segment, Source};
use crate::{Error, Tag};

struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The positions of the cursors whose next tag is not on the heap.
    to_advance: Vec<usize>,
    /// The least tag comes out first, and of equal ones the latest segment's, which is the one that counts.
    heap: BinaryHeap<(Reverse<Tag>, usize)>,
    previous: Option<Tag>,
    refusal: Option<Error>,
}

/// A place in a segment.
struct Cursor<'a> {
    segment: &'a Segment,
    unread: Range<u64>,
    bucket: Bucket,
    /// How many of the bucket's tags have gone on the heap.
    taken: usize,
}

/// For each tag in some segments, in order, what the last one that holds it says. They come oldest first.
///
/// It needs no key, and holds one bucket of each segment at a time. If they were written for different
/// parameters, it gives only [`Error::OtherParameters`].
pub fn merged<'a, S: Source>(
    segments: impl IntoIterator<Item = &'a Segment>,
    source: &S,
) -> impl Iterator<Item = Result<(Change, Entry), S::Error>> {
    let mut merge = Merge::new(&segments.into_iter().collect::<Vec<_>>());
    iter::from_fn(move || reading(source, |read| merge.next(read)).transpose())
}

impl<'a> Merge<'a> {
    fn new(segments: &[&'a Segment]) -> Self {
        let cursor = |&segment: &&'a Segment| Cursor {
            segment,
            unread: 0..segment.shape().buckets(),
            bucket: Bucket::default(),
            taken: 0,
        };
        let agree = segments.is_sorted_by(|a, b| a.parameters == b.parameters);
        let cursors: Vec<_> = segments.iter().filter(|_| agree).map(cursor).collect();
        let (to_advance, refusal) =
            ((0..cursors.len()).collect(), (!agree).then_some(Error::OtherParameters));
        Self { cursors, to_advance, heap: BinaryHeap::new(), previous: None, refusal }
    }

    fn next(&mut self, read: &mut Read<'_>) -> Result<Option<(Change, Entry)>, Error> {
        self.refusal.take().map_or(Ok(()), Err)?;
        loop {
            while let Some(position) = self.to_advance.pop() {
                if let Some(cursor) = self.cursors.get_mut(position)
                    && let Some(tag) = cursor.advance(read)?
                {
                    self.heap.push((Reverse(tag), position));
                }
            }
            let Some((Reverse(tag), position)) = self.heap.pop() else { return Ok(None) };
            self.to_advance.push(position);
            if self.previous.replace(tag) != Some(tag) {
                return Ok(self.cursors.get(position).and_then(Cursor::current));
            }
        }
    }
}

impl Cursor<'_> {
    fn advance(&mut self, read: &mut Read<'_>) -> Result<Option<Tag>, Error> {
        while self.taken == self.bucket.tags.len()
            && let Some(number) = self.unread.next()
        {
            (self.bucket, self.taken) = (self.segment.bucket(number, read)?, 0);
        }
        Ok(self.bucket.tags.get(self.taken).copied().inspect(|_| self.taken += 1))
    }

    fn current(&self) -> Option<(Change, Entry)> {
        Some((self.segment.change, self.bucket.entry(self.taken.checked_sub(1)?)?))
    }
}
