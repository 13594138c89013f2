//! `tacita ssh`.

mod agent;
mod check;
mod identities;
pub(crate) mod login;
mod setup;

use anyhow::Result;
use tacita_core::Prg;

use crate::args::ssh::Command;
use crate::output::Report;

pub(crate) fn run(command: &Command, rng: &mut Prg) -> Result<Report> {
    match command {
        Command::Check(args) => check::run(args, rng),
        Command::Setup(args) => setup::run(args),
        Command::OrdinaryKeys(args) => setup::ordinary_keys(args),
        Command::Agent(args) => agent::run(args),
        Command::Add(args) => agent::add(args),
        Command::List => agent::list(),
    }
}
