//! `tacita demo set`.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use ovuf::set::{Change, Contents, Files, Manifest, Parameters, Rules, SigningKey};
use ovuf::{Client, PrivateKey, Protocol, Request, Server, ServerStep, Step, Value};
use serde_json::json;
use tacita_core::Prg;

use crate::output::Report;

const LISTED: u64 = 50_000;
const ASKED: [&str; 4] =
    ["password123", "tea at the observatory", "password2026", "9 quiet herons"];
const LEAKED: [&str; 2] = ["password123", "password2026"];

pub(super) fn run(rng: &mut Prg) -> Result<Report> {
    let listed: Vec<_> = (0..LISTED).map(|number| format!("password{number}")).collect();
    let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));

    let start = Instant::now();
    let (parameters, mut files) = (Parameters::new(2 * LISTED, 40)?, Files::new());
    let mut set = Contents::new("demo", key.public_key(), Rules::default(), parameters)?;
    set.apply(Change::Add, key.tags(&listed), &mut files)?;
    let manifest = Manifest::sign(&set, 0..u64::MAX, None, &signer)?;
    let publish_time = start.elapsed().as_millis();
    let set_len = manifest.as_bytes().len() + files.values().map(Vec::len).sum::<usize>();

    let start = Instant::now();
    set.check(&files)?;
    let (values, query_len) = evaluate(&key, rng)?;
    let found = ASKED.into_iter().zip(set.contains(&values, &files)?);
    let matches: Vec<_> = found.filter_map(|(item, found)| found.then_some(item)).collect();
    let query_time = start.elapsed().as_millis();
    ensure!(matches == LEAKED, "the query got the wrong result: please report this");

    let lines = vec![
        format!("Private set lookup, in a list of {LISTED} leaked passwords"),
        String::new(),
        "The server publishes the list".into(),
        "  anyone learns  how long it is".into(),
        format!("  cost           {set_len} bytes, {publish_time} ms"),
        String::new(),
        format!("A client checks {}", ASKED.map(|item| format!("{item:?}")).join(", ")),
        format!("  client learns  {} are listed, and the others are not", matches.join(" and ")),
        format!("  server learns  the client checked {} items", ASKED.len()),
        format!("  cost           {query_len} bytes, {query_time} ms"),
    ];
    let json = json!({
        "publish": { "items": LISTED, "bytes": set_len, "milliseconds": publish_time },
        "query": { "items": ASKED, "matches": matches, "bytes": query_len, "milliseconds": query_time },
    });
    Ok(Report::new(true, lines, json))
}

/// Both sides of a session. Returns the client's values, and the length of all messages.
fn evaluate(key: &PrivateKey, rng: &mut Prg) -> Result<(Vec<Value>, usize)> {
    let (mut client, request) = Client::start(key.public_key(), Protocol::Vole, &ASKED, rng)?;
    let (server, offer) = Server::start(key, &Request::from_bytes(&request)?, rng)?;
    let (mut turn, mut len) = (ServerStep::Send(server, offer), request.len());
    loop {
        len += turn.reply().len();
        match (client.step(turn.reply())?, turn) {
            (Step::Send(next, message), ServerStep::Send(server, _)) => {
                (client, turn, len) = (next, server.step(&message)?, len + message.len());
            }
            (Step::Done(values), ServerStep::Done(_)) => return Ok((values, len)),
            _ => bail!("one side ended the session before the other"),
        }
    }
}
