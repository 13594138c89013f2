//! The value of `expiry-time=`.

use std::env;
use std::sync::LazyLock;

use tz::datetime::FoundDateTimeKind;
use tz::{DateTime, TimeZone, TimeZoneRef, TimeZoneSettings, UtcDateTime};

/// As the C library finds it: from `TZ`, or else the system's, and UTC if that cannot be read.
static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
    let named = env::var("TZDIR").ok();
    let directories = [named.as_deref().as_slice(), TimeZoneSettings::DEFAULT_DIRECTORIES].concat();
    let settings = TimeZoneSettings::new(&directories, TimeZoneSettings::DEFAULT_READ_FILE_FN);
    let zone =
        env::var("TZ").map_or_else(|_| settings.parse_local(), |tz| settings.parse_posix_tz(&tz));
    zone.unwrap_or_else(|_| TimeZone::utc())
});

/// `YYYYMMDD[HHMM[SS]]`, in local time unless `Z` or `UTC` follows. The result is in seconds since 1970.
pub(super) fn parse(text: &[u8]) -> Option<u64> {
    let text = text.to_ascii_uppercase();
    match text.strip_suffix(b"Z").or(text.strip_suffix(b"UTC")) {
        Some(digits) => parse_in(digits, TimeZoneRef::utc()),
        None => parse_in(&text, LOCAL_ZONE.as_ref()),
    }
}

fn parse_in(digits: &[u8], zone: TimeZoneRef<'_>) -> Option<u64> {
    if !matches!(digits.len(), 8 | 12 | 14) || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    let mut pairs = [0; 7];
    for (pair, [tens, ones]) in pairs.iter_mut().zip(digits.as_chunks().0) {
        *pair = (tens - b'0') * 10 + (ones - b'0');
    }
    let [century, year, month @ 1..=12, day @ 1..=31, hour @ ..=23, minute @ ..=59, second @ ..=61] =
        pairs
    else {
        return None;
    };

    // As in C, 30 February and a 61st second spill over.
    let hours = 24 * (i64::from(day) - 1) + i64::from(hour);
    let seconds = 60 * (60 * hours + i64::from(minute)) + i64::from(second);
    let year = 100 * i32::from(century) + i32::from(year);
    let on_the_clock = UtcDateTime::new(year, month, 1, 0, 0, 0, 0).ok()?.unix_time() + seconds;
    u64::try_from(on_the_clock - offset(on_the_clock, zone)?).ok().filter(|&time| time > 0)
}

/// How far the zone is ahead of UTC when its clocks show this time. If they show it twice, or skip it, this
/// is the offset that ends the key sooner.
fn offset(on_the_clock: i64, zone: TimeZoneRef<'_>) -> Option<i64> {
    let t = UtcDateTime::from_timespec(on_the_clock, 0).ok()?;
    let found = DateTime::find(
        t.year(),
        t.month(),
        t.month_day(),
        t.hour(),
        t.minute(),
        t.second(),
        0,
        zone,
    );
    let kind = match found.ok()?.into_inner().first() {
        Some(
            FoundDateTimeKind::Normal(time)
            | FoundDateTimeKind::Skipped { after_transition: time, .. },
        ) => *time.local_time_type(),
        // The zone has no rule for after its last change, so that one holds, as it does in C.
        None => *zone.local_time_types().get(zone.transitions().last()?.local_time_type_index())?,
    };
    Some(kind.ut_offset().into())
}

#[cfg(test)]
mod tests {
    use tz::LocalTimeType;
    use tz::timezone::Transition;

    use super::*;

    fn in_utc(time: Option<u64>) -> String {
        let time = UtcDateTime::from_timespec(time.unwrap().cast_signed(), 0).unwrap();
        time.to_string().replace(".000000000", "")
    }

    #[test]
    fn reads_each_form() {
        for (text, expected) in [
            ("20300102Z", "2030-01-02T00:00:00Z"),
            ("203001020304utc", "2030-01-02T03:04:00Z"),
            ("20300102030405z", "2030-01-02T03:04:05Z"),
            ("20300230Z", "2030-03-02T00:00:00Z"),
            ("99991231Z", "9999-12-31T00:00:00Z"),
        ] {
            assert_eq!(in_utc(parse(text.as_bytes())), expected);
        }
    }

    #[test]
    fn a_local_time_follows_summer_time_and_takes_the_earlier_of_two_readings() {
        let zone = TimeZone::from_posix_tz("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        for (text, expected) in [
            ("20300102", "2030-01-01T23:00:00Z"),
            ("20300702", "2030-07-01T22:00:00Z"),
            // The clocks skip the first of these, and show the second twice.
            ("203003310230", "2030-03-31T00:30:00Z"),
            ("203010270230", "2030-10-27T00:30:00Z"),
            ("99991231235961", "9999-12-31T23:00:01Z"),
        ] {
            assert_eq!(in_utc(parse_in(text.as_bytes(), zone.as_ref())), expected);
        }
    }

    #[test]
    fn a_zone_without_a_rule_keeps_its_last_offset() {
        let kinds = [0, 3600].map(|offset| LocalTimeType::with_ut_offset(offset).unwrap());
        let zone = TimeZone::new([Transition::new(1000, 1)].into(), kinds.into(), Vec::new(), None);
        assert_eq!(in_utc(parse_in(b"20300102", zone.unwrap().as_ref())), "2030-01-01T23:00:00Z");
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
