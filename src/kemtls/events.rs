//! A tunnel's log.

use serde_json::json;
use tacita_tunnel::{Content, Error, Event, fingerprint, mode_name};

use crate::log::{Level, record};
use crate::net::listener;
use crate::output::count;

/// `peer` is what this end calls the other. `describe` words a connection's failure.
pub(super) fn log(event: &Event<'_>, peer: &str, describe: impl Fn(&Error) -> String) {
    match *event {
        Event::Opened { from, mode, peer: other } => {
            let (key, subject) =
                (other.map(|it| fingerprint(&it.key)), other.and_then(kemtls_ss::Peer::subject));
            let (mode, name) = (mode_name(mode), key.as_deref().unwrap_or("anonymous"));
            let named =
                subject.as_ref().map(|subject| format!(", subject {subject}")).unwrap_or_default();
            let fields =
                json!({ "from": from, "handshake": mode, "fingerprint": key, "subject": subject });
            record(
                Level::Info,
                "opened",
                format!("{from}: {mode} handshake, {peer} {name}{named}"),
                fields,
            );
        }
        Event::Failed { from, error } => {
            let fields = json!({ "from": from, "error": error.code() });
            record(Level::Warning, "failed", format!("{from}: {}", describe(error)), fields);
        }
        Event::Reloaded(content) => {
            let message = format!("read {} again", files(content));
            record(Level::Info, "reloaded", message, json!({ "files": content.code() }));
        }
        Event::NotReloaded { content, cause } => {
            let message = format!("{cause}; keeping {} as before", files(content));
            record(Level::Error, "not_reloaded", message, json!({ "files": content.code() }));
        }
        Event::Links(links) => {
            let message = format!("sharing keys with {}", count(links, "replica"));
            record(Level::Info, "links", message, json!({ "replicas": links }));
        }
        Event::Unlinked { other, error } => {
            record(
                Level::Warning,
                "unlinked",
                format!("cannot share keys with {other}: {error}"),
                json!({ "replica": other }),
            );
        }
        Event::NoKeysFrom(source) => {
            let message = format!(
                "no keys have come from {source}, so clients need two round trips until some do"
            );
            record(Level::Warning, "no_keys", message, json!({}));
        }
        Event::CannotAccept(error) => listener::note_cannot_accept(error),
        Event::Stopping(open) => listener::note_stopping(open),
    }
}

fn files(content: Content) -> &'static str {
    match content {
        Content::Identity => "the keys and certificates",
        Content::Trust => "the trusted peers",
    }
}
