//! A client's arguments.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ovuf::Protocol;
use tacita_set::Fetch;

use super::{Items, protocol};
use crate::args::duration;

// A published set, as a client finds it.
#[derive(clap::Args)]
pub(crate) struct Source {
    /// The publisher's public key
    #[arg(long, value_name = "KEY.pub")]
    pub(crate) public_key: PathBuf,

    /// Where the set is published
    #[arg(long, value_name = "DIR|URL")]
    pub(crate) set: PathBuf,

    /// Trust these PEM certificates as well as the system's, for HTTPS and for the server
    #[arg(long, value_name = "FILE")]
    pub(crate) ca: Option<PathBuf>,

    /// Accept only the publisher's set of this name [default: the last part of the URL]
    #[arg(long)]
    pub(crate) name: Option<String>,

    /// Accept only the version of the set with this id
    #[arg(long, value_name = "ID", value_parser = id)]
    pub(crate) expect: Option<[u8; 32]>,

    /// Where to keep sets and the versions seen [default: tacita/sets in the user's cache]
    #[arg(long, value_name = "DIR")]
    pub(crate) cache: Option<PathBuf>,

    /// How long to wait for either server
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    pub(crate) timeout: Duration,
}

#[derive(clap::Args)]
pub(crate) struct Query {
    #[command(flatten)]
    pub(crate) items: Items,

    #[command(flatten)]
    pub(crate) source: Source,

    /// Download the set, or retrieve a row of it privately for each item; `auto` takes whichever is fewer bytes
    #[arg(long, value_name = "HOW", default_value = "auto", value_parser = fetch())]
    pub(crate) fetch: Fetch,

    #[arg(
        long,
        value_name = "ADDRESS",
        help = "The query server: an HTTP or HTTPS URL, HOST:PORT, or tls://HOST:PORT"
    )]
    pub(crate) server: String,

    /// The protocol for the paper's function; under `paper`, the server can test one guess at each item
    #[arg(long, default_value = "vole", value_parser = protocol())]
    pub(crate) protocol: Protocol,

    /// Show the server the token on this file's first line
    #[arg(long, value_name = "FILE")]
    pub(crate) token_file: Option<PathBuf>,

    /// ITEMS holds digests already, for a set published under sha1 or ntlm
    #[arg(long)]
    pub(crate) digests: bool,

    /// Ask about at least N items, so that the server does not learn how few there are
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub(crate) pad: usize,

    /// Write evidence of each item's presence or absence, which reveals the items and needs the download
    #[arg(long, value_name = "FILE")]
    pub(crate) evidence: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// What `query --evidence` wrote
    pub(crate) evidence: PathBuf,

    /// The publisher's public key
    #[arg(long, value_name = "KEY.pub")]
    pub(crate) public_key: PathBuf,
}

fn id(text: &str) -> Result<[u8; 32], &'static str> {
    let bytes = base16ct::mixed::decode_vec(text).ok();
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("an id has 64 hex digits")
}

fn fetch() -> impl TypedValueParser<Value = Fetch> {
    PossibleValuesParser::new(["auto", "download", "private"]).try_map(|name| name.parse())
}
