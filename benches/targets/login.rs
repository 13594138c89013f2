//! Both sides of a login, from the text of `authorized_keys` to the verdict.

use std::fs;
use std::time::SystemTime;

use mkem::{KeyType, PrivateKey};
use tacita_core::Prg;
use tacita_openssh::{AuthorizedKeys, Origin};

use crate::common;
use crate::cost::Cost;
use crate::primitives::{Counts, Floor};
use crate::report::{Limits, Report, Row};
use crate::runner::Runner;

const FEW: usize = 10;
const USUAL: usize = 1000;

/// For each further key: our target in X, the X that the authors' code takes, and our operations.
const KEY_TYPES: [(&str, KeyType, f64, f64, Counts); 3] = [
    ("Ed25519", KeyType::Ed25519, 1.5, 6.0, &[(2.0, "X25519")]),
    ("P-256", KeyType::EcdsaP256, 2.0, 6.0, &[(1.0, "X25519"), (1.0, "P-256 ECDH")]),
    ("RSA-3072", KeyType::Rsa, 3.0, 33.0, &[(1.0, "X25519"), (1.0, "RSA-3072 public operation")]),
];

pub(crate) fn section(runner: &mut Runner, report: &mut Report) {
    for (name, key_type, target, authors, counts) in KEY_TYPES {
        let [few, usual, tenfold] = [FEW, USUAL, 10 * USUAL].map(|count| {
            runner.prepare(&format!("{key_type}-{count}"), |path| {
                let keys =
                    common::authorized_keys(&member(key_type), count, &mut Prg::new(&[1; 32]));
                fs::write(path, common::authorized_keys_file(&keys)).unwrap();
            });
            format!("login {key_type} {count}")
        });
        let (work, base) = (format!("Login, each further {name} key"), runner.job(&few));
        let ours = runner.job(&usual).beyond(base).per(USUAL - FEW);
        let portable = runner.portable_job(&usual).zip(runner.portable_job(&few));
        report.limits.push(Limits {
            work: work.clone(),
            ours,
            floor: Floor::measure(runner, counts),
            portable: portable.map(|(usual, few)| usual.beyond(few).per(USUAL - FEW)),
            tenfold: runner.job(&tenfold).beyond(base).per(10 * USUAL - FEW),
        });
        let (theirs, target) =
            (Cost { cpu: authors * report.x, ..Cost::default() }, authors / target);
        report.rows.push(Row { work, ours, peer: "authors' code", theirs, target: Some(target) });
    }
}

pub(crate) fn log_in(key_type: &str, count: usize) -> Cost {
    let file = fs::read(format!("{key_type}-{count}")).unwrap();
    let (keys, rng) = ([member(KeyType::from_name(key_type).unwrap())], &mut Prg::new(&[2; 32]));
    Cost::of(if count > USUAL { 1 } else { 4 }, || {
        let authorized = AuthorizedKeys::parse(&file).unwrap();
        common::login(authorized.select(&Origin::unchecked(), SystemTime::now()).keys(), &keys, rng)
    })
}

/// The same key in every process.
fn member(key_type: KeyType) -> PrivateKey {
    PrivateKey::generate(key_type, &mut Prg::new(&[0; 32])).unwrap()
}
