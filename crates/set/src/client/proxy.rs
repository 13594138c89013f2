//! The proxies that the environment names. Going around one would show the address that it is there to hide.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::task::{Context, Poll};
use std::{env, io};

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::lookup_host;
use tower_service::Service;
use url::{Host, Url};

use crate::error::{Error, Result};
use crate::socket::Stream;

/// Each variable that is set, with its name.
#[derive(Default)]
pub(super) struct Proxies {
    http: Option<Variable>,
    https: Option<Variable>,
    exceptions: String,
}

type Variable = (&'static str, String);

pub(super) struct Proxy {
    /// The variable that names it. Its value is never shown, since it may hold a password.
    pub(super) name: &'static str,
    /// Where it listens.
    pub(super) url: Url,
    parsed: Intercept,
}

/// Hands the connection to a proxy over to the code that speaks with it.
struct Connected(Option<Box<dyn Stream>>);

impl Proxies {
    /// Reads the variables in curl's order.
    pub(super) fn from_env() -> Self {
        let first = |names: &[&'static str]| {
            names.iter().find_map(|&name| {
                let value = env::var_os(name).filter(|value| !value.is_empty())?;
                Some((name, value.to_string_lossy().into_owned()))
            })
        };
        // Under CGI a request's header can set `HTTP_PROXY`. Curl therefore never reads it, but elsewhere
        // whoever set it wants a proxy.
        let in_capitals =
            || first(&["HTTP_PROXY"]).filter(|_| env::var_os("REQUEST_METHOD").is_none());
        Self {
            http: first(&["http_proxy", "all_proxy", "ALL_PROXY"]).or_else(in_capitals),
            https: first(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
            exceptions: first(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1,
        }
    }

    /// A variable that applies and cannot be understood is an error.
    pub(super) fn for_url(&self, url: &Url) -> Result<Option<Proxy>> {
        let variable = if url.scheme() == "https" { &self.https } else { &self.http };
        let Some((name, value)) = variable else { return Ok(None) };
        let target = uri_of(url)?;
        let exceptions = self.exceptions.replace(' ', ",");
        if Matcher::builder().all("any").no(exceptions).build_lossy().intercept(&target).is_none() {
            return Ok(None);
        }
        let parse = || {
            let parsed = Matcher::builder().all(value).build_lossy().intercept(&target)?;
            let (uri, is_secure) = (parsed.uri(), parsed.uri().scheme_str() == Some("https"));
            let (scheme, port) = if is_secure { ("https", 443) } else { ("http", 1080) };
            let url = format!("{scheme}://{}:{}", uri.host()?, uri.port_u16().unwrap_or(port));
            Some(Proxy { name, url: url.parse().ok()?, parsed })
        };
        let invalid = || Error::setting(format!("{name} is not the URL of an HTTP or SOCKS proxy"));
        parse().map(Some).ok_or_else(invalid)
    }
}

impl Proxy {
    pub(super) fn speaks_http(&self) -> bool {
        matches!(self.parsed.uri().scheme_str(), Some("http" | "https"))
    }

    pub(super) fn authorization(&self) -> Option<&HeaderValue> {
        self.parsed.basic_auth()
    }

    /// Has the proxy connect `stream` on to the target's host.
    pub(super) async fn tunnel(
        &self,
        stream: Box<dyn Stream>,
        target: &Url,
    ) -> io::Result<Box<dyn Stream>> {
        let (uri, stream) = (self.parsed.uri().clone(), Connected(Some(stream)));
        let scheme = self.parsed.uri().scheme_str();
        let target = match scheme {
            // Only with `socks4a` and `socks5h` does the proxy look the name up.
            Some("socks4" | "socks5") => resolve(target).await?,
            _ => uri_of(target).map_err(io::Error::other)?,
        };
        let through = match scheme {
            Some("socks4" | "socks4a") => {
                SocksV4::new(uri, stream).call(target).await.map_err(io::Error::other)?
            }
            Some("socks5" | "socks5h") => {
                let mut socks = SocksV5::new(uri, stream);
                if let Some((user, password)) = self.parsed.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                socks.call(target).await.map_err(io::Error::other)?
            }
            _ => {
                let mut tunnel = Tunnel::new(uri, stream);
                if let Some(value) = self.authorization() {
                    tunnel = tunnel.with_auth(value.clone());
                }
                tunnel.call(target).await.map_err(io::Error::other)?
            }
        };
        Ok(through.into_inner())
    }
}

impl Service<Uri> for Connected {
    type Response = TokioIo<Box<dyn Stream>>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        ready(Ok(TokioIo::new(self.0.take().unwrap_or_else(|| Box::new(tokio::io::empty())))))
    }
}

/// A URL's scheme, host and port.
pub(super) fn uri_of(url: &Url) -> Result<Uri> {
    url.origin().ascii_serialization().parse().map_err(Error::setting)
}

async fn resolve(url: &Url) -> io::Result<Uri> {
    let (Some(Host::Domain(name)), Some(port)) = (url.host(), url.port_or_known_default()) else {
        return uri_of(url).map_err(io::Error::other);
    };
    let address = lookup_host((name, port)).await?.min_by_key(std::net::SocketAddr::is_ipv6);
    let address = address.ok_or(io::ErrorKind::AddrNotAvailable)?;
    format!("http://{address}").parse().map_err(io::Error::other)
}
