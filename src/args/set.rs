//! The arguments of `tacita set`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ovuf::Protocol;
use ovuf::set::{Parameters, Rule};
use tacita_set::publisher::Share;

use super::{LogFormat, duration};

/// `None` is the word `none`.
type MaybeRule = Option<Rule>;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a publisher's keys
    ///
    /// KEY evaluates the function, and goes to query servers. KEY.sign signs manifests, and stays with the
    /// publisher. KEY.pub is what clients pin.
    Keygen {
        /// Where to write the first of the three files
        #[arg(long, value_name = "KEY")]
        out: PathBuf,
    },
    /// Encode items into a directory of static files
    Publish(Publish),
    /// Publish the shards of a set as one set
    Merge(Merge),
    /// Add items to a set or remove some; with no change, renew its expiry
    Update(Update),
    /// Publish a set again under a new key, which is added to KEY; clients keep their KEY.pub
    Rotate(Rotate),
    /// Answer queries over HTTP; this needs KEY and not the set
    ///
    /// It reads its keys, tokens, certificate and sets again when they change, and on SIGHUP.
    Serve(Serve),
    /// Print each item that is in a set, without showing any to the server
    ///
    /// Exits 0 if an item is in the set, 1 if none is, and 2 if the query could not be made.
    Query(Query),
    /// Check what `query --evidence` wrote; exits 1 if it is invalid
    Verify(Verify),
}

#[derive(clap::Args)]
pub(crate) struct Items {
    /// A file with one item on each line, perhaps gzipped, or `-` for stdin
    #[arg(value_name = "ITEMS")]
    pub(crate) path: PathBuf,

    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(clap::Args, Default)]
pub(crate) struct Format {
    /// Read CSV with a header row, and take this column
    #[arg(long, value_name = "NAME")]
    pub(crate) column: Option<String>,

    /// Such as windows-1252 or utf-16le, or `raw` for bytes that are not text [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub(crate) encoding: Option<Encoding>,

    /// Each item ends in a zero byte and not a line end, and is taken just as it is
    #[arg(long, short = '0', conflicts_with = "column")]
    pub(crate) null: bool,

    /// Take items that look like rows of a table, or like digests, just as they are
    #[arg(long)]
    pub(crate) literal: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Raw,
    Text(&'static encoding_rs::Encoding),
}

#[derive(clap::Args)]
pub(crate) struct Destination {
    /// The publisher's key; KEY.sign must be beside it, except for a shard
    #[arg(long)]
    pub(crate) key: PathBuf,

    /// The set's directory; a set that is there gets a new version, and keeps its key and its settings
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,

    /// What tells this set from the publisher's others [default: the directory's name]
    #[arg(long)]
    pub(crate) name: Option<String>,

    /// How long clients accept this version [default: as long as the last, or 90d]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub(crate) expires: Option<Duration>,

    /// A rule for clients to repeat; under sha1 or ntlm, ITEMS holds hex digests and clients hash theirs [default: as before, or none]
    #[arg(long, alias = "normalise", value_name = "RULE", value_delimiter = ',', value_parser = rule())]
    pub(crate) normalize: Vec<MaybeRule>,

    /// An item that is not in the set is found with a chance of 2^-BITS [default: as before, or 40]
    #[arg(long, value_name = "BITS", value_parser = clap::value_parser!(u8).range(1..=i64::from(Parameters::MAX_FALSE_POSITIVE_BITS)))]
    pub(crate) false_positive_bits: Option<u8>,

    /// Move the set to the last key in KEY, or to that of its shards; query servers need it first
    #[arg(long)]
    pub(crate) new_key: bool,
}

#[derive(clap::Args)]
pub(crate) struct Publish {
    #[command(flatten)]
    pub(crate) items: Items,

    #[command(flatten)]
    pub(crate) destination: Destination,

    /// Encode only every Nth item, for `merge`; count I from 0 or from 1, and give each the same ITEMS
    #[arg(long, value_name = "I/N", requires = "capacity", value_parser = share)]
    pub(crate) shard: Option<Share>,

    /// The most items that the set can grow to [default: as before, or twice as many as it has if more]
    #[arg(long, value_name = "N", value_parser = capacity())]
    pub(crate) capacity: Option<u64>,
}

#[derive(clap::Args)]
pub(crate) struct Merge {
    /// What `publish --shard` wrote
    #[arg(value_name = "SHARD", required = true)]
    pub(crate) shards: Vec<PathBuf>,

    #[command(flatten)]
    pub(crate) destination: Destination,
}

#[derive(clap::Args)]
pub(crate) struct Existing {
    /// The publisher's key; KEY.sign must be beside it
    #[arg(long)]
    pub(crate) key: PathBuf,

    /// The set's directory
    #[arg(long, value_name = "DIR")]
    pub(crate) set: PathBuf,

    /// How long clients accept this version [default: as long as the last]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub(crate) expires: Option<Duration>,
}

#[derive(clap::Args)]
pub(crate) struct Update {
    #[command(flatten)]
    pub(crate) existing: Existing,

    /// A file of items to add
    #[arg(long, value_name = "ITEMS")]
    pub(crate) add: Vec<PathBuf>,

