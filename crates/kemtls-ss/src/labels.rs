//! Every label. Those of the key schedule get the prefix `tls13 `.

pub(crate) const UNOWNED_KEY: &[u8] = b"tacita/kemtls/v1/unowned key";

pub(crate) const DERIVED: &[u8] = b"derived";

pub(crate) const EARLY_HANDSHAKE: &[u8] = b"e hs traffic";
pub(crate) const SERVER_HANDSHAKE: &[u8] = b"s hs traffic";
pub(crate) const SERVER_HANDSHAKE_BOUND: &[u8] = b"s hs bind";
pub(crate) const CLIENT_HANDSHAKE: &[u8] = b"c hs traffic";
pub(crate) const EARLY_DATA: &[u8] = b"c e traffic";
pub(crate) const SERVER_AUTHENTICATED: &[u8] = b"s ahs traffic";
pub(crate) const CLIENT_AUTHENTICATED: &[u8] = b"c ahs traffic";
pub(crate) const SERVER_APPLICATION: &[u8] = b"s ap traffic";
pub(crate) const CLIENT_APPLICATION: &[u8] = b"c ap traffic";
pub(crate) const EXPORTER_MASTER: &[u8] = b"exp master";

pub(crate) const KEY_CHECK: &[u8] = b"key check";
pub(crate) const SERVER_VERIFY: &[u8] = b"s verify";
pub(crate) const SERVER_FINISHED: &[u8] = b"s finished";
pub(crate) const CLIENT_FINISHED: &[u8] = b"c finished";

pub(crate) const KEY: &[u8] = b"key";
pub(crate) const IV: &[u8] = b"iv";
pub(crate) const UPDATE: &[u8] = b"traffic upd";
pub(crate) const EXPORTER: &[u8] = b"exporter";

/// The last input of X-Wing's combiner.
pub(crate) const X_WING: &[u8] = br"\.//^\";
