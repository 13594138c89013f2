//! `tacita ssh check`.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tacita_core::Prg;
use tacita_openssh::{AuthorizedKeys, Origin, Selection};
use tacita_ssh_auth::{MAX_AUTHORIZED_KEYS, MAX_CLIENT_KEYS, Padding};

use super::identities;
use super::login::{Login, key_to_json};
use crate::args::ssh::Check;
use crate::input;
use crate::output::{Report, count, note};

pub(crate) fn run(args: &Check, rng: &mut Prg) -> Result<Report> {
    input::ensure_one_stdin(
        args.identities.iter().chain([&args.authorized_keys]).chain(&args.passphrase_file),
    )?;
    ensure!(args.identities.len() <= MAX_CLIENT_KEYS, "-i takes at most {MAX_CLIENT_KEYS} keys");
    ensure!(args.pad <= MAX_AUTHORIZED_KEYS, "--pad can be at most {MAX_AUTHORIZED_KEYS}");

    let selection = select(args)?;
    let identities = identities::load(&args.identities, args.passphrase_file.as_deref())?;
    let keys: Vec<_> = identities.into_iter().map(|identity| identity.key).collect();
    let mut login = Login::run(selection.keys(), Padding::at_least(args.pad), &keys, rng)
        .with_context(|| input::name(&args.authorized_keys))?;

    // A key that was given twice is still one key.
    let key = |index: usize| keys[index].public_key();
    login.matches.retain(|&index| (0..index).all(|earlier| key(earlier) != key(index)));

    note(format_args!(
        "{} matched among {} (padded to {}); {}",
        if login.authorized { count(login.matches.len(), "key") } else { "no key".into() },
        count(selection.keys().len(), "authorized key"),
        login.server_set_size,
        login.cost(),
    ));

    let mut json = login.to_json(|index| {
        let mut object = key_to_json(key(index));
        object["file"] = args.identities[index].to_string_lossy().into();
        object
    });
    json["authorized_keys"] = selection.keys().len().into();
    json["options"] = String::from_utf8_lossy(&selection.options()).into();
    json["skipped"] = (selection.skipped().iter())
        .map(|skipped| json!({ "line": skipped.line, "reason": skipped.reason.to_string() }))
        .collect::<Value>();
    let lines = login.matches.iter().map(|&index| key(index).fingerprint()).collect();
    Ok(Report::new(login.authorized, lines, json))
}

/// Reads the server's side, and says what it leaves out.
fn select(args: &Check) -> Result<Selection> {
    let name = input::name(&args.authorized_keys);
    let contents = input::read(&args.authorized_keys, AuthorizedKeys::MAX_LEN)?;
    let origin = args.from.map_or_else(Origin::unchecked, Origin::address);
    let selection =
        AuthorizedKeys::parse(&contents).context(name.clone())?.select(&origin, SystemTime::now());

    for skipped in selection.skipped() {
        note(format_args!("{name}:{}: skipped: {}", skipped.line, skipped.reason));
    }
    if selection.depends_on_origin() && args.from.is_none() {
        note(format_args!(
            "{name}: every from= was taken to pass: give --from ADDRESS to test them"
        ));
    }
    let options = selection.options();
    if !options.is_empty() {
        note(format_args!(
            "{name}: the session would have the options {}",
            String::from_utf8_lossy(&options)
        ));
    }
    Ok(selection)
}
