//! What the wrapper says on stderr, at ssh's own log level.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use tacita_core::text::escape;

use super::config::Config;
use super::failure::Failure;

#[derive(Clone, Copy)]
pub(super) struct Log {
    quiet: bool,
    verbose: bool,
}

impl Log {
    pub(super) fn new(config: &Config) -> Self {
        let level = config.get("loglevel").unwrap_or_default();
        Self {
            quiet: matches!(level, "SILENT" | "QUIET"),
            verbose: level == "VERBOSE" || level.starts_with("DEBUG"),
        }
    }

    pub(super) fn warn(self, message: impl Display) {
        if !self.quiet {
            say(format_args!("warning: {message}"));
        }
    }

    /// Says what ssh would have said, as scripts expect to find it.
    pub(super) fn as_ssh(self, message: impl Display) {
        if !self.quiet {
            let _ = writeln!(io::stderr(), "{}", escape(&message.to_string()));
        }
    }

    pub(super) fn verbose(self, message: impl Display) {
        if self.verbose {
            say(message);
        }
    }
}

pub(super) fn failure(error: Failure) -> ExitCode {
    say(error);
    ExitCode::from(255)
}

fn say(message: impl Display) {
    // If stderr is gone, there is nobody left to tell.
    let _ = io::stderr()
        .write_all(format!("tacita-ssh: {}\n", escape(&message.to_string())).as_bytes());
}
