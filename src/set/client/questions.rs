//! A client's texts, and the distinct items that they come to.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter;

use anyhow::{Result, ensure};
use ovuf::set::Rules;
use tacita_core::Prg;

use crate::args::set::Items;
use crate::set::items::{Bytes, Limits, Purpose, Text, Texts};
use crate::set::labels;

/// A query holds its items in memory. So many fill a spreadsheet, and would send 3 GB.
const LIMITS: Limits = Limits { lines: 1 << 20, mebibytes: 128 };

/// A whole file, read before the set's rules are known.
pub(super) struct Input {
    file: Texts,
    texts: Vec<Text>,
}

#[derive(Default)]
pub(super) struct Questions {
    /// Each distinct text in input order, with the places of its items. A rule can give two texts one item.
    texts: Vec<(Bytes, [Option<usize>; 2])>,
    items: Vec<Bytes>,
}

impl Input {
    pub(super) fn read(args: &Items) -> Result<Self> {
        let mut file = Texts::open(&args.path, &args.format, LIMITS)?;
        let texts = iter::from_fn(|| file.next().transpose()).collect::<Result<_>>()?;
        Ok(Self { file, texts })
    }

    pub(super) fn into_questions(
        self,
        rules: Rules,
        digests: bool,
        rng: &mut Prg,
    ) -> Result<Questions> {
        ensure!(rules.hashes() || !digests, "--digests is for a set published under sha1 or ntlm");
        let purpose = if digests { Purpose::AskDigests } else { Purpose::Ask };
        // Tables are indexed by a salted hash, which shows only which texts are equal.
        let mut salted = labels::transcript();
        salted.absorb(labels::SALT, &rng.bytes::<32>());
        let hash = |bytes: &[u8]| salted.clone().absorb(labels::ITEM, bytes).digest(labels::ID);

        let (Self { mut file, texts }, mut questions) = (self, Questions::default());
        let (mut seen, mut places) = (HashSet::new(), HashMap::new());
        for text in texts {
            let items = file.items(rules, purpose, &text)?;
            if items[0].is_none() || !seen.insert(hash(&text.bytes)) {
                continue;
            }
            let mut place = |item: Bytes| {
                *places.entry(hash(&item)).or_insert_with(|| {
                    questions.items.push(item);
                    questions.items.len() - 1
                })
            };
            let places = items.map(|item| item.map(&mut place));
            questions.texts.push((text.bytes, places));
        }
        file.finish(rules, purpose)?;
        file.ensure_items(true)?;
        Ok(questions)
    }
}

impl Questions {
    pub(super) fn len(&self) -> usize {
        self.texts.len()
    }

    pub(super) fn items(&self) -> Vec<&[u8]> {
        self.items.iter().map(|item| item.as_slice()).collect()
    }

    /// The places of the items that decide: for each text the one that was found, or else its first.
    pub(super) fn deciding(&self, found: &[bool]) -> Vec<usize> {
        let deciding = self.texts.iter().filter_map(|(_, places)| {
            places.iter().flatten().copied().find(|&place| found[place]).or(places[0])
        });
        deciding.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The texts whose items were found.
    pub(super) fn into_matches(mut self, found: &[bool]) -> Vec<Bytes> {
        self.texts.retain(|(_, places)| places.iter().flatten().any(|&place| found[place]));
        self.texts.into_iter().map(|(text, _)| text).collect()
    }
}