    /// A file of items to remove; an item in both files is removed
    #[arg(long, value_name = "ITEMS")]
    pub(crate) remove: Vec<PathBuf>,

    #[command(flatten)]
    pub(crate) format: Format,

    /// Fold all updates into one file, which clients then download afresh
    #[arg(long)]
    pub(crate) compact: bool,
}

#[derive(clap::Args)]
pub(crate) struct Rotate {
    #[command(flatten)]
    pub(crate) items: Items,

    #[command(flatten)]
    pub(crate) existing: Existing,

    /// The most items that the set can grow to [default: as before, or twice as many as it has if more]
    #[arg(long, value_name = "N", value_parser = capacity())]
    pub(crate) capacity: Option<u64>,
}

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// The publisher's key
    #[arg(long)]
    pub(crate) key: PathBuf,

    /// HOST:PORT, or a port on loopback
    #[arg(long, value_name = "ADDRESS")]
    pub(crate) listen: String,

    /// Also serve the files of this set, to anyone, under /sets/NAME
    #[arg(long, value_name = "DIR")]
    pub(crate) set: Vec<PathBuf>,

    /// Serve everything under this path, for a proxy that does not take it off
    #[arg(long, value_name = "PATH", default_value = "", hide_default_value = true)]
    pub(crate) prefix: String,

    /// A protocol to accept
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

#[derive(clap::Args)]
pub(crate) struct Query {
    #[command(flatten)]
    pub(crate) items: Items,

    /// The publisher's public key
    #[arg(long, value_name = "KEY.pub")]
    pub(crate) public_key: PathBuf,

    /// Where the set is published
    #[arg(long, value_name = "DIR|URL")]
    pub(crate) set: PathBuf,

    #[arg(
        long,
        value_name = "ADDRESS",
        help = "The query server: an HTTP or HTTPS URL, HOST:PORT, or tls://HOST:PORT"
    )]
    pub(crate) server: String,

    /// The protocol; under `paper`, the server can test one guess at each item
    #[arg(long, default_value = "vole", value_parser = protocol())]
    pub(crate) protocol: Protocol,

    /// Show the server the token on this file's first line
    #[arg(long, value_name = "FILE")]
    pub(crate) token_file: Option<PathBuf>,

    /// Trust these PEM certificates as well as the system's, for HTTPS and for the server
    #[arg(long, value_name = "FILE")]
    pub(crate) ca: Option<PathBuf>,

    /// ITEMS holds digests already, for a set published under sha1 or ntlm
    #[arg(long)]
    pub(crate) digests: bool,

    /// Ask about at least N items, so that the server does not learn how few there are
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub(crate) pad: usize,

    /// Accept only the publisher's set of this name [default: the last part of the URL]
    #[arg(long)]
    pub(crate) name: Option<String>,

    /// Accept only the version of the set with this id
    #[arg(long, value_name = "ID", value_parser = id)]
    pub(crate) expect: Option<[u8; 32]>,

    /// Write evidence of each item's presence or absence, which reveals the items
    #[arg(long, value_name = "FILE")]
    pub(crate) evidence: Option<PathBuf>,

    /// Download only the buckets needed; with those requests, the publisher can test guesses at your items
    #[arg(long)]
    pub(crate) fetch_buckets: bool,

    /// Where to keep sets and the versions seen [default: tacita/sets in the user's cache]
    #[arg(long, value_name = "DIR")]
    pub(crate) cache: Option<PathBuf>,

    /// How long to wait for either server
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = duration)]
    pub(crate) timeout: Duration,
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// What `query --evidence` wrote
    pub(crate) evidence: PathBuf,

    /// The publisher's public key
    #[arg(long, value_name = "KEY.pub")]
    pub(crate) public_key: PathBuf,
}

fn share(text: &str) -> Result<Share, String> {
    let parse = |(index, count): (&str, &str)| Share::new(index.parse().ok()?, count.parse().ok()?);
    (text.split_once('/').and_then(parse)).ok_or_else(|| {
        format!("give I/N, with I from 0 to N, and N from 1 to {}", Share::MAX_COUNT)
    })
}

fn id(text: &str) -> Result<[u8; 32], &'static str> {
    let bytes = base16ct::mixed::decode_vec(text).ok();
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("an id has 64 hex digits")
}

fn capacity() -> impl TypedValueParser<Value = u64> {
    clap::value_parser!(u64).range(1..=Parameters::MAX_CAPACITY)
}

fn rule() -> impl TypedValueParser<Value = MaybeRule> {
    PossibleValuesParser::new(Rule::ALL.iter().map(|rule| rule.name()).chain(["none"]))
        .map(|name| Rule::ALL.iter().copied().find(|rule| rule.name() == name))
}

fn encoding(name: &str) -> Result<Encoding, &'static str> {
    if name.eq_ignore_ascii_case("raw") {
        return Ok(Encoding::Raw);
    }
    (encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).map(Encoding::Text))
        .ok_or("give a name such as utf-8, utf-16le, windows-1252 or shift_jis, or `raw`")
}

fn protocol() -> impl TypedValueParser<Value = Protocol> {
    PossibleValuesParser::new(["vole", "paper"])
        .map(|name| if name == "paper" { Protocol::Paper } else { Protocol::Vole })
}
