//! The command line's definition.

use std::net::IpAddr;
use std::num::NonZero;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

/// More are of no use, and are not started.
pub(crate) const MAX_THREADS: usize = 1024;

/// Private SSH login: the server learns only that one of your keys is authorized.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exits 0 for success, 1 for a clean \"no\", and 2 for anything else."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// Print the result as one JSON object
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
    Ssh(SshCommand),
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Protocol {
    /// Private SSH login
    Ssh,
}

#[derive(Subcommand)]
pub(crate) enum SshCommand {
    /// Run both sides of a login, and print the fingerprint of each key that matched
    ///
    /// Every line that takes no part is named on stderr, with the reason. Exits 0 if a key matched, 1 if
    /// none did, and 2 for anything else. Any one FILE or KEY may be `-`, for stdin.
    Check(Check),
}

#[derive(clap::Args)]
pub(crate) struct Check {
    /// The server's list of keys
    #[arg(long, value_name = "FILE")]
    pub(crate) authorized_keys: PathBuf,

    /// The client's private keys, in OpenSSH, PuTTY, PKCS#1, SEC1 or PKCS#8 format
    #[arg(short, long = "identity", value_name = "KEY", required = true, num_args = 1..)]
    pub(crate) identities: Vec<PathBuf>,

    /// Unlock keys with this file's first line, and never ask on the terminal
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,

    /// The client's address, to test from= options against [default: they all pass]
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) from: Option<IpAddr>,

    /// Make every list of up to N keys, with RSA up to 4096 bits, look alike to the client
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub(crate) pad: usize,
}
