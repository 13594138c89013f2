//! The value of `expiry-time=`.

use jiff::civil::date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// `YYYYMMDD[HHMM[SS]]`, in local time unless `Z` or `UTC` follows.
pub(super) fn parse(text: &[u8]) -> Option<Timestamp> {
    let text = text.to_ascii_uppercase();
    match text.strip_suffix(b"Z").or(text.strip_suffix(b"UTC")) {
        Some(digits) => parse_in(digits, &TimeZone::UTC),
        None => parse_in(&text, &TimeZone::system()),
    }
}

fn parse_in(digits: &[u8], zone: &TimeZone) -> Option<Timestamp> {
    if !matches!(digits.len(), 8 | 12 | 14) || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let mut pairs = [0; 7];
    for (pair, [tens, ones]) in pairs.iter_mut().zip(digits.as_chunks().0) {
        *pair = ((tens - b'0') * 10 + (ones - b'0')).cast_signed();
    }
    let [century, year, month @ 1..=12, day @ 1..=31, hour @ ..=23, minute @ ..=59, second @ ..=61] =
        pairs
    else {
        return None;
    };

    // As in C, 30 February and a 61st second spill over.
    let hours = 24 * (i64::from(day) - 1) + i64::from(hour);
    let offset =
        SignedDuration::from_secs(60 * (60 * hours + i64::from(minute)) + i64::from(second));
    let first_of_month = date(100 * i16::from(century) + i16::from(year), month, 1).at(0, 0, 0, 0);
    let time = zone.to_ambiguous_timestamp(first_of_month.saturating_add(offset)).earlier();
    // The last days of 9999, a common way to say "never", are past the library's range.
    let time = time.unwrap_or(Timestamp::MAX);
    (time > Timestamp::UNIX_EPOCH).then_some(time)
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;

    use super::*;

    #[test]
    fn reads_each_form() {
        for (text, expected) in [
            ("20300102Z", "2030-01-02T00:00:00Z"),
            ("203001020304utc", "2030-01-02T03:04:00Z"),
            ("20300102030405z", "2030-01-02T03:04:05Z"),
            ("20300230Z", "2030-03-02T00:00:00Z"),
        ] {
            assert_eq!(parse(text.as_bytes()).unwrap().to_string(), expected);
        }
        assert_eq!(parse(b"99991231Z"), Some(Timestamp::MAX));
        let local = parse_in(b"20300102", &TimeZone::fixed(offset(2))).unwrap();
        assert_eq!(local.to_string(), "2030-01-01T22:00:00Z");
    }

    #[test]
    fn refuses_the_rest() {
        for text in [
            "",
            "Z",
            "2030-01-02",
            "2030010203",
            "20301301",
            "20300100",
            "203001022400",
            "19700101Z",
        ] {
            assert_eq!(parse(text.as_bytes()), None, "{text}");
        }
    }
}
