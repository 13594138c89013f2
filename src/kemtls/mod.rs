//! `tacita kemtls`: a tunnel for any service on a socket.

mod connect;
mod credentials;
mod daemon;
mod events;
mod serve;
mod state;

use std::path::Path;

use anyhow::Result;
use kemtls_ss::{Kem, PrivateKey};
use serde_json::json;
use tacita_core::Prg;
use tacita_tunnel::fingerprint;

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
