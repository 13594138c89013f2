//! The commands that write keys and sets.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use tacita_set::publisher::{self, Publisher, Share};
use tacita_set::{ErrorKind, Event, Manifest, Purpose, Rules, keys};

use super::advice::KEY_MISSING;
use super::items::{Listing, Needed};
use super::{files, show};
use crate::args::set::{
    Design, Destination, Existing, Format, Labels, Merge, Prepare, Publish, Rotate, Update,
};
use crate::failure::{Failure, usage};
use crate::input;
use crate::output::{Report, count, note};

pub(super) fn keygen(path: &Path) -> Result<Report> {
    let files = keys::generate(path)?;
    let [key, signing, public] = [files.ring, files.signing, files.public].map(|p| input::name(&p));
    note(format!(
        "wrote {key} for query servers, {signing} for you alone, and {public} for clients"
    ));
    Ok(Report::done(json!({ "key": key, "signing_key": signing, "public_key": public })))
}

pub(super) fn publish(args: &Publish) -> Result<Report> {
    let (items, destination) = (&args.items, &args.destination);
    input::ensure_one_stdin([&destination.key, &items.path].into_iter())?;
    let progress = show::progress();
    let mut publisher = reading(
        to(destination)?,
        &items.format,
        &args.labels,
        Some(&destination.design),
    )?
    .on_event(move |event| match event {
        Event::Publishing(rules) if rules.hashes() && rules.rules().count() > 1 => {
            note("clients will apply the other rules before they hash; the hex may have any case");
        }
        event => progress(event),
    });
    if let Some(capacity) = args.capacity {
        publisher = publisher.capacity(capacity);
    }
    let is_whole = args.shard.is_none_or(|share| share == Share::ALL);
    let needed = if is_whole { Needed::AnItem } else { Needed::AText };
    let texts = Listing::open(&items.path, &items.format, &args.labels, Purpose::List, needed)?;

    if let Some(share) = args.shard {
        let shard = publisher.shard(share, texts)?;
        note(format!("wrote {} to {}", count(shard.items, "item"), shard.path.display()));
        let json = json!({ "shard": shard.path.to_string_lossy(), "items": shard.items });
        return Ok(Report::done(json));
    }
    let manifest = publisher.publish(texts).map_err(|error| match error.kind() {
        ErrorKind::KeyMissing => {
            let out = destination.out.display();
            let message = format!("{out}: give --new-key to move it to another key: {KEY_MISSING}");
            anyhow!(Failure::of(&error.into(), message))
        }
        _ => error.into(),
    })?;
    Ok(published(&manifest))
}

pub(super) fn merge(args: &Merge) -> Result<Report> {
    Ok(published(&to(&args.destination)?.merge(&args.shards)?))
}

pub(super) fn update(args: &Update) -> Result<Report> {
    let Existing { key, set, expires } = &args.existing;
    input::ensure_one_stdin(args.add.iter().chain(&args.remove).chain([key]))?;
    let mut publisher = reading(publisher(key, set, *expires), &args.format, &args.labels, None)?;
    if args.no_tables {
        publisher = publisher.without_tables();
    } else if !args.tables.is_empty() {
        publisher = publisher.tables_from(&args.tables);
    }
    let mut update = publisher.ring(files::ring(key)?).update()?;
    let open =
        |path, purpose| Listing::open(path, &args.format, &args.labels, purpose, Needed::Nothing);
    for path in &args.add {
        update = update.add(open(path, Purpose::List)?)?;
    }
    for path in &args.remove {
        update = update.remove(open(path, Purpose::Remove)?)?;
    }
    let updated = if args.compact { update.compact() } else { update }.commit()?;

    if updated.compacted {
        note("compacted the set, so clients will download it afresh");
    }
    let mut report = published(&updated.manifest);
    note(format!("added {} and removed {}", count(updated.added, "item"), updated.removed));
    (report.json["added"], report.json["removed"]) = (updated.added.into(), updated.removed.into());
    if updated.relabelled > 0 {
        note(format!("changed {}", count(updated.relabelled, "label")));
    }
    report.json["relabelled"] = updated.relabelled.into();
    Ok(report)
}

pub(super) fn prepare(args: &Prepare) -> Result<Report> {
    let parts = publisher::prepare_tables(&args.set, args.blocks, &args.out, show::progress())?;
    note(format!("wrote {} to {}", count(parts.len(), "part"), args.out.display()));
    let parts: Vec<_> = parts.iter().map(|path| path.to_string_lossy()).collect();
    Ok(Report::done(json!({ "parts": parts })))
}

pub(super) fn rotate(args: &Rotate) -> Result<Report> {
    let (items, Existing { key, set, expires }) = (&args.items, &args.existing);
    let publisher = designed(publisher(key, set, *expires), &args.design);
    let mut publisher = reading(publisher, &items.format, &args.labels, Some(&args.design))?;
    if let Some(capacity) = args.capacity {
        publisher = publisher.capacity(capacity);
    }
    let texts =
        Listing::open(&items.path, &items.format, &args.labels, Purpose::List, Needed::AnItem)?;
    let report = published(&publisher.rotate(texts)?);
    note(format!(
        "the new key is the last line of {}: copy the file to each query server, and delete the old \
         line once no set uses it",
        key.display()
    ));
    Ok(report)
}

fn publisher(key: &Path, directory: &Path, expires: Option<Duration>) -> Publisher {
    let publisher = Publisher::new(key, directory).on_event(show::progress());
    match expires {
        Some(lifetime) => publisher.expires_after(lifetime),
        None => publisher,
    }
}

fn to(args: &Destination) -> Result<Publisher> {
    let mut publisher = publisher(&args.key, &args.out, args.expires).ring(files::ring(&args.key)?);
    if let Some(name) = &args.name {
        publisher = publisher.name(name);
    }
    if !args.normalize.is_empty() {
        let rules: Vec<_> = args.normalize.iter().copied().flatten().collect();
        ensure!(
            rules.is_empty() || rules.len() == args.normalize.len(),
            usage("--normalize none stands alone")
        );
        publisher = publisher.rules(Rules::new(&rules)?);
    }
    if let Some(bits) = args.false_positive_bits {
        publisher = publisher.false_positive_bits(bits);
    }
    Ok(designed(if args.new_key { publisher.newest_key() } else { publisher }, &args.design))
}

fn designed(mut publisher: Publisher, args: &Design) -> Publisher {
    if let Some(function) = args.function {
        publisher = publisher.function(function);
    }
    if let Some(len) = args.label_length.or(args.no_labels.then_some(0)) {
        publisher = publisher.label_len(len);
    }
    if args.no_tables { publisher.without_tables() } else { publisher }
}

/// For a command that reads items.
fn reading(
    publisher: Publisher,
    format: &Format,
    labels: &Labels,
    design: Option<&Design>,
) -> Result<Publisher> {
    ensure!(
        design.is_none_or(|design| !design.no_labels)
            || !labels.labels && labels.label_column.is_none(),
        usage("--no-labels does not go with --labels or --label-column")
    );
    Ok(match format.region {
        Some(region) => publisher.region(region),
        None => publisher,
    })
}

fn published(manifest: &Manifest) -> Report {
    let (text, json) = show::describe(manifest);
    note(format!("published {text}"));
    Report::done(json)
}
