//! `tacita pop issue`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kem_pop::pkcs10::Issuer;
use serde_json::json;
use tacita_core::{Prg, pem};

use super::authority::Authority;
use super::verify::{self, Checker};
use crate::args::pop::Issue;
use crate::output::{Report, note};
use crate::{clock, files, input, pem_files};

pub(super) fn run(args: &Issue, rng: &mut Prg) -> Result<Report> {
    let optional = [&args.passphrase_file, &args.demands.renews].into_iter().flatten();
    let lists = [&args.requests, &args.crl, &args.revoked].into_iter().flatten();
    let inputs = [&args.ca_cert, &args.ca_key].into_iter().chain(optional).chain(lists);
    input::ensure_one_stdin(inputs.clone())?;
    let outputs = outputs(args)?;
    for out in outputs.iter().filter(|out| out.is_file()) {
        let is_a_cas = pem_files::read(out).is_ok_and(|file| starts_with_a_ca(&file));
        ensure!(
            !is_a_cas && !files::is_same(out, &args.ca_cert),
            "{}: this would replace a CA's certificate",
            out.display()
        );
        // The CA needs a certificate that it renews or has revoked for as long as it needs a list.
        ensure!(
            !inputs.clone().any(|input| files::is_same(out, input)),
            "{}: it exists already, and is an input",
            out.display()
        );
    }
    let checker = Checker::new(&args.demands)?;
    let authority = Authority::open(args, checker.renewed.as_ref().map(|file| file.as_slice()))?;
    let mut issue = |request, out| issue(args, (&checker, &authority), request, out, rng);
    let Some(directory) = &args.out_dir else {
        return issue(&args.requests[0], &outputs[0]);
    };

    fs::create_dir_all(directory).map_err(files::cannot_write(directory))?;
    let (mut results, mut issued) = (Vec::new(), 0);
    for (request, out) in args.requests.iter().zip(&outputs) {
        // One bad file must not hold the others up, nor hide the serial numbers of those that are signed.
        let mut report = issue(request, out).unwrap_or_else(|error| {
            note(format!("{error:#}"));
            Report::new(
                false,
                Vec::new(),
                json!({ "valid": false, "reason": format!("{error:#}") }),
            )
        });
        issued += usize::from(report.success);
        report.json["request"] = input::name(request).into();
        report.json["file"] = report.success.then(|| out.display().to_string()).into();
        results.push(report.json);
    }
    note(format!("issued {issued} of {}", results.len()));
    Ok(Report::new(
        issued == results.len(),
        Vec::new(),
        json!({ "issued": issued, "results": results }),
    ))
}

/// One for each request.
fn outputs(args: &Issue) -> Result<Vec<PathBuf>> {
    let Some(directory) = &args.out_dir else {
        ensure!(args.requests.len() == 1, "for several requests, give --out-dir in place of --out");
        return Ok(args.out.iter().cloned().collect());
    };
    let (mut outputs, mut owners) = (Vec::new(), HashMap::new());
    for request in &args.requests {
        let stem = request.file_stem().filter(|_| !input::is_stdin(request));
        let stem = stem
            .with_context(|| format!("{}: --out-dir needs a file's name", input::name(request)))?;
        // Some file systems ignore case.
        if let Some(other) = owners.insert(stem.to_ascii_lowercase(), request) {
            bail!(
                "{} and {} would have the same certificate file",
                other.display(),
                request.display()
            );
        }
        outputs.push(files::with_suffix(&directory.join(stem), ".pem"));
    }
    Ok(outputs)
}

fn issue(
    args: &Issue,
    (checker, authority): (&Checker<'_>, &Authority),
    request: &Path,
    out: &Path,
    rng: &mut Prg,
) -> Result<Report> {
    let now = clock::now();
    let expiry = now + 86_400 * u64::from(args.days);
    let issued = match checker.check(request)? {
        Ok(proven) => {
            authority.issue(&proven, now..expiry, rng)?.map(|certificate| (proven, certificate))
        }
        Err(reason) => Err(reason),
    };
    let (proven, certificate) = match issued {
        Ok(issued) => issued,
        Err(reason) => return Ok(verify::refuse(request, reason)),
    };
    let chain = certificate.to_pem() + &authority.issuer.intermediates_pem();
    // Without `--chain`, the rest of an earlier chain would be lost. A directory may be the CA's only record.
    let is_replaceable = |file: &[u8]| match &*pem_files::labels(file) {
        labels @ [_, rest @ ..] => {
            labels.iter().all(|label| label == "CERTIFICATE") && (args.chain || rest.is_empty())
        }
        [] => false,
    } && args.out_dir.is_none();
    let printed = pem_files::write(
        out,
        &if args.chain { chain.clone() } else { certificate.to_pem() },
        is_replaceable,
    )?;

    let mut report = verify::describe(&proven);
    let (description, serial) =
        (std::mem::replace(&mut report.lines, printed), certificate.serial());
    let usages =
        if args.usage.is_empty() { "; for a client, since there is no --usage server" } else { "" };
    note(format!(
        "issued {serial} until {}, for {}{usages}",
        clock::date(expiry),
        description.join("; ")
    ));
    report.json["serial"] = serial.into();
    report.json["expires"] = clock::date(expiry).into();
    report.json["certificate"] = certificate.to_pem().into();
    report.json["chain"] = chain.into();
    Ok(report)
}

fn starts_with_a_ca(file: &[u8]) -> bool {
    let certificates = pem::decode_all(file, &["CERTIFICATE"]).unwrap_or_default();
    certificates.first().is_some_and(|der| Issuer::from_der(der).is_ok())
}
