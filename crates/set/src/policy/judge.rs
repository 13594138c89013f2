//! Which version of a set to use, given the one that its host offers and those seen before.

use alloc::vec::Vec;

use ovuf::set::Manifest;

use crate::error::{Error, ErrorKind, Result};
use crate::machine::{Candidate, Expected, Followed, Version};

pub(crate) struct Judge<'a, F> {
    pub(crate) expected: &'a Expected,
    /// What the cache has recorded.
    pub(crate) recorded: Vec<Manifest>,
    /// The records were checked against each other when they were written. Two clients that race may fail to.
    pub(crate) is_settled: bool,
    /// The last version that this client accepted, which its cache may have lost.
    pub(crate) latest: Option<&'a Version>,
    /// The host is a web server, and not the publisher's own directory.
    pub(crate) may_lag: bool,
    pub(crate) now: u64,
    /// Gets an earlier manifest from the host, by its file's name.
    pub(crate) fetch: F,
}

impl<F: AsyncFn(&str) -> Result<Vec<u8>>> Judge<'_, F> {
    /// The version that was offered, or a later one that was seen before.
    pub(crate) async fn accept(&self, offered: &Manifest) -> Result<Version> {
        let latest = self.latest.map(Version::manifest);
        let seen: Vec<_> = self.recorded.iter().chain(latest).cloned().collect();
        let (candidate, seen) = match self.past_a_stale_copy(offered, &seen).await? {
            Some(newest) => (newest, &[][..]),
            None => (Candidate::verify(offered.as_bytes(), self.expected, self.now)?, &*seen),
        };
        self.follow(candidate, seen).await.map_err(|error| match error.kind() {
            ErrorKind::NotASuccessor(_) => error.at("it does not follow the version seen before"),
            _ => error.at("cannot follow the chain back to the version seen before"),
        })
    }

    /// An edge of a CDN may lag behind the one that was asked last time. The newest version seen then
    /// stands, for as long as it is valid. The host gains nothing: it could have sent that one again.
    async fn past_a_stale_copy(
        &self,
        offered: &Manifest,
        seen: &[Manifest],
    ) -> Result<Option<Candidate>> {
        let newest = seen.iter().max_by_key(|manifest| manifest.epoch());
        let newest = newest.filter(|newest| self.may_lag && newest.epoch() > offered.epoch());
        let Some(newest) = newest else { return Ok(None) };
        let Ok(candidate) = Candidate::verify(newest.as_bytes(), self.expected, self.now) else {
            return Ok(None);
        };
        for earlier in seen.iter().chain([offered]) {
            let Err(error) = self.descends(newest, earlier, offered).await else { continue };
            if earlier.contents().name() != newest.contents().name() {
                return Ok(None);
            }
            if let ErrorKind::Set(fork @ ovuf::Error::Fork(_)) = error.kind() {
                return Err(ErrorKind::NotASuccessor(*fork).into());
            }
            // A host that lags may lack the manifests between. So does a publisher that has started over, but
            // that one has signed its lower epoch later. This client's own memory may not have been checked
            // against the cache's records.
            let mut unchecked = (self.recorded.iter().filter(|_| !self.is_settled))
                .chain(self.latest.map(Version::manifest));
            if unchecked.any(|seen| seen.id() == earlier.id())
                || earlier.validity().start > newest.validity().start
            {
                return Ok(None);
            }
        }
        Ok(Some(candidate))
    }

    /// A host that lags has not yet archived the manifest that it offers.
    async fn descends(
        &self,
        newest: &Manifest,
        earlier: &Manifest,
        offered: &Manifest,
    ) -> Result<()> {
        let mut rest = newest.chain_to(earlier)?;
        while let Some(chain) = rest {
            let file = match chain.file() {
                name if name == offered.archive_name() => offered.as_bytes().into(),
                name => (self.fetch)(&name).await?,
            };
            rest = chain.step(&file)?;
        }
        Ok(())
    }

    async fn follow(&self, candidate: Candidate, seen: &[Manifest]) -> Result<Version, Error> {
        let mut followed = candidate.follow(seen)?;
        loop {
            match followed {
                Followed::Fetch(ancestry) => {
                    let earlier = (self.fetch)(&ancestry.file()).await?;
                    followed = ancestry.step(&earlier)?;
                }
                Followed::Done(version) => return Ok(version),
            }
        }
    }
}
