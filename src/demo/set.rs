//! `tacita demo set`.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use ovuf::set::{Change, Contents, Entry, Files, Manifest, Parameters, Rules, Segment, SigningKey};
use ovuf::{PrivateKey, Request, Server, ServerStep};
use serde_json::json;
use tacita_core::Prg;
use tacita_set::machine::{Candidate, Exchange, Expected, Followed, Lookup, Set};
use tacita_set::tables::{self, Offer, Responder};
use tacita_set::{Answers, Query};

use crate::output::Report;

const LISTED: u64 = 50_000;
const LABEL_LEN: usize = 32;
const ASKED: [&str; 4] =
    ["password123", "tea at the observatory", "password2026", "9 quiet herons"];
const LEAKED: [&str; 2] = ["password123", "password2026"];

pub(super) fn run(rng: &mut Prg) -> Result<Report> {
    let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));
    let start = Instant::now();
    let (manifest, files) = publish(&key, &signer)?;
    let publish_time = start.elapsed().as_millis();
    let offer = Offer::all(manifest.contents()).next().context("the set has no table")?;
    let (responder, (table, table_len)) = (Responder::load(&offer, &files, rng)?, offer.file());

    let expected = Expected::new(signer.verifying_key().into());
    let Followed::Done(version) =
        Candidate::verify(manifest.as_bytes(), &expected, 0)?.follow(&[])?
    else {
        bail!("a first version has nothing to follow");
    };
    let set_len: u64 = version.files().map(|(_, len)| len).sum();

    // This client has the table, and none of the set's own files.
    let start = Instant::now();
    let set = version.retrieving([offer.read(&files[&table])?]).check(Files::new())?;
    let (answers, private_len) = look_up(&set, &ASKED[..1], &key, &responder, rng)?;
    let private_time = start.elapsed().as_millis();
    let label = answers.found().find_map(|answer| answer.label()).map(String::from_utf8_lossy);
    let label = label.filter(|label| *label == label_of(123));
    let label = label.context("the lookup got the wrong label: please report this")?.into_owned();

    let start = Instant::now();
    let (answers, query_len) = look_up(&version.check(files)?, &ASKED, &key, &responder, rng)?;
    let matches: Vec<_> = answers.matches().map(String::from_utf8_lossy).collect();
    let query_time = start.elapsed().as_millis();
    ensure!(matches == LEAKED, "the query got the wrong result: please report this");

    let lines = vec![
        format!("Private set lookup, in a list of {LISTED} leaked passwords with labels"),
        String::new(),
        "The server publishes the list".into(),
        "  anyone learns  how long it is".into(),
        format!("  cost           {set_len} bytes, {publish_time} ms"),
        String::new(),
        format!("A client checks {:?}, with no download of the list", ASKED[0]),
        format!("  client learns  it is listed, with the label {label:?}"),
        "  server learns  the client checked 1 item".into(),
        format!(
            "  cost           {private_len} bytes, {private_time} ms, and a table of {table_len} bytes once"
        ),
        String::new(),
        format!(
            "Another downloads the list, and checks {}",
            ASKED.map(|item| format!("{item:?}")).join(", ")
        ),
        format!("  client learns  {} are listed, and the others are not", matches.join(" and ")),
        format!("  server learns  the client checked {} items", ASKED.len()),
        format!("  cost           {query_len} bytes, {query_time} ms"),
    ];
    let json = json!({
        "publish": { "items": LISTED, "bytes": set_len, "milliseconds": publish_time },
        "private": { "item": ASKED[0], "label": label, "bytes": private_len, "table_bytes": table_len, "milliseconds": private_time },
        "query": { "items": ASKED, "matches": matches, "bytes": query_len, "milliseconds": query_time },
    });
    Ok(Report::new(true, lines, json))
}

/// The passwords and their labels are made up.
fn label_of(number: u64) -> String {
    format!("seen in {} breaches", 2 + number % 97)
}

fn publish(key: &PrivateKey, signer: &SigningKey) -> Result<(Manifest, Files)> {
    let listed: Vec<_> = (0..LISTED).map(|number| format!("password{number}")).collect();
    let seal = |(number, value)| Entry::seal(&value, label_of(number).as_bytes(), LABEL_LEN);
    let entries = (0..).zip(key.evaluate(&listed)).map(seal).collect::<Result<Vec<_>, _>>()?;

    let (parameters, mut files) =
        (Parameters::new(2 * LISTED, 40)?.with_labels(LABEL_LEN)?, Files::new());
    let segment = Segment::from_tags(Change::Add, parameters, entries, &mut files)?;
    let (segment, table) =
        tables::prepare(&segment, &files)?.context("the set is too small for a table")?;
    files.extend(Offer::of(&segment).map(|offer| (offer.file().0, table)));
    let mut set = Contents::new("demo", key.public_key(), Rules::default(), parameters)?;
    set.append(&[segment])?;
    Ok((Manifest::sign(&set, 0..u64::MAX, None, signer)?, files))
}

/// Both sides of a lookup. Returns the client's answers, and the length of all messages.
fn look_up(
    set: &Set,
    items: &[&str],
    key: &PrivateKey,
    responder: &Responder,
    rng: &mut Prg,
) -> Result<(Answers, usize)> {
    let (mut lookup, mut len) = (Lookup::new(set, Query::from(items), 0, rng)?, 0);
    while let Some(opening) = lookup.open()? {
        let mut turn = if let Exchange::Rows(_) = opening.exchange() {
            ServerStep::Done(responder.answer(opening.request())?)
        } else {
            let (server, offer) =
                Server::start(key, &Request::from_bytes(opening.request())?, rng)?;
            ServerStep::Send(server, offer)
        };
        len += opening.request().len() + turn.reply().len();
        while let (Some(message), ServerStep::Send(server, _)) =
            (lookup.receive(turn.reply())?, turn)
        {
            turn = server.step(&message)?;
            len += message.len() + turn.reply().len();
        }
    }
    Ok((lookup.finish()?, len))
}
