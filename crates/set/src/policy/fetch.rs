//! The choice between a download and private retrieval.

use alloc::vec::Vec;
use core::str::FromStr;

use ovuf::set::Contents;

use crate::error::{Error, ErrorKind, Result};
use crate::tables::Offer;

/// How a client gets what it needs of a large segment. Neither way shows anyone its items.
///
/// A segment of up to 256 KiB is always downloaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fetch {
    /// Whichever takes fewer bytes, given the query's size and what the cache holds. A client that keeps
    /// retrieving downloads once it has spent as much. If it can get no rows, it downloads.
    #[default]
    Auto,
    /// It downloads the segment, once.
    Download,
    /// It downloads the segment's table, once, and then retrieves a row for each item. If it cannot, it fails.
    Private,
}

impl Fetch {
    /// The segments whose rows to retrieve. `pays` is asked only if the cost decides.
    pub(crate) fn choose(
        self,
        set: &Contents,
        pays: impl Fn(&Offer) -> bool,
    ) -> Result<Vec<Offer>> {
        match self {
            Self::Auto => Ok(Offer::all(set).filter(pays).collect()),
            Self::Download => Ok(Vec::new()),
            Self::Private => {
                let large = set.segments().iter().filter(|segment| segment.rows().is_some());
                large.map(|segment| Ok(Offer::of(segment).ok_or(ErrorKind::NoTable)?)).collect()
            }
        }
    }
}

/// Takes `auto`, `download` or `private`.
impl FromStr for Fetch {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "download" => Ok(Self::Download),
            "private" => Ok(Self::Private),
            _ => Err(Error::setting("the ways to fetch are auto, download and private")),
        }
    }
}
