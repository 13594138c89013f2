//! From texts to their tags and sealed labels, on all threads and in bounded memory: the server's first step
//! in Figure 5 of the paper.

use std::path::Path;

use ovuf::set::{Entry, Parameters, Rules};
use ovuf::{PrivateKey, Tag};
use rayon::prelude::*;
use tacita_core::{Secret, Transcript};

use super::sorter::Sorter;
use super::spool::Spool;
use super::texts::Texts;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Task};
use crate::labels;
use crate::purpose::{Purpose, Region};
use crate::share::Share;

const ITEMS_PER_THREAD: usize = 1 << 14;
const MAX_BATCH_ITEMS: usize = 1 << 20;
const MAX_BATCH_LEN: usize = 1 << 25;
/// So many labels are sealed in one job.
const JOB_ITEMS: usize = 512;
/// A length that is measured is rounded up to a multiple of this, which leaves room for updates.
const LABEL_STEP: usize = 16;

pub(super) struct Encoder<'a> {
    pub(super) key: &'a PrivateKey,
    pub(super) rules: Rules,
    pub(super) region: Option<Region>,
    pub(super) purpose: Purpose,
    pub(super) share: Share,
    /// For temporary files.
    pub(super) directory: &'a Path,
    pub(super) observer: &'a Observer,
}

/// How long the labels are to be.
#[derive(Clone, Copy)]
pub(super) enum LabelLen {
    /// With 0, there are none.
    Exactly(usize),
    /// As long as the longest needs. With 0, there are none unless the texts bring some.
    AtLeast(usize),
}

/// What is known of all the texts, in the share or not.
pub(super) struct Input {
    pub(super) texts: u64,
    pub(super) label_len: usize,
    /// Only shares of a larger input need it.
    hash: Transcript,
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) items: Vec<Secret<Vec<u8>>>,
    /// One for each item, or none.
    pub(super) labels: Vec<Secret<Vec<u8>>>,
}

/// The texts, as they are being read.
struct Reading<'a> {
    texts: &'a mut dyn Texts,
    input: Input,
    /// The most that a label may have, if there are labels.
    room: Option<usize>,
    /// An iterator need not go on giving `None`, so it is not asked again.
    has_ended: bool,
}

