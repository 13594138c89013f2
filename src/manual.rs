//! Shell completions and man pages, made from the command line's definition.

use std::path::Path;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use serde_json::json;

use crate::args::Args;
use crate::files::{self, Readers};
use crate::output::Report;

pub(crate) fn completions(shell: Shell) -> Result<Report> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "tacita", &mut script);
    let script = String::from_utf8(script)?;
    let lines = script.lines().map(String::from).collect();
    Ok(Report::new(true, lines, json!({ "script": script })).verbatim())
}

pub(crate) fn pages(directory: &Path) -> Result<Report> {
    let (mut command, mut paths) = (Args::command().disable_help_subcommand(true), Vec::new());
    command.build();
    files::create_directory(directory)?;
    write_pages(&command, directory, &mut paths)?;
    Ok(Report::new(true, paths.clone(), json!({ "pages": paths })))
}

/// The page of `command`, and of each command below it.
fn write_pages(command: &Command, directory: &Path, paths: &mut Vec<String>) -> Result<()> {
    let (page, mut text) = (Man::new(command.clone()), Vec::new());
    page.render(&mut text)?;
    let path = directory.join(page.get_filename());
    files::replace(&path, &text, Readers::Anyone)?;
    paths.push(path.display().to_string());
    command.get_subcommands().try_for_each(|command| write_pages(command, directory, paths))
}
