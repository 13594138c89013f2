//! The checked files and tables that a portable client holds, and their copies in storage.
//!
//! A copy only spares a download. It is checked whenever it is loaded, and a failure to store it is no error.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use base16ct::HexDisplay;
use ovuf::set::{Files, Segment, Source};

use super::exchanges::Hosts;
use super::records::{self, no_cache};
use super::{Context, Platform, Route};
use crate::error::{Error, Result};
use crate::machine::{Set, Version};
use crate::policy::{Fetch, parse_spent, record_spent};
use crate::set::files_of;
use crate::tables::{Offer, Table};
use crate::task::Task;

#[derive(Default)]
pub(super) struct Stock {
    segments: Segments,
    tables: Vec<Table>,
    pub(super) hosts: Hosts,
    /// The version that all of this was last trimmed to.
    swept_for: Option<[u8; 32]>,
    pub(super) downloaded: u64,
}

/// By the name of either file, both files of a segment that has passed its check.
#[derive(Clone, Default)]
struct Segments(BTreeMap<String, Arc<Files>>);

impl Stock {
    /// The segments whose rows a query of so many items had better retrieve.
    pub(super) async fn choose(
        &self,
        context: &Context<impl Platform>,
        version: &Version,
        fetch: Fetch,
        items: u64,
    ) -> Result<Vec<Offer>> {
        let (set, mut paying) = (version.manifest().contents(), Vec::new());
        let fits = len_of(set.segments().iter()) <= context.settings.max_download;
        for offer in Offer::all(set)
            .filter(|offer| fetch == Fetch::Auto && !self.segments.has(offer.segment()))
        {
            let stored = context.platform.list().await.map_err(no_cache)?;
            let lacks =
                |name: &str, len| if stored.contains(&context.stored(name)) { 0 } else { len };
            if !fits || offer.pays(items, lacks, context.spent(&offer).await) {
                paying.push(offer);
            }
        }
        fetch.choose(set, |offer| paying.contains(offer))
    }

    /// Whether the query server has this table, or else the set's own host.
    pub(super) async fn locate(
        &mut self,
        context: &Context<impl Platform>,
        offer: &Offer,
    ) -> Result<bool> {
        for route in [Route::Server, Route::Host] {
            if !self.hosts.contains_key(offer.id()) && context.has_table(route, offer.id()).await? {
                self.hosts.insert(*offer.id(), route);
            }
        }
        Ok(self.hosts.contains_key(offer.id()))
    }

    /// Gets and checks these tables, and the files of all other segments.
    pub(super) async fn prepare(
        &mut self,
        context: &Context<impl Platform>,
        version: &Version,
        offers: &[Offer],
    ) -> Result<Set> {
        self.sweep(context, version).await;
        let retrieved = |segment: &&Segment| offers.iter().any(|offer| offer.segment() == *segment);
        let downloads =
            || version.manifest().contents().segments().iter().filter(|s| !retrieved(s));
        let (len, most) = (len_of(downloads()), context.settings.max_download);
        if len > most {
            let text = format!("it would download {len} bytes of the set, and its limit is {most}");
            return Err(Error::setting(text));
        }
        for offer in offers {
            if !self.tables.iter().any(|table| offer.is_for(table)) {
                let (name, len) = offer.file();
                let read = |files: &Files| offer.read(files.get(&name).map_or(&[], |file| file));
                let (table, _) = self.get(context, &[(&name, len)], read).await?;
                self.tables.push(table);
            }
        }
        for segment in downloads() {
            if !self.segments.has(segment) {
                let ((), files) = self
                    .get(context, &files_of(segment), |files| Ok(segment.check(files)?))
                    .await?;
                let files = Arc::new(files);
                self.segments.0.extend(files.keys().map(|name| (name.clone(), Arc::clone(&files))));
            }
        }
        let tables =
            self.tables.iter().filter(|table| offers.iter().any(|offer| offer.is_for(table)));
        Ok(version.retrieving(tables.cloned()).assume_checked(self.segments.clone()))
    }

