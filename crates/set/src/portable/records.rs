//! The last version seen, in storage that several clients may share with no lock.
//!
//! A record is named by its manifest's id, so none is ever overwritten. A client stores its own before it deletes
//! those that it has checked it against. So a slow client cannot set a quicker one back.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use base16ct::HexDisplay;
use ovuf::set::Manifest;

use super::{Context, Platform, Route};
use crate::error::{Error, ErrorKind, Result};
use crate::labels;
use crate::machine::{MANIFEST, Version};
use crate::policy::{Judge, scope};

pub(super) const ENDING: &str = ".seen";
/// So many times another client may replace a record between our list and our reading.
const RACES: usize = 8;

type Records = Vec<(String, Manifest)>;

impl<P: Platform> Context<P> {
    /// Fetches the manifest, and records the version that it returns.
    pub(super) async fn accept(&self, latest: Option<&Version>) -> Result<Version> {
        let fetch = async |name: &str| self.file(Route::Host, name, Manifest::MAX_LEN).await;
        let (file, publisher) = (fetch(MANIFEST).await?, self.settings.expected.publisher());
        let at_the_host = |error: Error| error.at(self.show(MANIFEST));
        let offered = publisher.open(&file).map_err(|kind| at_the_host(kind.into()))?;

        // With only the record of this location, a host could roll a set back by moving it. With only that of its
        // name, by renaming it.
        let of_name = |set: &Manifest| {
            scope(publisher.verifying_key(), labels::NAME, set.contents().name().as_bytes())
        };
        let (mut records, mut expected) =
            (self.records(&self.scope).await?, self.settings.expected.clone());
        let last = records.iter().map(|(_, last)| last).max_by_key(|last| last.epoch()).cloned();
        if let Some(last) = last {
            expected = expected.implied_name(last.contents().name());
            if of_name(&last) != of_name(&offered) {
                records.extend(self.records(&of_name(&last)).await?);
            }
        }
        records.extend(self.records(&of_name(&offered)).await?);

        let (recorded, now) =
            (records.iter().map(|(_, seen)| seen.clone()).collect(), self.platform.now());
        let judge = Judge { expected: &expected, recorded, latest, may_lag: true, now, fetch };
        let version = judge.accept(&offered).await.map_err(at_the_host)?;
        for scope in [&self.scope, &of_name(version.manifest())] {
            self.replace(scope, &records, version.manifest()).await.map_err(no_cache)?;
        }
        Ok(version)
    }

    /// A record that cannot be read is an error, since it may have been of a later version.
    async fn records(&self, scope: &str) -> Result<Records> {
        'list: for _ in 0..RACES {
            let (names, mut records) = (self.platform.list().await.map_err(no_cache)?, Vec::new());
            for name in
                names.into_iter().filter(|name| name.starts_with(scope) && name.ends_with(ENDING))
            {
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

    async fn replace(&self, scope: &str, records: &Records, manifest: &Manifest) -> Result<()> {
        let own = format!("{scope}.{:x}{ENDING}", HexDisplay(manifest.id()));
        let names = || records.iter().map(|(name, _)| name).filter(|name| name.starts_with(scope));
        if !names().any(|name| *name == own) {
            self.platform.store(&own, manifest.as_bytes()).await?;
        }
        for name in names().filter(|name| **name != own) {
            self.platform.remove(name).await?;
        }
        Ok(())
    }
}

pub(super) fn no_cache(error: Error) -> Error {
    error.causing(ErrorKind::NoCache)
}
