//! A publisher's arguments.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use ovuf::Function;
use ovuf::set::{Parameters, Rule};
use tacita_set::Share;

use super::{Format, Items, Labels, share};
use crate::args::duration;

/// `None` is the word `none`.
type MaybeRule = Option<Rule>;

// What a version that is written whole can change.
#[derive(clap::Args)]
pub(crate) struct Design {
    /// The paper's function, or RFC 9497's, which is far cheaper for small queries; a set takes another only with a new key [default: as before, or ovuf]
    #[arg(long, value_parser = function())]
    pub(crate) function: Option<Function>,

    /// The most bytes in a label, which each item then takes [default: as before, or the longest rounded up to a multiple of 16]
    #[arg(long, value_name = "BYTES", value_parser = RangedU64ValueParser::<usize>::new().range(1..=Parameters::MAX_LABEL_LEN as u64))]
    pub(crate) label_length: Option<usize>,

    /// Drop the labels of a set that has them
    #[arg(long, conflicts_with = "label_length")]
    pub(crate) no_labels: bool,

    /// Prepare no tables, so that clients must download; the next version prepares them
    #[arg(long)]
    pub(crate) no_tables: bool,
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

    #[command(flatten)]
    pub(crate) design: Design,
}

#[derive(clap::Args)]
pub(crate) struct Publish {
    #[command(flatten)]
    pub(crate) items: Items,

    #[command(flatten)]
    pub(crate) labels: Labels,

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

    #[command(flatten)]
    pub(crate) labels: Labels,

    /// Fold all updates into one file, which clients then download afresh
    #[arg(long)]
    pub(crate) compact: bool,

    /// Prepare no new tables, so that clients must download; the next version prepares them
    #[arg(long)]
    pub(crate) no_tables: bool,

    /// Join the tables that the set lacks from what `prepare` wrote, in this file or directory
    #[arg(long, value_name = "PARTS", conflicts_with_all = ["no_tables", "compact"])]
    pub(crate) tables: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Prepare {
    /// The set's directory, or a copy of it, as `--no-tables` left it
    #[arg(long, value_name = "DIR")]
    pub(crate) set: PathBuf,

    /// This machine's share of the blocks; count I from 0 or from 1
    #[arg(long, alias = "shard", value_name = "I/N", value_parser = share)]
    pub(crate) blocks: Share,

    /// Where to write its parts
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Rotate {
    #[command(flatten)]
    pub(crate) items: Items,

    #[command(flatten)]
    pub(crate) labels: Labels,

    #[command(flatten)]
    pub(crate) existing: Existing,

    #[command(flatten)]
    pub(crate) design: Design,

    /// The most items that the set can grow to [default: as before, or twice as many as it has if more]
    #[arg(long, value_name = "N", value_parser = capacity())]
    pub(crate) capacity: Option<u64>,
}

fn capacity() -> impl TypedValueParser<Value = u64> {
    clap::value_parser!(u64).range(1..=Parameters::MAX_CAPACITY)
}

fn rule() -> impl TypedValueParser<Value = MaybeRule> {
    PossibleValuesParser::new(Rule::ALL.iter().map(|rule| rule.name()).chain(["none"]))
        .map(|name| Rule::ALL.iter().copied().find(|rule| rule.name() == name))
}

fn function() -> impl TypedValueParser<Value = Function> {
    PossibleValuesParser::new(Function::ALL.iter().map(|function| function.name())).map(|name| {
        Function::ALL.iter().copied().find(|function| function.name() == name).unwrap_or_default()
    })
}
