//! Time, which the caller supplies. The sans-IO core reads no clock.

use core::ops::Add;
use core::time::Duration;

/// A moment, to the second. It is never a period, which is a counter.
///
/// ```
/// use core::time::Duration;
/// use kemtls_ss::Time;
///
/// let now = Time::Unix(1_800_000_000);
/// assert_eq!(now + Duration::from_mins(1), Time::Unix(1_800_000_060));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Time {
    /// Seconds since 1970.
    Unix(u64),
}

/// What a side's clock reads, if it has one. Wherever a caller must give this, a [`Time`] will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// It is this time.
    At(Time),
    /// For a device with no clock. An expired certificate then passes, however long ago its key was lost,
    /// and a server does not use a [`KeyRing`](crate::KeyRing), whose keys nothing would end.
    SkipDateChecks,
}

impl Time {
    /// The start of 1970.
    pub const MIN: Self = Self::Unix(0);
    /// A time that never comes.
    pub const MAX: Self = Self::Unix(u64::MAX);

    /// The system's time of day.
    #[cfg(feature = "std")]
    #[must_use]
    pub fn now() -> Self {
        std::time::SystemTime::now().into()
    }

    /// Seconds since 1970.
    #[must_use]
    pub const fn unix_seconds(self) -> u64 {
        let Self::Unix(seconds) = self;
        seconds
    }
}

/// Drops fractions of a second, and stops at [`Time::MAX`].
impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::Unix(self.unix_seconds().saturating_add(duration.as_secs()))
    }
}

/// Any time before 1970 becomes [`Time::MIN`].
#[cfg(feature = "std")]
impl From<std::time::SystemTime> for Time {
    fn from(time: std::time::SystemTime) -> Self {
        Self::MIN + time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default()
    }
}

impl Clock {
    /// The time, if there is a clock.
    #[must_use]
    pub const fn time(self) -> Option<Time> {
        match self {
            Self::At(time) => Some(time),
            Self::SkipDateChecks => None,
        }
    }
}

impl From<Time> for Clock {
    fn from(time: Time) -> Self {
        Self::At(time)
    }
}
