//! A client's texts, and the distinct items that they come to.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use ovuf::set::Rules;
use tacita_core::Prg;

use crate::set::items::{self, Bytes, MAX_QUERY_ITEMS, Texts};
use crate::set::labels;

const MAX_TOTAL_LEN: usize = 1 << 30;

const HASHED_TWICE: &str = "they are hashed again unless you give --digests";

#[derive(Default)]
pub(super) struct Questions {
    /// Each distinct text in input order, with its item's place. A rule can give two texts one item.
    texts: Vec<(Bytes, usize)>,
    items: Vec<Bytes>,
}

impl Questions {
    pub(super) fn read(
        mut texts: Texts,
        rules: Rules,
        digests: bool,
        rng: &mut Prg,
    ) -> Result<Self> {
        ensure!(rules.hashes() || !digests, "--digests is for a set published under sha1 or ntlm");
        // Tables are indexed by a salted hash, which shows only which texts are equal.
        let mut salted = labels::transcript();
        salted.absorb(labels::SALT, &rng.bytes::<32>());
        let hash = |bytes: &[u8]| salted.clone().absorb(labels::ITEM, bytes).digest(labels::ID);

        let (mut questions, mut total_len) = (Self::default(), 0);
        let (mut seen, mut places) = (HashSet::new(), HashMap::new());
        while let Some(text) = texts.next()? {
            let item = texts.item(rules, &text, digests)?;
            let Some(item) = item.filter(|_| seen.insert(hash(&text))) else { continue };
            total_len += text.len();
            ensure!(
                seen.len() <= MAX_QUERY_ITEMS && total_len <= MAX_TOTAL_LEN,
                "{}: a query has at most {MAX_QUERY_ITEMS} items and 1 GiB: split the file",
                texts.place()
            );
            let place = *places.entry(hash(&item)).or_insert_with(|| {
                questions.items.push(item);
                questions.items.len() - 1
            });
            questions.texts.push((text, place));
        }
        texts.warn((rules.hashes() && !digests).then_some(HASHED_TWICE));
        Ok(questions)
    }

    pub(super) fn len(&self) -> usize {
        self.texts.len()
    }

    pub(super) fn items(&self) -> Vec<&[u8]> {
        self.items.iter().map(|item| item.as_slice()).collect()
    }

    /// The texts whose items were found.
    pub(super) fn matches(&self, found: &[bool]) -> Vec<String> {
        let matching = self.texts.iter().filter(|(_, place)| found[*place]);
        matching.map(|(text, _)| items::to_text(text)).collect()
    }
}
