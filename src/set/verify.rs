//! `tacita set verify`.

use anyhow::{Context, Result};
use serde_json::json;
use tacita_set::{Answer, ErrorKind, evidence};

use super::{files, items, show};
use crate::args::set::Verify;
use crate::output::{Report, note};
use crate::{clock, input, json};

pub(super) fn run(args: &Verify) -> Result<Report> {
    input::ensure_one_stdin([&args.evidence, &args.public_key].into_iter())?;
    let (publisher, name) = (files::publisher_key(&args.public_key)?, input::name(&args.evidence));
    let verified = match evidence::verify(input::open(&args.evidence)?, &publisher) {
        Ok(verified) => verified,
        Err(error) if *error.kind() == ErrorKind::NotEvidence => return Err(error).context(name),
        Err(error) => {
            note(format!("{name}: the evidence is invalid: {error:#}"));
            let json = json!({ "valid": false, "reason": format!("{error:#}") });
            return Ok(Report::new(false, Vec::new(), json));
        }
    };
    let manifest = verified.manifest();
    let (set, set_json) = show::describe(manifest);
    note(set);
    if manifest.check_fresh(clock::now()).is_err() {
        note("that version has expired, so the set may have changed since");
    }
    let (bits, rules) =
        (manifest.contents().parameters().collision_bits(), manifest.contents().rules());
    let finding =
        |f: Answer<'_>| (items::to_text(f.text()), f.is_found(), f.label().map(items::to_text));
    let findings: Vec<_> = verified.findings().map(finding).collect();
    if findings.iter().any(|(_, present, _)| *present) {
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
        .map(|(item, present, _)| format!("{} {}", word(*present), show(item)))
        .collect();
    let items: Vec<_> = findings
        .iter()
        .map(|(item, present, label)| {
            json::join(json!({ "item": item, "present": present }), json!({ "label": label }))
        })
        .collect();
    let json = json!({ "valid": true, "set": set_json, "items": items });
    Ok(Report::new(true, lines, json)
        .labelled(findings.into_iter().map(|(.., label)| label).collect()))
}
