//! Which failures of a request earn another try, and when. It is the same for files and for sessions.

use std::io;
use std::time::{Duration, SystemTime};

use hyper::StatusCode;
use hyper::header::{HeaderMap, RETRY_AFTER};

use crate::error::{Error, ErrorKind, Result};
use crate::socket::broken;
use crate::system;

const RETRIES: u32 = 5;
/// Each wait is twice the last, and then up to half shorter, so that clients do not come back together.
const FIRST_WAIT: Duration = Duration::from_millis(150);

pub(crate) enum Failure {
    /// It may not happen again, as when a replica restarts.
    Passing(Error),
    Final(Error),
}

/// The tries at one request.
pub(super) struct Tries {
    failed: u32,
    /// The waits together are no longer than the client's time-out.
    patience: Duration,
}

impl Failure {
    /// A time-out is final: the caller has waited as long as it wanted to.
    pub(super) fn of_connection(error: io::Error) -> Self {
        let is_final = error.kind() == io::ErrorKind::TimedOut;
        Self::passing_if(!is_final, broken(error))
    }

    /// For a response whose status is not the one wanted.
    pub(super) fn of_status(status: StatusCode, headers: &HeaderMap, error: Error) -> Self {
        // Those from 520 are a CDN's words for an origin that it cannot reach.
        let is_passing = matches!(status.as_u16(), 408 | 425 | 429 | 500 | 502..=504 | 520..=524);
        Self::passing_if(is_passing, error.asking_to_wait(retry_after(headers)))
    }

    pub(super) fn passing_if(is_passing: bool, error: Error) -> Self {
        if is_passing { Self::Passing(error) } else { Self::Final(error) }
    }

    pub(super) fn error(&self) -> &Error {
        let (Self::Passing(error) | Self::Final(error)) = self;
        error
    }

    pub(crate) fn into_error(self) -> Error {
        let (Self::Passing(error) | Self::Final(error)) = self;
        error
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl Tries {
    pub(super) fn new(timeout: Duration) -> Self {
        Self { failed: 0, patience: timeout }
    }

    /// How long to wait before the next try, or else the error to give up with.
    pub(super) fn after(&mut self, failure: Failure) -> Result<Duration> {
        let Failure::Passing(error) = failure else { return Err(failure.into_error()) };
        let [random] = system::rng()?.bytes();
        let backoff = FIRST_WAIT * (1 << self.failed) * (256 + u32::from(random)) / 512;
        let asked = error.retry_after().unwrap_or_default();
        if self.failed == RETRIES || self.patience.is_zero() || asked > self.patience {
            return Err(error);
        }
        let wait = (asked + backoff).min(self.patience);
        (self.failed, self.patience) = (self.failed + 1, self.patience.saturating_sub(wait));
        Ok(wait)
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
    use std::iter;

    use super::*;
    use crate::error::ErrorKind;

    fn waits(timeout: u64, status: u16, retry_after: &str) -> Vec<Duration> {
        let headers = HeaderMap::from_iter([(RETRY_AFTER, retry_after.parse().unwrap())]);
        let (mut tries, status) =
            (Tries::new(Duration::from_secs(timeout)), status.try_into().unwrap());
        let failure = || Failure::of_status(status, &headers, ErrorKind::Fetch.into());
        iter::from_fn(|| tries.after(failure()).ok()).collect()
    }

    #[test]
    fn waits_double_and_end() {
        let found = waits(60, 503, "soon");
        assert_eq!(found.len(), 5);
        for (wait, most) in found.iter().zip([150, 300, 600, 1200, 2400]) {
            assert!((most / 2..most).contains(&wait.as_millis()), "{found:?}");
        }
        assert_eq!(waits(1, 503, "soon").iter().sum::<Duration>(), Duration::from_secs(1));
        assert_eq!(waits(60, 404, "1"), []);
    }

    #[test]
    fn a_wait_that_is_asked_for_is_kept_unless_it_outlasts_the_time_out() {
        let seconds =
            |text: &str| waits(60, 429, text).iter().map(Duration::as_secs).collect::<Vec<_>>();
        assert_eq!(seconds("25"), [25, 25]);
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(58));
        assert!(matches!(seconds(&date)[..], [31..=58]));
        assert_eq!(seconds("61"), [0; 0]);
        assert_eq!(seconds(&u64::MAX.to_string()), [0; 0]);
    }
}
