//! What a tunnel's end counts for Prometheus. No label comes from a peer.

use kemtls_ss::Mode;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::{Content, Event, mode_name};

type Labelled<T> = Family<[(&'static str, &'static str); 1], T>;

#[derive(Debug, Default)]
pub(crate) struct Metrics {
    handshakes: Labelled<Counter>,
    failures: Labelled<Counter>,
    reloads: Labelled<Counter>,
    stale: Labelled<Gauge>,
    pub(crate) open: Gauge,
    pub(crate) received: Counter,
    pub(crate) sent: Counter,
}

/// What is looked up when the metrics are read. Each is a name, its meaning, and its value if it has one.
pub(crate) type Readings = Vec<(&'static str, &'static str, Option<u64>)>;

impl Metrics {
    pub(crate) fn new() -> Self {
        let metrics = Self::default();
        // A rate needs the zero before the first event.
        for mode in [Mode::Matching, Mode::Retry, Mode::Full] {
            metrics.handshakes.get_or_create(&[("mode", mode_name(mode))]).get();
        }
        for content in [Content::Identity, Content::Trust] {
            metrics.stale.get_or_create(&[("files", content.code())]).get();
        }
        metrics
    }

    pub(crate) fn record(&self, event: &Event<'_>) {
        match *event {
            Event::Opened { mode, .. } => {
                _ = self.handshakes.get_or_create(&[("mode", mode_name(mode))]).inc();
            }
            Event::Failed { error, .. } => {
                _ = self.failures.get_or_create(&[("cause", error.code())]).inc();
            }
            Event::Reloaded(content) => {
                self.reloads.get_or_create(&[("files", content.code())]).inc();
                self.stale.get_or_create(&[("files", content.code())]).set(0);
            }
            Event::NotReloaded { content, .. } => {
                _ = self.stale.get_or_create(&[("files", content.code())]).set(1);
            }
            _ => {}
        }
    }

    pub(crate) fn to_text(&self, readings: Readings) -> String {
        let mut registry = Registry::with_prefix("tacita_kemtls");
        registry.register("handshakes", "Handshakes that succeeded", self.handshakes.clone());
        registry.register("failures", "Connections that failed", self.failures.clone());
        registry.register("connections", "Connections that are open", self.open.clone());
        registry.register("received_bytes", "Data from peers", self.received.clone());
        registry.register("sent_bytes", "Data to peers", self.sent.clone());
        registry.register("reloads", "Times that files were read again", self.reloads.clone());
        registry.register(
            "unusable_files",
            "Whether earlier settings stand in for them",
            self.stale.clone(),
        );
        for (name, help, value) in readings {
            if let Some(value) = value {
                let gauge: Gauge = Gauge::default();
                gauge.set(value.try_into().unwrap_or(i64::MAX));
                registry.register(name, help, gauge);
            }
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &registry);
        text
    }
}
