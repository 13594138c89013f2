//! `tacita set audit`.

use anyhow::Result;
use serde_json::json;
use tacita_set::tables::Offer;
use tacita_set::{ErrorKind, ovuf};

use super::{query, show};
use crate::args::set::Source;
use crate::output::{Report, count, note};

pub(super) fn run(args: &Source) -> Result<Report> {
    let version = match query::builder(args, "")?.audit() {
        Ok(version) => version,
        Err(error) if is_verdict(error.kind()) => {
            note(format!("the set fails its audit: {error:#}"));
            let json = json!({ "valid": false, "reason": format!("{error:#}") });
            return Ok(Report::new(false, Vec::new(), json));
        }
        Err(error) => return Err(error.into()),
    };
    let (set, set_json) = show::describe(version.manifest());
    let tables = Offer::all(version.manifest().contents()).count();
    note(set);
    note(format!("its files are as signed, with {} made from them", count(tables, "table")));
    Ok(Report::done(json!({ "valid": true, "set": set_json, "tables": tables })))
}

/// Whether it speaks of this version's own files.
fn is_verdict(kind: &ErrorKind) -> bool {
    matches!(
        kind,
        ErrorKind::Table(_) | ErrorKind::Set(ovuf::Error::ChangedSet | ovuf::Error::Malformed(_))
    )
}
