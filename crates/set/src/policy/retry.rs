//! Which failures of a request earn another try, and when. It is the same for files and for sessions.

use alloc::format;
use core::fmt::Display;
use core::time::Duration;

use crate::error::{Error, ErrorKind, Missing, Result};
use crate::refusal::Refusal;

const RETRIES: u32 = 5;
/// Each wait is twice the last, and then up to half shorter, so that clients do not come back together.
const FIRST_WAIT: Duration = Duration::from_millis(150);

pub(crate) enum Failure {
    /// It may not happen again, as when a replica restarts.
    Passing(Error),
    Final(Error),
}

/// The tries at one request.
pub(crate) struct Tries {
    failed: u32,
    has_lost_answers: bool,
    /// The waits together are no longer than the client's time-out.
    patience: Duration,
}

impl Failure {
    /// For a response whose status is not the one wanted.
    fn of_status(status: u16, wait: Option<Duration>, error: Error) -> Self {
        // Those from 520 are a CDN's words for an origin that it cannot reach.
        let is_passing = matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 520..=524);
        Self::passing_if(is_passing, error.asking_to_wait(wait))
    }

    /// For a response that is not the file.
    pub(crate) fn of_file(status: u16, shown: impl Display, wait: Option<Duration>) -> Self {
        let says = format!("the web server says {shown}");
        let error = match status {
            // A bucket that may not be listed says 403 for what it lacks.
            403 | 404 | 410 => Error::caused(ErrorKind::Connection, Missing(says)),
            _ => Error::caused(ErrorKind::Connection, says),
        };
        Self::of_status(status, wait, error)
    }

    pub(crate) fn of_refusal(refusal: Refusal, wait: Option<Duration>) -> Self {
        let is_passing = refusal.is_passing();
        Self::passing_if(is_passing, Error::from(ErrorKind::Refused(refusal)).asking_to_wait(wait))
    }

    /// For a response from something in front of the query server, or from another kind of server.
    pub(crate) fn of_stranger(
        status: u16,
        shown: impl Display,
        wait: Option<Duration>,
        has_token: bool,
    ) -> Self {
        let says = format!("it says {shown}");
        let refused = |refusal| ErrorKind::Refused(refusal).into();
        let error = match status {
            401 if has_token => refused(Refusal::UnknownToken),
            401 => refused(Refusal::NoToken),
            403 => refused(Refusal::Other(says)),
            413 => refused(Refusal::Other(says + ": a proxy must take bodies of 1 MB")),
            429 => refused(Refusal::TooManyRequests),
            408 | 425 | 500.. => Error::caused(ErrorKind::Connection, says),
            426 => {
                Error::caused(ErrorKind::NotAServer, says + ": a proxy does not pass WebSockets on")
            }
            _ => Error::caused(
                ErrorKind::NotAServer,
                says + ": are the URL's scheme and path right?",
            ),
        };
        Self::of_status(status, wait, error)
    }

    pub(crate) fn passing_if(is_passing: bool, error: Error) -> Self {
        if is_passing { Self::Passing(error) } else { Self::Final(error) }
    }

    pub(crate) fn error(&self) -> &Error {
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
    pub(crate) fn new(timeout: Duration) -> Self {
        Self { failed: 0, has_lost_answers: false, patience: timeout }
    }

    /// How long to wait before the next try, or else the error to give up with.
    pub(crate) fn after(&mut self, failure: Failure, [random]: [u8; 1]) -> Result<Duration> {
        let Failure::Passing(error) = failure else { return Err(failure.into_error()) };
        let backoff = FIRST_WAIT * (1 << self.failed) * (256 + u32::from(random)) / 512;
        let asked = error.retry_after().unwrap_or_default();
        if self.failed == RETRIES || self.patience.is_zero() || asked > self.patience {
            return Err(error);
        }
        let wait = (asked + backoff).min(self.patience);
        (self.failed, self.patience) = (self.failed + 1, self.patience.saturating_sub(wait));
        Ok(wait)
    }

    /// For a failure that may have come after the charge. It passes only once, or a link that always loses the
    /// answers would cost the batch's quota at every try.
    pub(crate) fn lose_answers(&mut self, failure: Failure) -> Result<Failure> {
        let is_again = core::mem::replace(&mut self.has_lost_answers, true);
        if is_again || matches!(failure, Failure::Final(_)) {
            return Err(failure
                .into_error()
                .at("the answers were lost, and may have been charged for"));
        }
        Ok(failure)
    }
}

/// Whether a proxy can send this status after the server has done the work. Its 502 can, and its 503 cannot.
pub(crate) fn may_follow_work(status: u16) -> bool {
    !matches!(status, 408 | 425 | 503 | 521..=523)
}

/// Further tries have not helped.
pub(crate) fn unreachable(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Connection => error.causing(ErrorKind::Unreachable),
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    fn waits(timeout: u64, status: u16, asked: Option<u64>, random: u8) -> Vec<Duration> {
        let (mut tries, asked) =
            (Tries::new(Duration::from_secs(timeout)), asked.map(Duration::from_secs));
        let failure = || Failure::of_status(status, asked, ErrorKind::Fetch.into());
        core::iter::from_fn(|| tries.after(failure(), [random]).ok()).collect()
    }

    #[test]
    fn waits_double_and_end() {
        assert_eq!(waits(60, 503, None, 0), [75, 150, 300, 600, 1200].map(Duration::from_millis));
        assert_eq!(waits(60, 503, None, 255).last().unwrap().as_millis(), 2395);
        assert_eq!(waits(1, 503, None, 0).iter().sum::<Duration>(), Duration::from_secs(1));
        assert_eq!(waits(60, 404, Some(1), 0), []);
    }

    #[test]
    fn a_wait_that_is_asked_for_is_kept_unless_it_outlasts_the_time_out() {
        let seconds = |asked| {
            waits(60, 429, Some(asked), 0).iter().map(Duration::as_secs).collect::<Vec<_>>()
        };
        assert_eq!(seconds(25), [25, 25]);
        assert_eq!([seconds(61), seconds(u64::MAX)], [[0; 0]; 2]);
    }
}
