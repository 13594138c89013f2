//! How many keys each side appears to have.

use crate::{Error, MAX_AUTHORIZED_KEYS, MAX_CLIENT_KEYS};

const CLIENT_STEP: usize = 16;

/// The largest RSA key in common use.
const ROOM_BITS: usize = 4096;

/// How far a server hides its set.
///
/// By default it rounds the number of keys up to a power of two, and the length of its RSA keys up to
/// a power of two of RSA-3072 keys. It never shows which curves it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Padding {
    least: usize,
}

impl Padding {
    /// Makes every set of up to `keys` keys look the same, from none at all to nothing but RSA-4096.
    /// Larger sets are rounded as by default.
    ///
    /// The room for RSA takes 612 bytes a key.
    #[must_use]
    pub const fn at_least(keys: usize) -> Self {
        Self { least: keys }
    }

    pub(crate) fn set_size(self, keys: usize) -> Result<usize, Error> {
        Ok(within(keys.max(self.least), MAX_AUTHORIZED_KEYS)?.next_power_of_two())
    }

    pub(crate) const fn for_ciphertext(self) -> mkem::Padding {
        mkem::Padding::ROUNDED.with_rsa_room(self.least, ROOM_BITS)
    }
}

pub(crate) fn client_set_size(keys: usize) -> Result<usize, Error> {
    Ok(within(keys, MAX_CLIENT_KEYS)?.max(1).next_multiple_of(CLIENT_STEP))
}

fn within(count: usize, limit: usize) -> Result<usize, Error> {
    if count > limit { Err(Error::TooManyKeys { count, limit }) } else { Ok(count) }
}
