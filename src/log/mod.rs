//! Lines on stderr: plain for a command, and with times or as JSON for a service.

mod queue;

use std::fmt::Display;
use std::sync::OnceLock;
use std::time::SystemTime;

use serde_json::{Value, json};
use tacita_core::text::escape;

pub(crate) use self::queue::finish;
use crate::args::LogFormat;
use crate::json;

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

#[derive(Clone, Copy)]
pub(crate) enum Level {
    Info,
    Warning,
    Error,
}

/// From now on, each line has its time.
pub(crate) fn keep(format: LogFormat) {
    FORMAT.get_or_init(|| format);
}

/// From now on, a thread of its own does the writing.
pub(crate) fn never_block() -> std::io::Result<()> {
    queue::start(|lines| {
        let message = format!("{lines} lines were dropped, since nobody read them in time");
        line(Level::Warning, "lines_dropped", &message, json!({ "lines": lines }))
    })
}

/// Only JSON shows `event` and `fields`, so the message must stand alone.
pub(crate) fn record(level: Level, event: &str, message: impl Display, fields: Value) {
    queue::write(line(level, event, &message.to_string(), fields));
}

/// Scripts wait for this line, so as text it has nothing else.
pub(crate) fn listening(address: impl Display) {
    let message = format!("listening on {address}");
    match FORMAT.get() {
        Some(LogFormat::Json) => {
            record(Level::Info, "listening", message, json!({ "address": address.to_string() }));
        }
        _ => queue::write(escape(&message) + "\n"),
    }
}

fn line(level: Level, event: &str, message: &str, fields: Value) -> String {
    let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
    let (name, prefix) = match level {
        Level::Info => ("info", ""),
        Level::Warning => ("warning", "warning: "),
        Level::Error => ("error", "error: "),
    };
    match FORMAT.get() {
        None => format!("tacita: {prefix}{}\n", escape(message)),
        Some(LogFormat::Text) => format!("{time} tacita: {prefix}{}\n", escape(message)),
        Some(LogFormat::Json) => {
            let line = json!({ "time": time.to_string(), "level": name, "event": event, "message": message });
            json::to_text(&json::join(line, fields)) + "\n"
        }
    }
}
