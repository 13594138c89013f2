//! Which path gives what.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use hyper::body::Bytes;
use hyper::http::request::Parts;
use hyper::{Request, StatusCode, header};

use super::access::Access;
use super::admission::Policy;
use super::files::{self, Hosted};
use super::metrics::{self, Snapshot};
use super::posts::{self, Upload};
use super::reply::{self, Body, Response};
use super::rows::Retrieval;
#[cfg(feature = "tls")]
use super::watched::{Readable, Watched};
use super::{Pending, session};
use crate::error::ErrorKind;
use crate::event::Event;
use crate::refusal::Refusal;
use crate::set::split_file_name;
use crate::wire::{ROWS_ENDING, ROWS_PATH, SESSION_PATH, VOPRF_PATH};

const HEALTH_PATH: &str = "/healthz";

/// A running server, as a `tower` service. Clones share all of it.
///
/// It can [listen](Self::serve_until) by itself. Or mount it in any HTTP/1.1 server that is built on hyper
/// and allows upgrades, as axum does. That server then decides how many sockets may be open, and has the TLS.
/// [The crate's front page](crate) shows how.
#[derive(Clone)]
pub struct Service {
    pub(super) policy: Arc<Policy>,
    pub(super) site: Arc<Site>,
}

/// What a server has besides its sessions.
pub(super) struct Site {
    /// Empty, or else it starts with a slash and does not end in one.
    pub(super) prefix: String,
    pub(super) sets: Vec<Hosted>,
    pub(super) retrieval: Retrieval,
    #[cfg(feature = "tls")]
    pub(super) tls: Option<Watched<Arc<rustls::ServerConfig>>>,
}

/// Whom a listener is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Face {
    Clients,
    Operators,
}

impl Service {
    /// Reads its keys, tokens, certificate and manifests again, whether or not they seem to have changed.
    ///
    /// It is seldom needed, since each request looks for a change in the files that it depends on.
    pub async fn reload(&self) {
        self.look_at_files(true).await;
    }

    /// Its counters, in the text format of Prometheus and `OpenMetrics`.
    pub async fn metrics(&self) -> String {
        let unread_files = self.look_at_files(false).await;
        let Policy { keys, ledger, turns, metrics, observer, .. } = &*self.policy;
        let ids = keys.get(observer).await.ids;
        let answers =
            ids.iter().filter_map(|id| Some((id.to_string(), ledger.answers(id)?))).collect();
        let (open_sessions, is_store_up) = (turns.taken(), !ledger.is_down());
        metrics.encode(Snapshot { open_sessions, is_store_up, unread_files, answers })
    }

