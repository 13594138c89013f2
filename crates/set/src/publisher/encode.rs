//! From texts to their tags, on all threads and in bounded memory: the server's first step in Figure 5 of
//! the paper.

use ovuf::set::Rules;
use ovuf::{PrivateKey, Tag};
use tacita_core::{Secret, Transcript};

use super::share::Share;
use super::sorter::Sorter;
use super::texts::Texts;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Task};
use crate::labels;
use crate::purpose::Purpose;

const ITEMS_PER_THREAD: usize = 1 << 14;
const MAX_BATCH_ITEMS: usize = 1 << 20;
const MAX_BATCH_LEN: usize = 1 << 26;

pub(super) struct Encoder<'a> {
    pub(super) key: &'a PrivateKey,
    pub(super) rules: Rules,
    pub(super) purpose: Purpose,
    pub(super) share: Share,
    pub(super) observer: &'a Observer,
}

/// What is known of all the texts, in the share or not.
pub(super) struct Input {
    pub(super) texts: u64,
    /// Only shares of a larger input need it.
    hash: Transcript,
}

impl Encoder<'_> {
    pub(super) fn encode(&self, texts: &mut dyn Texts, sorter: &mut Sorter) -> Result<Input> {
        let mut input = Input { texts: 0, hash: labels::transcript() };
        let (progress, mut done) = (self.observer.begin(Task::Encode, 0, None), 0);
        let (mut batch, mut is_last) = self.batch(texts, &mut input)?;
        while !batch.is_empty() {
            // An iterator need not go on giving `None`, so it is not asked again.
            let read =
                || if is_last { Ok((Vec::new(), true)) } else { self.batch(texts, &mut input) };
            let (next, tags) = alongside(read, || self.key.tags(&batch));
            done += tags.len() as u64;
            progress.reach(done);
            tags.into_iter().try_for_each(|tag| sorter.push(tag))?;
            (batch, is_last) = next?;
        }
        drop(progress);
        texts.finish(self.rules)?;
        Ok(input)
    }

    /// The next items, and whether the texts have ended.
    fn batch(
        &self,
        texts: &mut dyn Texts,
        input: &mut Input,
    ) -> Result<(Vec<Secret<Vec<u8>>>, bool)> {
        let size = (ITEMS_PER_THREAD * rayon::current_num_threads()).min(MAX_BATCH_ITEMS);
        let (mut batch, mut len) = (Vec::with_capacity(size), 0);
        while batch.len() < size && len < MAX_BATCH_LEN {
            let Some(text) = texts.next_text()? else { return Ok((batch, true)) };
            input.texts += 1;
            if self.share != Share::ALL {
                input.hash.absorb(labels::ITEM, &text);
            }
            if input.texts % self.share.count != self.share.index {
                continue;
            }
            let items = self.purpose.items(self.rules, &text);
            let made = items.as_ref().map(|[item, _]| item.is_some()).map_err(|error| *error);
            texts.review(self.rules, &text, made)?;
            let items = items.map_err(|error| {
                Error::from(ErrorKind::Text(error)).at(format_args!("text {}", input.texts))
            })?;
            for item in items.into_iter().flatten() {
                len += item.capacity();
                batch.push(item);
            }
        }
        Ok((batch, false))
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
fn alongside<T>(read: impl FnOnce() -> T, tags: impl FnOnce() -> Vec<Tag> + Send) -> (T, Vec<Tag>) {
    if rayon::current_num_threads() == 1 {
        return (read(), tags());
    }
    let mut computed = Vec::new();
    let read = rayon::in_place_scope(|scope| {
        scope.spawn(|_| computed = tags());
        read()
    });
    (read, computed)
}
