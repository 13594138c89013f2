//! Handing traffic secrets to whoever debugs a connection.

use crate::key_schedule::TrafficSecret;

/// Where a configuration's secrets go, if anywhere, and which connection they are of.
#[derive(Clone, Default)]
pub(crate) struct KeyLog(#[cfg(feature = "std")] Option<(alloc::sync::Arc<Sink>, [u8; 32])>);

#[cfg(feature = "std")]
type Sink = dyn Fn(&str) + Send + Sync;

#[cfg(feature = "std")]
impl KeyLog {
    pub(crate) fn new(sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self(Some((alloc::sync::Arc::new(sink), [0; 32])))
    }

    pub(crate) fn for_hello(&self, random: [u8; 32]) -> Self {
        Self(self.0.clone().map(|(sink, _)| (sink, random)))
    }

    /// The names are those of RFC 9850, where TLS has the secret. One after a `KeyUpdate` follows from the last.
    pub(crate) fn record(&self, traffic: &TrafficSecret) {
        use core::fmt::Write;

        use crate::labels;

        let Some((sink, random)) = &self.0 else { return };
        let name = match traffic.label {
            labels::EARLY_HANDSHAKE => "CLIENT_EARLY_HANDSHAKE_TRAFFIC_SECRET",
            labels::EARLY_DATA => "CLIENT_EARLY_TRAFFIC_SECRET",
            labels::CLIENT_HANDSHAKE => "CLIENT_HANDSHAKE_TRAFFIC_SECRET",
            labels::SERVER_HANDSHAKE | labels::SERVER_HANDSHAKE_BOUND => {
                "SERVER_HANDSHAKE_TRAFFIC_SECRET"
            }
            labels::CLIENT_AUTHENTICATED => "CLIENT_AUTHENTICATED_HANDSHAKE_TRAFFIC_SECRET",
            labels::SERVER_AUTHENTICATED => "SERVER_AUTHENTICATED_HANDSHAKE_TRAFFIC_SECRET",
            labels::CLIENT_APPLICATION => "CLIENT_TRAFFIC_SECRET_0",
            labels::SERVER_APPLICATION => "SERVER_TRAFFIC_SECRET_0",
            _ => return,
        };
        let mut line = tacita_core::Secret::new(alloc::string::String::with_capacity(256));
        line.push_str(name);
        for field in [&random[..], &traffic.secret] {
            line.push(' ');
            let _ = field.iter().try_for_each(|byte| write!(line, "{byte:02x}"));
        }
        line.push('\n');
        sink(&line);
    }
}

#[cfg(not(feature = "std"))]
#[expect(clippy::unused_self, reason = "it stands in for one that can log")]
impl KeyLog {
    pub(crate) fn for_hello(&self, _: [u8; 32]) -> Self {
        Self()
    }

    pub(crate) fn record(&self, _: &TrafficSecret) {}
}
