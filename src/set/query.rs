//! `tacita set query`.

use std::iter;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use tacita_core::Secret;
use tacita_set::evidence::Output;
use tacita_set::keys::PublisherKey;
use tacita_set::{Client, ClientBuilder, MAX_TOKEN_LEN, Protocol, Purpose, Query, Rules};

use super::items::{self, Limits, Text, Texts};
use super::{files, show};
use crate::failure::{bad_items, usage};
use crate::output::{Report, count, note};
use crate::{args, input, pem_files};

/// A query holds its items in memory. So many fill a spreadsheet, and would send 3 GB.
const LIMITS: Limits = Limits { lines: 1 << 20, mebibytes: 128 };

pub(super) fn run(args: &args::set::Query) -> Result<Report> {
    input::ensure_one_stdin(
        [&args.items.path, &args.public_key].into_iter().chain(&args.token_file),
    )?;
    // All that can fail cheaply comes before the download and the quota.
    let publisher = files::publisher_key(&args.public_key)?;
    let evidence = args.evidence.as_deref().map(evidence_file).transpose()?;
    ensure!(args.pad <= Query::MAX_PAD, usage(format!("--pad is at most {}", Query::MAX_PAD)));
    let client = client(args, publisher)?;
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
    judge(&mut file, &texts, rules, args.digests).map_err(bad_items)?;
    if args.fetch_buckets && is_url(&args.set) {
        note("warning: the buckets fetched let the publisher test guesses at your items");
    }

    let query = Query::from(texts.into_iter().map(|text| text.bytes));
    let query = if args.digests { query.digests() } else { query };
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

    let matches: Vec<_> = answers.matches().map(|text| Secret::new(text.to_vec())).collect();
    let (asked, bytes) = (answers.asked(), answers.traffic());
    note(format!("found {} of {}", matches.len(), count(asked, "item")));
    let lines: Vec<_> = matches.iter().map(|text| items::to_text(text)).collect();
    let json = json!({ "set": set_json, "items": asked, "bytes": bytes, "matches": lines });
    Ok(Report::new(!matches.is_empty(), lines, json).standing_for(matches))
}

fn evidence_file(path: &Path) -> Result<Output> {
    ensure!(!input::is_stdin(path), usage("--evidence needs a file: stdout has the items found"));
    Ok(Output::create(path)?)
}

fn client(args: &args::set::Query, publisher: PublisherKey) -> Result<Client> {
    let mut client = ClientBuilder::new(publisher, &args.set, &args.server)
        .timeout(args.timeout)
        .fetch_buckets(args.fetch_buckets)
        .keep_connections(false)
        .refresh_after(Duration::MAX)
        .on_event(show::progress());
    let may_use_tls = is_url(&args.set) || args.server.contains("://");
    if let Some(path) = args.ca.as_ref().filter(|_| may_use_tls) {
        for certificate in pem_files::read_all(path, "CERTIFICATE")? {
            client = client.root_certificate(certificate);
        }
    }
    if let Some(path) = &args.token_file {
        let line = input::read_passphrase(path)?;
        ensure!(
            (1..=MAX_TOKEN_LEN).contains(&line.trim_ascii().len()),
            usage(format!("{}: its first line is not a token", input::name(path)))
        );
        client = client.token(line.trim_ascii());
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
    Ok(client.build()?)
}

/// Refuses a file that the set's rules would misread.
fn judge(file: &mut Texts, texts: &[Text], rules: Rules, digests: bool) -> Result<()> {
    let purpose = if digests { Purpose::AskDigests } else { Purpose::Ask };
    for Text { line, bytes } in texts {
        let made = purpose.items(rules, bytes).map(|[item, _]| item.is_some());
        file.review(rules, purpose, *line, bytes, made)?;
    }
    file.finish(rules, purpose)?;
    file.ensure_has(items::Needed::AnItem)
}

fn is_url(set: &Path) -> bool {
    set.to_str().is_some_and(|set| set.contains("://"))
}
