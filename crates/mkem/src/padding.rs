//! How much a ciphertext hides about its recipients' types.

use crate::{Error, rsa, store};

/// The size that `ssh-keygen` makes by default, so that the usual sets of keys waste the least.
const ROUNDING_UNIT: usize = rsa::chunk_count(3072);

/// What a ciphertext carries beyond its recipients' needs, to hide what those are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    rounded: bool,
    /// In chunks.
    rsa_room: usize,
}

impl Padding {
    /// The smallest ciphertext. It shows which key types are among the recipients, and the total
    /// length of the RSA keys.
    pub const NONE: Self = Self { rounded: false, rsa_room: 0 };

    /// Carries every key type, with room for 1, 2, 4, … RSA-3072 keys: the least that is enough.
    pub const ROUNDED: Self = Self { rounded: true, rsa_room: 0 };

    /// Keeps room for `keys` RSA keys of `bits` bits. Any recipients whose RSA keys fit in it, or who
    /// have none, give the same RSA length. Those that do not fit get the length they would without it.
    #[must_use]
    pub const fn with_rsa_room(self, keys: usize, bits: usize) -> Self {
        Self { rsa_room: keys.saturating_mul(rsa::chunk_count(bits)), ..self }
    }

    pub(crate) const fn carries_every_curve(self) -> bool {
        self.rounded
    }

    /// The store's capacity, given how many chunks the recipients need. Zero means no store.
    pub(crate) fn rsa_capacity(self, needed: usize) -> Result<usize, Error> {
        let fits = self.rsa_room > 0 && needed <= self.rsa_room;
        let capacity = match (fits, self.rounded) {
            (true, _) => self.rsa_room,
            (false, true) => needed.div_ceil(ROUNDING_UNIT).next_power_of_two() * ROUNDING_UNIT,
            (false, false) => needed,
        };
        if capacity > store::MAX_CAPACITY {
            return Err(Error::TooManyRsaKeys);
        }
        Ok(capacity)
    }
}
