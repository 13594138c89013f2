//! A server's arguments.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use ovuf::Protocol;
use tacita_set::Share;

use super::{protocol, share};
use crate::args::{LogFormat, duration};

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The publisher's key; without it, this is a mirror that only hosts sets and retrieves their rows
    #[arg(long, required_unless_present = "set")]
    pub(crate) key: Option<PathBuf>,

    /// HOST:PORT, or a port on loopback
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) listen: String,

    /// Also serve the files of this set, to anyone, under /sets/NAME, and retrieve its rows
    #[arg(long, value_name = "DIR")]
    pub(crate) set: Vec<PathBuf>,

    /// Only serve the sets' files, and keep no table in memory
    #[arg(long, requires = "set", conflicts_with_all = ["blocks", "worker"])]
    pub(crate) no_tables: bool,

    /// Keep only this share of each table, as another server's --worker; count I from 0 or from 1
    #[arg(long, value_name = "I/N", requires = "set", conflicts_with = "worker", value_parser = share)]
    pub(crate) blocks: Option<Share>,

    /// Keep no table, and ask this server for its --blocks of each row; name one for each share
    #[arg(long, value_name = "ADDRESS", requires = "set")]
    pub(crate) worker: Vec<String>,

    /// Serve everything under this path, for a proxy that does not take it off
    #[arg(long, value_name = "PATH", default_value = "", hide_default_value = true)]
    pub(crate) prefix: String,

    /// Let pages of this origin, such as `https://example.com`, use the server from a browser; `*` is any
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    pub(crate) allow_origin: Vec<String>,

    /// A protocol to accept for the paper's function
    #[arg(long, default_value = "vole", value_parser = protocol())]
    pub(crate) protocol: Vec<Protocol>,

    /// Speak TLS, with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub(crate) tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<PathBuf>,

    /// Answer only these clients: on each line a token, a space, and its quota of items
    #[arg(long, value_name = "FILE")]
    pub(crate) tokens: Option<PathBuf>,

    /// Answer anyone, about any number of items; beyond loopback, give either this or --tokens
    #[arg(long, conflicts_with = "tokens")]
    pub(crate) public: bool,

    /// How often a quota fills up again
    #[arg(long, value_name = "DURATION", default_value = "1d", value_parser = duration)]
    pub(crate) quota_period: Duration,

    #[arg(
        long,
        value_name = "URL",
        help = "Keep quotas and counts of answers in Valkey or Redis, for replicas to share: redis://HOST:PORT"
    )]
    pub(crate) quotas: Option<String>,

    /// Log in to that store with the password on this file's first line
    #[arg(long, value_name = "FILE", requires = "quotas")]
    pub(crate) quotas_password_file: Option<PathBuf>,

    /// Where to count each key's answers, or keep a copy of the store's counts [default: tacita/answers in the user's state]
    #[arg(long, value_name = "DIR")]
    pub(crate) state: Option<PathBuf>,

    /// How many sessions to run at once; more wait their turn
    #[arg(long, value_name = "N", default_value = "64")]
    pub(crate) max_connections: NonZero<usize>,

    /// How many of those one token may have, or an address without one [default: a quarter]
    #[arg(long, value_name = "N")]
    pub(crate) max_per_token: Option<NonZero<usize>>,

    /// How many of those one address may have [default: half]
    #[arg(long, value_name = "N")]
    pub(crate) max_per_address: Option<NonZero<usize>>,

    /// Take the client's address from a proxy at this address, or in a network such as 10.0.0.0/8
    #[arg(long, value_name = "NETWORK", value_delimiter = ',')]
    pub(crate) trusted_proxy: Vec<String>,

    /// The header in which that proxy gives it
    #[arg(
        long,
        value_name = "NAME",
        default_value = "X-Forwarded-For",
        requires = "trusted_proxy"
    )]
    pub(crate) address_header: String,

    /// For how long a client may be silent; a whole session gets twice that, and once more for each MB
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub(crate) timeout: Duration,

    /// Serve /metrics and /healthz here, to anyone and without TLS
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) admin: Option<String>,

    /// How to write the log on stderr
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(crate) log_format: LogFormat,
}
