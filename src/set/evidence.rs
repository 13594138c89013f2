//! The file of `query --evidence`: a manifest, and the evidence for each item.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ovuf::set::{Evidence, Finding, Manifest, VerifyingKey};
use serde_json::json;
use tacita_core::codec::{Header, Reader, Writer};

use super::{items, keys};
use crate::args::set::Verify;
use crate::files::{self, Draft, Readers};
use crate::input;
use crate::output::{Report, note};

const HEADER: Header = Header { kind: 0x69, version: 1 };
const MAX_ITEMS: usize = 1 << 24;

/// A file that is known to be writable, so that no query is made in vain.
pub(super) struct Output {
    draft: Draft,
    path: PathBuf,
}

impl Output {
    /// Only earlier evidence is replaced.
    pub(super) fn new(path: &Path) -> Result<Self> {
        ensure!(!input::is_stdin(path), "--evidence needs a file: stdout has the items found");
        let replaceable = |found: std::fs::Metadata| {
            let is_evidence = || File::open(path).is_ok_and(|file| read_header(file).is_ok());
            found.is_file() && (found.len() == 0 || is_evidence())
        };
        if !path.metadata().is_ok_and(replaceable) {
            files::ensure_absent(path)?;
        }
        Ok(Self { draft: Draft::beside(path, Readers::Owner)?, path: path.into() })
    }

    pub(super) fn write(
        mut self,
        manifest: &Manifest,
        pieces: impl ExactSizeIterator<Item = Result<Evidence>>,
    ) -> Result<()> {
        self.draft
            .write(&Writer::new(HEADER).string(manifest.as_bytes()).count(pieces.len()).finish())?;
        for piece in pieces {
            self.draft.write(&Writer::default().string(&piece?.to_bytes()).finish())?;
        }
        self.draft.replace(&self.path)
    }
}

pub(super) fn verify(args: &Verify) -> Result<Report> {
    input::ensure_one_stdin([&args.evidence, &args.public_key].into_iter())?;
    let (signer, name) = (keys::verifier(&args.public_key)?, input::name(&args.evidence));
    let file = input::open(&args.evidence).with_context(|| files::cannot_read(&args.evidence))?;
    let mut file = BufReader::new(file);
    read_header(&mut file)
        .with_context(|| format!("{name}: it is not a file from `query --evidence`"))?;

    let (manifest, findings) = match check(file, &signer) {
        Ok(checked) => checked,
        Err(error) => {
            note(format!("{name}: the evidence is invalid: {error:#}"));
            let json = json!({ "valid": false, "reason": format!("{error:#}") });
            return Ok(Report::new(false, Vec::new(), json));
        }
    };
    let (set, set_json) = super::describe(&manifest);
    note(set);
    if manifest.check_fresh(super::now()).is_err() {
        note("that version has expired, so the set may have changed since");
    }
    let (bits, rules) =
        (manifest.contents().parameters().collision_bits(), manifest.contents().rules());
    if findings.iter().any(|(_, present)| *present) {
        note(format!("a publisher that picks two items can give them one tag in 2^{bits} tries"));
    }
    // An item with an invisible end must not pass for the one without.
    let show = |item: &str| match rules.untrimmed_item(item.as_bytes()) {
        Some(_) => item.escape_default().to_string(),
        None => item.into(),
    };
    let word = |present| if present { "present" } else { "absent" };
    let lines = findings
        .iter()
        .map(|(item, present)| format!("{} {}", word(*present), show(item)))
        .collect();
    let items: Vec<_> = findings
        .iter()
        .map(|(item, present)| json!({ "item": item, "present": present }))
        .collect();
    Ok(Report::new(true, lines, json!({ "valid": true, "set": set_json, "items": items })))
}

pub(super) fn check(
    mut file: impl Read,
    signer: &VerifyingKey,
) -> Result<(Manifest, Vec<(String, bool)>)> {
    let manifest = Manifest::from_bytes(&read_string(&mut file, Manifest::MAX_LEN)?, signer)?;
    let mut findings = Vec::new();
    for _ in 0..read_count(&mut file, MAX_ITEMS)? {
        let evidence = Evidence::from_bytes(&read_string(&mut file, Evidence::MAX_LEN)?)?;
        findings.push(match evidence.verify(&manifest)? {
            Finding::Present(item) => (items::to_text(item), true),
            Finding::Absent(item) => (items::to_text(item), false),
        });
    }
    ensure!(file.read(&mut [0])? == 0, "it goes on past its end");
    Ok((manifest, findings))
}

fn read_header(mut file: impl Read) -> Result<()> {
    let mut bytes = [0; 2];
    file.read_exact(&mut bytes)?;
    Ok(Reader::exact(&bytes, |reader| reader.header(HEADER))?)
}

fn read_count(file: &mut impl Read, limit: usize) -> Result<usize> {
    let mut bytes = [0; 4];
    file.read_exact(&mut bytes).context("it is cut short")?;
    Ok(Reader::exact(&bytes, |reader| reader.count(limit))?)
}

fn read_string(file: &mut impl Read, limit: usize) -> Result<Vec<u8>> {
    let (len, mut bytes) = (read_count(file, limit)? as u64, Vec::new());
    ensure!(io::copy(&mut file.take(len), &mut bytes)? == len, "it is cut short");
    Ok(bytes)
}
