//! Files that show anyone whether some items were in one signed version of a set.
//!
//! ```
//! use std::fs::File;
//! use tacita_set::evidence::{self, Output};
//! use tacita_set::keys::PublisherKey;
//! use tacita_set::{Answers, Error};
//!
//! fn keep(answers: &Answers) -> Result<(), Error> {
//!     Output::create("found.evidence")?.write(answers)
//! }
//!
//! fn count_present(publisher: &PublisherKey) -> Result<usize, Error> {
//!     let verified = evidence::verify(File::open("found.evidence")?, publisher)?;
//!     Ok(verified.findings().filter(|finding| finding.is_found()).count())
//! }
//! ```

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use ovuf::set::{Evidence, Manifest};
use tacita_core::Secret;
use tacita_core::codec::{Header, Reader, Writer};
use tacita_system::files::{self, Draft, Readers};

use crate::answers::{Answer, Answers, Found};
use crate::error::{Error, ErrorKind, Result};
use crate::keys::PublisherKey;

const HEADER: Header = Header { kind: 0x69, version: 1 };
const MAX_ITEMS: usize = 1 << 24;
const CUT_SHORT: &str = "it is cut short";

/// A file that is known to be writable. Make it before the lookup, so that no quota is spent in vain.
#[derive(Debug)]
pub struct Output {
    draft: Draft,
    path: PathBuf,
}

/// What a file of evidence shows.
#[derive(Debug)]
pub struct Verified {
    manifest: Manifest,
    items: Vec<Secret<Vec<u8>>>,
    found: Found,
}

impl Output {
    /// Prepares to write `path`, in place of any earlier evidence there.
    ///
    /// # Errors
    /// [`ErrorKind::Io`] if it cannot be written, or holds something else.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::create_at(path.as_ref())
    }

    fn create_at(path: &Path) -> Result<Self> {
        let is_evidence = || File::open(path).is_ok_and(|mut file| read_header(&mut file).is_ok());
        let is_replaceable =
            |found: Metadata| found.is_file() && (found.len() == 0 || is_evidence());
        if !path.metadata().is_ok_and(is_replaceable) {
            files::ensure_absent(path)?;
        }
        Ok(Self { draft: Draft::beside(path, Readers::Owner)?, path: path.into() })
    }

    /// Writes the manifest and [the evidence](Answers::evidence), whole or not at all.
    ///
    /// # Security
    /// The file reveals the items, and their labels.
    ///
    /// # Errors
    /// [`ErrorKind::Io`], or [`ErrorKind::Set`] if the set's files have changed since the lookup.
    pub fn write(mut self, answers: &Answers) -> Result<()> {
        let (manifest, pieces) = (answers.manifest().as_bytes(), answers.evidence());
        self.draft.write(&Writer::new(HEADER).string(manifest).count(pieces.len()).finish())?;
        for piece in pieces {
            let piece = Secret::new(piece?.to_bytes());
            self.draft.write(&Writer::default().count(piece.len()).finish())?;
            self.draft.write(&piece)?;
        }
        Ok(self.draft.replace(&self.path)?)
    }
}

impl Verified {
    /// The version of the set that it speaks of, which may have expired since.
    #[must_use]
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Each item, as normalised, with whether it is present and its label.
    ///
    /// # Security
    /// Presence binds the publisher only as far as
    /// [`Parameters::collision_bits`](ovuf::set::Parameters::collision_bits).
    #[must_use]
    pub fn findings(&self) -> impl ExactSizeIterator<Item = Answer<'_>> {
        let labels = self.found.iter().map(|label| label.as_ref().map(Secret::as_ref));
        self.items.iter().zip(labels).map(|(item, label)| Answer::new(item, label))
    }
}

/// Checks what [`Output::write`] wrote.
///
/// # Errors
/// [`ErrorKind::NotEvidence`] if it is some other file. Any other error means that it shows nothing.
pub fn verify(mut file: impl Read, publisher: &PublisherKey) -> Result<Verified> {
    verify_from(&mut file, publisher)
}

fn verify_from(file: &mut dyn Read, publisher: &PublisherKey) -> Result<Verified> {
    let file = &mut BufReader::new(file);
    read_header(file).map_err(|error| Error::caused(ErrorKind::NotEvidence, error))?;
    let manifest = read_string(file, Manifest::MAX_LEN)?;
    let manifest = Manifest::from_bytes(&manifest, publisher.verifying_key())?;
    let (mut items, mut found) = (Vec::new(), Vec::new());
    for _ in 0..read_count(file, MAX_ITEMS)? {
        let evidence =
            Evidence::from_bytes(&read_string(file, Evidence::max_len(manifest.contents()))?)?;
        found.push(evidence.verify_label(&manifest)?);
        items.push(Secret::new(evidence.item().into()));
    }
    if file.read(&mut [0])? != 0 {
        return Err(Error::malformed("it goes on past its end"));
    }
    Ok(Verified { manifest, items, found })
}

fn read_header(file: &mut dyn Read) -> Result<()> {
    let mut bytes = [0; 2];
    file.read_exact(&mut bytes)?;
    Ok(Reader::exact(&bytes, |reader| reader.header(HEADER))?)
}

fn read_count(file: &mut dyn Read, limit: usize) -> Result<usize> {
    let mut bytes = [0; 4];
    file.read_exact(&mut bytes).map_err(|error| Error::malformed(error).at(CUT_SHORT))?;
    Ok(Reader::exact(&bytes, |reader| reader.count(limit))?)
}

/// Memory is taken as the bytes come, and not as the length promises.
fn read_string(file: &mut dyn Read, limit: usize) -> Result<Vec<u8>> {
    let (len, mut bytes) = (read_count(file, limit)? as u64, Vec::new());
    if io::copy(&mut file.take(len), &mut bytes)? != len {
        return Err(Error::malformed(CUT_SHORT));
    }
    Ok(bytes)
}
