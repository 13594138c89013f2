//! `tacita pop request`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kem_pop::pkcs10::{Name, Request, Template};
use kem_pop::{KeyPair, Parameters, Preset};
use serde_json::json;
use tacita_core::Prg;

use crate::args::pop::Request as Args;
use crate::files::{self, Readers};
use crate::output::{Report, note};
use crate::{input, pem_files};

pub(super) fn run(args: &Args, is_json: bool, rng: &mut Prg) -> Result<Report> {
    let names = args.dns.iter().cloned().chain(args.ip.iter().copied().map(Name::ip));
    let names = names.chain(args.email.iter().chain(&args.uri).cloned());
    let mut template = Template::new(&args.subject).context("--subject")?.names(names);
    if let Some(challenge) = &args.challenge {
        template = template.challenge(challenge)?;
    }
    let (request, lines) = match (&args.key, args.kem.zip(args.key_out.as_ref())) {
        (Some(key), _) => for_a_key(args, key, &template, rng)?,
        (None, new) => {
            let (kem, key_out) = new.context("give --key, or --kem and --key-out")?;
            let parameters = Parameters::new(kem, args.preset)?;
            (with_a_new_key(&template, parameters, [key_out, &args.out], is_json, rng)?, Vec::new())
        }
    };
    let parameters = request.parameters();
    let json = json!({
        "algorithm": parameters.kem().to_string(),
        "preset": parameters.preset().to_string(),
        "proof_bytes": parameters.proof_len(),
        "request": request.to_pem(),
    });
    Ok(Report::new(true, lines, json))
}

/// The request, and any lines to print.
fn for_a_key(
    args: &Args,
    path: &Path,
    template: &Template,
    rng: &mut Prg,
) -> Result<(Request, Vec<String>)> {
    input::ensure_one_stdin(args.key.iter().chain(&args.passphrase_file))?;
    let der = pem_files::read_private_key(path, args.passphrase_file.as_deref())?;
    let key = KeyPair::from_file_contents(&der).with_context(|| input::name(path))?;
    ensure!(
        args.kem.is_none_or(|kem| kem == key.kem()),
        "{}: it is a key of {}",
        input::name(path),
        key.kem()
    );
    ensure!(
        Parameters::new(key.kem(), Preset::KeyProof).is_ok(),
        "{}: a FrodoKEM key has only the request that it was made with: send that, or make a new key",
        input::name(path)
    );
    let request = template.prove(&key, rng).with_context(|| input::name(path))?;
    // A proof of generation cannot be made again, and nor can another key's request from here.
    let is_replaceable = |file: &[u8]| {
        let old = Request::from_file_contents(file).and_then(|old| old.verify(&[Preset::KeyProof]));
        old.is_ok_and(|old| **old.key() == *key.public_key())
    };
    let lines = pem_files::write(&args.out, &request.to_pem(), is_replaceable)?;
    note(format!("made a request for {}", template.subject()));
    Ok((request, lines))
}

fn with_a_new_key(
    template: &Template,
    parameters: Parameters,
    [key_out, out]: [&Path; 2],
    is_json: bool,
    rng: &mut Prg,
) -> Result<Request> {
    ensure!(!input::is_stdin(key_out), "--key-out needs a file: a private key is never printed");
    ensure!(!files::is_same(key_out, out), "give the key and the request a file each");

    let (key, request) = template.generate(parameters, rng)?;
    let (key, pem) = (key.to_pkcs8_pem(), request.to_pem());
    let outputs =
        [(key_out, key.as_bytes(), Readers::Owner), (out, pem.as_bytes(), Readers::Anyone)];
    let to_stdout = input::is_stdin(out);
    files::create_all(&outputs[..if to_stdout { 1 } else { 2 }])?;
    if to_stdout && !is_json {
        // A key whose request is lost would be in the way of the next try.
        let printed = io::stdout().write_all(pem.as_bytes()).and_then(|()| io::stdout().flush());
        printed
            .inspect_err(|_| drop(fs::remove_file(key_out)))
            .context("cannot write to stdout")?;
    }
    note(format!("wrote {}, for {}", key_out.display(), template.subject()));
    if Parameters::new(parameters.kem(), Preset::KeyProof).is_err() {
        note("keep the request: a FrodoKEM key cannot make another");
    }
    Ok(request)
}
