//! Deciding whether to accept a version of a set.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use ovuf::set::{Chain, Manifest, Segment, Source};

use crate::error::{Error, ErrorKind, Result};
use crate::keys::PublisherKey;
use crate::set::{AnySource, Set, table_of};
use crate::tables::Table;

/// The name of the one file of a set that changes. It has at most [`Manifest::MAX_LEN`] bytes.
pub const MANIFEST: &str = "manifest";

/// Which set a client wants.
///
/// # Security
/// A publisher may sign several sets. Unless this has a name or an id, the host can choose among them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Expected {
    publisher: PublisherKey,
    name: Option<String>,
    id: Option<[u8; 32]>,
    implied_names: Vec<String>,
}

/// A manifest that is signed, fresh and of the expected set, but may be older than one seen before.
#[derive(Debug)]
#[must_use]
pub struct Candidate(Arc<Manifest>);

/// How far a candidate has been followed back.
#[derive(Debug)]
#[must_use]
pub enum Followed {
    /// An earlier manifest is needed.
    Fetch(Ancestry),
    /// It descends from every version seen before.
    Done(Version),
}

/// A walk from a candidate back to the versions seen before, which waits for one of the manifests between.
#[derive(Debug)]
#[must_use]
pub struct Ancestry {
    manifest: Arc<Manifest>,
    chain: Box<Chain>,
    /// The walks that come after this one.
    others: Vec<Chain>,
}

/// A version of a set that the client has accepted. Clones share it.
#[derive(Clone, Debug)]
pub struct Version(Arc<Manifest>, Arc<[Table]>);

impl Expected {
    /// Any set of this publisher's.
    pub fn new(publisher: PublisherKey) -> Self {
        Self { publisher, name: None, id: None, implied_names: Vec::new() }
    }

    /// Only the set of this name.
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Only the version with this [id](Manifest::id).
    pub fn id(self, id: [u8; 32]) -> Self {
        Self { id: Some(id), ..self }
    }

    /// Adds a name that the set's location implies: the last part of its URL, or the name of the set that
    /// was there before. If there is no [`name`](Self::name) or [`id`](Self::id), the set must have one
    /// of these.
    pub fn implied_name(mut self, name: &str) -> Self {
        self.implied_names.push(name.into());
        self
    }

    pub(crate) fn publisher(&self) -> &PublisherKey {
        &self.publisher
    }

    fn check(&self, manifest: &Manifest) -> Result<(), ErrorKind> {
        let (name, implied) = (manifest.contents().name(), &self.implied_names);
        let is_implied = implied.is_empty() || implied.iter().any(|implied| implied == name);
        match (&self.name, &self.id) {
            (_, Some(id)) if id != manifest.id() => Err(ErrorKind::OtherId(*manifest.id())),
            (Some(wanted), _) if wanted != name => Err(ErrorKind::OtherSet(name.into())),
            (None, None) if !is_implied => Err(ErrorKind::UnnamedSet(name.into())),
            _ => Ok(()),
        }
    }
}

impl Candidate {
    /// Reads the file [`MANIFEST`]. `now` is in Unix seconds.
    ///
    /// # Errors
    /// [`ErrorKind::NotSigned`], [`ErrorKind::Expired`], [`ErrorKind::OtherId`], [`ErrorKind::OtherSet`]
    /// or [`ErrorKind::UnnamedSet`].
    pub fn verify(file: &[u8], expected: &Expected, now: u64) -> Result<Self> {
        let manifest = expected.publisher.open(file)?;
        ensure_fresh(&manifest, now)?;
        expected.check(&manifest)?;
        Ok(Self(manifest.into()))
    }

    /// The set's name, by which to find the versions seen before.
    #[must_use]
    pub fn name(&self) -> &str {
        self.0.contents().name()
    }

    /// Starts to check that it descends from each of `seen`: the last version that was accepted from this
    /// location, and the last of this name from any. On first contact there are none.
    ///
    /// # Errors
    /// [`ErrorKind::NotASuccessor`].
    pub fn follow(self, seen: &[Manifest]) -> Result<Followed> {
        let (mut ids, mut chains) = (Vec::new(), Vec::new());
        for earlier in seen {
            if !ids.contains(earlier.id()) {
                ids.push(*earlier.id());
                chains.extend(self.0.chain_to(earlier).map_err(ErrorKind::NotASuccessor)?);
            }
        }
        Ok(Followed::next(self.0, chains))
    }
}

