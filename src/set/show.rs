//! Versions of a set, and the library's events, as the user sees them.

use std::sync::{Mutex, PoisonError};

use base16ct::lower::encode_string as hex;
use indicatif::ProgressBar;
use serde_json::{Value, json};
use tacita_set::ovuf::set::{Change, Segment};
use tacita_set::{Event, Manifest, Rule, Task};

use crate::clock::date;
use crate::output::{self, count, note};

/// The handler for a client or a publisher. Each has one task at a time.
pub(super) fn progress() -> impl Fn(Event<'_>) + Send + Sync {
    let shown = Mutex::new(None);
    move |event| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Progress { task, done, total } => {
                shown
                    .get_or_insert_with(|| bar(task, total).with_position(done))
                    .set_position(done);
            }
            Event::Ended(_) => *shown = None,
            Event::Waiting(path) => {
                note(format!("{}: waiting for another command to finish with it", path.display()));
            }
            Event::Stale { offered, used } => note(format!(
                "the web server still has epoch {offered}: going on with epoch {used}, seen before"
            )),
            Event::Merging(shards) => note(format!("merging {}", count(shards, "shard"))),
            Event::Downloading(reason) => {
                note(format!("downloading the set, for want of its rows: {reason:#}"));
            }
            Event::Conflicts(labels) => note(format!(
                "warning: dropped {}, each of an item that came with another too",
                count(labels, "label")
            )),
            _ => {}
        }
    }
}

fn bar(task: Task, total: Option<u64>) -> ProgressBar {
    let name = match task {
        Task::Download => "Downloading",
        Task::Check => "Checking",
        Task::Ask => "Asking",
        Task::Encode => "Items encoded",
        Task::Read => "Items read",
        Task::Write => "Writing",
        Task::Prepare => "Preparing a table",
        Task::Audit => "Auditing a table",
        _ => "Working",
    };
    total.map_or_else(|| output::counter(name), |total| output::progress(name, total))
}

/// One version of a set, for people and as JSON.
pub(super) fn describe(manifest: &Manifest) -> (String, Value) {
    let (set, id, epoch) = (manifest.contents(), hex(manifest.id()), manifest.epoch());
    let (signed, expires) = (date(manifest.validity().start), date(manifest.validity().end));
    // Exact for our own updates, which remove only what is present, and then add only what is absent.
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
        "function": set.key().function().name(),
        "label_length": set.parameters().label_len(),
        "tables": set.segments().iter().filter_map(Segment::table).count(),
        "segments": set.segments().len(),
    });
    (text, json)
}
