//! `tacita demo`: the real protocols, on data made for the purpose.

mod ssh;

use anyhow::Result;
use serde_json::json;
use tacita_core::Prg;

use crate::args::Protocol;
use crate::output::Report;

/// Runs one protocol's demo, or all of them. The JSON has a member for each.
pub(crate) fn run(protocol: Option<Protocol>, rng: &mut Prg) -> Result<Report> {
    match protocol {
        None | Some(Protocol::Ssh) => {
            let report = ssh::run(rng)?;
            Ok(Report { json: json!({ "ssh": report.json }), ..report })
        }
    }
}
