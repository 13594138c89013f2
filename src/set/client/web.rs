//! A set's files on a web server.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use ureq::http::{Response, StatusCode, Uri, header};
use ureq::{Agent, Body};

use crate::args::set::Query;
use crate::files::{self, cannot_write};
use crate::output;

/// A download ends after so many tries that each brought less than `PROGRESS` bytes.
const TRIES: u32 = 3;
const PROGRESS: u64 = 1 << 12;

pub(super) struct Web {
    agent: Agent,
    /// The URL around a file's name.
    base: String,
    query: String,
    /// The URL, for messages.
    pub(super) shown: String,
    /// The last part of its path.
    pub(super) name: String,
}

impl Web {
    /// `None` if the set is not at a URL.
    pub(super) fn new(args: &Query) -> Result<Option<Self>> {
        let Some(url) = args.set.to_str().filter(|url| url.contains("://")) else {
            return Ok(None);
        };
        let uri = url.parse::<Uri>().ok().filter(|uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.host().is_some_and(|host| !host.is_empty())
        });
        let uri = uri.with_context(|| {
            format!("{}: give a directory, or an HTTP or HTTPS URL", without_secrets(url))
        })?;
        let name = uri.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .https_only(uri.scheme_str() == Some("https"))
            .user_agent("tacita")
            .accept_encoding("identity")
            .timeout_resolve(Some(args.timeout))
            .timeout_connect(Some(args.timeout))
            .timeout_recv_response(Some(args.timeout))
            .timeout_per_read(Some(args.timeout))
            .timeout_per_write(Some(args.timeout));
        #[cfg(feature = "aws-lc")]
        let config = config.tls_config(tls_config(args.ca.as_deref())?);

        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        Ok(Some(Self {
            agent: config.build().into(),
            base: base.trim_end_matches('/').into(),
            query: query.into(),
            shown: without_secrets(url).trim_end_matches('/').into(),
            name: percent_decode_str(name).decode_utf8_lossy().into(),
        }))
    }

    pub(super) fn base(&self) -> &str {
        &self.base
    }

    /// A small file, as it is now.
    pub(super) fn read(&self, name: &str, limit: usize) -> Result<Vec<u8>> {
        let read = || {
            let mut response = self.get(name, (header::CACHE_CONTROL, "no-cache"))?;
            ensure!(
                response.status() == StatusCode::OK,
                "the web server says {}",
                response.status()
            );
            anyhow::Ok(response.body_mut().with_config().limit(limit as u64 + 1).read_to_vec()?)
        };
        read().with_context(|| self.cannot_fetch(name))
    }

    /// Part of a file.
    pub(super) fn read_range(&self, name: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut read = || {
            let last = (offset + buffer.len() as u64).saturating_sub(1);
            let mut response =
                self.get(name, (header::RANGE, &format!("bytes={offset}-{last}")))?;
            ensure!(
                start_of(&response)? == offset,
                "the web server ignores Range: drop --fetch-buckets"
            );
            let mut body = response.body_mut().as_reader();
            body.read_exact(buffer)?;
            // Reaching the end lets the connection be used again.
            ensure!(body.read(&mut [0])? == 0, "the web server sent another range");
            Ok(())
        };
        read().with_context(|| self.cannot_fetch(name))
    }

    /// Fetches a file into a directory, or the rest of it. It gets its name only at its full length.
    pub(super) fn download(&self, name: &str, len: u64, directory: &Path) -> Result<()> {
        let path = directory.join(name);
        if path.metadata().is_ok_and(|found| found.len() == len) {
            return Ok(());
        }
        let part = files::with_suffix(&path, ".part");
        let file = File::options().append(true).create(true).open(&part);
        let (file, mut failures) = (file.with_context(|| cannot_write(&part))?, 0);
        loop {
            let before = file.metadata()?.len();
            let Err(error) = self.resume(name, len, &file) else { break };
            failures += u32::from(file.metadata()?.len() < before + PROGRESS || before == 0);
            if failures == TRIES {
                return Err(error.context(self.cannot_fetch(name)));
            }
            thread::sleep(Duration::from_millis(200) * failures);
        }
        fs::rename(&part, &path).with_context(|| cannot_write(&path))
    }

    fn resume(&self, name: &str, len: u64, mut file: &File) -> Result<()> {
        let have = match file.metadata()?.len() {
            have if have == len => return Ok(()),
            have if have > len => 0,
            have => have,
        };
        let mut response = self.get(name, (header::RANGE, &format!("bytes={have}-")))?;
        let start = start_of(&response)?;
        ensure!(start <= have, "the web server sent another range");
        file.set_len(start)?;
        let progress = output::progress("Downloading", len).with_position(start);
        let mut body = progress.wrap_read(response.body_mut().as_reader().take(len - start));
        let end = start + io::copy(&mut body, &mut file)?;
        ensure!(end == len, "it ends after {end} of {len} bytes");
        Ok(())
    }

    fn get(&self, name: &str, (key, value): (header::HeaderName, &str)) -> Result<Response<Body>> {
        let request = self.agent.get(format!("{}/{name}{}", self.base, self.query));
        request.header(key, value).call().map_err(|error| match error {
            // These quote a URL, which may repeat our secrets.
            ureq::Error::RequireHttpsOnly(_) => anyhow!("the web server redirects to plain HTTP"),
            ureq::Error::BadUri(_) | ureq::Error::Protocol(_) => {
                anyhow!("the web server's answer is invalid")
            }
            error => error.into(),
        })
    }

    fn cannot_fetch(&self, name: &str) -> String {
        format!("{}/{name}: cannot fetch it", self.shown)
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
fn start_of(response: &Response<Body>) -> Result<u64> {
    let start = || {
        let range = response.headers().get(header::CONTENT_RANGE)?.to_str().ok()?;
        range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
    };
    match response.status() {
        StatusCode::OK => Ok(0),
        StatusCode::PARTIAL_CONTENT => start().context("the web server's range is invalid"),
        status => bail!("the web server says {status}"),
    }
}

#[cfg(feature = "aws-lc")]
fn tls_config(extra_roots: Option<&Path>) -> Result<ureq::tls::TlsConfig> {
    use ureq::tls::{Certificate, TlsConfig};

    use crate::net::tls;

    let roots = tls::roots(extra_roots)?;
    let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned());
    Ok((TlsConfig::builder().root_certs(roots.into()))
        .unversioned_rustls_crypto_provider(tls::provider()?)
        .build())
}
