//! `tacita ssh setup` and `ordinary-keys`.

use std::env;

use anyhow::Result;
use serde_json::json;
use tacita_core::Secret;
use tacita_openssh::setup;

use crate::args::ssh::{OrdinaryKeys, Setup};
use crate::output::{Report, count, note};

pub(crate) fn run(args: &Setup) -> Result<Report> {
    if !args.check {
        let sshd_config = args.sshd_config.as_deref();
        let text = if args.keep_ordinary {
            setup::instructions_with_ordinary_logins(sshd_config, &env::current_exe()?)?
        } else {
            setup::instructions(sshd_config)?
        };
        let lines = text.lines().map(String::from).collect();
        return Ok(Report::new(true, lines, json!({ "instructions": text })));
    }
    let problems =
        setup::audit(args.sshd_config.as_deref(), args.pam_config.as_deref(), &args.users)?;
    note(format_args!("found {}", count(problems.len(), "problem")));
    let json = json!({ "problems": problems });
    Ok(Report::new(problems.is_empty(), problems, json))
}

pub(crate) fn ordinary_keys(args: &OrdinaryKeys) -> Result<Report> {
    let keys = setup::ordinary_keys(args.pam_config.as_deref(), &args.user)?;
    let lines: Vec<_> =
        keys.iter().map(|line| String::from_utf8_lossy(line).into_owned()).collect();
    let json = json!({ "lines": lines });
    Ok(Report::new(true, lines, json).standing_for(keys.into_iter().map(Secret::new).collect()))
}
