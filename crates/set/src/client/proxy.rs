//! The proxies that the environment names. Going around one would show the address that it is there to hide.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::{env, io};

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::lookup_host;
use tokio_socks::tcp::{Socks4Stream, Socks5Stream};
use tower_service::Service;
use url::Url;

use super::retry::Failure;
use crate::error::{Error, ErrorKind, Result};
use crate::socket::Stream;

/// Each variable that is set, with its name.
#[derive(Clone, Default)]
pub(super) struct Proxies {
    http: Option<Variable>,
    https: Option<Variable>,
    exceptions: String,
}

type Variable = (&'static str, String);

pub(super) struct Proxy {
    /// The variable that names it. Its value is never shown, since it may hold a password.
    name: &'static str,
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
            let value =
                if value.contains("://") { value.clone() } else { format!("http://{value}") };
            let parsed = Matcher::builder().all(value).build_lossy().intercept(&target)?;
            let (place, is_secure) =
                (parsed.uri().authority()?, parsed.uri().scheme_str() == Some("https"));
            let url = match (is_secure, place.as_str() == place.host()) {
                (true, _) => format!("https://{place}"),
                (false, true) => format!("http://{place}:1080"),
                (false, false) => format!("http://{place}"),
            };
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
        mut stream: Box<dyn Stream>,
        target: &Url,
    ) -> Result<Box<dyn Stream>, Failure> {
        type TunnelError = <Tunnel<Connected> as Service<Uri>>::Error;
        if !self.speaks_http() {
            return self.socks(&mut stream, target).await.map(|()| stream);
        }
        let mut tunnel = Tunnel::new(self.parsed.uri().clone(), Connected(Some(stream)));
        if let Some(value) = self.authorization() {
            tunnel = tunnel.with_auth(value.clone());
        }
        let through = tunnel.call(uri_of(target)?).await;
        through.map(TokioIo::into_inner).map_err(|error| {
            self.failure(matches!(error, TunnelError::ProxyAuthRequired), io::Error::other(error))
        })
    }

    /// A password that has been refused is not tried again, lest that lock its account.
    pub(super) fn failure(&self, is_refusal: bool, cause: io::Error) -> Failure {
        let is_final = is_refusal || cause.kind() == io::ErrorKind::TimedOut;
        let kind = if is_refusal { ErrorKind::Proxy } else { ErrorKind::Connection };
        let error = Error::caused(kind, cause).at(format_args!("the proxy in {}", self.name));
        Failure::passing_if(!is_final, error)
    }

    async fn socks(&self, stream: &mut Box<dyn Stream>, target: &Url) -> Result<(), Failure> {
        use tokio_socks::Error::{
            AuthorizationRequired, ConnectionNotAllowedByRuleset, InvalidAuthValues,
            NoAcceptableAuthMethods, PasswordAuthFailure,
        };
        let mut host = target.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let (port, scheme) =
            (target.port_or_known_default().unwrap_or_default(), self.parsed.uri().scheme_str());
        // Only with `socks4a` and `socks5h` does the proxy look the name up.
        if matches!(scheme, Some("socks4" | "socks5")) {
            let addresses =
                lookup_host((host.clone(), port)).await.map_err(Failure::of_connection)?;
            host = addresses
                .min_by_key(SocketAddr::is_ipv6)
                .map_or(host, |address| address.ip().to_string());
        }
        let (is_old, target) = (matches!(scheme, Some("socks4" | "socks4a")), (host, port));
        let connected = match (is_old, self.parsed.raw_auth()) {
            (true, None) => Socks4Stream::connect_with_socket(stream, target).await.map(drop),
            (true, Some((user, _))) => {
                Socks4Stream::connect_with_userid_and_socket(stream, target, user).await.map(drop)
            }
            (false, None) => Socks5Stream::connect_with_socket(stream, target).await.map(drop),
            (false, Some((user, password))) => {
                Socks5Stream::connect_with_password_and_socket(stream, target, user, password)
                    .await
                    .map(drop)
            }
        };
        connected.map_err(|error| {
            let is_refusal = matches!(
                error,
                AuthorizationRequired
                    | ConnectionNotAllowedByRuleset
                    | InvalidAuthValues(_)
                    | NoAcceptableAuthMethods
                    | PasswordAuthFailure(_)
            );
            self.failure(is_refusal, io::Error::other(error))
        })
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
