//! When a lookup that has failed moves on: to a newer version, or from rows to a download.

use alloc::vec::Vec;
use core::mem;

use super::Fetch;
use crate::error::{Error, ErrorKind, Result};
use crate::machine::{Set, Version};
use crate::refusal::Refusal;
use crate::tables::{Offer, Table};

/// So many times a lookup moves on before it gives up.
const RESTARTS: usize = 5;

/// A lookup that can be tried in one version after another.
pub(crate) trait Attempt {
    /// Gets all that it needs from others.
    async fn ask(&mut self, version: &Version, shunned: &mut Shunned) -> Result<Set>;

    async fn refresh(&mut self) -> Result<Version>;

    /// Whether it will download the shunned tables' segments, in place of failing for this reason.
    fn fall_back(&self, version: &Version, shunned: &Shunned, reason: &Error) -> bool;
}

/// The tables that a lookup can get no rows of.
#[derive(Default)]
pub(crate) struct Shunned {
    /// Those that the last try failed on.
    failed: Vec<[u8; 32]>,
    /// Those whose segments it downloads for that reason.
    all: Vec<[u8; 32]>,
}

impl Shunned {
    pub(crate) fn allows(&self, offer: &Offer) -> bool {
        !self.all.contains(offer.id())
    }

    /// No server has this table.
    pub(crate) fn lack(&mut self, offer: &Offer) {
        self.failed.push(*offer.id());
    }

    pub(crate) fn ensure_none_lacks(&self) -> Result<()> {
        Ok(self.failed.is_empty().then_some(()).ok_or(ErrorKind::NoRetrieval)?)
    }

    /// Whoever copied the set to its host may have left the tables out.
    pub(crate) fn note_download(&mut self, error: &Error, offers: &[Offer]) {
        self.failed.extend(offers.iter().map(Offer::id).filter(|_| error.is_missing_file()));
    }

    /// A proxy may pass the question whether there are rows, and not the request for them. A lie stays an error.
    pub(crate) fn note_exchange(&mut self, error: &Error, table: Option<[u8; 32]>, set: &Set) {
        match table.filter(|_| !matches!(error.kind(), ErrorKind::WrongRows(_))) {
            Some(table) if self.all.is_empty() => self.failed.push(table),
            Some(_) => self.failed.extend(set.tables.iter().map(Table::id)),
            None => {}
        }
    }
}

/// No failure here depends on the items, so neither does the choice to try again.
pub(crate) async fn persist(
    attempt: &mut impl Attempt,
    mut version: Version,
    may_move: bool,
    fetch: Fetch,
) -> Result<Set> {
    let (mut shunned, mut restarts) = (Shunned::default(), 0..RESTARTS);
    loop {
        let error = match attempt.ask(&version, &mut shunned).await {
            Err(error) if restarts.next().is_some() => error,
            last => return last,
        };
        let failed = mem::take(&mut shunned.failed);
        if may_move && (is_of_the_key(&error) || is_of_the_files(&error)) {
            let latest = attempt.refresh().await?;
            let [old, new] = [&version, &latest].map(Version::manifest);
            let has_new_key = old.contents().key() != new.contents().key();
            if old.id() != new.id() && (has_new_key || !is_of_the_key(&error)) {
                version = latest;
                continue;
            }
        }
        shunned.all.extend(&failed);
        if failed.is_empty()
            || fetch != Fetch::Auto
            || !attempt.fall_back(&version, &shunned, &error)
        {
            return Err(error);
        }
    }
}

/// The publisher may have rotated its key since the manifest was read.
fn is_of_the_key(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Refused(Refusal::UnknownKey | Refusal::WornKey))
}

/// Or it may have compacted the set, which deletes earlier files and tables.
fn is_of_the_files(error: &Error) -> bool {
    error.is_missing_file()
        || matches!(
            error.kind(),
            ErrorKind::NoRetrieval | ErrorKind::Refused(Refusal::UnknownTable)
        )
}
