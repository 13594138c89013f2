//! A set's files on a web server.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tacita_system::files::{self, cannot_write};
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::{Agent, Body};

use super::settings::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Observer, Progress, Task};

/// A download ends after so many tries that each brought less than `PROGRESS` bytes.
const TRIES: u32 = 3;
const PROGRESS: u64 = 1 << 12;
const OTHER_RANGE: &str = "the web server sent another range";

/// Why a file did not come. It becomes the source of an [`ErrorKind::Fetch`].
type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Web {
    /// It keeps connections open between requests.
    agent: Agent,
    /// The URL around a file's name.
    base: String,
    query: String,
    /// The URL, for messages.
    shown: String,
    name: String,
    observer: Observer,
}

/// The end of a file that is being downloaded.
struct Download<'a> {
    file: &'a File,
    len: u64,
    progress: Progress<'a>,
}

impl Web {
    pub(super) fn new(url: &str, settings: &Settings) -> Result<Self> {
        let uri = url.parse::<Uri>().ok().filter(|uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.host().is_some_and(|host| !host.is_empty())
        });
        let uri = uri.ok_or_else(|| {
            Error::setting("give a directory, or an HTTP or HTTPS URL").at(without_secrets(url))
        })?;
        let name = uri.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let timeout = Some(settings.timeout);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .https_only(uri.scheme_str() == Some("https"))
            .user_agent("tacita")
            .accept_encoding("identity")
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_recv_response(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        #[cfg(feature = "tls")]
        let config = config.tls_config(super::tls::for_the_web(&settings.roots));

        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        Ok(Self {
            agent: config.build().into(),
            base: base.trim_end_matches('/').into(),
            query: query.into(),
            shown: without_secrets(url).trim_end_matches('/').into(),
            name: percent_decode_str(name).decode_utf8_lossy().into(),
            observer: settings.observer.clone(),
        })
    }

    pub(super) fn base(&self) -> &str {
        &self.base
    }

    /// The last part of the URL's path.
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// A file's URL, for messages.
    pub(super) fn show(&self, name: &str) -> String {
        format!("{}/{name}", self.shown)
    }

    /// A small file, as it is now.
    pub(super) fn read(&self, name: &str, limit: usize) -> Result<Vec<u8>> {
        let read = || -> Result<_, Failure> {
            let mut response = self.get(name, (header::CACHE_CONTROL, "no-cache"))?;
            if response.status() != StatusCode::OK {
                return Err(unexpected(response.status()));
            }
            Ok(response.body_mut().with_config().limit(limit as u64 + 1).read_to_vec()?)
        };
        read().map_err(|failure| self.cannot_fetch(name, failure))
    }

    /// Part of a file.
    pub(super) fn read_range(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut read = || -> Result<_, Failure> {
            let last = (offset + buffer.len() as u64).saturating_sub(1);
            let mut response =
                self.get(name, (header::RANGE, &format!("bytes={offset}-{last}")))?;
            if start_of(&response)? != offset {
                return Err(Error::from(ErrorKind::IgnoresRange).into());
            }
            let mut body = response.body_mut().as_reader();
            body.read_exact(buffer)?;
            // Reaching the end lets the connection be used again.
            if body.read(&mut [0])? == 0 { Ok(()) } else { Err(OTHER_RANGE.into()) }
        };
        read().map_err(|failure| self.cannot_fetch(name, failure))
    }

    /// Fetches a file into a directory, or the rest of it. It gets its name only at its full length.
    pub(super) fn download(&self, name: &str, len: u64, directory: &Path) -> Result<()> {
        let path = directory.join(name);
        if path.metadata().is_ok_and(|found| found.len() == len) {
            return Ok(());
        }
        let part = files::with_suffix(&path, ".part");
        let file = File::options().append(true).create(true).open(&part);
        let (file, mut failures) = (file.map_err(cannot_write(&part))?, 0);
        loop {
            let before = file.metadata()?.len();
            let Err(failure) = self.resume(name, len, &file) else { break };
            failures += u32::from(file.metadata()?.len() < before + PROGRESS || before == 0);
            if failures == TRIES {
                return Err(self.cannot_fetch(name, failure));
            }
            thread::sleep(Duration::from_millis(200) * failures);
        }
        Ok(fs::rename(&part, &path).map_err(cannot_write(&path))?)
    }

    fn resume(&self, name: &str, len: u64, file: &File) -> Result<(), Failure> {
        let have = match file.metadata()?.len() {
            have if have == len => return Ok(()),
            have if have > len => 0,
            have => have,
        };
        let mut response = self.get(name, (header::RANGE, &format!("bytes={have}-")))?;
        let start = start_of(&response)?;
        if start > have {
            return Err(OTHER_RANGE.into());
        }
        file.set_len(start)?;
        let progress = self.observer.begin(Task::Download, start, Some(len));
        let mut body = response.body_mut().as_reader().take(len - start);
        let end = start + io::copy(&mut body, &mut Download { file, len: start, progress })?;
        if end == len { Ok(()) } else { Err(format!("it ends after {end} of {len} bytes").into()) }
    }

    fn get(
        &self,
        name: &str,
        (key, value): (header::HeaderName, &str),
    ) -> Result<Response<Body>, Failure> {
        let request = self.agent.get(format!("{}/{name}{}", self.base, self.query));
        request.header(key, value).call().map_err(|error| match error {
            // These quote a URL, which may repeat our secrets.
            ureq::Error::RequireHttpsOnly(_) => "the web server redirects to plain HTTP".into(),
            ureq::Error::BadUri(_) | ureq::Error::Protocol(_) => {
                "the web server's answer is invalid".into()
            }
            error => error.into(),
        })
    }

    fn cannot_fetch(&self, name: &str, failure: Failure) -> Error {
        Error::caused(ErrorKind::Fetch, failure).at(self.show(name))
    }
}

impl Write for Download<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.len += written as u64;
        self.progress.reach(self.len);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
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

/// Where in the file a response's body starts.
fn start_of(response: &Response<Body>) -> Result<u64, Failure> {
    let start = || {
        let range = response.headers().get(header::CONTENT_RANGE)?.to_str().ok()?;
        range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
    };
    match response.status() {
        StatusCode::OK => Ok(0),
        StatusCode::PARTIAL_CONTENT => Ok(start().ok_or("the web server's range is invalid")?),
        status => Err(unexpected(status)),
    }
}

fn unexpected(status: StatusCode) -> Failure {
    format!("the web server says {status}").into()
}
