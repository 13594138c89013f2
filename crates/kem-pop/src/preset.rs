//! The named trade-offs between a proof's size and its time.

use core::fmt;
use core::str::FromStr;

use crate::Error;

/// A trade-off between size and time. All have the security level of their KEM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// 32 parties, for ML-KEM only.
    Fast,
    /// 256 parties.
    #[default]
    Default,
    /// 2048 parties, for ML-KEM only.
    Small,
    /// Only the paper's technique, with 4, 8, 32, 256, 2048 or 65,536 parties. Proofs are about three
    /// times as long, and the last takes seconds to check.
    Paper(u32),
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = &[
        Self::Fast,
        Self::Default,
        Self::Small,
        Self::Paper(4),
        Self::Paper(8),
        Self::Paper(32),
        Self::Paper(256),
        Self::Paper(2048),
        Self::Paper(65_536),
    ];

    /// Those with at most 2048 parties, which are cheap enough to accept from strangers.
    pub const CHEAP: &[Self] = Self::ALL.split_at(8).0;

    pub(crate) fn parties(self) -> u32 {
        match self {
            Self::Fast => 32,
            Self::Default => 256,
            Self::Small => 2048,
            Self::Paper(parties) => parties,
        }
    }

    pub(crate) fn is_paper(self) -> bool {
        matches!(self, Self::Paper(_))
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fast => f.write_str("fast"),
            Self::Default => f.write_str("default"),
            Self::Small => f.write_str("small"),
            Self::Paper(parties) => write!(f, "paper-{parties}"),
        }
    }
}

/// Reads a name as it is displayed. `paper` alone has 256 parties.
impl FromStr for Preset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = if text.eq_ignore_ascii_case("paper") { "paper-256" } else { text };
        let is_named = |preset: &Self| alloc::format!("{preset}").eq_ignore_ascii_case(text);
        (Self::ALL.iter().copied().find(is_named))
            .ok_or(Error::UnknownName("default, fast, small, paper or paper-4|8|32|256|2048|65536"))
    }
}
