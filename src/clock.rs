//! The time of day, in Unix seconds.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}

/// As RFC 3339 writes it.
pub(crate) fn date(seconds: u64) -> String {
    const END_OF_YEAR_9999: u64 = 253_402_300_799;
    let time = UNIX_EPOCH + Duration::from_secs(seconds.min(END_OF_YEAR_9999));
    humantime::format_rfc3339_seconds(time).to_string()
}
