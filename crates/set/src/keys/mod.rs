//! A publisher's three key files.
//!
//! | File | Holds | Who has it |
//! |---|---|---|
//! | `key` | A [`KeyRing`], which evaluates the function | The publisher, makers of shards, and query servers |
//! | `key.sign` | The key that signs manifests | The publisher alone |
//! | `key.pub` | The [`PublisherKey`], which verifies them | Clients |

#[cfg(feature = "std")]
mod files;
mod public;
mod ring;
mod text;

#[cfg(feature = "std")]
pub use files::{KeyFiles, generate};
#[cfg(feature = "publisher")]
pub(crate) use files::{OpenRing, signer};
pub use public::PublisherKey;
pub use ring::KeyRing;

/// No key file is longer. That is room for 900 keys.
pub const MAX_FILE_LEN: usize = text::MAX_FILE_LEN;
