//! Sorting more tags than fit in memory. Tags are about to be published, so this is not constant-time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{iter, mem};

use ovuf::Tag;
use ovuf::set::Parameters;
use rayon::prelude::*;
use tacita_system::files::{self, cannot_write};

use crate::error::{Error, Result};

/// So many tags take 128 MiB.
const RUN_LEN: usize = 1 << 23;
/// So many tags are read from a run at once.
const BLOCK_LEN: u64 = 1 << 12;
const TAG_LEN: u64 = 16;

pub(super) struct Sorter {
    directory: PathBuf,
    run_len: usize,
    tags: Sorted,
}

/// Sorted runs: the last in memory, and any others in a file with no name.
#[derive(Default)]
pub(super) struct Sorted {
    last: Vec<Tag>,
    file: Option<File>,
    spilled: Vec<Range<u64>>,
}

type Run<'a> = Box<dyn Iterator<Item = io::Result<Tag>> + 'a>;

impl Sorter {
    /// Spills into `directory`, since the system's place for temporary files may itself be memory.
    pub(super) fn new(directory: &Path) -> Self {
        Self { directory: directory.into(), run_len: RUN_LEN, tags: Sorted::default() }
    }

    pub(super) fn push(&mut self, tag: Tag) -> Result<()> {
        if self.tags.last.len() == self.run_len {
            self.spill().map_err(cannot_write(&self.directory))?;
        }
        self.tags.last.push(tag);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Sorted {
        self.tags.last.par_sort_unstable();
        self.tags
    }

    fn spill(&mut self) -> io::Result<()> {
        let Sorted { last, file, spilled } = &mut self.tags;
        let file = match file {
            Some(file) => file,
            None => file.insert(tempfile::tempfile_in(&self.directory)?),
        };
        last.par_sort_unstable();
        let start = spilled.last().map_or(0, |run| run.end);
        spilled.push(start..start + last.len() as u64);
        let mut writer = BufWriter::with_capacity(1 << 20, file);
        last.drain(..).try_for_each(|tag| writer.write_all(&tag.to_bytes()))?;
        writer.flush()
    }
}

impl Sorted {
    /// Each tag once, in order.
    pub(super) fn iter(&self) -> impl Iterator<Item = Result<Tag>> {
        distinct(self.merged())
    }

    /// The same, as a set would list them.
    pub(super) fn shortened(&self, parameters: Parameters) -> impl Iterator<Item = Result<Tag>> {
        distinct(self.merged().map(move |tag| Ok(parameters.shorten(tag?))))
    }

    fn merged(&self) -> impl Iterator<Item = Result<Tag>> {
        let spilled =
            self.file.iter().flat_map(|file| self.spilled.iter().map(|run| read(file, run)));
        let mut runs: Vec<_> =
            spilled.chain([Box::new(self.last.iter().copied().map(Ok)) as Run]).collect();
        let (mut heap, mut to_advance) = (BinaryHeap::new(), 0..runs.len());
        let mut next = move || {
            for index in mem::take(&mut to_advance) {
                let tag = runs.get_mut(index).and_then(Iterator::next).transpose()?;
                heap.extend(tag.map(|tag| Reverse((tag, index))));
            }
            io::Result::Ok(heap.pop().map(|Reverse((tag, index))| {
                to_advance = index..index + 1;
                tag
            }))
        };
        let unreadable = |error| Error::from(error).at("cannot read a temporary file");
        iter::from_fn(move || next().map_err(unreadable).transpose())
    }
}

pub(super) fn count(mut tags: impl Iterator<Item = Result<Tag>>) -> Result<u64> {
    tags.try_fold(0, |count, tag| tag.map(|_| count + 1))
}

fn distinct(tags: impl Iterator<Item = Result<Tag>>) -> impl Iterator<Item = Result<Tag>> {
    let mut previous = None;
    tags.filter(move |tag| !matches!(tag, Ok(tag) if previous.replace(*tag) == Some(*tag)))
}

fn read<'a>(file: &'a File, run: &Range<u64>) -> Run<'a> {
    let (mut unread, mut block) = (run.clone(), Vec::new().into_iter());
    Box::new(iter::from_fn(move || {
        if block.len() == 0 {
            let offset = unread.start * TAG_LEN;
            let mut tags: Vec<_> = (0..BLOCK_LEN).zip(&mut unread).map(|_| [0; 16]).collect();
            if let Err(error) = files::read_at(file, offset, tags.as_flattened_mut()) {
                return Some(Err(error));
            }
            block = tags.into_iter();
        }
        block.next().map(|bytes| Ok(Tag::from_bytes(bytes)))
    }))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use tacita_core::Prg;

    use super::*;

    #[test]
    fn any_number_of_runs_gives_each_tag_once_and_in_order() {
        let (directory, prg) = (tempfile::tempdir().unwrap(), &mut Prg::new(&[1; 32]));
        let tags: Vec<_> = (0..9000).map(|_| Tag::from_bytes(prg.bytes())).collect();
        let parameters = Parameters::new(1 << 10, 3).unwrap();
        let whole: BTreeSet<_> = tags.iter().copied().collect();
        let short: BTreeSet<_> = tags.iter().map(|&tag| parameters.shorten(tag)).collect();

        for run_len in [100, 4096, 4097, 9000, 12_000, RUN_LEN] {
            let mut sorter = Sorter { run_len, ..Sorter::new(directory.path()) };
            tags.iter().chain(&tags[..3000]).for_each(|&tag| sorter.push(tag).unwrap());
            let all = sorter.finish();
            assert_eq!(all.spilled.len(), 11_999 / run_len);
            assert!(all.iter().map(Result::unwrap).eq(whole.iter().copied()));
            assert!(all.shortened(parameters).map(Result::unwrap).eq(short.iter().copied()));
        }
    }
}