impl Encoder<'_> {
    pub(super) fn encode(
        &self,
        texts: &mut dyn Texts,
        len: LabelLen,
        sorter: &mut Sorter,
    ) -> Result<Input> {
        let (LabelLen::Exactly(label_len) | LabelLen::AtLeast(label_len)) = len;
        let room = match (texts.start(self.rules, label_len > 0)?, len) {
            _ if self.purpose != Purpose::List => None,
            (false, _) if label_len == 0 => None,
            (false, _) => return Err(ErrorKind::LabelsNeeded.into()),
            (true, LabelLen::Exactly(0)) => return Err(ErrorKind::LabelsUnwanted.into()),
            (true, LabelLen::Exactly(len)) => Some(len),
            (true, LabelLen::AtLeast(_)) => Some(Parameters::MAX_LABEL_LEN),
        };
        let label_len = room.map_or(0, |_| label_len);
        let mut input = Input { texts: 0, label_len, hash: labels::transcript() };
        if let Some(Region(letters)) = self.region {
            input.hash.absorb(labels::REGION, &letters);
        }
        let mut reading = Reading { texts, input, room, has_ended: false };

        if let (Some(_), LabelLen::AtLeast(_)) = (room, len) {
            let mut spool = self.spool(&mut reading)?;
            reading.texts.finish(self.rules)?;
            let len = &mut reading.input.label_len;
            if *len > label_len || label_len == 0 {
                *len = len.next_multiple_of(LABEL_STEP).max(LABEL_STEP);
            }
            self.seal_all(&mut || spool.pop(), *len, sorter)?;
        } else {
            self.seal_all(&mut || self.batch(&mut reading), label_len, sorter)?;
            reading.texts.finish(self.rules)?;
        }
        Ok(reading.input)
    }

    /// A label is padded before it is sealed, so the longest must be known before the first.
    fn spool(&self, reading: &mut Reading<'_>) -> Result<Spool> {
        let (mut spool, progress) =
            (Spool::new(self.directory)?, self.observer.begin(Task::Read, 0, None));
        while !reading.has_ended {
            spool.push(&self.batch(reading)?)?;
            progress.reach(reading.input.texts);
        }
        Ok(spool)
    }

    /// Takes batches until one is empty.
    fn seal_all(
        &self,
        next_batch: &mut dyn FnMut() -> Result<Batch>,
        label_len: usize,
        sorter: &mut Sorter,
    ) -> Result<()> {
        let (progress, mut done) = (self.observer.begin(Task::Encode, 0, None), 0);
        let mut batch = next_batch()?;
        while !batch.items.is_empty() {
            let (next, entries) = alongside(&mut *next_batch, || self.seal(&batch, label_len));
            done += batch.items.len() as u64;
            progress.reach(done);
            entries?.into_iter().try_for_each(|entry| sorter.push(entry))?;
            batch = next?;
        }
        Ok(())
    }

    fn seal(&self, Batch { items, labels }: &Batch, label_len: usize) -> Result<Vec<Entry>> {
        if label_len == 0 {
            return Ok(self.key.tags(items).into_iter().map(Entry::from).collect());
        }
        let jobs = items.par_chunks(JOB_ITEMS).zip(labels.par_chunks(JOB_ITEMS));
        let entries = jobs.flat_map_iter(|(items, labels)| {
            let values = self.key.evaluate(items).into_iter();
            values.zip(labels).map(|(value, label)| Entry::seal(&value, label, label_len))
        });
        Ok(entries.collect::<Result<_, _>>()?)
    }

    /// The next items. It is empty only once the texts have ended.
    fn batch(&self, reading: &mut Reading<'_>) -> Result<Batch> {
        let Reading { texts, input, room, has_ended } = reading;
        let size = (ITEMS_PER_THREAD * rayon::current_num_threads()).min(MAX_BATCH_ITEMS);
        let (mut batch, mut len) = (Batch::default(), 0);
        while !*has_ended && batch.items.len() < size && len < MAX_BATCH_LEN {
            let Some(text) = texts.next_text()? else {
                *has_ended = true;
                break;
            };
            input.texts += 1;
            let label = room.map(|_| texts.label());
            if self.share != Share::ALL {
                input.hash.absorb(labels::ITEM, &text);
                if let Some(label) = &label {
                    input.hash.absorb(labels::LABEL, label);
                }
            }
            let (found, most) = (label.as_ref().map_or(0, |label| label.len()), room.unwrap_or(0));
            input.label_len = input.label_len.max(found);
            let items = if found > most {
                Err(ovuf::Error::LabelTooLong { found, most })
            } else if input.texts % self.share.count == self.share.index {
                self.purpose.items(self.rules, self.region, &text)
            } else {
                continue;
            };
            let made = items.as_ref().map(|[item, _]| item.is_some()).map_err(|error| *error);
            texts.review(self.rules, &text, made)?;
            let items = items.map_err(|error| {
                Error::from(ErrorKind::Text(error)).at(format_args!("text {}", input.texts))
            })?;
            for item in items.into_iter().flatten() {
                len += item.capacity() + most;
                batch.items.push(item);
                batch.labels.extend(label.clone());
            }
        }
        Ok(batch)
    }
}

impl Input {
    /// The same for all shares of one input. It tells nothing without the key.
    pub(super) fn fingerprint(&self, key: &PrivateKey) -> Result<Tag> {
        Ok(key.tags(&[self.hash.digest(labels::ID)]).pop().ok_or(ErrorKind::NoItems)?)
    }
}

/// Reads on this thread, so that the texts need not be `Send`, while the pool computes. With a pool of one
/// thread, the two take turns.
fn alongside<T>(
    read: impl FnOnce() -> T,
    compute: impl FnOnce() -> Result<Vec<Entry>> + Send,
) -> (T, Result<Vec<Entry>>) {
    if rayon::current_num_threads() == 1 {
        return (read(), compute());
    }
    let mut computed = Ok(Vec::new());
    let read = rayon::in_place_scope(|scope| {
        scope.spawn(|_| computed = compute());
        read()
    });
    (read, computed)
}
