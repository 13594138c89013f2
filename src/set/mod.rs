//! `tacita set`: private lookups in a published set.

mod client;
mod directory;
mod evidence;
#[cfg(fuzzing)]
pub(crate) mod fuzz;
mod items;
mod keys;
mod labels;
mod publisher;
mod server;
mod wire;

use anyhow::Result;
use base16ct::lower::encode_string as hex;
use ovuf::set::{Change, Manifest, Rule};
use serde_json::{Value, json};
use tacita_core::Prg;

use crate::args::set::Command;
use crate::clock::{date, now};
use crate::output::{Report, count};

/// The one file of a set that changes.
const MANIFEST: &str = "manifest";

pub(crate) fn run(command: &Command, rng: &mut Prg) -> Result<Report> {
    match command {
        Command::Keygen { out } => keys::generate(out, rng),
        Command::Publish(args) => publisher::publish(args),
        Command::Merge(args) => publisher::merge(args),
        Command::Update(args) => publisher::update(args),
        Command::Rotate(args) => publisher::rotate(args, rng),
        Command::Serve(args) => server::run(args, rng),
        Command::Query(args) => client::run(args, rng),
        Command::Verify(args) => evidence::verify(args),
    }
}

/// One version of a set, for people and as JSON.
fn describe(manifest: &Manifest) -> (String, Value) {
    let (set, id, epoch) = (manifest.contents(), hex(manifest.id()), manifest.epoch());
    let (signed, expires) = (date(manifest.validity().start), date(manifest.validity().end));
    // Exact for our own updates, which add only what is absent and remove only what is present.
    let items = set.segments().iter().fold(0, |items: u64, segment| match segment.change() {
        Change::Add => items + segment.count(),
        Change::Remove => items.saturating_sub(segment.count()),
    });
    let text = format!(
        "set {:?}, epoch {epoch}, {}, expires {expires}, id {id}",
        set.name(),
        count(items, "item")
    );
    let json = json!({
        "name": set.name(),
        "id": id,
        "epoch": epoch,
        "signed": signed,
        "expires": expires,
        "items": items,
        "capacity": set.parameters().capacity(),
        "false_positive_bits": set.parameters().false_positive_bits(),
        "normalize": set.rules().rules().map(Rule::name).collect::<Vec<_>>(),
        "segments": set.segments().len(),
    });
    (text, json)
}
