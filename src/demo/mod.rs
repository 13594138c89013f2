//! `tacita demo`: the real protocols, on data made for the purpose.

mod kemtls;
mod pop;
mod set;
mod ssh;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;
use tacita_core::Prg;

use crate::args::Protocol;
use crate::output::Report;

/// Runs one protocol's demo, or all of them. The JSON has a member for each.
pub(crate) fn run(only: Option<Protocol>, rng: &mut Prg) -> Result<Report> {
    let mut all = Report::done(json!({}));
    for protocol in only.as_ref().map_or(Protocol::value_variants(), std::slice::from_ref) {
        let (name, report) = match protocol {
            Protocol::Ssh => ("ssh", ssh::run(rng)?),
            Protocol::Set => ("set", set::run(rng)?),
            Protocol::Pop => ("pop", pop::run(rng)?),
            Protocol::Kemtls => ("kemtls", kemtls::run(rng)?),
        };
        if !all.lines.is_empty() {
            all.lines.extend([String::new(), String::new()]);
        }
        all.lines.extend(report.lines);
        all.json[name] = report.json;
    }
    Ok(all)
}
