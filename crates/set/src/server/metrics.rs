//! What a server counts for Prometheus. No label comes from a client.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::ledger::MAX_ANSWERS;
use crate::event::Event;

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labelled<T> = Family<[(&'static str, String); 1], T>;

pub(super) struct Metrics {
    sessions: Labelled<Counter>,
    items: Counter,
    rows: Counter,
    seconds: Histogram,
    pub(super) waiting: Gauge,
    pub(super) accepted: Counter,
    pub(super) sockets: Gauge,
    pub(super) shed: Counter,
    files: Labelled<Counter>,
}

/// What is looked up when the metrics are read.
pub(super) struct Snapshot {
    pub(super) open_sessions: usize,
    pub(super) is_store_up: bool,
    pub(super) unread_files: usize,
    pub(super) answers: Vec<(String, u64)>,
}

/// One in a gauge, until it is dropped.
pub(super) struct Counted(Gauge);

impl Metrics {
    pub(super) fn new() -> Self {
        let metrics = Self {
            sessions: Family::default(),
            items: Counter::default(),
            rows: Counter::default(),
            seconds: Histogram::new(exponential_buckets(0.01, 2.0, 13)),
            waiting: Gauge::default(),
            accepted: Counter::default(),
            sockets: Gauge::default(),
            shed: Counter::default(),
            files: Family::default(),
        };
        // A rate needs the zero before the first session.
        metrics.sessions.get_or_create(&[("outcome", "answered".into())]).get();
        metrics
    }

    pub(super) fn record(&self, event: &Event<'_>) {
        let outcome = match event {
            Event::Answered { items, elapsed, .. } => {
                self.items.inc_by(*items as u64);
                self.seconds.observe(elapsed.as_secs_f64());
                "answered"
            }
            Event::Retrieved { rows, .. } => {
                self.rows.inc_by(*rows as u64);
                "retrieved"
            }
            Event::Failed { error, .. } => error.kind().code(),
            _ => return,
        };
        self.sessions.get_or_create(&[("outcome", outcome.into())]).inc();
    }

    pub(super) fn record_file(&self, status: hyper::StatusCode) {
        self.files.get_or_create(&[("status", status.as_str().into())]).inc();
    }

    pub(super) fn encode(&self, now: Snapshot) -> String {
        let answers = Labelled::<Gauge>::default();
        for (key, count) in now.answers {
            answers.get_or_create(&[("key", key)]).set(count.try_into().unwrap_or(i64::MAX));
        }
        let mut all = Registry::with_prefix("tacita_set");
        all.register("sessions", "Sessions, by how they ended", self.sessions.clone());
        all.register("items", "Items answered", self.items.clone());
        all.register("rows", "Rows retrieved", self.rows.clone());
        all.register("session_seconds", "From a request to its answers", self.seconds.clone());
        all.register("sessions_open", "Sessions under way", gauge(now.open_sessions as u64));
        all.register("sessions_waiting", "Sessions that wait their turn", self.waiting.clone());
        all.register("connections", "Connections accepted", self.accepted.clone());
        all.register("connections_open", "Connections that are open", self.sockets.clone());
        all.register("connections_shed", "Connections closed for want of room", self.shed.clone());
        all.register("file_requests", "Requests for a set's files", self.files.clone());
        all.register("key_answers", "Items that each key has answered", answers);
        all.register("key_answers_limit", "Items that a key may answer", gauge(MAX_ANSWERS));
        all.register("store_up", "Whether answers can be counted", gauge(now.is_store_up.into()));
        all.register(
            "files_unread",
            "Files whose last read failed",
            gauge(now.unread_files as u64),
        );
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &all);
        text
    }
}

impl Counted {
    pub(super) fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

fn gauge(value: u64) -> Gauge {
    let gauge = Gauge::default();
    gauge.set(value.try_into().unwrap_or(i64::MAX));
    gauge
}
