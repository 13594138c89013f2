//! A client's texts, and the distinct items that they come to.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use ovuf::Protocol;
use ovuf::set::Rules;
use tacita_core::{Prg, Secret};

use crate::error::{Error, ErrorKind, Result};
use crate::labels;
use crate::policy::Fetch;
use crate::purpose::{Purpose, Region};

type Bytes = Secret<Vec<u8>>;

/// The texts to look up, and how. Any list of strings or bytes converts into one.
///
/// The set's rules are applied to each text, so give a password as it was typed. The query keeps one copy
/// of the texts, which its clones share and which is wiped with the last of them.
///
/// ```
/// use tacita_set::Query;
///
/// // The server will see 100 items, and not 2.
/// let query = Query::from(["hunter2", "correct horse"]).pad(100);
/// assert_eq!(format!("{query:?}"), "Query(..)");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Query {
    pub(crate) texts: Arc<[Bytes]>,
    pub(crate) pad: usize,
    pub(crate) protocol: Protocol,
    pub(crate) is_for_evidence: bool,
    purpose: Purpose,
    region: Option<Region>,
}

/// A query under a set's rules.
pub(crate) struct Questions {
    pub(crate) query: Query,
    /// One for each text.
    pub(crate) entries: Vec<Entry>,
    /// Each item once, so that a repeat costs no quota. A rule can give two texts one item.
    pub(crate) items: Vec<Bytes>,
}

pub(crate) struct Entry {
    /// Where the text's [items](Purpose::items) are among all.
    pub(crate) places: [Option<usize>; 2],
    /// The text has an item, and no earlier text is the same.
    pub(crate) is_new: bool,
}

impl Query {
    /// The most that [`pad`](Self::pad) can be.
    pub const MAX_PAD: usize = 1 << 24;

    /// Asks about at least so many items, so that the server does not learn how few there are. They all
    /// count against a quota.
    pub fn pad(self, items: usize) -> Self {
        Self { pad: items, ..self }
    }

    /// Says that the texts are digests in hex already, for a set that lists digests.
    pub fn digests(self) -> Self {
        Self { purpose: Purpose::AskDigests, ..self }
    }

    /// For a set of phone numbers, reads those with no calling code as this country's.
    pub fn region(self, region: Region) -> Self {
        Self { region: Some(region), ..self }
    }

    /// Says that [evidence](crate::Answers::evidence) will be wanted, for which a client downloads the set.
    ///
    /// # Security
    /// Decide this before the lookup. To download only after a finding would show the finding.
    pub fn for_evidence(self) -> Self {
        Self { is_for_evidence: true, ..self }
    }

    /// Runs another protocol than [`Protocol::Vole`] on a set of the paper's function. A set of the VOPRF has
    /// only its own.
    ///
    /// # Security
    /// Under [`Protocol::Paper`], the server can test one guess at each item.
    pub fn protocol(self, protocol: Protocol) -> Self {
        Self { protocol, ..self }
    }

    /// How a client that would fetch so must fetch for this query.
    pub(crate) fn fetch(&self, usual: Fetch) -> Result<Fetch> {
        match usual {
            _ if !self.is_for_evidence => Ok(usual),
            Fetch::Private => {
                Err(Error::setting("evidence needs the whole set, and not rows of it"))
            }
            _ => Ok(Fetch::Download),
        }
    }

    fn new(texts: Vec<Bytes>) -> Self {
        Self {
            texts: texts.into(),
            pad: 0,
            protocol: Protocol::Vole,
            is_for_evidence: false,
            purpose: Purpose::Ask,
            region: None,
        }
    }
}

impl<I: IntoIterator<Item: AsRef<[u8]>>> From<I> for Query {
    fn from(texts: I) -> Self {
        Self::new(texts.into_iter().map(|text| Secret::new(text.as_ref().into())).collect())
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Query(..)")
    }
}

impl Questions {
    pub(crate) fn new(query: Query, rules: Rules, prg: &mut Prg) -> Result<Self> {
        if query.pad > Query::MAX_PAD {
            return Err(Error::setting(format!("padding is at most {} items", Query::MAX_PAD)));
        }
        if query.purpose == Purpose::AskDigests && !rules.hashes() {
            return Err(Error::setting("the query has digests, and the set lists none"));
        }
        // The tables are ordered by a salted hash, so their branches show only which texts are equal.
        let mut salted = labels::transcript();
        salted.absorb(labels::SALT, &*Secret::new(prg.bytes::<32>()));
        let hash = |bytes: &[u8]| salted.clone().absorb(labels::ITEM, bytes).digest(labels::ID);

        let (mut seen, mut known) = (BTreeSet::new(), BTreeMap::new());
        let (mut entries, mut items) = (Vec::with_capacity(query.texts.len()), Vec::new());
        for (number, text) in (1u64..).zip(&*query.texts) {
            let own = query.purpose.items(rules, query.region, text).map_err(|error| {
                Error::from(ErrorKind::Text(error)).at(format_args!("text {number}"))
            })?;
            let mut place = |item: Bytes| {
                *known.entry(hash(&item)).or_insert_with(|| {
                    items.push(item);
                    items.len() - 1
                })
            };
            let places = match own {
                [Some(first), second] => [Some(place(first)), second.map(place)],
                [None, _] => [None; 2],
            };
            entries.push(Entry { places, is_new: places[0].is_some() && seen.insert(hash(text)) });
        }
        Ok(Self { query, entries, items })
    }

    /// How many items a server sees.
    pub(crate) fn padded_len(&self) -> usize {
        self.items.len().max(self.query.pad)
    }
}
