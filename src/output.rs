//! Results on stdout, and everything else on stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tacita_core::Secret;
use tacita_core::text::escape;

use crate::json::to_text;
use crate::log::{self, Level};

/// What a command found, in both forms.
pub(crate) struct Report {
    /// False for a clean "no".
    pub(crate) success: bool,
    pub(crate) lines: Vec<String>,
    pub(crate) json: Value,
    /// The user's own data, which a pipe gets unchanged in place of the lines.
    verbatim: Option<Vec<Secret<Vec<u8>>>>,
    /// What follows each line, after a tab. It is a peer's text, and is escaped in a pipe too.
    labels: Vec<Option<String>>,
    /// Stdout carries a peer's data, so JSON goes to stderr.
    aside: bool,
}

impl Report {
    pub(crate) fn new(success: bool, lines: Vec<String>, json: Value) -> Self {
        Self { success, lines, json, verbatim: None, labels: Vec::new(), aside: false }
    }

    /// A success with nothing for stdout, unless JSON is asked for.
    pub(crate) fn done(json: Value) -> Self {
        Self::new(true, Vec::new(), json)
    }

    pub(crate) fn verbatim(self) -> Self {
        let bytes = self.lines.iter().map(|line| Secret::new(line.clone().into())).collect();
        self.standing_for(bytes)
    }

    /// With the bytes that each line shows as text.
    pub(crate) fn standing_for(self, bytes: Vec<Secret<Vec<u8>>>) -> Self {
        Self { verbatim: Some(bytes), ..self }
    }

    pub(crate) fn labelled(self, labels: Vec<Option<String>>) -> Self {
        Self { labels, ..self }
    }

    pub(crate) fn aside(self) -> Self {
        Self { aside: true, ..self }
    }

    pub(crate) fn print(&self, json: bool) -> Result<()> {
        let mut verbatim = self.verbatim.iter().filter(|_| !io::stdout().is_terminal()).flatten();
        let mut stdout = BufWriter::new(io::stdout().lock());
        let written = if json && self.aside {
            writeln!(io::stderr(), "{}", to_text(&self.json))
        } else if json {
            writeln!(stdout, "{}", to_text(&self.json))
        } else {
            self.lines.iter().enumerate().try_for_each(|(at, line)| {
                let label = self.labels.get(at).and_then(Option::as_deref);
                let would_split =
                    line.contains(['\r', '\n']) || label.is_some() && line.contains('\t');
                match verbatim.next() {
                    Some(bytes) if !would_split => stdout.write_all(bytes)?,
                    _ => stdout.write_all(escape(line).as_bytes())?,
                }
                match label {
                    Some(label) => writeln!(stdout, "\t{}", escape(label)),
                    None => writeln!(stdout),
                }
            })
        };
        match written.and_then(|()| stdout.flush()) {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other.context("cannot write to stdout"),
        }
    }
}

/// Tells the user something.
pub(crate) fn note(message: impl Display) {
    log::record(Level::Info, "note", message, Value::Null);
}

/// A bar that shows only on a terminal, and clears itself when dropped.
pub(crate) fn progress(task: &'static str, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
    ProgressBar::new(steps)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}

/// The same for work of unknown length.
pub(crate) fn counter(task: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg}: {human_pos}");
    progress(task, 0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
}

/// Such as `1 key` or `2 keys`.
pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
