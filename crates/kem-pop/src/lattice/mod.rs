//! What the proof needs of a KEM: its noise, its key equation B = A s + e, and the formats of its keys.
//!
//! Cells are kept in *planes*: the first entry of every cell, then the second entry of every cell, and so on.
//! ML-KEM has one plane. FrodoKEM has eight, which are the columns of S and E. Each plane meets the key
//! equation by itself, with the same A.

mod frodo;
pub(crate) mod ml_kem;
pub(crate) mod ntt;

use alloc::vec::Vec;

use tacita_core::Secret;

use crate::hash::Stream;
use crate::ring::Vector;
use crate::{Kem, Parameters};

/// A public key's matrix A.
pub(crate) enum Matrix {
    MlKem(ml_kem::Matrix),
    Frodo(frodo::Matrix),
}

impl Matrix {
    /// Figure 4, phase 3, line 2 and Figure 5, line 2.
    pub(crate) fn new(kem: Kem, seed: &[u8]) -> Self {
        if kem.is_frodo() {
            Self::Frodo(frodo::Matrix::new(kem, seed))
        } else {
            Self::MlKem(ml_kem::Matrix::new(kem, seed))
        }
    }

    /// Turns each arranged plane, s ‖ e ‖ audited, into (A s + e) ‖ audited. For ML-KEM, A s + e is left in the
    /// NTT domain, as a public key has it.
    pub(crate) fn key_equation(&self, p: &Parameters, arranged: &[u16]) -> Vector {
        let (dimension, image_len) = (p.kem.dimension(), p.cells - p.kem.dimension());
        let mut images = Vector::zeros(arranged.len() / p.cells * image_len);
        let (mut secrets, mut errors) = (Vec::new(), Vec::new());
        for (image, plane) in images.chunks_mut(image_len).zip(arranged.chunks(p.cells)) {
            let (secret, rest) = plane.split_at(dimension);
            image.copy_from_slice(rest);
            secrets.push(secret);
            errors.push(image.split_at_mut(dimension).0);
        }
        match self {
            Self::MlKem(matrix) => {
                for (secret, error) in secrets.iter().zip(&mut errors) {
                    matrix.multiply_add(secret, error);
                }
            }
            Self::Frodo(matrix) => matrix.multiply_add(&secrets, &mut errors),
        }
        images
    }

    /// Figure 4, phase 3, line 3: the public and the private key of these arranged planes, in their standard
    /// encodings. `seed` is this matrix's, and `rejection` is the secret for implicit rejection.
    pub(crate) fn keys(
        &self,
        p: &Parameters,
        seed: &[u8],
        arranged: &[u16],
        rejection: &[u8],
    ) -> (Vec<u8>, Secret<Vec<u8>>) {
        let (kem, dimension) = (p.kem, p.kem.dimension());
        let start_of_each = |planes: &[u16]| {
            let mut starts = Vector::zeros(kem.width() * dimension);
            let planes = planes.chunks(planes.len() / kem.width());
            for (start, plane) in starts.chunks_mut(dimension).zip(planes) {
                start.copy_from_slice(plane.split_at(dimension).0);
            }
            starts
        };
        let secret = start_of_each(arranged);
        let product = start_of_each(&self.key_equation(p, arranged));
        let encode = if kem.is_frodo() { frodo::encode_keys } else { ml_kem::encode_keys };
        encode(kem, seed, &product, &secret, rejection)
    }
}

/// Figure 4, phase 1, line 2: M cells from the KEM's own distribution χ, in planes.
pub(crate) fn noise(p: &Parameters, stream: &mut Stream) -> Vector {
    let sample = if p.kem.is_frodo() { frodo::noise } else { ml_kem::noise };
    sample(p.kem, p.cells, stream)
}

/// Whether every entry in a public key of the right length is under q. FrodoKEM's have no room to be more.
pub(crate) fn is_reduced(kem: Kem, public_key: &[u8]) -> bool {
    kem.is_frodo() || ml_kem::is_reduced(kem, public_key)
}

/// The seed of A, and B in planes, from a public key of the right length.
pub(crate) fn decode_public_key(kem: Kem, public_key: &[u8]) -> (&[u8], Vector) {
    let decode = if kem.is_frodo() { frodo::decode_public_key } else { ml_kem::decode_public_key };
    decode(kem, public_key)
}

/// The public key in a private key of the right length, if the hash that comes with it is right.
pub(crate) fn public_key_within(kem: Kem, private_key: &[u8]) -> Option<&[u8]> {
    let find = if kem.is_frodo() { frodo::public_key_within } else { ml_kem::public_key_within };
    find(kem, private_key)
}
