//! The named trade-offs between a proof's size and its time.

/// A trade-off between size and time. All have the security level of their KEM.
///
/// More parties make a proof shorter and slower. The `Paper` presets use only the paper's technique. With
/// as many parties, their proofs are about three times as long as the others'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preset {
    /// 32 parties, for ML-KEM only.
    Fast,
    /// 256 parties.
    #[default]
    Default,
    /// 2048 parties, for ML-KEM only.
    Small,
    /// The paper's technique with 4 parties.
    Paper4,
    /// The paper's technique with 8 parties.
    Paper8,
    /// The paper's technique with 32 parties.
    Paper32,
    /// The paper's technique with 256 parties.
    Paper256,
    /// The paper's technique with 2048 parties.
    Paper2048,
    /// The paper's technique with 65,536 parties. A proof takes seconds to check.
    Paper65536,
    /// No proof of generation, but a [proof for any key](crate::key_proof) of ML-KEM or X-Wing. It has no parties.
    KeyProof,
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = &[
        Self::Fast,
        Self::Default,
        Self::Small,
        Self::KeyProof,
        Self::Paper4,
        Self::Paper8,
        Self::Paper32,
        Self::Paper256,
        Self::Paper2048,
        Self::Paper65536,
    ];

    /// Those with at most 2048 parties, which are cheap enough to accept from strangers.
    pub const CHEAP: &[Self] = Self::ALL.split_at(9).0;

    /// D, the depth of a GGM tree. There are 2^D parties.
    pub(crate) fn depth(self) -> u8 {
        match self {
            Self::KeyProof => 0,
            Self::Paper4 => 2,
            Self::Paper8 => 3,
            Self::Fast | Self::Paper32 => 5,
            Self::Default | Self::Paper256 => 8,
            Self::Small | Self::Paper2048 => 11,
            Self::Paper65536 => 16,
        }
    }

    pub(crate) fn is_paper(self) -> bool {
        !matches!(self, Self::Fast | Self::Default | Self::Small | Self::KeyProof)
    }
}
