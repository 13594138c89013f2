//! The time of day, in Unix seconds.

use std::time::{Duration, UNIX_EPOCH};

pub(crate) use tacita_system::now;

/// As RFC 3339 writes it.
pub(crate) fn date(seconds: u64) -> String {
    const END_OF_YEAR_9999: u64 = 253_402_300_799;
    let time = UNIX_EPOCH + Duration::from_secs(seconds.min(END_OF_YEAR_9999));
    humantime::format_rfc3339_seconds(time).to_string()
}
