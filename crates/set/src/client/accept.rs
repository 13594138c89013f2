//! Judging the host's manifest by what the cache has recorded. All of this blocks.

use futures_util::FutureExt;
use tacita_system::now;

use super::cache::Cache;
use super::origin::Origin;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::machine::{Expected, Version};
use crate::policy::Judge;

/// Records the version that it returns. `latest` is the last one that this client accepted.
pub(super) fn accept(
    file: &[u8],
    (origin, cache): (&Origin, &Cache),
    expected: &Expected,
    latest: Option<&Version>,
    observer: &Observer,
) -> Result<Version> {
    let (last, offered) = (cache.last_here(), expected.publisher().open(file)?);
    let last_name = last.as_ref().map(|last| last.contents().name());
    let mut recorded = cache.records(offered.contents().name()).read()?;
    // The set may have been renamed, and have come further elsewhere under the name that it last had here.
    if let Some(name) = last_name.filter(|&name| name != offered.contents().name()) {
        recorded.extend(cache.records(name).read()?);
    }
    let (expected, may_lag) = match origin {
        Origin::Web(web) => (
            last_name
                .into_iter()
                .fold(expected.clone().implied_name(web.name()), Expected::implied_name),
            true,
        ),
        Origin::Disk(_) => (expected.clone(), false),
    };
    let fetch = async |file: &str| origin.read_manifest(file);
    let judge = Judge {
        expected: &expected,
        recorded,
        is_settled: true,
        latest,
        may_lag,
        now: now(),
        fetch,
    };
    // `fetch` blocks, so nothing is ever pending.
    let version = judge.accept(&offered).now_or_never().ok_or(ErrorKind::OutOfTurn)??;
    let used = version.manifest();
    if used.id() != offered.id() {
        observer.tell(Event::Stale { offered: offered.epoch(), used: used.epoch() });
    }
    cache.records(used.contents().name()).write(used)?;
    Ok(version)
}
