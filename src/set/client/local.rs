//! The client's checked copy of a set.

use std::cell::RefCell;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use ovuf::set::{Manifest, Segment, Source, VerifyingKey};

use super::cache::Cache;
use super::web::{self, Web};
use crate::args::set::Query;
use crate::files::{self, DRAFT_PREFIX};
use crate::input;
use crate::output::{self, note};
use crate::set::directory::{self, Directory, files_of};
use crate::set::{MANIFEST, date, hex, now};

pub(super) struct LocalSet {
    manifest: Manifest,
    origin: Origin,
    cache: Cache,
    /// The set's own directory, or else the cache's.
    files: Directory,
    fetch_buckets: bool,
    /// Held from reading the manifest until the files are open.
    lock: RefCell<Option<File>>,
}

enum Origin {
    Disk(PathBuf),
    Web(Web),
}

/// Shows how far a check has come.
struct Watched<'a>(&'a Directory, &'a str, ProgressBar);

impl LocalSet {
    /// Reads the current manifest, and accepts it only if it is fresh and follows what was seen before.
    pub(super) fn open(args: &Query, signer: &VerifyingKey) -> Result<Self> {
        let origin = match Web::new(args)? {
            Some(web) => Origin::Web(web),
            None => Origin::Disk(args.set.canonicalize().with_context(|| {
                format!("{}: cannot read it", web::without_secrets(&args.set.to_string_lossy()))
            })?),
        };
        let (location, shown) = match &origin {
            Origin::Disk(path) => (path.as_os_str(), path.display().to_string()),
            Origin::Web(web) => (web.base().as_ref(), web.shown.clone()),
        };
        let cache = Cache::open(args.cache.as_deref(), signer, location.as_bytes())?;
        let lock = RefCell::new(Some(cache.lock()?));

        let bytes = origin.read(MANIFEST)?;
        let accept = || {
            let manifest = Manifest::from_bytes(&bytes, signer)
                .map_err(|error| anyhow!("{error}: are --set and --public-key right?"))?;
            let (expiry, id) = (date(manifest.validity().end), manifest.id());
            (manifest.check_fresh(now())).map_err(|error| {
                anyhow!("{error} ({expiry}): its publisher must run `set update`")
            })?;
            ensure!(
                args.expect.is_none_or(|e| e == *id),
                "its id is {}, not the one expected",
                hex(id)
            );
            let name = manifest.contents().name();
            match (&args.name, &origin) {
                (Some(wanted), _) => ensure!(wanted == name, "it is of another set, {name:?}"),
                // An id, or a chain that this place has begun, names the set as well.
                (None, Origin::Web(web)) if args.expect.is_none() && !cache.has_seen(name) => {
                    ensure!(
                        web.name == *name,
                        "it is of the set {name:?}, which the URL does not end in: give --name, so that \
                         the host cannot choose among the publisher's sets"
                    );
                }
                (None, _) => {}
            }
            cache.advance(&manifest, |name| origin.read(name))?;
            Ok(manifest)
        };
        let manifest = accept().with_context(|| format!("{shown}/{MANIFEST}"))?;
        let (files, fetch_buckets) = match &origin {
            Origin::Disk(path) => (Directory::new(path), false),
            Origin::Web(_) => (Directory::new(&cache.path), args.fetch_buckets),
        };
        Ok(Self { manifest, origin, cache, files, fetch_buckets, lock })
    }

    pub(super) fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Downloads and checks the segments that are new.
    pub(super) fn prepare(&self) -> Result<()> {
        if self.fetch_buckets {
            note("warning: the buckets fetched let the publisher test guesses at your items");
        }
        let set = self.manifest.contents();
        files::sweep(&self.cache.path, |name| {
            name.starts_with(DRAFT_PREFIX) || directory::is_obsolete(name, &[set])
        });
        set.segments().iter().try_for_each(|segment| self.prepare_segment(segment))?;
        self.lock.take();
        Ok(())
    }

    /// A lookup found damage. The next query will download and check afresh.
    pub(super) fn distrust(&self, error: anyhow::Error) -> anyhow::Error {
        if error.is::<ovuf::Error>() {
            self.manifest
                .contents()
                .segments()
                .iter()
                .for_each(|segment| self.cache.forget(segment));
        }
        error.context("cannot look the items up")
    }

    fn prepare_segment(&self, segment: &Segment) -> Result<()> {
        let [(index, index_len), (data, data_len)] = files_of(segment);
        let path = self.files.path();
        let open = || [index, data].into_iter().try_for_each(|name| self.files.open(name));
        if self.cache.is_checked(segment, path) {
            return open();
        }
        let check = || {
            let watched = Watched(&self.files, data, output::progress("Checking", data_len));
            self.cache.check(segment, path, || open().and_then(|()| segment.check(&watched)))
        };
        let web = match &self.origin {
            Origin::Disk(_) => {
                return check().with_context(|| path.join(data).display().to_string());
            }
            Origin::Web(web) => web,
        };
        if self.fetch_buckets {
            return web.download(index, index_len, path).and_then(|()| self.files.open(index));
        }
        let fetch = || {
            files_of(segment).iter().try_for_each(|&(name, len)| web.download(name, len, path))?;
            anyhow::Ok(check().inspect_err(|_| self.cache.forget(segment)))
        };
        // The damage may have been in the cache, so a failed check earns one fresh download.
        fetch()?.or_else(|_| fetch()?.with_context(|| format!("{}/{data}", web.shown)))
    }
}

impl Source for LocalSet {
    type Error = anyhow::Error;

    fn read(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match &self.origin {
            Origin::Web(web) if !self.files.is_open(name) => web.read_range(name, offset, buffer),
            _ => self.files.read(name, offset, buffer),
        }
    }
}

impl Source for Watched<'_> {
    type Error = anyhow::Error;

    fn read(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let Self(files, data, progress) = self;
        if name == *data {
            progress.set_position(offset);
        }
        files.read(name, offset, buffer)
    }
}

impl Origin {
    fn read(&self, manifest: &str) -> Result<Vec<u8>> {
        match self {
            Self::Disk(path) => Ok(input::read(&path.join(manifest), Manifest::MAX_LEN)?.to_vec()),
            Self::Web(web) => web.read(manifest, Manifest::MAX_LEN),
        }
    }
}
