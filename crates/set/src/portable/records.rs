//! The last version seen, in storage that several clients may share with no lock.
//!
//! A record is named by its manifest's id, so none is ever overwritten. A client stores its own before it deletes
//! those that it has checked it against. So a slow client cannot set a quicker one back. Between the two it lists
//! the records again, so of two clients that accept versions at once, at least one checks the other's.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use base16ct::HexDisplay;
use ovuf::set::Manifest;

use super::{Context, Platform, Route};
use crate::error::{Error, ErrorKind, Result};
use crate::labels;
use crate::machine::{Expected, MANIFEST, Version};
use crate::policy::{Judge, scope};

pub(super) const ENDING: &str = ".seen";
/// So many times another client may replace a record while we read or judge them.
const RACES: usize = 8;

type Records = Vec<(String, Manifest)>;

impl<P: Platform> Context<P> {
    /// Fetches the manifest, and records the version that it returns.
    pub(super) async fn accept(&self, latest: Option<&Version>) -> Result<Version> {
        let fetch = async |name: &str| self.file(Route::Host, name, Manifest::MAX_LEN).await;
        let (file, publisher) = (fetch(MANIFEST).await?, self.settings.expected.publisher());
        let at_the_host = |error: Error| error.at(self.show(MANIFEST));
        let offered = publisher.open(&file).map_err(|kind| at_the_host(kind.into()))?;

        for _ in 0..RACES {
            let (records, expected, is_settled) = self.recall(&offered).await?;
            let (recorded, now) =
                (records.iter().map(|(_, seen)| seen.clone()).collect(), self.platform.now());
            let judge = Judge {
                expected: &expected,
                recorded,
                is_settled,
                latest,
                may_lag: true,
                now,
                fetch,
            };
            let version = judge.accept(&offered).await.map_err(at_the_host)?;
            if self.replace(&records, version.manifest()).await.map_err(no_cache)? {
                return Ok(version);
            }
        }
        Err(Error::caused(ErrorKind::NoCache, "other clients keep changing it"))
    }

    /// With only the record of this location, a host could roll a set back by moving it. With only that of its
    /// name, by renaming it. The last result is whether no scope has more than one.
    async fn recall(&self, offered: &Manifest) -> Result<(Records, Expected, bool)> {
        let (mut records, mut expected) =
            (self.records(&self.scope).await?, self.settings.expected.clone());
        let (mut is_settled, mut scopes) = (records.len() < 2, Vec::from([self.scope_of(offered)]));
        if let Some(last) = records.iter().map(|(_, last)| last).max_by_key(|last| last.epoch()) {
            expected = expected.implied_name(last.contents().name());
            scopes.push(self.scope_of(last));
            scopes.dedup();
        }
        for scope in scopes {
            let more = self.records(&scope).await?;
            is_settled &= more.len() < 2;
            records.extend(more);
        }
        Ok((records, expected, is_settled))
    }

    fn scope_of(&self, set: &Manifest) -> String {
        let signer = self.settings.expected.publisher().verifying_key();
        scope(signer, labels::NAME, set.contents().name().as_bytes())
    }

    /// A record that cannot be read is an error, since it may have been of a later version.
    async fn records(&self, scope: &str) -> Result<Records> {
        'list: for _ in 0..RACES {
            let (names, mut records) = (self.platform.list().await.map_err(no_cache)?, Vec::new());
            for name in names.into_iter().filter(|name| is_record(name, scope)) {
                let Some(bytes) = self.platform.load(&name).await.map_err(no_cache)? else {
                    continue 'list;
                };
                let manifest = self.settings.expected.publisher().open(&bytes).map_err(|_| {
                    let advice = "delete this, which records the last version seen";
                    Error::caused(ErrorKind::DamagedCache, advice).at(&name)
                })?;
                records.push((name, manifest));
            }
            return Ok(records);
        }
        Err(Error::caused(ErrorKind::NoCache, "it lists a record that it does not have"))
    }

    /// False if a record has appeared that `manifest` was not checked against. Then nothing is deleted.
    async fn replace(&self, checked: &Records, manifest: &Manifest) -> Result<bool> {
        let scopes = [&self.scope, &self.scope_of(manifest)];
        let own = scopes.map(|scope| format!("{scope}.{:x}{ENDING}", HexDisplay(manifest.id())));
        let is_checked = |name: &String| checked.iter().any(|(checked, _)| checked == name);
        for name in own.iter().filter(|name| !is_checked(name)) {
            self.platform.store(name, manifest.as_bytes()).await?;
        }
        let mut others = self.platform.list().await?;
        others.retain(|name| {
            scopes.iter().any(|scope| is_record(name, scope)) && !own.contains(name)
        });
        if !others.iter().all(is_checked) {
            return Ok(false);
        }
        for name in others {
            self.platform.remove(&name).await?;
        }
        Ok(true)
    }
}

fn is_record(name: &str, scope: &str) -> bool {
    name.starts_with(scope) && name.ends_with(ENDING)
}

pub(super) fn no_cache(error: Error) -> Error {
    error.causing(ErrorKind::NoCache)
}
