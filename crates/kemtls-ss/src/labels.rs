//! Every label. Those of the key schedule get the prefix `tls13 `.
//!
//! The paper calls each traffic secret a stage. Its Section 5.1 numbers them, and its Table 1 spells out most
//! of their names.

/// Stage 1, the early handshake traffic secret (EHTS). It protects the paper's `ClientKEMCiphertext`.
pub(crate) const EARLY_HANDSHAKE: &[u8] = b"e hs traffic";
/// Stage 2, the server handshake traffic secret (SHTS). It protects `ServerKEMCiphertext`.
pub(crate) const SERVER_HANDSHAKE: &[u8] = b"s hs traffic";
/// SHTS+, which is ours: stage 2 tied to the server's hello.
pub(crate) const SERVER_HANDSHAKE_BOUND: &[u8] = b"s hs bind";
/// Stage 3, the client handshake traffic secret (CHTS). It protects `ClientCertificate`.
pub(crate) const CLIENT_HANDSHAKE: &[u8] = b"c hs traffic";
/// Stage 4, the early traffic secret (ETS). It protects 0-RTT data.
pub(crate) const EARLY_DATA: &[u8] = b"c e traffic";
/// Stage 5, the server authenticated handshake traffic secret (SAHTS).
pub(crate) const SERVER_AUTHENTICATED: &[u8] = b"s ahs traffic";
/// Stage 6, the client authenticated handshake traffic secret (CAHTS).
pub(crate) const CLIENT_AUTHENTICATED: &[u8] = b"c ahs traffic";
/// Stage 7, the server application transport secret (SATS).
pub(crate) const SERVER_APPLICATION: &[u8] = b"s ap traffic";
/// Stage 8, the client application transport secret (CATS).
pub(crate) const CLIENT_APPLICATION: &[u8] = b"c ap traffic";
/// The exporter's secret, which the paper's Section 3.1 allows for and leaves out.
pub(crate) const EXPORTER_MASTER: &[u8] = b"exp master";

/// The salt that carries one secret of the chain into the next: the paper's dES, dHS and dIMS.
pub(crate) const DERIVED: &[u8] = b"derived";
/// The paper's `fk_s`, the key of the server's Finished.
pub(crate) const SERVER_FINISHED: &[u8] = b"s finished";
/// The paper's `fk_c`, the key of the client's Finished.
pub(crate) const CLIENT_FINISHED: &[u8] = b"c finished";
/// Ours: the key of the server's proof (SV), in the anonymous flights.
pub(crate) const SERVER_VERIFY: &[u8] = b"s verify";
/// Ours: the check that tells a server which of its keys a hello's ciphertext is for.
pub(crate) const KEY_CHECK: &[u8] = b"key check";

// From RFC 8446: a record key and its IV (Section 7.3), a key update (7.2), and an export (7.5).
pub(crate) const KEY: &[u8] = b"key";
pub(crate) const IV: &[u8] = b"iv";
pub(crate) const UPDATE: &[u8] = b"traffic upd";
pub(crate) const EXPORTER: &[u8] = b"exporter";

/// What a public key that nobody owns is hashed from.
pub(crate) const UNOWNED_KEY: &[u8] = b"tacita/kemtls/v1/unowned key";
/// The last input of X-Wing's combiner.
pub(crate) const X_WING: &[u8] = br"\.//^\";
