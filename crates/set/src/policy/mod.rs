//! What every client decides, whatever brings it files and sockets.

mod fetch;
mod judge;
mod recovery;
mod retry;

use alloc::format;
use alloc::string::String;

use base16ct::lower::encode_string as hex;
use ovuf::set::VerifyingKey;
use tacita_core::Label;

pub use self::fetch::Fetch;
pub(crate) use self::judge::Judge;
pub(crate) use self::recovery::{Attempt, Shunned, persist};
pub(crate) use self::retry::{Failure, Tries, may_follow_work, unreachable};
use crate::labels;

/// Opens the record of what a table has cost, and names its version.
const SPENT: &str = "tacita-set-spent-v1";

/// What a cache calls a publisher's location, or its set of some name.
pub(crate) fn scope(signer: &VerifyingKey, label: Label, value: &[u8]) -> String {
    let mut hash = labels::transcript();
    hash.absorb(labels::SIGNER, &signer.to_bytes()).absorb(label, value);
    hex(&hash.digest(labels::ID)[..16])
}

/// The bytes that rows of a table have cost. It only guides a choice, so a damaged record counts as none.
pub(crate) fn parse_spent(record: &[u8]) -> u64 {
    let number = str::from_utf8(record).ok().and_then(|text| text.strip_prefix(SPENT));
    number.and_then(|number| number.trim().parse().ok()).unwrap_or(0)
}

pub(crate) fn record_spent(bytes: u64) -> String {
    format!("{SPENT} {bytes}\n")
}
