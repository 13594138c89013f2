//! A token, as the value of `Authorization`.

use hyper::body::Bytes;
use hyper::header::HeaderValue;
use tacita_core::Secret;

use crate::error::{Error, Result};
use crate::wire::MAX_TOKEN_LEN;

/// Wipes the bytes of a header when its last copy is dropped.
struct Wiped(Secret<Vec<u8>>);

impl AsRef<[u8]> for Wiped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(crate) fn bearer(token: &[u8]) -> Result<HeaderValue> {
    let bytes = Wiped(Secret::new([b"Bearer ", token].concat()));
    let fits =
        (1..=MAX_TOKEN_LEN).contains(&token.len()) && token.trim_ascii().len() == token.len();
    let value = HeaderValue::from_maybe_shared(Bytes::from_owner(bytes)).ok().filter(|_| fits);
    let mut value = value.ok_or_else(|| {
        Error::setting(format!(
            "a token has from 1 to {MAX_TOKEN_LEN} bytes, no control character, and no space at either end"
        ))
    })?;
    value.set_sensitive(true);
    Ok(value)
}
