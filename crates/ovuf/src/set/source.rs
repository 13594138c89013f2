//! Where a set's files are read from.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use crate::Error;

/// A set's files: in memory, on disk or on a web server. Nothing read from it is trusted.
pub trait Source {
    /// A failure to read, or one of this crate's.
    type Error: From<Error>;

    /// Fills `buffer` from a file, starting at `offset`. No read is longer than 256 KiB.
    ///
    /// # Errors
    /// If the file is missing or too short.
    fn read(&self, file: &str, offset: u64, buffer: &mut [u8]) -> Result<(), Self::Error>;
}

/// Files in memory, by name.
pub type Files = BTreeMap<String, Vec<u8>>;

/// [`Source::read`], without the source's own type of error.
pub(super) type Read<'a> = dyn FnMut(&str, u64, &mut [u8]) -> Result<(), Error> + 'a;

/// Lends a source to `work`, which can then be compiled once, here, and not for each source in each program.
///
/// `work` must stop at a failed read. The caller then gets the source's own error.
pub(super) fn reading<S: Source, T>(
    source: &S,
    work: impl FnOnce(&mut Read<'_>) -> Result<T, Error>,
) -> Result<T, S::Error> {
    let mut failure = None;
    let result = work(&mut |file, offset, buffer| {
        source.read(file, offset, buffer).map_err(|error| {
            failure = Some(error);
            Error::ChangedSet
        })
    });
    result.map_err(|error| failure.unwrap_or_else(|| error.into()))
}

impl Source for Files {
    type Error = Error;

    fn read(&self, file: &str, offset: u64, buffer: &mut [u8]) -> Result<(), Error> {
        let part = || self.get(file)?.get(usize::try_from(offset).ok()?..)?.get(..buffer.len());
        let part = part().ok_or(Error::ChangedSet)?;
        buffer.copy_from_slice(part);
        Ok(())
    }
}