    /// Reads those that have changed, or all. Returns how many cannot be read.
    pub(super) fn look_at_files(&self, anyway: bool) -> Pending<'_, usize> {
        Box::pin(async move {
            let Policy { keys, access, observer, .. } = &*self.policy;
            let mut unread = usize::from(keys.is_behind(anyway, observer).await);
            if let Access::Tokens(tokens) = access {
                unread += usize::from(tokens.is_behind(anyway, observer).await);
            }
            #[cfg(feature = "tls")]
            if let Some(tls) = &self.site.tls {
                unread += usize::from(tls.is_behind(anyway, observer).await);
            }
            for set in &self.site.sets {
                unread += usize::from(set.contents.is_behind(anyway, observer).await);
                unread += set.tables(&self.site.retrieval, observer).await.failures();
            }
            unread
        })
    }

    pub(super) fn respond(
        &self,
        head: Parts,
        upload: Upload,
        face: Face,
    ) -> Pending<'static, Response> {
        let service = self.clone();
        Box::pin(async move {
            if face == Face::Operators {
                return service.route(head, upload, face).await;
            }
            let origins = &service.policy.origins;
            let grant = origins.grant(&head);
            let mut response = match origins.preflight(&head) {
                Some(response) => response,
                None => service.route(head, upload, face).await,
            };
            origins.mark(&mut response, grant);
            response
        })
    }

    async fn route(&self, head: Parts, upload: Upload, face: Face) -> Response {
        let path = head.uri.path().to_owned();
        let below = path.strip_prefix(&self.site.prefix);
        let for_clients = below.filter(|_| face == Face::Clients);
        let table = for_clients.and_then(table_in);
        let allowed = match (for_clients, table) {
            (Some(VOPRF_PATH), _) => "POST",
            (_, Some(_)) => "GET, HEAD, POST",
            _ => "GET, HEAD",
        };
        if !allowed.split(", ").any(|method| method == head.method) {
            let mut response =
                reply::text(StatusCode::METHOD_NOT_ALLOWED, format_args!("use one of {allowed}"));
            reply::set(&mut response, header::ALLOW, allowed);
            return response;
        }
        match (face, &*path, below) {
            _ if let Some(id) = table => self.rows(id, &head, upload).await,
            (Face::Clients, _, Some(VOPRF_PATH)) => posts::voprf(&self.policy, &head, upload).await,
            (_, HEALTH_PATH, _) | (_, _, Some(HEALTH_PATH)) => self.health().await,
            (Face::Operators, "/metrics", _) => {
                let mut response = Response::new(self.metrics().await.into());
                reply::set(&mut response, header::CONTENT_TYPE, metrics::CONTENT_TYPE);
                response
            }
            (Face::Clients, _, Some(SESSION_PATH)) => session::open(&self.policy, head).await,
            (Face::Clients, _, Some(path)) if let Some(path) = path.strip_prefix("/sets/") => {
                let response = self.file(path, head).await;
                self.policy.metrics.record_file(response.status());
                response
            }
            _ => reply::not_found(),
        }
    }

    async fn health(&self) -> Response {
        let Policy { keys, ledger, observer, .. } = &*self.policy;
        match keys.get(observer).await.ids.last() {
            Some(newest) if !ledger.is_up(newest).await => {
                reply::failure(&ErrorKind::TurnedAway(Refusal::StoreDown).into())
            }
            _ => reply::text(StatusCode::OK, "ok"),
        }
    }

    async fn file(&self, path: &str, head: Parts) -> Response {
        let Policy { turns, addresses, observer, .. } = &*self.policy;
        let Some(path) = files::find(&self.site.sets, path, observer).await else {
            return reply::not_found();
        };
        let client = addresses.client(&head);
        let turn = match turns.download(client).await {
            Ok(turn) => turn,
            Err(refusal) => return reply::failure(&ErrorKind::TurnedAway(refusal).into()),
        };
        let mut response = files::send(&path, head).await.unwrap_or_else(|error| {
            let error = &error.into();
            observer.tell(Event::Failed { client, token: None, error });
            reply::failure(error)
        });
        response.body_mut().hold(turn);
        response
    }
}

/// The id of the table whose rows a path is for. A mirror is known to clients only by its set's URL.
fn table_in(path: &str) -> Option<&str> {
    path.strip_prefix(ROWS_PATH).or_else(|| {
        let (id, ending) = split_file_name(path.strip_prefix("/sets/")?.rsplit_once('/')?.1)?;
        (ending == ROWS_ENDING).then_some(id)
    })
}

impl<B> tower_service::Service<Request<B>> for Service
where
    B: hyper::body::Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>>
        + Send
        + 'static,
{
    type Response = hyper::Response<Body>;
    type Error = Infallible;
    type Future = Pending<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (head, body) = request.into_parts();
        let response = self.respond(head, Upload::new(body), Face::Clients);
        Box::pin(async { Ok(response.await) })
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Service(..)")
    }
}

#[cfg(feature = "tls")]
impl Readable for Arc<rustls::ServerConfig> {
    fn content(&self) -> crate::event::Content {
        crate::event::Content::Certificate
    }
}
