//! `tacita demo ssh`.

use anyhow::{Result, ensure};
use serde_json::json;
use tacita_core::Prg;
use tacita_ssh_auth::KeyType::{EcdsaP256, EcdsaP384, EcdsaP521, Ed25519, Rsa};
use tacita_ssh_auth::{Padding, PrivateKey};

use crate::output::{Report, count};
use crate::ssh::login::{Login, key_to_json};

pub(super) fn run(rng: &mut Prg) -> Result<Report> {
    let mut generate = |types: &[_]| -> Result<Vec<_>, _> {
        types.iter().map(|&key_type| PrivateKey::generate(key_type, rng)).collect()
    };
    let member = generate(&[Ed25519, Rsa, EcdsaP256])?;
    let stranger = generate(&[Ed25519])?;
    let others = generate(
        &[&[Ed25519; 80][..], &[EcdsaP256; 15], &[EcdsaP384; 2], &[EcdsaP521; 2]].concat(),
    )?;
    let authorized: Vec<_> =
        others.iter().chain(&member[1..2]).map(|key| key.public_key().clone()).collect();

    let mut lines = vec![format!(
        "Private SSH login, against {} authorized Ed25519, ECDSA and RSA keys",
        authorized.len()
    )];
    let mut json = json!({ "authorized_keys": authorized.len() });
    for (who, keys, expected) in [("member", member, true), ("stranger", stranger, false)] {
        let login = Login::run(&authorized, Padding::default(), &keys, rng)?;
        ensure!(
            login.authorized == expected,
            "the {who} got the wrong verdict: please report this"
        );
        lines.extend([String::new(), format!("A {who} tries {}", count(keys.len(), "key"))]);
        lines.extend(describe(&login, &keys));
        json[who] = login.to_json(|index| key_to_json(keys[index].public_key()));
    }
    Ok(Report::new(true, lines, json))
}

fn describe(login: &Login, keys: &[PrivateKey]) -> [String; 5] {
    let matched: Vec<_> = (login.matches.iter().map(|&index| keys[index].public_key()))
        .map(|key| format!("{} {}", key.key_type(), key.fingerprint()))
        .collect();
    let (matched, verdict) = if login.authorized {
        (matched.join(", "), "some key of the client's is authorized, but not which")
    } else {
        ("none of its keys".into(), "the client proved no key")
    };
    [
        format!("  client learns  {matched} is authorized"),
        format!("                 the server has at most {} keys", login.server_set_size),
        format!("  server learns  {verdict}"),
        format!("                 the client tried at most {} keys", login.client_set_size),
        format!("  cost           {}", login.cost()),
    ]
}
