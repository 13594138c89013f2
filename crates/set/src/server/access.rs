//! Whom a server answers, and who pays.

use std::fmt;
use std::net::IpAddr;

use hyper::Uri;
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::request::Parts;

use super::address::hops;
use super::link::Link;
use super::origins::Origins;
use super::tokens::Tokens;
use super::watched::Watched;
use crate::event::Observer;
use crate::labels;
use crate::refusal::Refusal;

pub(super) type NameAccount = dyn Fn(&Parts) -> Option<Account> + Send + Sync;

pub(super) enum Access {
    /// Only programs on this machine, about any number of items.
    Local,
    Public,
    Tokens(Watched<Tokens>),
    Accounts(Box<NameAccount>),
}

/// Whom a request is charged to. See [`Server::accounts`](super::Server::accounts).
#[derive(Clone, Copy)]
pub struct Account {
    /// A hash, so that neither a store nor a log holds a name or a token.
    pub(super) id: [u8; 16],
    pub(super) quota: u64,
    /// The number of its token.
    pub(super) token: Option<usize>,
}

impl Account {
    /// Requests with the same name share a quota of so many items for each period.
    #[must_use]
    pub fn new(name: impl AsRef<[u8]>, quota: u64) -> Self {
        Self::named(name.as_ref(), quota)
    }

    /// For rows of this table, of which a client needs one for each item. This account's period may span two of
    /// the items', so it has twice their quota, and the items run out first.
    pub(super) fn for_rows(self, table: &[u8; 32]) -> Self {
        let mut hash = labels::transcript();
        let hash =
            hash.absorb(labels::TABLE, table).absorb(labels::ACCOUNT, &self.id).digest(labels::ID);
        Self {
            id: hash.first_chunk().copied().unwrap_or_default(),
            quota: self.quota.saturating_mul(2),
            ..self
        }
    }

    fn named(name: &[u8], quota: u64) -> Self {
        let hash = labels::transcript().absorb(labels::ACCOUNT, name).digest(labels::ID);
        Self { id: hash.first_chunk().copied().unwrap_or_default(), quota, token: None }
    }
}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Account(..)")
    }
}

impl Access {
    /// `None` if the request is welcome and nobody pays for it.
    pub(super) async fn account(
        &self,
        request: &Parts,
        origins: &Origins,
        observer: &Observer,
    ) -> Result<Option<Account>, Refusal> {
        let forbidden = |reason: &str| Err(Refusal::Other(reason.into()));
        let unknown = || bearer(request).map_or(Refusal::NoToken, |_| Refusal::UnknownToken);
        match self {
            Self::Local if is_local(request, origins) => Ok(None),
            Self::Local => {
                forbidden("it has no tokens and is not public, so it answers only its own machine")
            }
            Self::Public => Ok(None),
            Self::Tokens(tokens) => {
                let token = bearer(request).ok_or_else(unknown)?;
                let entry = tokens.get(observer).await.find(token).ok_or_else(unknown)?;
                Ok(Some(Account {
                    token: Some(entry.number),
                    ..Account::named(token, entry.quota)
                }))
            }
            // A browser sends its cookies with any page's WebSocket, and lets that page read the answers.
            Self::Accounts(_) if is_cross_origin(request) && !origins.names(request) => {
                forbidden("it does not answer another site's pages")
            }
            Self::Accounts(name) => name(request).map(Some).ok_or_else(unknown),
        }
    }
}

fn bearer(request: &Parts) -> Option<&[u8]> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}

/// A request can reach loopback from afar in two ways: through a proxy, and from a page in a browser.
fn is_local(request: &Parts, origins: &Origins) -> bool {
    let is_loopback = |address: IpAddr| address.to_canonical().is_loopback();
    let is_own_page = |origin: Uri| {
        let host = origin.host().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(is_loopback)
    };
    Link::of(request).is_some_and(|link| is_loopback(link.peer))
        && (["forwarded", "x-forwarded-for", "x-real-ip"].iter())
            .all(|header| hops(request, header).all(|hop| hop.is_some_and(is_loopback)))
        && (origin(request).is_none_or(is_own_page) || origins.names(request))
}

fn is_cross_origin(request: &Parts) -> bool {
    let host = request.headers.get(HOST).and_then(|host| host.to_str().ok());
    origin(request).is_some_and(|origin| {
        origin.authority().zip(host).is_none_or(|(origin, host)| origin != host)
    })
}

/// The site of the page that made the request. One that cannot be read has no host.
fn origin(request: &Parts) -> Option<Uri> {
    Some(request.headers.get(ORIGIN)?.as_bytes().try_into().unwrap_or_default())
}
