//! The key equation, for either family, and the linear map Λ that the parties apply to their shares.
//!
//! Entries are kept in planes: the first entry of every cell, then the second of every cell, and so on. So
//! one map on runs of M cells serves every preset that checks the key equation whole.

use alloc::vec::Vec;

use tacita_kernels::spread;

use crate::challenge::Audit;
use crate::ring::Vector;
use crate::{Error, Kem, KeyPair, Parameters, frodo, ml_kem};

/// A public key's matrix A.
pub(crate) enum Matrix {
    MlKem(ml_kem::Matrix),
    Frodo(frodo::Matrix),
}

/// A map Λ with Λ U = Y, for the committed values U and a public Y.
pub(crate) struct Statement<'a> {
    pub(crate) parameters: &'a Parameters,
    pub(crate) matrix: &'a Matrix,
    pub(crate) audit: &'a Audit,
    /// h2.
    pub(crate) digest: &'a [u8],
}

impl Matrix {
    pub(crate) fn new(kem: Kem, seed: &[u8]) -> Self {
        if kem.is_frodo() {
            Self::Frodo(frodo::Matrix::new(kem, seed))
        } else {
            Self::MlKem(ml_kem::Matrix::new(kem, seed))
        }
    }

    /// Turns each gathered run of cells into A s + e, followed by its audited cells.
    pub(crate) fn key_equation(&self, p: &Parameters, gathered: &[u16]) -> Vector {
        let dimension = p.kem.dimension();
        let (secrets, rests): (Vec<_>, Vec<_>) =
            gathered.chunks(p.cells).map(|run| run.split_at(dimension)).unzip();
        let mut images = Vector::concat(&rests);
        let errors =
            images.chunks_mut(p.cells - dimension).map(|run| run.split_at_mut(dimension).0);
        match self {
            Self::MlKem(matrix) => {
                secrets.iter().zip(errors).for_each(|(s, e)| matrix.multiply_add(s, e));
            }
            Self::Frodo(matrix) => matrix.multiply_add(&secrets, &mut errors.collect::<Vec<_>>()),
        }
        images
    }

    /// The key pair of these gathered cells. `rejection` is the secret for implicit rejection.
    pub(crate) fn key_pair(
        &self,
        p: &Parameters,
        seed: &[u8],
        gathered: &[u16],
        rejection: &[u8],
    ) -> KeyPair {
        let (kem, dimension) = (p.kem, p.kem.dimension());
        let starts = |runs: &[u16], len| -> Vector {
            Vector::concat(
                &runs.chunks(len).map(|run| run.split_at(dimension).0).collect::<Vec<_>>(),
            )
        };
        let secret = starts(gathered, p.cells);
        let product = starts(&self.key_equation(p, gathered), p.cells - dimension);
        let encode = if kem.is_frodo() { frodo::key_pair } else { ml_kem::key_pair };
        encode(kem, seed, &product, &secret, rejection)
    }
}

impl Statement<'_> {
    /// Applies Λ to each vector in each list. A list's vectors are back to back, and so are their images.
    pub(crate) fn apply(&self, lists: &[&[u16]]) -> Vec<Vector> {
        match self.combinations() {
            Some(combinations) => combinations.apply(lists, &[]).0,
            None => spread::map(lists, |list| {
                self.matrix.key_equation(self.parameters, &self.audit.gather(list))
            }),
        }
    }

    /// The same for a verifier, which also gets Y from A s + e, the audited cells and the reply.
    pub(crate) fn apply_with_target(
        &self,
        lists: &[&[u16]],
        product: &[u16],
        audited: &[u16],
        reply: &[u16],
    ) -> (Vec<Vector>, Vector) {
        if let Some(combinations) = self.combinations() {
            return combinations.apply_with_target(lists, product, audited, reply);
        }
        let p = self.parameters;
        let planes = product.chunks(p.kem.dimension()).zip(audited.chunks(p.audited_cells()));
        (self.apply(lists), Vector::concat(&planes.flat_map(<[_; 2]>::from).collect::<Vec<_>>()))
    }

    fn combinations(&self) -> Option<ml_kem::Combinations<'_>> {
        match self.matrix {
            Matrix::MlKem(matrix) if self.parameters.combinations > 0 => {
                Some(ml_kem::Combinations { statement: self, matrix })
            }
            _ => None,
        }
    }
}

/// M cells from the KEM's own distribution, in planes.
pub(crate) fn noise(p: &Parameters, stream: &mut crate::hash::Stream) -> Vector {
    let sample = if p.kem.is_frodo() { frodo::noise } else { ml_kem::noise };
    sample(p.kem, p.cells, stream)
}

/// The seed of a public key's matrix, and A s + e in planes.
pub(crate) fn read_public_key(kem: Kem, bytes: &[u8]) -> Result<(&[u8], Vec<u16>), Error> {
    let (found, expected) = (bytes.len(), kem.public_key_len());
    if found != expected {
        return Err(Error::Length { what: "public key", found, expected });
    }
    let read = if kem.is_frodo() { frodo::read_public_key } else { ml_kem::read_public_key };
    read(kem, bytes).ok_or(Error::Encoding("public key"))
}

/// Turns rows of `width` entries into planes. With the number of rows as the width, it turns them back.
pub(crate) fn transpose(entries: &[u16], width: usize) -> Vector {
    let mut planes = Vector::zeros(entries.len());
    for (place, plane) in planes.chunks_mut(entries.len() / width).enumerate() {
        for (entry, row) in plane.iter_mut().zip(entries.chunks_exact(width)) {
            *entry = row.get(place).copied().unwrap_or(0);
        }
    }
    planes
}
