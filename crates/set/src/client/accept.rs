//! Which version of a set to use, given the one that its host offers and those seen before.

use ovuf::set::Manifest;
use tacita_system::now;

use super::cache::Cache;
use super::origin::Origin;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::machine::{Candidate, Expected, Followed, Version};

pub(super) struct Judge<'a> {
    pub(super) origin: &'a Origin,
    pub(super) cache: &'a Cache,
    pub(super) expected: &'a Expected,
    /// The last version that this client accepted, which its cache may have lost.
    pub(super) latest: Option<&'a Version>,
    pub(super) observer: &'a Observer,
}

impl Judge<'_> {
    /// Takes the host's manifest, and records the version that it returns.
    pub(super) fn accept(&self, file: &[u8]) -> Result<Version> {
        let last = self.cache.last_here();
        let last_name = last.as_ref().map(|last| last.contents().name());
        let expected = self.expected_here(last_name);
        let offered = Manifest::from_bytes(file, expected.publisher().verifying_key());
        let offered = offered.map_err(ErrorKind::NotSigned)?;
        let mut seen = self.cache.records(offered.contents().name()).read()?;
        // The set may have been renamed, and have come further elsewhere under the name that it last had here.
        if let Some(name) = last_name.filter(|&name| name != offered.contents().name()) {
            seen.extend(self.cache.records(name).read()?);
        }
        seen.extend(self.latest.map(|latest| latest.manifest().clone()));

        let version = match self.past_a_stale_copy(&offered, &seen, &expected)? {
            Some(version) => version,
            None => self.follow(Candidate::verify(file, &expected, now())?, &seen)?,
        };
        self.cache.records(version.manifest().contents().name()).write(version.manifest())?;
        Ok(version)
    }

    fn expected_here(&self, last_name: Option<&str>) -> Expected {
        let mut expected = self.expected.clone();
        if let Origin::Web(web) = self.origin {
            expected = expected.implied_name(web.name());
            if let Some(name) = last_name {
                expected = expected.implied_name(name);
            }
        }
        expected
    }

    /// An edge of a CDN may lag behind the one that was asked last time. The newest version seen then
    /// stands, for as long as it is valid. The host gains nothing: it could have sent that one again.
    fn past_a_stale_copy(
        &self,
        offered: &Manifest,
        seen: &[Manifest],
        expected: &Expected,
    ) -> Result<Option<Version>> {
        let newest = seen.iter().max_by_key(|manifest| manifest.epoch());
        let Some(newest) = newest.filter(|newest| newest.epoch() > offered.epoch()) else {
            return Ok(None);
        };
        let candidate = Candidate::verify(newest.as_bytes(), expected, now());
        let (Origin::Web(_), Ok(candidate)) = (self.origin, candidate) else { return Ok(None) };
        let fetch = |file: &str| {
            if file == offered.archive_name() {
                Ok(offered.as_bytes().into())
            } else {
                self.origin.read_manifest(file)
            }
        };
        for earlier in seen.iter().chain([offered]) {
            let Err(error) = newest.check_follows(earlier, fetch) else { continue };
            if earlier.contents().name() != newest.contents().name() {
                return Ok(None);
            }
            if let ErrorKind::Set(fork @ ovuf::Error::Fork(_)) = error.kind() {
                return Err(ErrorKind::NotASuccessor(*fork).into());
            }
            // A host that lags may lack the manifests between. So does a publisher that has started over, but
            // that one has signed its lower epoch later. The cache's records were checked against each other
            // when they were written, and this client's own memory may not have been.
            let is_own = self.latest.is_some_and(|latest| latest.manifest().id() == earlier.id());
            if is_own || earlier.validity().start > newest.validity().start {
                return Ok(None);
            }
        }
        self.observer.tell(Event::Stale { offered: offered.epoch(), used: newest.epoch() });
        self.follow(candidate, &[]).map(Some)
    }

    fn follow(&self, candidate: Candidate, seen: &[Manifest]) -> Result<Version> {
        let walk = || -> Result<_> {
            let mut followed = candidate.follow(seen)?;
            loop {
                match followed {
                    Followed::Fetch(ancestry) => {
                        let earlier = self.origin.read_manifest(&ancestry.file())?;
                        followed = ancestry.step(&earlier)?;
                    }
                    Followed::Done(version) => return Ok(version),
                }
            }
        };
        walk().map_err(|error| match error.kind() {
            ErrorKind::NotASuccessor(_) => error.at("it does not follow the version seen before"),
            _ => error.at("cannot follow the chain back to the version seen before"),
        })
    }
}
