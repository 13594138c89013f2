//! `tacita kemtls`: a tunnel for any TCP service.

mod connect;
mod credentials;
mod relay;
mod serve;
mod state;

use std::path::Path;

use anyhow::Result;
use kemtls_ss::{Kem, Mode, PrivateKey, PublicKey};
use serde_json::json;
use tacita_core::Prg;

use crate::args::kemtls::Command;
use crate::files::{self, Readers};
use crate::output::{Report, note};

pub(crate) fn run(command: &Command, rng: &mut Prg) -> Result<Report> {
    match command {
        Command::Keygen { kem, out } => keygen(*kem, out, rng),
        Command::Serve(args) => serve::run(args),
        Command::Connect(args) => connect::run(args),
    }
}

fn keygen(kem: Kem, path: &Path, rng: &mut Prg) -> Result<Report> {
    let (key, public) = (PrivateKey::generate(kem, rng), files::with_suffix(path, ".pub"));
    files::create_all(&[
        (path, key.to_pkcs8_pem().as_bytes(), Readers::Owner),
        (&public, key.public_key().to_spki_pem().as_bytes(), Readers::Anyone),
    ])?;
    let fingerprint = fingerprint(key.public_key());
    note(format!(
        "wrote {} and {}, for the {kem} key {fingerprint}",
        path.display(),
        public.display()
    ));
    Ok(Report::done(json!({ "algorithm": kem.to_string(), "fingerprint": fingerprint })))
}

/// The SHA-256 of a key's `SubjectPublicKeyInfo`.
fn fingerprint(key: &PublicKey) -> String {
    base16ct::lower::encode_string(&key.id())
}

fn describe(mode: Option<Mode>) -> &'static str {
    match mode {
        Some(Mode::Matching) => "matching",
        Some(Mode::Retry) => "retry",
        _ => "full",
    }
}

/// Each connection asks the system. A generator that lived on would let a later thief replay what it gave.
fn system_rng() -> impl tacita_core::rand_core::CryptoRng + Send {
    tacita_core::rand_core::UnwrapErr(getrandom::SysRng)
}
