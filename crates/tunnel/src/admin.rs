//! `/metrics` and `/healthz`.

use std::convert::Infallible;
use std::future::pending;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use kemtls_ss::Time;
use tacita_system::net::accept_until;
use tokio::time::timeout;

use crate::{Address, Listener, Station};

const MAX_SOCKETS: NonZero<usize> = NonZero::<usize>::MIN.saturating_add(63);
const MAX_HEAD_LEN: usize = 1 << 15;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";

/// What an end shows of itself.
pub(crate) trait Inspected: Send + Sync + 'static {
    fn station(&self) -> &Station;
    fn metrics(&self) -> String;
    /// The end of the certificate that new peers are shown.
    fn expiry(&self) -> Option<Time>;
    /// Where it passes connections on to.
    fn target(&self) -> Option<&Address>;
}

/// Answers one request on each connection, so that none keeps its place.
pub(crate) async fn serve(end: Arc<impl Inspected>, listener: Listener) {
    let serve = |socket, _| {
        let end = Arc::clone(&end);
        async move {
            let service = service_fn(|request| respond(&*end, request));
            let mut builder = http1::Builder::new();
            let connection = builder
                .keep_alive(false)
                .max_buf_size(MAX_HEAD_LEN)
                .serve_connection(TokioIo::new(socket), service);
            let _ = timeout(2 * end.station().limits.timeout, connection).await;
        }
    };
    accept_until(listener, pending(), MAX_SOCKETS, Duration::ZERO, serve, drop).await;
}

async fn respond<B>(
    end: &impl Inspected,
    request: Request<B>,
) -> Result<Response<String>, Infallible> {
    let (status, kind, body) = match (request.method(), request.uri().path()) {
        (&(Method::GET | Method::HEAD), "/metrics") => {
            (StatusCode::OK, OPEN_METRICS, end.metrics())
        }
        (&(Method::GET | Method::HEAD), "/healthz") => match fault(end).await {
            None => (StatusCode::OK, TEXT, "ok\n".into()),
            Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, TEXT, fault + "\n"),
        },
        _ => (StatusCode::NOT_FOUND, TEXT, "GET /metrics or /healthz\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    Ok(response)
}

async fn fault(end: &impl Inspected) -> Option<String> {
    if end.expiry().is_some_and(|end| end < Time::now()) {
        return Some("the certificate has expired".into());
    }
    let target = end.target()?;
    let error = target.connect(end.station().limits.timeout).await.err()?;
    Some(format!("cannot reach {target}: {error}"))
}
