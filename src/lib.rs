//! The `tacita` command. It parses, reads and prints; the protocols are in the library crates.
//!
//! This library is only the binary's body, which the fuzzers link too. It has no API for other programs.

#![forbid(unsafe_code)]
#![deny(
    clippy::expect_used,
    clippy::panic,
    clippy::print_stderr,
    clippy::print_stdout,
    clippy::unwrap_used
)]

mod args;
mod clock;
mod demo;
mod failure;
#[cfg(fuzzing)]
pub mod fuzzing;
mod input;
mod json;
mod kemtls;
mod key_kinds;
mod log;
mod manual;
mod net;
mod output;
mod pem_files;
mod pop;
mod process;
mod set;
mod ssh;

use std::num::NonZero;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use tacita_core::{Prg, Secret};
use tacita_system::files;

use crate::args::{Args, Command};
use crate::failure::Failure;
use crate::log::Level;
use crate::output::Report;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// Runs the command that the process's arguments give.
#[must_use]
pub fn main() -> ExitCode {
    let args = Args::try_parse().unwrap_or_else(|error| exit_for_usage(&error));
    let printed = run(&args).and_then(|report| report.print(args.json).map(|()| report.success));
    let code = match printed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            let failure = Failure::of(&error, format!("{error:#}"));
            log::record(
                Level::Error,
                "exit",
                &failure,
                serde_json::json!({ "error": failure.code }),
            );
            let report = Report::done(failure.to_json());
            // If that fails too, the line above has told the user.
            let _ = if args.command.relays_to_stdout() { report.aside() } else { report }
                .print(args.json);
            ExitCode::from(2)
        }
    };
    log::finish();
    code
}

/// Arguments that cannot be parsed may still ask for JSON.
fn exit_for_usage(error: &clap::Error) -> ! {
    let mut flags = std::env::args_os().take_while(|word| word != "--");
    if error.use_stderr() && flags.any(|word| word == "--json") {
        let failure = failure::usage(error.to_string());
        let _ = Report::done(failure.to_json()).print(true);
    }
    error.exit()
}

fn run(args: &Args) -> Result<Report> {
    let threads = args.threads.map_or(0, NonZero::get).min(args::MAX_THREADS);
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build_global()
        .context("cannot start threads")?;

    let mut seed = Secret::new([0; 32]);
    getrandom::fill(&mut *seed)
        .map_err(anyhow::Error::msg)
        .context("the system has no randomness")?;
    let rng = &mut Prg::new(&seed);

    match &args.command {
        Command::Demo { protocol } => demo::run(*protocol, rng),
        Command::Ssh(command) => ssh::run(command, rng),
        Command::Pop(command) => pop::run(command, args.json, rng),
        Command::Kemtls(command) => kemtls::run(command, rng),
        Command::Set(command) => set::run(command),
        Command::Completions { shell } => manual::completions(*shell),
        Command::Man { out } => manual::pages(out),
    }
}
