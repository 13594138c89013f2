//! The linear code that takes the place of the paper's parallel repetitions.
//!
//! The paper shares all the values τ times over, so a cheat must lie in every repetition. That is a
//! repetition code, and any code with the same distance does as well (Baum et al.'s subspace VOLE, 2023).
//! Here the values are k vectors U, each a kth of the length. A *column* is a linear combination of those,
//! given by a column of the generator matrix G of an [n, k, d] code, and each column is shared once.
//!
//! The parties apply one linear map to every column, so their outputs are the encoding of that map's values
//! on U. Two encodings differ in at least d columns, and a cheat must guess the hidden party in each of them.

use crate::Parameters;
use crate::parameters::index;
use crate::ring::Vector;

/// FrodoKEM's codes: binary, of dimension 8, and with the distances 15, 23 and 31. Each byte is a column of G.
///
/// Modulo a power of two there is no Reed-Solomon code of this length, but a binary code keeps its distance.
const BINARY: [&[u8]; 3] = [
    &[
        0x01, 0x02, 0x04, 0x08, 0x0b, 0x10, 0x16, 0x20, 0x2c, 0x35, 0x3b, 0x40, 0x45, 0x58, 0x5f,
        0x67, 0x6a, 0x76, 0x79, 0x80, 0x83, 0x89, 0x8a, 0x8f, 0x9b, 0x9d, 0xa7, 0xab, 0xb0, 0xbe,
        0xcb, 0xce, 0xd3, 0xd4, 0xe1, 0xec, 0xf2,
    ],
    &[
        0x01, 0x02, 0x04, 0x08, 0x10, 0x17, 0x1b, 0x20, 0x27, 0x29, 0x2b, 0x2e, 0x33, 0x36, 0x3d,
        0x40, 0x43, 0x4e, 0x52, 0x56, 0x59, 0x5c, 0x5f, 0x63, 0x66, 0x6c, 0x7a, 0x80, 0x86, 0x89,
        0x9c, 0xa3, 0xa4, 0xac, 0xb1, 0xb2, 0xb8, 0xbd, 0xbe, 0xc1, 0xc6, 0xcb, 0xcc, 0xcd, 0xd3,
        0xd5, 0xd8, 0xe9, 0xf4, 0xf7,
    ],
    &[
        0x0b, 0x0d, 0x16, 0x1a, 0x23, 0x2c, 0x2d, 0x2f, 0x31, 0x34, 0x3d, 0x3f, 0x46, 0x49, 0x58,
        0x5a, 0x5b, 0x5d, 0x5e, 0x5f, 0x62, 0x63, 0x68, 0x6d, 0x77, 0x7a, 0x7d, 0x7e, 0x81, 0x85,
        0x89, 0x8c, 0x91, 0x92, 0x95, 0x9d, 0xa1, 0xa3, 0xa5, 0xa9, 0xab, 0xaf, 0xb0, 0xb4, 0xb6,
        0xb7, 0xb9, 0xba, 0xbb, 0xbc, 0xbe, 0xbf, 0xc4, 0xc5, 0xc6, 0xcf, 0xd0, 0xd5, 0xda, 0xdd,
        0xed, 0xee, 0xf3, 0xf4, 0xf5, 0xfa, 0xfc,
    ],
];

/// The k entries in a column of G.
pub(crate) fn generator(p: &Parameters, column: usize) -> impl Iterator<Item = u16> {
    let (kem, is_repetition) = (p.kem, p.packing == 1);
    let mut power = 1;
    (0..p.packing).map(move |row| {
        if kem.is_frodo() && !is_repetition {
            return kem.by_level(BINARY).get(column).map_or(0, |byte| u16::from(byte >> row & 1));
        }
        // Reed-Solomon: the powers of the column's number. With one row that is the paper's repetition.
        let next = kem.ring().multiply_add(power, index(column), 0);
        core::mem::replace(&mut power, next)
    })
}

/// One column of the encoding of k vectors, which are back to back.
pub(crate) fn encode(p: &Parameters, vectors: &[u16], column: usize) -> Vector {
    let mut sum = Vector::zeros(vectors.len() / p.packing);
    for (vector, factor) in vectors.chunks(sum.len()).zip(generator(p, column)) {
        p.kem.ring().add_scaled(&mut sum, factor, vector);
    }
    sum
}
