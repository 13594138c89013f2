//! `tacita pop`: certificate requests for KEM keys.

mod authority;

use std::fs;
use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use kem_pop::pkcs10::{Name, ProvenRequest, Request, Template};
use kem_pop::{Error, Parameters, Preset};
use serde_json::json;
use tacita_core::Prg;

use self::authority::Authority;
use crate::args::pop::{self as args, Command, Submitted};
use crate::files::{self, Readers};
use crate::output::{Report, note};
use crate::{clock, input, pem_files};

pub(crate) fn run(command: &Command, is_json: bool, rng: &mut Prg) -> Result<Report> {
    match command {
        Command::Request(args) => request(args, is_json, rng),
        Command::Verify(args) => verify(args),
        Command::Issue(args) => issue(args, rng),
    }
}

fn request(args: &args::Request, is_json: bool, rng: &mut Prg) -> Result<Report> {
    let parameters = Parameters::new(args.kem, args.preset)?;
    let names = args.dns.iter().cloned().chain(args.ip.iter().copied().map(Name::ip));
    let names = names.chain(args.email.iter().chain(&args.uri).cloned());
    let template = Template::new(&args.subject).context("--subject")?.names(names);
    ensure!(
        !input::is_stdin(&args.key_out),
        "--key-out needs a file: a private key is never printed"
    );
    ensure!(!files::is_same(&args.key_out, &args.out), "give the key and the request a file each");

    let (key, request) = template.generate(parameters, rng)?;
    let (key, pem) = (key.to_pkcs8_pem(), request.to_pem());
    // An earlier request is as irreplaceable as its key.
    let outputs = [
        (&*args.key_out, key.as_bytes(), Readers::Owner),
        (&args.out, pem.as_bytes(), Readers::Anyone),
    ];
    let to_stdout = input::is_stdin(&args.out);
    files::create_all(&outputs[..if to_stdout { 1 } else { 2 }])?;
    if to_stdout && !is_json {
        // A key whose request is lost is of no use, and would be in the way of the next try.
        let printed = io::stdout().write_all(pem.as_bytes()).and_then(|()| io::stdout().flush());
        printed
            .inspect_err(|_| drop(fs::remove_file(&args.key_out)))
            .context("cannot write to stdout")?;
    }
    note(format!("wrote {}, for {}", args.key_out.display(), template.subject()));
    note("keep the request: this key cannot make another");

    let (algorithm, preset) = (args.kem.to_string(), args.preset.to_string());
    let json = json!({
        "algorithm": algorithm,
        "preset": preset,
        "proof_bytes": parameters.proof_len(),
        "request": pem,
    });
    Ok(Report::done(json))
}

fn verify(args: &args::Verify) -> Result<Report> {
    let (proven, mut report) = check(&args.request)?;
    if let Some((proven, path)) = proven.zip(args.public_key_out.as_ref()) {
        report.lines.extend(pem_files::write(path, "PUBLIC KEY", &proven.key().to_spki_der())?);
    }
    Ok(report)
}

fn issue(args: &args::Issue, rng: &mut Prg) -> Result<Report> {
    let inputs = [&args.request.path, &args.ca_cert, &args.ca_key];
    input::ensure_one_stdin(inputs.into_iter().chain(&args.passphrase_file))?;
    ensure!(
        !(args.out.is_file() && authority::read_chain(&args.out).is_ok()),
        "{}: this would replace a CA's certificate",
        args.out.display()
    );
    let authority = Authority::open(args)?;
    let (proven, mut report) = check(&args.request)?;
    let Some(proven) = proven else { return Ok(report) };

    let now = clock::now();
    let expiry = now + 86_400 * u64::from(args.days);
    let certificate =
        authority.issue(&proven, now..expiry, rng).with_context(|| input::name(&args.ca_cert))?;
    let printed = pem_files::write(&args.out, "CERTIFICATE", certificate.as_der())?;
    let description = std::mem::replace(&mut report.lines, printed);
    note(format!("issued until {}, for {}", clock::date(expiry), description.join("; ")));
    report.json["expires"] = clock::date(expiry).into();
    report.json["certificate"] = certificate.to_pem().into();
    Ok(report)
}

/// The request if its proof holds, and a report either way.
fn check(args: &Submitted) -> Result<(Option<ProvenRequest>, Report)> {
    let name = input::name(&args.path);
    let request = Request::from_file_contents(&input::read(&args.path, Request::MAX_FILE_LEN)?);
    let request = request
        .with_context(|| format!("{name}: it is not a request from `tacita pop request`"))?;
    match request.verify(if args.accept.is_empty() { Preset::CHEAP } else { &args.accept }) {
        Ok(proven) => {
            for oid in proven.other_extensions() {
                note(format!("{name}: ignoring its request for the extension {oid}"));
            }
            let report = describe(&proven);
            Ok((Some(proven), report))
        }
        Err(error) => {
            note(format!("{name}: refused: {error}"));
            if let Error::NotAccepted(preset) = error {
                note(format!("to check it, give --accept {preset}"));
            }
            Ok((
                None,
                Report::new(
                    false,
                    Vec::new(),
                    json!({ "valid": false, "reason": error.to_string() }),
                ),
            ))
        }
    }
}

fn describe(proven: &ProvenRequest) -> Report {
    let (algorithm, preset) =
        (proven.key().kem().to_string(), proven.parameters().preset().to_string());
    let names: Vec<_> = proven.names().iter().map(Name::to_string).collect();
    let mut lines = vec![format!("subject: {}", proven.subject())];
    lines.extend(names.iter().map(|name| format!("name: {name}")));
    lines.extend([format!("algorithm: {algorithm}"), format!("preset: {preset}")]);
    let json = json!({
        "valid": true,
        "subject": proven.subject(),
        "names": names,
        "algorithm": algorithm,
        "preset": preset,
        "ignored_extensions": proven.other_extensions(),
        "public_key": proven.key().to_spki_pem(),
    });
    Report::new(true, lines, json)
}
