//! `tacita ssh setup`.

use anyhow::Result;
use serde_json::json;
use tacita_openssh::setup;

use crate::args::ssh::Setup;
use crate::output::{Report, count, note};

pub(crate) fn run(args: &Setup) -> Result<Report> {
    if !args.check {
        let text = setup::instructions(args.sshd_config.as_deref())?;
        let lines = text.lines().map(String::from).collect();
        return Ok(Report::new(true, lines, json!({ "instructions": text })));
    }
    let problems =
        setup::audit(args.sshd_config.as_deref(), args.pam_config.as_deref(), &args.users)?;
    note(format_args!("found {}", count(problems.len(), "problem")));
    let json = json!({ "problems": problems });
    Ok(Report::new(problems.is_empty(), problems, json))
}
