//! X25519 beside ML-KEM-768. Both hybrids put it last in keys and ciphertexts, and differ only in how they
//! combine the secrets.

use subtle::ConstantTimeEq;
use tacita_core::{Secret, ct};

use crate::backend::x25519::Product;
use crate::hashes::{sha3_256, shake256};
use crate::suite::SharedSecret;
use crate::{Alert, Error, Kem, labels};

/// What a key is for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// One use, as TLS's `X25519MLKEM768`. The secrets are joined, which leans on the transcript and is not
    /// secure against chosen ciphertexts by itself.
    Ephemeral,
    /// Many uses, as X-Wing.
    Static,
}

/// The ML-KEM part of a key or a ciphertext, and any point.
pub(super) fn split(kem: Kem, bytes: &[u8]) -> (&[u8], Option<&[u8; 32]>) {
    match bytes.split_last_chunk() {
        Some((lattice, point)) if kem == Kem::MlKem768X25519 => (lattice, Some(point)),
        _ => (bytes, None),
    }
}

/// ML-KEM's seed, and any key for X25519. X-Wing's seed is stretched into both, with SHAKE256.
pub(super) fn expand(kem: Kem, seed: &[u8]) -> (Secret<[u8; 64]>, Option<Product>) {
    let mut lattice = Secret::new([0; 64]);
    if kem != Kem::MlKem768X25519 {
        lattice.copy_from_slice(seed);
        return (lattice, None);
    }
    let (mut both, mut scalar) = (Secret::new([0; 96]), Secret::new([0; 32]));
    shake256(&[seed], &mut *both);
    let (for_lattice, for_curve) = both.split_at(64);
    lattice.copy_from_slice(for_lattice);
    scalar.copy_from_slice(for_curve);
    (lattice, Some(Product::with_base(&scalar)))
}

/// The hybrid's secret, from ML-KEM's and X25519's. The sender's point came in the ciphertext, and the
/// recipient's is in the public key.
pub(super) fn combine(
    role: Role,
    lattice: &[u8],
    curve: &[u8; 32],
    sender_point: &[u8; 32],
    recipient_point: &[u8; 32],
) -> Result<SharedSecret, Error> {
    match role {
        Role::Ephemeral => {
            // RFC 8446, Section 7.4.2, refuses a product of zero. Only the peer's point decides this.
            let is_sound = ct::declassified(curve.ct_ne(&[0; 32]));
            Alert::ILLEGAL_PARAMETER
                .unless(is_sound.into(), "the peer's point has a small order")?;
            Ok(Secret::new([lattice, curve].concat()))
        }
        Role::Static => {
            let parts = [lattice, curve, sender_point, recipient_point, labels::X_WING];
            Ok(Secret::new(sha3_256(&parts).to_vec()))
        }
    }
}