impl Followed {
    fn next(manifest: Arc<Manifest>, mut chains: Vec<Chain>) -> Self {
        match chains.pop() {
            Some(chain) => Self::Fetch(Ancestry { manifest, chain: chain.into(), others: chains }),
            None => Self::Done(Version(manifest, Arc::new([]))),
        }
    }
}

impl Ancestry {
    /// The name of the file that it needs, which has at most [`Manifest::MAX_LEN`] bytes.
    #[must_use]
    pub fn file(&self) -> String {
        self.chain.file()
    }

    /// Takes that file.
    ///
    /// # Errors
    /// [`ErrorKind::NotASuccessor`] if the publisher has forked the set, or [`ErrorKind::Set`] if this is
    /// not the file.
    pub fn step(self, file: &[u8]) -> Result<Followed> {
        let Self { manifest, chain, mut others } = self;
        others.extend(chain.step(file).map_err(|error| match error {
            ovuf::Error::Fork(_) => ErrorKind::NotASuccessor(error),
            _ => ErrorKind::Set(error),
        })?);
        Ok(Followed::next(manifest, others))
    }
}

impl Version {
    /// Its manifest.
    ///
    /// # Security
    /// Store [its bytes](Manifest::as_bytes) before any lookup, and give it to [`Candidate::follow`] next
    /// time. Nothing else keeps a host from going back to an older version.
    #[must_use]
    pub fn manifest(&self) -> &Manifest {
        &self.0
    }

    /// The same version, for lookups that retrieve rows from these tables in place of their segments' files.
    ///
    /// [`Offer::all`](crate::tables::Offer::all) lists the tables, and says when each pays.
    #[must_use]
    pub fn retrieving(&self, tables: impl IntoIterator<Item = Table>) -> Self {
        Self(Arc::clone(&self.0), tables.into_iter().collect())
    }

    /// The segments whose files a lookup needs.
    pub(crate) fn downloads(&self) -> impl Iterator<Item = &Segment> {
        self.0.contents().segments().iter().filter(|segment| table_of(&self.1, segment).is_none())
    }

    /// The name and length of each file that a lookup needs. A name is a hash, so a file that an earlier version had
    /// need not be fetched again.
    pub fn files(&self) -> impl Iterator<Item = (&str, u64)> {
        self.downloads().flat_map(|segment| [segment.index_file(), segment.data_file()])
    }

    /// Reads all of the files, and confirms that every lookup in them will succeed.
    ///
    /// # Security
    /// Whoever sees which parts of `files` a lookup reads, and holds the publisher's key, can test guesses
    /// at the items. So they must be the client's own copy.
    ///
    /// # Errors
    /// [`ErrorKind::Set`] if they are not those of the manifest, or the source's.
    pub fn check(
        &self,
        files: impl Source<Error: Into<Error>> + Send + Sync + 'static,
    ) -> Result<Set> {
        self.check_all(self.assume_checked(files))
    }

    /// The same, for files whose segments have each passed [their check](ovuf::set::Segment::check)
    /// before. That saves reading a large set again when an update adds a small segment.
    ///
    /// # Security
    /// A lookup still verifies each bucket that it reads. But if a segment was never checked, its publisher
    /// can spoil one bucket and learn from a failure that the client has an item there.
    pub fn assume_checked(
        &self,
        files: impl Source<Error: Into<Error>> + Send + Sync + 'static,
    ) -> Set {
        Set {
            manifest: Arc::clone(&self.0),
            files: AnySource::new(files),
            tables: Arc::clone(&self.1),
        }
    }

    fn check_all(&self, set: Set) -> Result<Set> {
        self.downloads().try_for_each(|segment| segment.check(&set.files))?;
        Ok(set)
    }
}

pub(super) fn ensure_fresh(manifest: &Manifest, now: u64) -> Result<(), ErrorKind> {
    manifest.check_fresh(now).map_err(|_| ErrorKind::Expired { at: manifest.validity().end })
}
