//! `tacita set query`.

mod cache;
mod local;
mod questions;
mod remote;
mod web;

use anyhow::{Context, Result};
use ovuf::Protocol;
use ovuf::set::Evidence;
use serde_json::json;
use tacita_core::Prg;

use self::local::LocalSet;
use self::questions::Questions;
use self::remote::Remote;
use super::items::Texts;
use super::{evidence, keys};
use crate::args::set::Query;
use crate::input;
use crate::output::{Report, count, note};

pub(super) fn run(args: &Query, rng: &mut Prg) -> Result<Report> {
    input::ensure_one_stdin(
        [&args.items.path, &args.public_key].into_iter().chain(&args.token_file),
    )?;
    // All that can fail cheaply comes before the download and the quota.
    let signer = keys::verifier(&args.public_key)?;
    let texts = Texts::open(&args.items.path, args.items.column.as_deref())?;
    let evidence = args.evidence.as_deref().map(evidence::Output::new).transpose()?;
    let remote = Remote::new(args)?;
    if args.protocol == Protocol::Paper {
        note("warning: under the paper's protocol, the server can test one guess at each item");
    }

    let local = LocalSet::open(args, &signer)?;
    let (manifest, set) = (local.manifest(), local.manifest().contents());
    let (description, set_json) = super::describe(manifest);
    note(description);
    let questions = Questions::read(texts, set.rules, args.digests, rng)?;
    local.prepare()?;

    let items = questions.items();
    let (values, traffic) = (remote.evaluate(&set.key, &items, args.pad, rng))
        .with_context(|| format!("the server at {}", args.server))?;
    // Lookups wait for the last session, so that the server cannot time them.
    let found = set.contains(&values, &local).map_err(|error| local.distrust(error))?;
    if let Some(output) = evidence {
        let collect = |(item, value): (&&[u8], _)| Evidence::collect(set, item, value, &local);
        output.write(manifest, items.iter().zip(&values).map(collect))?;
    }

    let (matches, asked) = (questions.matches(&found), questions.len());
    note(format!("found {} of {}", matches.len(), count(asked, "item")));
    let json = json!({ "set": set_json, "items": asked, "bytes": traffic, "matches": matches });
    Ok(Report::new(!matches.is_empty(), matches, json).verbatim())
}
