//! Both sides of a login, as `tacita ssh check` runs them: from the text of `authorized_keys` to the verdict.

use std::fs;

use mkem::{KeyType, PrivateKey};
use tacita_core::Prg;

use crate::common;
use crate::report::{Report, Target};
use crate::runner::Runner;

const FEW: usize = 10;
const MANY: usize = 1000;

/// For each further key: our target in X, and the X that the authors' code takes.
const KEY_TYPES: [(&str, KeyType, f64, f64); 3] = [
    ("Ed25519", KeyType::Ed25519, 1.2, 6.0),
    ("P-256", KeyType::EcdsaP256, 1.5, 6.0),
    ("RSA-3072", KeyType::Rsa, 2.5, 33.0),
];

pub(crate) fn section(runner: &mut Runner, report: &mut Report) {
    for (name, key_type, target, authors) in KEY_TYPES {
        runner.prepare(name, |path| {
            let rng = &mut Prg::new(&[0; 32]);
            let member = PrivateKey::generate(key_type, rng).unwrap();
            fs::write(path, member.to_openssh("").unwrap()).unwrap();
            for count in [FEW, MANY] {
                let file =
                    common::authorized_keys_file(&common::authorized_keys(&member, count, rng));
                fs::write(path.with_extension(count.to_string()), file).unwrap();
            }
        });
        let [few, many] = [FEW, MANY].map(|count| {
            runner.job(&format!("command ssh check --authorized-keys {name}.{count} -i {name}"))
        });
        let (work, ours) =
            (format!("Login, each further {name} key"), many.beyond(few).per(MANY - FEW));
        report.add(work, ours, Some(report.quoted(authors, 0.0)), Some(Target::Within(target)));
    }
}
