//! `tacita set query`.

use std::iter;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tacita_core::Secret;
use tacita_set::evidence::Output;
use tacita_set::{Client, ClientBuilder, Fetch, MAX_TOKEN_LEN, Protocol, Purpose, Query, Rules};

use super::items::{self, Limits, Text, Texts};
use super::{files, show};
use crate::args::set::Source;
use crate::failure::{bad_items, usage};
use crate::output::{Report, count, note};
use crate::{args, input, pem_files};

/// A query holds its items in memory. So many fill a spreadsheet, and would send 3 GB.
const LIMITS: Limits = Limits { lines: 1 << 20, mebibytes: 128 };

pub(super) fn run(args: &args::set::Query) -> Result<Report> {
    input::ensure_one_stdin(
        [&args.items.path, &args.source.public_key].into_iter().chain(&args.token_file),
    )?;
    // All that can fail cheaply comes before the download and the quota.
    let builder = builder(&args.source, &args.server)?;
    ensure!(
        args.evidence.is_none() || args.fetch != Fetch::Private,
        usage("--evidence needs the download, and so does not go with --fetch private")
    );
    let evidence = args.evidence.as_deref().map(evidence_file).transpose()?;
    ensure!(args.pad <= Query::MAX_PAD, usage(format!("--pad is at most {}", Query::MAX_PAD)));
    let client = client(args, builder)?;
    if args.protocol == Protocol::Paper {
        note("warning: under the paper's protocol, the server can test one guess at each item");
    }

    // Whoever writes to stdin may take long, and the manifest should be as recent as it can be.
    let mut file = Texts::open(&args.items.path, &args.items.format, LIMITS).map_err(bad_items)?;
    let texts: Vec<_> =
        iter::from_fn(|| file.next().transpose()).collect::<Result<_>>().map_err(bad_items)?;
    let version = client.refresh()?;
    note(show::describe(version.manifest()).0);
    let rules = version.manifest().contents().rules();
    ensure!(
        rules.hashes() || !args.digests,
        usage("--digests is for a set published under sha1 or ntlm")
    );
    items::ensure_region_counts(args.items.format.region, rules)?;
    judge(&mut file, &texts, rules, args).map_err(bad_items)?;

    let mut query = Query::from(texts.into_iter().map(|text| text.bytes));
    if args.digests {
        query = query.digests();
    }
    if evidence.is_some() {
        query = query.for_evidence();
    }
    if let Some(region) = args.items.format.region {
        query = query.region(region);
    }
    let answers = client.lookup(query.pad(args.pad).protocol(args.protocol))?;
    let (description, set_json) = show::describe(answers.manifest());
    if answers.manifest().id() != version.manifest().id() {
        ensure!(
            answers.manifest().contents().rules() == rules,
            "the set's rules have just changed: try again"
        );
        note(format!("it has moved on to {description}"));
    }
    if let Some(output) = evidence {
        output.write(&answers)?;
    }

    let (matches, asked): (Vec<_>, _) = (answers.found().collect(), answers.asked());
    note(format!("found {} of {}", matches.len(), count(asked, "item")));
    let lines: Vec<_> = matches.iter().map(|answer| items::to_text(answer.text())).collect();
    let labels: Vec<_> = matches.iter().map(|answer| answer.label().map(items::to_text)).collect();
    let mut json = json!({
        "set": set_json,
        "items": asked,
        "fetch": if answers.tables() > 0 { "private" } else { "download" },
        "bytes": answers.traffic(),
        "downloaded": answers.downloaded(),
        "matches": lines,
    });
    if answers.manifest().contents().parameters().label_len() > 0 {
        json["labels"] = labels.clone().into();
    }
    let bytes = matches.iter().map(|answer| Secret::new(answer.text().into())).collect();
    Ok(Report::new(!matches.is_empty(), lines, json).standing_for(bytes).labelled(labels))
}

fn evidence_file(path: &Path) -> Result<Output> {
    ensure!(!input::is_stdin(path), usage("--evidence needs a file: stdout has the items found"));
    Ok(Output::create(path)?)
}

/// What an audit needs too.
pub(super) fn builder(args: &Source, server: &str) -> Result<ClientBuilder> {
    let mut client = ClientBuilder::new(files::publisher_key(&args.public_key)?, &args.set, server)
        .timeout(args.timeout)
        .on_event(show::progress());
    let may_use_tls = is_url(&args.set) || server.contains("://");
    if let Some(path) = args.ca.as_ref().filter(|_| may_use_tls) {
        for certificate in pem_files::read_all(path, "CERTIFICATE")? {
            client = client.root_certificate(certificate);
        }
    }
    if let Some(name) = &args.name {
        client = client.name(name);
    }
    if let Some(id) = args.expect {
        client = client.id(id);
    }
    if let Some(cache) = &args.cache {
        client = client.cache(cache);
    }
    Ok(client)
}

fn client(args: &args::set::Query, builder: ClientBuilder) -> Result<Client> {
    let mut client = builder.fetch(args.fetch).keep_connections(false).refresh_after(Duration::MAX);
    if let Some(path) = &args.token_file {
        let line = input::read_passphrase(path)?;
        ensure!(
            (1..=MAX_TOKEN_LEN).contains(&line.trim_ascii().len()),
            usage(format!("{}: its first line is not a token", input::name(path)))
        );
        client = client.token(line.trim_ascii());
    }
    Ok(client.build()?)
}

/// Refuses a file that the set's rules would misread.
fn judge(file: &mut Texts, texts: &[Text], rules: Rules, args: &args::set::Query) -> Result<()> {
    let purpose = if args.digests { Purpose::AskDigests } else { Purpose::Ask };
    for Text { line, bytes, .. } in texts {
        let made =
            purpose.items(rules, args.items.format.region, bytes).map(|[item, _]| item.is_some());
        file.review(rules, purpose, *line, bytes, made)?;
    }
    file.finish(rules, purpose)?;
    file.ensure_has(items::Needed::AnItem)
}

fn is_url(set: &Path) -> bool {
    set.to_str().is_some_and(|set| set.contains("://"))
}
