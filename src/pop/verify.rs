//! `tacita pop verify`, and the same checks for `issue`.

use std::path::Path;

use anyhow::{Context, Result};
use kem_pop::pkcs10::{Name, ProvenRequest, Request};
use kem_pop::{Error, Preset};
use serde_json::json;
use tacita_core::Secret;

use crate::args::pop::{Demands, Verify};
use crate::output::{Report, note};
use crate::{input, pem_files};

pub(super) struct Checker<'a> {
    demands: &'a Demands,
    /// The file of `--renews`.
    pub(super) renewed: Option<Secret<Vec<u8>>>,
}

pub(super) fn run(args: &Verify) -> Result<Report> {
    input::ensure_one_stdin([&args.request].into_iter().chain(&args.demands.renews))?;
    let proven = match Checker::new(&args.demands)?.check(&args.request)? {
        Ok(proven) => proven,
        Err(reason) => return Ok(refuse(&args.request, reason)),
    };
    let mut report = describe(&proven);
    if let Some(path) = &args.public_key_out {
        let is_replaceable = |file: &[u8]| pem_files::labels(file) == ["PUBLIC KEY"];
        report.lines.extend(pem_files::write(path, &proven.key().to_spki_pem(), is_replaceable)?);
    }
    Ok(report)
}

impl<'a> Checker<'a> {
    pub(super) fn new(demands: &'a Demands) -> Result<Self> {
        Ok(Self { demands, renewed: demands.renews.as_deref().map(pem_files::read).transpose()? })
    }

    /// The inner error is a refusal.
    pub(super) fn check(&self, path: &Path) -> Result<Result<ProvenRequest, Error>> {
        let (name, Demands { accept, challenge, .. }) = (input::name(path), self.demands);
        let request = Request::from_file_contents(&input::read(path, Request::MAX_FILE_LEN)?);
        let request = request
            .with_context(|| format!("{name}: it is not a request from `tacita pop request`"))?;
        let proven = match request.verify(if accept.is_empty() { Preset::CHEAP } else { accept }) {
            Ok(proven) => proven,
            refusal => return Ok(refusal),
        };
        for oid in proven.other_extensions() {
            note(format!("{name}: ignoring its request for the extension {oid}"));
        }
        let is_fresh = match (challenge, &self.renewed) {
            (None, _) => Ok(()),
            (Some(challenge), None) => proven.check_challenge(challenge),
            (Some(challenge), Some(old)) => proven.check_renewal(old, challenge),
        };
        match is_fresh {
            Err(error @ Error::Malformed(_)) => Err(error).context("--renews"),
            verdict => Ok(verdict.map(|()| proven)),
        }
    }
}

pub(super) fn refuse(path: &Path, reason: Error) -> Report {
    note(format!("{}: refused: {reason}", input::name(path)));
    if let Error::NotAccepted(preset) = reason {
        note(format!("to check it, give --accept {preset}"));
    }
    Report::new(false, Vec::new(), json!({ "valid": false, "reason": reason.to_string() }))
}

pub(super) fn describe(proven: &ProvenRequest) -> Report {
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
