//! A version of a set together with its files.

use alloc::sync::Arc;
use core::fmt;

use ovuf::set::{Manifest, Segment, Source};

use crate::error::{Error, Result};
use crate::tables::{Offer, Table};

/// An accepted version of a set with its checked files: all that a lookup needs. Clones share both.
#[derive(Clone)]
pub struct Set {
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) files: AnySource,
    /// Of the segments whose rows are retrieved, and whose files are not needed.
    pub(crate) tables: Arc<[Table]>,
}

/// Any source, so that what reads a set is compiled once.
#[derive(Clone)]
pub(crate) struct AnySource(Arc<Read>);

type Read = dyn Fn(&str, u64, &mut [u8]) -> Result<()> + Send + Sync;

impl Set {
    /// Its manifest.
    #[must_use]
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub(crate) fn table_of(&self, segment: &Segment) -> Option<&Table> {
        table_of(&self.tables, segment)
    }
}

/// The names and lengths of a segment's files.
pub(crate) fn files_of(segment: &Segment) -> [(&str, u64); 2] {
    [segment.index_file(), segment.data_file()]
}

pub(crate) fn table_of<'a>(tables: &'a [Table], segment: &Segment) -> Option<&'a Table> {
    let offer = Offer::of(segment)?;
    tables.iter().find(|table| offer.is_for(table))
}

impl fmt::Debug for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Set").field("manifest", &self.manifest).finish_non_exhaustive()
    }
}

impl AnySource {
    pub(crate) fn new(source: impl Source<Error: Into<Error>> + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |file, offset, buffer| {
            source.read(file, offset, buffer).map_err(Into::into)
        }))
    }
}

impl Source for AnySource {
    type Error = Error;

    fn read(&self, file: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.0(file, offset, buffer)
    }
}

/// Cuts the name of a file that is named by a hash, such as `ID.data`, into the id and the rest.
#[cfg(feature = "std")]
pub(crate) fn split_file_name(name: &str) -> Option<(&str, &str)> {
    let is_id = |id: &str| id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.split_once('.').filter(|(id, _)| is_id(id))
}
