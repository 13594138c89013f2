//! ML-KEM's matrix, noise and key formats (FIPS 203).

mod combinations;
mod ntt;

use alloc::vec::Vec;

use sha3::{Digest, Sha3_256};
use shake::{ExtendableOutput, Shake128, Update, XofReader};
use tacita_core::Secret;
use tacita_kernels::spread;

pub(crate) use self::combinations::{Combinations, blocks_with_traces, without_last_entries};
use self::ntt::Polynomial;
use crate::hash::Stream;
use crate::ring::{self, Q, Vector};
use crate::{Kem, KeyPair, pack};

pub(crate) struct Matrix {
    rank: usize,
    /// Row by row, transformed.
    entries: Vec<Polynomial>,
}

impl Matrix {
    pub(crate) fn new(kem: Kem, seed: &[u8]) -> Self {
        let rank: u8 = kem.by_level([2, 3, 4]);
        let places = (0..rank).flat_map(|row| (0..rank).map(move |column| (row, column)));
        let entries = spread::map(places, |(row, column)| sample(seed, row, column));
        Self { rank: rank.into(), entries }
    }

    /// Turns an error into the transform of A s + e.
    pub(crate) fn multiply_add(&self, secret: &[u16], error: &mut [u16]) {
        let mut secret = Vector::concat(&[secret]);
        ntt::forward(&mut secret);
        ntt::forward(error);
        for (row, sum) in self.entries.chunks(self.rank).zip(error.as_chunks_mut().0) {
            row.iter().zip(secret.as_chunks().0).for_each(|(a, s)| ntt::multiply_add(sum, a, s));
        }
    }

    /// The transpose of A times a vector. Both vectors are transformed.
    fn transposed_product(&self, vector: &[u16]) -> Vector {
        let mut product = Vector::zeros(vector.len());
        for (row, factor) in self.entries.chunks(self.rank).zip(vector.as_chunks().0) {
            row.iter()
                .zip(product.as_chunks_mut().0)
                .for_each(|(a, sum)| ntt::multiply_add(sum, a, factor));
        }
        product
    }
}

/// Algorithm 7.
fn sample(seed: &[u8], row: u8, column: u8) -> Polynomial {
    let mut reader = Shake128::default().chain(seed).chain([column, row]).finalize_xof();
    let (mut polynomial, mut block) = ([0; 256], [0; 168]);
    let mut empty = polynomial.iter_mut();
    while empty.len() > 0 {
        reader.read(&mut block);
        let candidates = pack::values(&block, 12).take(112).filter(|&candidate| candidate < Q);
        candidates.zip(&mut empty).for_each(|(candidate, entry)| *entry = candidate);
    }
    polynomial
}

/// Algorithm 8.
pub(crate) fn noise(kem: Kem, cells: usize, stream: &mut Stream) -> Vector {
    let eta = usize::from(kem.bound());
    let bytes = stream.bytes(pack::len(cells, 2 * eta));
    let ones = |bits: u16| (0..eta).fold(0, |sum: u16, bit| sum.wrapping_add(bits >> bit & 1));
    let sample =
        |bits| ring::reduce_once(ones(bits).wrapping_add(Q).wrapping_sub(ones(bits >> eta)));
    Vector::collect(cells, pack::values(&bytes, 2 * eta).map(sample))
}

/// Algorithms 13 and 16, from the transform of A s + e.
pub(crate) fn key_pair(
    kem: Kem,
    seed: &[u8],
    product: &[u16],
    secret: &[u16],
    rejection: &[u8],
) -> KeyPair {
    let mut public = Vec::with_capacity(kem.public_key_len());
    pack::write(product.iter().copied(), 12, &mut public);
    public.extend(seed);

    let mut secret = Vector::concat(&[secret]);
    ntt::forward(&mut secret);
    let mut private = Secret::new(Vec::with_capacity(2 * public.len() + 32));
    pack::write(secret.iter().copied(), 12, &mut private);
    private.extend(public.iter().chain(&Sha3_256::digest(&public)).chain(rejection));
    KeyPair { kem, public, private }
}

/// With the modulus check of section 7.2.
pub(crate) fn read_public_key(kem: Kem, bytes: &[u8]) -> Option<(&[u8], Vec<u16>)> {
    let (packed, seed) = bytes.split_last_chunk::<32>()?;
    let product = pack::read(packed, kem.dimension(), 12)?;
    product.iter().all(|&entry| entry < Q).then_some((seed, product))
}
