//! The command line's definition.

pub(crate) mod kemtls;
pub(crate) mod pop;
pub(crate) mod set;
pub(crate) mod ssh;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueEnum};

/// More are of no use, and are not started.
pub(crate) const MAX_THREADS: usize = 1024;
const MAX_SECONDS: u64 = 100 * 366 * 86_400;

/// Private SSH login, private set lookup, certificate requests for KEM keys, and a post-quantum tunnel.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exits 0 for success, 1 for a clean \"no\", and 2 for anything else."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// Print the result, or the failure, as one JSON object
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,

    /// How many threads to use [default: all cores]
    #[arg(long, global = true, display_order = 100, value_name = "N")]
    pub(crate) threads: Option<NonZero<usize>>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the real protocols on keys made for the purpose, and show what each side learns
    Demo {
        /// Which protocol to run [default: all]
        protocol: Option<Protocol>,
    },
    /// Private SSH login
    #[command(subcommand)]
    Ssh(ssh::Command),
    /// Private lookups in a published set
    #[command(subcommand)]
    Set(set::Command),
    /// Certificate requests for KEM keys
    #[command(subcommand)]
    Pop(pop::Command),
    /// A post-quantum tunnel, with a handshake of one round trip
    #[command(subcommand)]
    Kemtls(kemtls::Command),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// The directory for the pages, such as ~/.local/share/man/man1
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Protocol {
    /// Private SSH login
    Ssh,
    /// Private lookups in a published set
    Set,
    /// Certificate requests for KEM keys
    Pop,
    /// KEMTLS with semi-static keys
    Kemtls,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum LogFormat {
    /// A time and a sentence
    Text,
    /// One object on each line
    Json,
}

impl Command {
    /// Whether stdout carries a peer's data, and so has no room for JSON.
    pub(crate) fn relays_to_stdout(&self) -> bool {
        matches!(self, Self::Kemtls(kemtls::Command::Connect(args)) if args.listen.is_none())
    }
}

/// Such as `90d` or `1h 30m`. A bare number is seconds.
fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().map(Duration::from_secs);
    let duration = seconds.or_else(|_| humantime::parse_duration(text));
    (duration.ok().filter(|duration| (1..=MAX_SECONDS).contains(&duration.as_secs())))
        .ok_or_else(|| "give a time from one second to 100 years, such as 30s, 12h or 90d".into())
}
