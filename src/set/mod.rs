//! `tacita set`: private lookups in a published set, through `tacita-set`.

mod advice;
mod audit;
mod events;
mod files;
pub(crate) mod items;
mod publish;
mod query;
mod serve;
mod show;
mod verify;

use anyhow::Result;

use crate::args::set::Command;
use crate::failure::Failure;
use crate::output::Report;

pub(crate) fn run(command: &Command) -> Result<Report> {
    let report = match command {
        Command::Keygen { out } => publish::keygen(out),
        Command::Publish(args) => publish::publish(args),
        Command::Merge(args) => publish::merge(args),
        Command::Update(args) => publish::update(args),
        Command::Rotate(args) => publish::rotate(args),
        Command::Prepare(args) => publish::prepare(args),
        Command::Serve(args) => serve::run(args),
        Command::Query(args) => query::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Audit(args) => audit::run(args),
    };
    report.map_err(|error| Failure::of(&error, advice::advise(&*error)).into())
}
