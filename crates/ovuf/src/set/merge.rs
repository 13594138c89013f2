//! A k-way merge of segments into the tags that they leave in the set.

use alloc::collections::BinaryHeap;
use alloc::vec::{self, Vec};
use core::cmp::Reverse;
use core::ops::Range;

use super::source::Read;
use super::{Change, Segment};
use crate::{Error, Tag};

pub(super) struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The positions of the cursors whose next tag is not on the heap.
    to_advance: Vec<usize>,
    /// The least tag comes out first, and of equal ones the latest segment's, which is the one that counts.
    heap: BinaryHeap<(Reverse<Tag>, usize, bool)>,
    previous: Option<Tag>,
}

/// A place in a segment.
struct Cursor<'a> {
    segment: &'a Segment,
    unread: Range<u64>,
    bucket: vec::IntoIter<Tag>,
}

impl<'a> Merge<'a> {
    /// Takes a set's segments and then any later ones, oldest first.
    pub(super) fn new([old, new]: [&'a [Segment]; 2]) -> Self {
        let cursor = |segment: &'a Segment| Cursor {
            segment,
            unread: 0..segment.shape().buckets(),
            bucket: Vec::new().into_iter(),
        };
        let cursors: Vec<_> = old.iter().chain(new).map(cursor).collect();
        let to_advance = (0..cursors.len()).collect();
        Self { cursors, to_advance, heap: BinaryHeap::new(), previous: None }
    }

    pub(super) fn next(&mut self, read: &mut Read<'_>) -> Result<Option<Tag>, Error> {
        loop {
            while let Some(position) = self.to_advance.pop() {
                if let Some(cursor) = self.cursors.get_mut(position)
                    && let Some(tag) = cursor.next(read)?
                {
                    self.heap.push((Reverse(tag), position, cursor.segment.change == Change::Add));
                }
            }
            let Some((Reverse(tag), position, adds)) = self.heap.pop() else { return Ok(None) };
            self.to_advance.push(position);
            if self.previous.replace(tag) != Some(tag) && adds {
                return Ok(Some(tag));
            }
        }
    }
}

impl Cursor<'_> {
    fn next(&mut self, read: &mut Read<'_>) -> Result<Option<Tag>, Error> {
        while self.bucket.len() == 0
            && let Some(number) = self.unread.next()
        {
            self.bucket = self.segment.bucket(number, read)?.into_iter();
        }
        Ok(self.bucket.next())
    }
}
