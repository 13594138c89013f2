//! `tacita set query`.

mod cache;
mod local;
mod proxy;
mod questions;
mod remote;
mod web;

use anyhow::{Context, Result};
use ovuf::Protocol;
use ovuf::set::Evidence;
use serde_json::json;
use tacita_core::Prg;

use self::local::LocalSet;
use self::questions::Input;
use self::remote::Remote;
use super::{evidence, items, keys};
use crate::args::set::Query;
use crate::input;
use crate::output::{Report, count, note};

pub(super) fn run(args: &Query, rng: &mut Prg) -> Result<Report> {
    input::ensure_one_stdin(
        [&args.items.path, &args.public_key].into_iter().chain(&args.token_file),
    )?;
    // All that can fail cheaply comes before the download and the quota.
    let signer = keys::verifier(&args.public_key)?;
    let evidence = args.evidence.as_deref().map(evidence::Output::new).transpose()?;
    let remote = Remote::new(args)?;
    if args.protocol == Protocol::Paper {
        note("warning: under the paper's protocol, the server can test one guess at each item");
    }

    // Whoever writes to stdin may be a query that needs the lock on the cache.
    let input = Input::read(&args.items)?;
    let local = LocalSet::open(args, &signer)?;
    let (manifest, set) = (local.manifest(), local.manifest().contents());
    let (description, set_json) = super::describe(manifest);
    note(description);
    let questions = input.into_questions(set.rules(), args.digests, rng)?;
    local.prepare()?;

    let items = questions.items();
    let (values, traffic) = (remote.evaluate(set.key(), &items, args.pad, rng))
        .with_context(|| format!("the server at {}", args.server))?;
    // Lookups wait for the last session, so that the server cannot time them.
    let found = set.contains(&values, &local).map_err(|error| local.distrust(error))?;
    if let Some(output) = evidence {
        let collect = |place: usize| Evidence::collect(set, items[place], &values[place], &local);
        output.write(manifest, questions.deciding(&found).into_iter().map(collect))?;
    }

    let (asked, matches) = (questions.len(), questions.into_matches(&found));
    note(format!("found {} of {}", matches.len(), count(asked, "item")));
    let lines: Vec<_> = matches.iter().map(|text| items::to_text(text)).collect();
    let json = json!({ "set": set_json, "items": asked, "bytes": traffic, "matches": lines });
    Ok(Report::new(!matches.is_empty(), lines, json).standing_for(matches))
}
