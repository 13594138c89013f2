//! The [policy of retries](crate::policy), in the terms of the system and of hyper.

use std::io;
use std::time::{Duration, SystemTime};

use hyper::header::{HeaderMap, RETRY_AFTER};

use crate::error::{Error, ErrorKind, Result};
pub(crate) use crate::policy::{Failure, Tries};
use crate::socket::broken;
use crate::system;

impl Failure {
    /// A time-out is final: the caller has waited as long as it wanted to.
    pub(super) fn of_connection(error: io::Error) -> Self {
        let is_final = error.kind() == io::ErrorKind::TimedOut;
        Self::passing_if(!is_final, broken(error))
    }
}

impl Tries {
    /// [`after`](Self::after), with the system's randomness.
    pub(super) fn wait_after(&mut self, failure: Failure) -> Result<Duration> {
        self.after(failure, system::rng()?.bytes())
    }
}

/// The header holds either seconds or a date.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    value
        .parse()
        .map(Duration::from_secs)
        .ok()
        .or_else(|| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok())
}

/// How a connection failed, if that is what did.
pub(super) fn cause_of(error: &Error) -> Option<io::ErrorKind> {
    let cause = error.get_ref().filter(|_| *error.kind() == ErrorKind::Connection)?;
    cause.downcast_ref().map(io::Error::kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_seconds_or_as_a_date() {
        let seconds = |text: &str| {
            retry_after(&HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]))
                .map(|wait| wait.as_secs())
        };
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(58));
        assert!(matches!(["25", "soon", &date].map(seconds), [Some(25), None, Some(31..=58)]));
    }
}
