//! Sorting more entries than fit in memory. They are about to be published, so this is not constant-time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{iter, mem};

use ovuf::Tag;
use ovuf::set::{Entry, Parameters};
use rayon::prelude::*;
use tacita_system::files::{self, cannot_write};

use crate::error::{Error, Result};

/// A run takes about so much memory.
const RUN_LEN: usize = 128 << 20;
/// About so many bytes are read from a run at once.
const BLOCK_LEN: usize = 1 << 16;
pub(super) const TAG_LEN: usize = 16;

/// All of its entries have labels of one length.
pub(super) struct Sorter {
    directory: PathBuf,
    run_len: usize,
    entries: Sorted,
}

/// Sorted runs: the last in memory, and any others in a file with no name.
#[derive(Default)]
pub(super) struct Sorted {
    last: Vec<Entry>,
    file: Option<File>,
    /// Their bytes in that file.
    spilled: Vec<Range<u64>>,
    sealed_len: usize,
}

type Run<'a> = Box<dyn Iterator<Item = io::Result<Entry>> + 'a>;

impl Sorter {
    /// Spills into `directory`, since the system's place for temporary files may itself be memory.
    pub(super) fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), run_len: RUN_LEN, entries: Sorted::default() }
    }

    pub(super) fn push(&mut self, entry: Entry) -> Result<()> {
        let sealed_len = entry.sealed.len();
        let each = size_of::<Entry>() + sealed_len.next_multiple_of(16) + sealed_len.min(16);
        if self.entries.last.len() * each >= self.run_len {
            self.spill().map_err(cannot_write(&self.directory))?;
        }
        self.entries.sealed_len = sealed_len;
        self.entries.last.push(entry);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Sorted {
        self.entries.last.par_sort_unstable();
        self.entries
    }

    fn spill(&mut self) -> io::Result<()> {
        let Sorted { last, file, spilled, sealed_len } = &mut self.entries;
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile_in(&self.directory)?),
        };
        last.par_sort_unstable();
        let start = spilled.last().map_or(0, |run| run.end);
        spilled.push(start..start + (last.len() * (TAG_LEN + *sealed_len)) as u64);
        let mut writer = BufWriter::with_capacity(1 << 20, file);
        last.drain(..).try_for_each(|entry| write_entry(&mut writer, &entry))?;
        writer.flush()
    }
}

impl Sorted {
    /// Each tag once, in order, with the least of its sealed labels.
    pub(super) fn iter(&self) -> impl Iterator<Item = Result<Entry>> {
        distinct(self.merged())
    }

    /// The same, as a set would list them.
    pub(super) fn shortened(&self, parameters: Parameters) -> impl Iterator<Item = Result<Entry>> {
        let shorten = move |entry: Entry| Entry { tag: parameters.shorten(entry.tag), ..entry };
        distinct(self.merged().map(move |entry| entry.map(shorten)))
    }

    /// How many labels are dropped, since their tags have another.
    pub(super) fn conflicts(&self) -> Result<u64> {
        let (mut previous, mut count) = (None::<Entry>, 0);
        for entry in self.merged().take_while(|_| self.sealed_len > 0) {
            let entry = entry?;
            count +=
                u64::from(previous.is_some_and(|other| other.tag == entry.tag && other != entry));
            previous = Some(entry);
        }
        Ok(count)
    }

    fn merged(&self) -> impl Iterator<Item = Result<Entry>> {
        let each = TAG_LEN + self.sealed_len;
        let spilled = self
            .file
            .iter()
            .flat_map(|file| self.spilled.iter().map(move |run| read(file, run, each)));
        let mut runs: Vec<_> =
            spilled.chain([Box::new(self.last.iter().cloned().map(Ok)) as Run]).collect();
        let (mut heap, mut to_advance) = (BinaryHeap::new(), 0..runs.len());
        let mut next = move || {
            for index in mem::take(&mut to_advance) {
                let entry = runs.get_mut(index).and_then(Iterator::next).transpose()?;
                heap.extend(entry.map(|entry| Reverse((entry, index))));
            }
            io::Result::Ok(heap.pop().map(|Reverse((entry, index))| {
                to_advance = index..index + 1;
                entry
            }))
        };
        let unreadable = |error| Error::from(error).at("cannot read a temporary file");
        iter::from_fn(move || next().map_err(unreadable).transpose())
    }
}

