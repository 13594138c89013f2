//! A server's events, as lines of its log.

use serde_json::json;
use tacita_set::server::MAX_ANSWERS;
use tacita_set::{Content, Event};

use super::advice::advise;
use crate::log::{Level, record};
use crate::net::listener;
use crate::output::count;

pub(super) fn log(event: Event<'_>) {
    let from = |client: Option<_>| client.map(|address| format!("{address}: ")).unwrap_or_default();
    let payer = |token: Option<_>| {
        token.map(|line| format!(" for the token on line {line}")).unwrap_or_default()
    };
    match event {
        Event::Answered { client, items, token, elapsed } => {
            let message =
                format!("{}answered {}{}", from(client), count(items, "item"), payer(token));
            let fields = json!({ "client": client, "items": items, "token_line": token, "milliseconds": elapsed.as_millis() });
            record(Level::Info, "answered", message, fields);
        }
        Event::Retrieved { client, rows, token, elapsed } => {
            let message =
                format!("{}retrieved {}{}", from(client), count(rows, "row"), payer(token));
            let fields = json!({ "client": client, "rows": rows, "token_line": token, "milliseconds": elapsed.as_millis() });
            record(Level::Info, "retrieved", message, fields);
        }
        Event::Failed { client, token, error } => {
            let message = format!("{}no answer{}: {}", from(client), payer(token), advise(error));
            let fields =
                json!({ "client": client, "token_line": token, "error": error.kind().code() });
            record(Level::Info, "failed", message, fields);
        }
        Event::Read(path, content) => {
            let news = match content {
                Content::Keys(keys) => format!("it now has {}", count(keys, "key")),
                Content::Tokens(tokens) => format!("it now has {}", count(tokens, "token")),
                Content::Table(bytes) => format!("its blocks now take {} MB", bytes / 1_000_000),
                _ => "it has been read again".into(),
            };
            let file = path.display().to_string();
            record(Level::Info, "read", format!("{file}: {news}"), json!({ "file": file }));
        }
        Event::Kept(error) => {
            let message =
                format!("keeping what was read earlier, and trying again: {}", advise(error));
            record(Level::Warning, "read_failed", message, json!({}));
        }
        Event::RotationDue { key, answers } => {
            let message = format!(
                "the key {key} has answered {answers} items, and stops at {MAX_ANSWERS}: run `tacita set rotate`"
            );
            record(
                Level::Warning,
                "rotation_due",
                message,
                json!({ "key": key, "answers": answers }),
            );
        }
        Event::StoreDown(error) => {
            let message =
                format!("refusing queries, since answers cannot be counted: {}", advise(error));
            record(Level::Error, "store_down", message, json!({}));
        }
        Event::StoreUp => {
            record(Level::Info, "store_up", "answers can be counted again", json!({}));
        }
        Event::NoCopy(error) => {
            let message = format!("cannot keep a copy of the store's counts: {}", advise(error));
            record(Level::Warning, "no_copy", message, json!({}));
        }
        Event::CannotAccept(error) => listener::note_cannot_accept(error),
        Event::Stopping(open) => listener::note_stopping(open),
        _ => {}
    }
}
