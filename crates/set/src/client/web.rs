//! A set's files on a web server.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::thread;

use hyper::header::{CACHE_CONTROL, HeaderMap, HeaderValue, RANGE};
use percent_encoding::percent_decode_str;
use tacita_system::files::{self, cannot_write};
use url::Url;

use super::fetcher::{Fetcher, Reply, invalid};
use super::network::Network;
use super::retry::{Failure, Tries};
use super::settings::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Task};

/// A try that brings a download so many bytes further than any before it does not count as a failure.
const PROGRESS: u64 = 1 << 12;
const PIECE_LEN: usize = 1 << 18;
const OTHER_RANGE: &str = "the web server sent another range";

pub(super) struct Web {
    fetcher: Fetcher,
    url: Url,
    /// As it was given, without its query.
    base: String,
    /// The URL, for messages.
    shown: String,
    name: String,
    observer: Observer,
}

impl Web {
    pub(super) fn new(text: &str, settings: &Settings, network: Network) -> Result<Self> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::setting("give a directory, or an HTTP or HTTPS URL").at(without_secrets(text))
        })?;
        network.ensure_usable(&url)?;
        let name = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        Ok(Self {
            fetcher: Fetcher::new(network)?,
            base: text.split('?').next().unwrap_or_default().trim_end_matches('/').into(),
            shown: without_secrets(text).trim_end_matches('/').into(),
            name: percent_decode_str(name).decode_utf8_lossy().into(),
            observer: settings.observer.clone(),
            url,
        })
    }

    pub(super) fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn base(&self) -> &str {
        &self.base
    }

    pub(super) fn hang_up(&self) {
        self.fetcher.hang_up();
    }

    /// The last part of the URL's path.
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// A file's URL, for messages.
    pub(super) fn show(&self, name: &str) -> String {
        format!("{}/{name}", self.shown)
    }

    /// A small file, as it is now. One that is over the limit comes with a byte too many.
    pub(super) fn read(&self, name: &str, limit: usize) -> Result<Vec<u8>> {
        let headers = HeaderMap::from_iter([(CACHE_CONTROL, HeaderValue::from_static("no-cache"))]);
        self.persist(name, &mut |_| {
            let (mut bytes, most) = (Vec::new(), limit as u64 + 1);
            let mut body = self.get(name, &headers, most)?.body.take(most);
            body.read_to_end(&mut bytes).map_err(Failure::of_connection)?;
            Ok(bytes)
        })
    }

    /// Fetches a file into a directory, or the rest of it. It gets its name only at its full length.
    pub(super) fn download(&self, name: &str, len: u64, directory: &Path) -> Result<()> {
        let path = directory.join(name);
        if path.metadata().is_ok_and(|found| found.len() == len) {
            return Ok(());
        }
        let part = files::with_suffix(&path, ".part");
        let file =
            File::options().append(true).create(true).open(&part).map_err(cannot_write(&part))?;
        let have = || file.metadata().map(|file| file.len()).map_err(Error::from);
        let mut furthest = have()?;
        self.persist(name, &mut |tries| {
            let Err(failure) = self.resume(name, len, have()?, (&file, &part)) else {
                return Ok(());
            };
            if have()? < furthest + PROGRESS || *failure.error().kind() != ErrorKind::Connection {
                return Err(failure);
            }
            (furthest, *tries) = (have()?, Tries::new(self.fetcher.network.timeout));
            Err(Failure::Passing(failure.into_error()))
        })?;
        Ok(file.sync_all().and_then(|()| fs::rename(&part, &path)).map_err(cannot_write(&path))?)
    }

    fn resume(
        &self,
        name: &str,
        len: u64,
        have: u64,
        (mut file, path): (&File, &Path),
    ) -> Result<(), Failure> {
        let whole = || self.get(name, &HeaderMap::new(), len);
        let Reply { start, body, .. } = match have {
            have if have == len => return Ok(()),
            have if have == 0 || have > len => whole()?,
            have => match self.get(name, &range(&format!("{have}-"))?, len)? {
                // A range of a compressed file counts its compressed bytes, and cannot be unpacked alone.
                Reply { is_compressed: true, start: 1.., .. } => whole()?,
                reply => reply,
            },
        };
        if start > have.min(len) {
            return Err(invalid(OTHER_RANGE).into());
        }
        let on_disk = |error| Error::from(cannot_write(path)(error));
        file.set_len(start).map_err(on_disk)?;
        let progress = self.observer.begin(Task::Download, start, Some(len));
        let (mut body, mut piece, mut end) = (body.take(len - start), vec![0; PIECE_LEN], start);
        while end < len {
            let count = body.read(&mut piece).map_err(Failure::of_connection)?;
            if count == 0 {
                let short = format!("it ends after {end} of {len} bytes");
                return Err(Failure::of_connection(io::Error::other(short)));
            }
            file.write_all(piece.get(..count).unwrap_or_default()).map_err(on_disk)?;
            end += count as u64;
            progress.reach(end);
        }
        // Reaching the end lets the connection be used again.
        let _ = body.into_inner().read(&mut [0]);
        Ok(())
    }

    fn get(&self, name: &str, headers: &HeaderMap, len: u64) -> Result<Reply<'_>, Failure> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{name}", self.url.path().trim_end_matches('/')));
        self.fetcher.get(&url, headers, len)
    }

    /// Tries until a file has come, or there is no more hope of it.
    fn persist<T>(
        &self,
        name: &str,
        attempt: &mut dyn FnMut(&mut Tries) -> Result<T, Failure>,
    ) -> Result<T> {
        let mut tries = Tries::new(self.fetcher.network.timeout);
        loop {
            let failure = match attempt(&mut tries) {
                Ok(done) => return Ok(done),
                Err(failure) => failure,
            };
            thread::sleep(tries.wait_after(failure).map_err(|error| match error.kind() {
                ErrorKind::Io | ErrorKind::Proxy => error,
                _ => error.causing(ErrorKind::Fetch).at(self.show(name)),
            })?);
        }
    }
}

/// A URL without its credentials and its query. A password may hold any character, escaped or not.
pub(super) fn without_secrets(url: &str) -> String {
    let (scheme, mut rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    if let Some((before, after)) = rest.rsplit_once('@')
        && (before.contains(':') || !before.contains('/'))
    {
        // An `@` after a `?` may be the query's own.
        rest = if before.contains('?') { "…" } else { after };
    }
    format!("{scheme}{}", rest.split('?').next().unwrap_or_default())
}

fn range(bytes: &str) -> Result<HeaderMap> {
    Ok(HeaderMap::from_iter([(RANGE, format!("bytes={bytes}").parse().map_err(Error::setting)?)]))
}
