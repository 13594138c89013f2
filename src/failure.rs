//! A command's failure, as `--json` shows it.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use serde_json::{Value, json};

use crate::json;

/// A failure with a word for scripts, which never changes.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) code: &'static str,
    pub(crate) message: String,
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    /// Takes its code from the outermost cause that has one.
    pub(crate) fn of(error: &anyhow::Error, message: String) -> Self {
        let coded = error.chain().find_map(|cause| {
            if let Some(failure) = cause.downcast_ref::<Self>() {
                Some((failure.code, failure.retry_after))
            } else if let Some(error) = cause.downcast_ref::<tacita_set::Error>() {
                // What the library wraps for us keeps its own code.
                let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>());
                Some((inner.map_or(error.kind().code(), |inner| inner.code), error.retry_after()))
            } else {
                cause.is::<io::Error>().then_some(("io", None))
            }
        });
        let (code, retry_after) = coded.unwrap_or(("other", None));
        Self { code, message, retry_after }
    }

    pub(crate) fn to_json(&self) -> Value {
        let wait = json!({ "retry_after": self.retry_after.map(|wait| wait.as_secs()) });
        json::join(json!({ "error": self.code, "message": self.message }), wait)
    }
}

/// Arguments that parse, and still will not do.
pub(crate) fn usage(message: impl Into<String>) -> Failure {
    Failure { code: "usage", message: message.into(), retry_after: None }
}

/// What is wrong with a file of items, unless it cannot be read at all.
#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
pub(crate) fn bad_items(error: anyhow::Error) -> Failure {
    let failure = Failure::of(&error, format!("{error:#}"));
    Failure { code: if failure.code == "io" { "io" } else { "bad_items" }, ..failure }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Failure {}