    /// From storage if they pass `check`, and else from the host.
    async fn get<T>(
        &mut self,
        context: &Context<impl Platform>,
        wanted: &[(&str, u64)],
        check: impl Fn(&Files) -> Result<T>,
    ) -> Result<(T, Files)> {
        let (platform, mut files) = (&context.platform, Files::new());
        let check = |files: &Files| {
            platform.report(Task::Check, 0, wanted.iter().map(|(_, len)| len).sum());
            check(files)
        };
        for &(name, _) in wanted {
            let copy = platform.load(&context.stored(name)).await.ok().flatten();
            files.extend(copy.map(|copy| (name.into(), copy)));
        }
        if files.len() == wanted.len()
            && let Ok(checked) = check(&files)
        {
            return Ok((checked, files));
        }
        files.clear();
        for &(name, len) in wanted {
            let limit = usize::try_from(len).map_err(Error::setting)?;
            let mut file = context.file(Route::Download, name, limit).await?;
            file.truncate(limit);
            self.downloaded += len;
            files.insert(name.into(), file);
        }
        let place = wanted.last().map(|(name, _)| context.show(name)).unwrap_or_default();
        let checked = check(&files).map_err(|error| error.at(place))?;
        for (name, file) in &files {
            let _ = platform.store(&context.stored(name), file).await;
        }
        Ok((checked, files))
    }

    /// Lets go of what a version does not need.
    async fn sweep(&mut self, context: &Context<impl Platform>, version: &Version) {
        let manifest = version.manifest();
        if self.swept_for.replace(*manifest.id()) == Some(*manifest.id()) {
            return;
        }
        let offers: Vec<_> = Offer::all(manifest.contents()).collect();
        let files =
            || manifest.contents().segments().iter().flat_map(files_of).map(|(name, _)| name);
        self.segments.0.retain(|held, _| files().any(|name| name == held));
        self.tables.retain(|table| offers.iter().any(|offer| offer.is_for(table)));
        self.hosts.retain(|id, _| offers.iter().any(|offer| offer.id() == id));

        let of_tables = offers
            .iter()
            .flat_map(|offer| [context.stored(&offer.file().0), context.record_of(offer)]);
        let needed: Vec<_> = files().map(|name| context.stored(name)).chain(of_tables).collect();
        for name in context.platform.list().await.unwrap_or_default() {
            if name.starts_with(&context.scope)
                && !name.ends_with(records::ENDING)
                && !needed.contains(&name)
            {
                let _ = context.platform.remove(&name).await;
            }
        }
    }
}

impl<P: Platform> Context<P> {
    /// Notes that each of these tables has given rows for so many items.
    pub(super) async fn spend(&self, offers: &[Offer], items: u64) {
        for offer in offers {
            let record = record_spent(self.spent(offer).await.saturating_add(offer.cost(items)));
            let _ = self.platform.store(&self.record_of(offer), record.as_bytes()).await;
        }
    }

    async fn spent(&self, offer: &Offer) -> u64 {
        parse_spent(
            &self.platform.load(&self.record_of(offer)).await.ok().flatten().unwrap_or_default(),
        )
    }

    fn record_of(&self, offer: &Offer) -> String {
        format!("{}.{:x}.spent", self.scope, HexDisplay(offer.id()))
    }

    fn stored(&self, file: &str) -> String {
        format!("{}.{file}", self.scope)
    }
}

impl Segments {
    fn has(&self, segment: &Segment) -> bool {
        self.0.contains_key(segment.data_file().0)
    }
}

impl Source for Segments {
    type Error = ovuf::Error;

    fn read(&self, file: &str, offset: u64, buffer: &mut [u8]) -> Result<(), ovuf::Error> {
        self.0.get(file).ok_or(ovuf::Error::ChangedSet)?.read(file, offset, buffer)
    }
}

pub(super) fn len_of<'a>(segments: impl Iterator<Item = &'a Segment>) -> u64 {
    segments.flat_map(files_of).map(|(_, len)| len).fold(0, u64::saturating_add)
}
