//! Results on stdout, and everything else on stderr.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tacita_core::text::escape;

/// What a command found, in both forms.
pub(crate) struct Report {
    /// False for a clean "no".
    pub(crate) success: bool,
    pub(crate) lines: Vec<String>,
    pub(crate) json: Value,
}

impl Report {
    pub(crate) fn print(&self, json: bool) -> Result<()> {
        let mut stdout = io::stdout().lock();
        let written = if json {
            writeln!(stdout, "{}", self.json)
        } else {
            self.lines.iter().try_for_each(|line| writeln!(stdout, "{}", escape(line)))
        };
        match written {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other.context("cannot write to stdout"),
        }
    }
}

/// Tells the user something. If stderr is gone, there is nobody left to tell.
pub(crate) fn note(message: impl Display) {
    let line = format!("tacita: {}\n", escape(&message.to_string()));
    let _ = io::stderr().write_all(line.as_bytes());
}

/// A bar that shows only on a terminal, and clears itself when dropped.
pub(crate) fn progress(task: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}");
    ProgressBar::new(steps as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}

/// Such as `1 key` or `2 keys`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
