//! A segment's table, from which a client retrieves the row of its tag in place of a download.
//!
//! The [publisher](crate::publisher) and the [server](crate::server) do all of this themselves. It is here, with no
//! I/O, for programs that keep a set in some other way. [`tacita_pir`] has the cryptography.

mod blocks;
mod offer;
mod responder;

use alloc::vec::Vec;

use ovuf::set::{Segment, Source};
use tacita_pir::Draft;
pub use tacita_pir::Table;

pub(crate) use self::blocks::Blocks;
pub use self::offer::Offer;
pub use self::responder::Responder;
use crate::error::{Error, Result};
use crate::share::Share;

/// Prepares a segment's table, unless it is too small or too large for one. Returns the segment as a manifest
/// must now list it, and the contents of [the table's file](Offer::file).
///
/// # Errors
/// [`ErrorKind::Set`](crate::ErrorKind::Set) if the files are not the segment's, or the source's.
pub fn prepare(
    segment: &Segment,
    files: &(impl Source<Error: Into<Error>> + Sync),
) -> Result<Option<(Segment, Vec<u8>)>> {
    let read = |file: &str, offset, buffer: &mut [u8]| {
        files.read(file, offset, buffer).map_err(Into::into)
    };
    let Some(blocks) = Blocks::measure(segment, &read)? else { return Ok(None) };
    finish(segment, blocks.draft(Share::ALL, &|_| {})?).map(Some)
}

/// [`prepare`], from a draft that has every block.
pub(crate) fn finish(segment: &Segment, draft: Draft) -> Result<(Segment, Vec<u8>)> {
    let blocks = draft.shape().blocks();
    let (id, file) = draft.finish()?;
    Ok((segment.with_table(blocks, id)?, file))
}
