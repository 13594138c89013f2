//! ML-KEM's matrix, noise and key formats (FIPS 203). The paper's Section 5 has Kyber, its forerunner.

use alloc::vec::Vec;

use sha3::{Digest, Sha3_256};
use shake::Shake128;
use tacita_core::Secret;
use tacita_kernels::spread;

use super::ntt::{self, Polynomial};
use crate::hash::{Hash, SHAKE128_RATE, Stream};
use crate::ring::{self, Q, Vector};
use crate::{Kem, pack};

/// The bits of a coefficient in a key.
const BITS: usize = 12;

/// Â, a square matrix of polynomials in the NTT domain.
pub(crate) struct Matrix {
    /// FIPS 203's k.
    rank: usize,
    /// Row by row.
    entries: Vec<Polynomial>,
}

impl Matrix {
    /// Expands ρ, as `K-PKE.KeyGen` does (Algorithm 13).
    pub(super) fn new(kem: Kem, seed: &[u8]) -> Self {
        let rank: u8 = kem.by_level([2, 3, 4]);
        let entries = spread::map(0..rank * rank, |place| sample(seed, place / rank, place % rank));
        Self { rank: rank.into(), entries }
    }

    /// Turns the error e into the NTT of A s + e.
    pub(super) fn multiply_add(&self, secret: &[u16], error: &mut [u16]) {
        let mut secret = Vector::concat(&[secret]);
        ntt::forward(&mut secret);
        ntt::forward(error);
        for (row, sum) in self.entries.chunks(self.rank).zip(error.as_chunks_mut().0) {
            for (entry, factor) in row.iter().zip(secret.as_chunks().0) {
                ntt::multiply_add(sum, entry, factor);
            }
        }
    }

    /// The transpose of A times a vector. That vector and the result are in the NTT domain.
    pub(crate) fn transposed_product(&self, vector: &[u16]) -> Vector {
        let mut product = Vector::zeros(vector.len());
        for (row, factor) in self.entries.chunks(self.rank).zip(vector.as_chunks().0) {
            for (entry, sum) in row.iter().zip(product.as_chunks_mut().0) {
                ntt::multiply_add(sum, entry, factor);
            }
        }
        product
    }
}

/// `SampleNTT` (Algorithm 7): one entry of Â, by rejection sampling from a public seed.
fn sample(seed: &[u8], row: u8, column: u8) -> Polynomial {
    let mut hash = Hash::Shake128(Shake128::default());
    hash.absorb(seed);
    hash.absorb(&[column, row]);
    let (mut stream, mut block) = (hash.stream(), [0; SHAKE128_RATE]);
    let (mut polynomial, mut filled) = ([0; 256], 0);
    while filled < polynomial.len() {
        stream.fill(&mut block);
        for &candidate in pack::read(&block, 8 * SHAKE128_RATE / BITS, BITS).iter() {
            // A candidate that is too large is overwritten by the next.
            let Some(coefficient) = polynomial.get_mut(filled) else { break };
            *coefficient = candidate;
            filled += usize::from(candidate < Q);
        }
    }
    polynomial
}

/// `SamplePolyCBD` (Algorithm 8): each coefficient is the sum of η bits, less the sum of the next η.
pub(super) fn noise(kem: Kem, cells: usize, stream: &mut Stream) -> Vector {
    let eta = usize::from(kem.bound());
    let mut noise = pack::read(&stream.secret_bytes(pack::len(cells, 2 * eta)), cells, 2 * eta);
    // η is 2 or 3. `count_ones` may be a table lookup on some CPUs.
    let ones = |bits: u16| (bits & 1).wrapping_add(bits >> 1 & 1).wrapping_add(bits >> 2 & 1);
    for bits in noise.iter_mut() {
        *bits = ring::subtract(ones(*bits & ((1 << eta) - 1)), ones(*bits >> eta));
    }
    noise
}

/// The ends of `K-PKE.KeyGen` and `ML-KEM.KeyGen_internal` (Algorithms 13 and 16), where `product` is t̂:
/// ek = t̂ ‖ ρ, and dk = ŝ ‖ ek ‖ H(ek) ‖ z.
pub(super) fn encode_keys(
    kem: Kem,
    seed: &[u8],
    product: &[u16],
    secret: &[u16],
    rejection: &[u8],
) -> (Vec<u8>, Secret<Vec<u8>>) {
    let mut public = Vec::with_capacity(kem.public_key_len());
    pack::write(product, BITS, &mut public);
    public.extend_from_slice(seed);

    let mut secret = Vector::concat(&[secret]);
    ntt::forward(&mut secret);
    let mut private = Secret::new(Vec::with_capacity(kem.private_key_len()));
    pack::write(&secret, BITS, &mut private);
    for part in [&public, &hash_public_key(&public)[..], rejection] {
        private.extend_from_slice(part);
    }
    (public, private)
}

/// The modulus check of Section 7.2.
pub(super) fn is_reduced(kem: Kem, public_key: &[u8]) -> bool {
    pack::is_canonical(public_key.split_at(kem.product_len()).0, kem.dimension(), BITS, Q - 1)
}

/// ρ and t̂.
pub(super) fn decode_public_key(kem: Kem, public_key: &[u8]) -> (&[u8], Vector) {
    let (product, seed) = public_key.split_at(kem.product_len());
    (seed, pack::read(product, kem.dimension(), BITS))
}

/// With the hash check of Section 7.3.
pub(super) fn public_key_within(kem: Kem, private_key: &[u8]) -> Option<&[u8]> {
    let (public, rest) = private_key.split_at(kem.product_len()).1.split_at(kem.public_key_len());
    rest.starts_with(&hash_public_key(public)).then_some(public)
}

/// FIPS 203's H.
#[inline(never)]
fn hash_public_key(public_key: &[u8]) -> [u8; 32] {
    Sha3_256::digest(public_key).into()
}
