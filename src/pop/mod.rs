//! `tacita pop`: certificate requests for KEM keys.

mod authority;
mod issue;
mod request;
pub(crate) mod signer;
mod verify;

use anyhow::Result;
use tacita_core::Prg;

use crate::args::pop::Command;
use crate::output::Report;

pub(crate) fn run(command: &Command, is_json: bool, rng: &mut Prg) -> Result<Report> {
    match command {
        Command::Request(args) => request::run(args, is_json, rng),
        Command::Verify(args) => verify::run(args),
        Command::Issue(args) => issue::run(args, rng),
    }
}
