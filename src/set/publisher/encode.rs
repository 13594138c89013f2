//! From a file of items to their tags, on all threads and in bounded memory.

use anyhow::Result;
use ovuf::set::Rules;
use ovuf::{PrivateKey, Tag};
use tacita_core::Transcript;

use super::sorter::Sorter;
use crate::args::set::Share;
use crate::output;
use crate::set::items::{Bytes, Purpose, Texts};
use crate::set::labels;

const ITEMS_PER_THREAD: usize = 1 << 14;
const MAX_BATCH_ITEMS: usize = 1 << 20;
const MAX_BATCH_LEN: usize = 1 << 26;

struct Batches<'a> {
    texts: &'a mut Texts,
    rules: Rules,
    purpose: Purpose,
    share: Share,
    position: u64,
    /// Of every text, in this share or not. Only shards need it.
    hash: Transcript,
}

/// Returns a fingerprint that is the same for all shares of one input, and tells nothing without the key.
pub(super) fn encode(
    texts: &mut Texts,
    rules: Rules,
    purpose: Purpose,
    share: Share,
    key: &PrivateKey,
    sorter: &mut Sorter,
) -> Result<Tag> {
    let mut batches =
        Batches { texts, rules, purpose, share, position: 0, hash: labels::transcript() };
    let progress = output::counter("Items encoded");
    let mut batch = batches.next()?;
    while !batch.is_empty() {
        let items: Vec<_> = batch.iter().map(|item| item.as_slice()).collect();
        let (next, tags) = rayon::join(|| batches.next(), || key.tags(&items));
        progress.inc(tags.len() as u64);
        tags.into_iter().try_for_each(|tag| sorter.push(tag))?;
        batch = next?;
    }
    drop(progress);
    batches.texts.finish(rules, purpose)?;
    Ok(key.tags(&[batches.hash.digest(labels::ID)])[0])
}

impl Batches<'_> {
    fn next(&mut self) -> Result<Vec<Bytes>> {
        let size = (ITEMS_PER_THREAD * rayon::current_num_threads()).min(MAX_BATCH_ITEMS);
        let (mut items, mut len) = (Vec::with_capacity(size), 0);
        while items.len() < size
            && len < MAX_BATCH_LEN
            && let Some(text) = self.texts.next()?
        {
            self.position += 1;
            if self.share != Share::ALL {
                self.hash.absorb(labels::ITEM, &text.bytes);
            }
            if self.position % self.share.count != self.share.index {
                continue;
            }
            for item in self.texts.items(self.rules, self.purpose, &text)?.into_iter().flatten() {
                len += item.capacity();
                items.push(item);
            }
        }
        Ok(items)
    }
}
