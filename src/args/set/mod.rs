//! The arguments of `tacita set`.

mod items;
mod publish;
mod query;
mod serve;

use std::path::PathBuf;

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ovuf::Protocol;
use tacita_set::Share;

pub(crate) use self::items::{Encoding, Format, Items, Labels};
pub(crate) use self::publish::{
    Design, Destination, Existing, Merge, Prepare, Publish, Rotate, Update,
};
pub(crate) use self::query::{Query, Source, Verify};
pub(crate) use self::serve::Serve;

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
    /// Prepare one machine's share of the tables that a set lacks, for `update --tables`; this needs no key
    Prepare(Prepare),
    /// Answer queries over HTTP with KEY, and host sets and retrieve their rows
    ///
    /// It reads its keys, tokens, certificate and sets again when they change, and on SIGHUP.
    Serve(Serve),
    /// Print each item that is in a set, without showing any to the server
    ///
    /// In a set with labels, a tab and the label follow each.
    ///
    /// Exits 0 if an item is in the set, 1 if none is, and 2 if the query could not be made.
    Query(Query),
    /// Check what `query --evidence` wrote; exits 1 if it is invalid
    Verify(Verify),
    /// Download a set, and check that its tables were made from its data; exits 1 if they were not
    Audit(Source),
}

fn share(text: &str) -> Result<Share, String> {
    let parse = |(index, count): (&str, &str)| Share::new(index.parse().ok()?, count.parse().ok()?);
    (text.split_once('/').and_then(parse)).ok_or_else(|| {
        format!("give I/N, with I from 0 to N, and N from 1 to {}", Share::MAX_COUNT)
    })
}

fn protocol() -> impl TypedValueParser<Value = Protocol> {
    PossibleValuesParser::new(["vole", "paper"])
        .map(|name| if name == "paper" { Protocol::Paper } else { Protocol::Vole })
}