pub(super) fn count(mut entries: impl Iterator<Item = Result<Entry>>) -> Result<u64> {
    entries.try_fold(0, |count, entry| entry.map(|_| count + 1))
}

/// As a run and a shard both hold it: the whole tag, and then the sealed label.
pub(super) fn write_entry(sink: &mut impl Write, entry: &Entry) -> io::Result<()> {
    sink.write_all(&entry.tag.to_bytes()).and_then(|()| sink.write_all(&entry.sealed))
}

/// The inverse of [`write_entry`].
pub(super) fn read_entry(bytes: &[u8]) -> Option<Entry> {
    let (tag, sealed) = bytes.split_first_chunk()?;
    Some(Entry { tag: Tag::from_bytes(*tag), sealed: sealed.into() })
}

fn distinct(entries: impl Iterator<Item = Result<Entry>>) -> impl Iterator<Item = Result<Entry>> {
    let mut previous = None;
    entries.filter(
        move |next| !matches!(next, Ok(Entry { tag, .. }) if previous.replace(*tag) == Some(*tag)),
    )
}

fn read<'a>(file: &'a File, run: &Range<u64>, each: usize) -> Run<'a> {
    let (mut unread, mut block, mut at) = (run.clone(), Vec::new(), 0);
    Box::new(iter::from_fn(move || {
        if at == block.len() {
            let left = usize::try_from(unread.end - unread.start).unwrap_or(usize::MAX);
            (block, at) = (vec![0; left.min(BLOCK_LEN.next_multiple_of(each))], 0);
            if let Err(error) = files::read_at(file, unread.start, &mut block) {
                return Some(Err(error));
            }
            unread.start += block.len() as u64;
        }
        let bytes = block.get(at..at + each)?;
        at += each;
        read_entry(bytes).map(Ok)
    }))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use tacita_core::Prg;

    use super::*;

    #[test]
    fn any_number_of_runs_gives_each_tag_once_and_in_order_with_its_least_label() {
        let (directory, prg) = (tempfile::tempdir().unwrap(), &mut Prg::new(&[1; 32]));
        let tags: Vec<_> = (0..9000).map(|_| Tag::from_bytes(prg.bytes())).collect();
        let parameters = Parameters::new(1 << 10, 3).unwrap();
        for (sealed_len, each, conflicts) in [(0, 32, 0), (7, 55, 3000)] {
            let entry = |&tag| Entry { tag, sealed: prg.bytes::<7>()[..sealed_len].into() };
            let mut entries: Vec<_> = tags.iter().chain(&tags[..3000]).map(entry).collect();
            let pushed = entries.clone();
            entries.sort();
            let first_of_each = |tag: &dyn Fn(Tag) -> Tag| {
                let all: BTreeMap<_, _> =
                    entries.iter().rev().map(|e| (tag(e.tag), e.sealed.clone())).collect();
                all.into_iter().map(|(tag, sealed)| Entry { tag, sealed })
            };

            for run_len in [100, 4096, 4097, 9000, 12_000] {
                let mut sorter =
                    Sorter { run_len: run_len * each, ..Sorter::new(directory.path()) };
                pushed.iter().cloned().for_each(|entry| sorter.push(entry).unwrap());
                let all = sorter.finish();
                assert_eq!(
                    (all.spilled.len(), all.conflicts().unwrap()),
                    (11_999 / run_len, conflicts)
                );
                assert!(all.iter().map(Result::unwrap).eq(first_of_each(&|tag| tag)));
                let short = first_of_each(&|tag| parameters.shorten(tag));
                assert!(all.shortened(parameters).map(Result::unwrap).eq(short));
            }
        }
    }
}
