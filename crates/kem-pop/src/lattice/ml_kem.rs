//! ML-KEM's matrix, noise and key formats (FIPS 203). The paper's Section 5 has Kyber, its forerunner.

use alloc::vec::Vec;

use sha3::{Digest, Sha3_256, Sha3_512};
use shake::{Shake128, Shake256};
use tacita_core::{Secret, ct};
use tacita_kernels::spread;

use super::ntt::{self, Polynomial};
use crate::hash::{Hash, SHAKE128_RATE, Stream};
use crate::ring::{self, Q, Ring, Vector};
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
    pub(crate) fn new(kem: Kem, seed: &[u8]) -> Self {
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

/// `ML-KEM.KeyGen_internal` (Algorithms 13 and 16), from the 64 bytes d ‖ z: ek and dk.
pub(crate) fn keys_from_seed(kem: Kem, seed: &[u8]) -> (Vec<u8>, Secret<Vec<u8>>) {
    let ((d, z), rank) = (seed.split_at(32), kem.by_level([2, 3, 4]));
    let mut seeds = Secret::new([0; 64]);
    Sha3_512::new().chain_update(d).chain_update([rank]).finalize_into((&mut *seeds).into());
    let (rho, sigma) = seeds.split_at_mut(32);
    // It ends the public key.
    ct::declassify(rho);
    let mut entries = Vector::zeros(2 * kem.dimension());
    for (polynomial, number) in entries.chunks_mut(256).zip(0..) {
        let mut hash = Hash::Shake256(Shake256::default());
        hash.absorb(sigma);
        hash.absorb(&[number]);
        polynomial.copy_from_slice(&noise(kem, 256, &mut hash.stream()));
    }
    keys_of(kem, rho, &entries, z)
}

/// ek and dk, from ρ, the entries s ‖ e, and z.
pub(crate) fn keys_of(
    kem: Kem,
    seed: &[u8],
    entries: &[u16],
    rejection: &[u8],
) -> (Vec<u8>, Secret<Vec<u8>>) {
    let (secret, error) = entries.split_at(kem.dimension());
    let mut product = Vector::concat(&[error]);
    Matrix::new(kem, seed).multiply_add(secret, &mut product);
    // It is the rest of the public key.
    ct::declassify(product.as_mut_slice());
    encode_keys(kem, seed, &product, secret, rejection)
}

/// ŝ as dk has it, which may not be reduced.
pub(crate) fn encoded_secret(kem: Kem, private_key: &[u8]) -> Vector {
    pack::read(private_key, kem.dimension(), BITS)
}

/// s ‖ e, where e is t − A s.
pub(crate) fn secret_and_error(kem: Kem, private_key: &[u8], public_key: &[u8]) -> Vector {
    let ((seed, mut error), mut secret) =
        (decode_public_key(kem, public_key), encoded_secret(kem, private_key));
    for entry in secret.iter_mut() {
        *entry = ring::reduce_once(*entry);
    }
    ntt::inverse(&mut secret);
    let mut product = Vector::zeros(kem.dimension());
    Matrix::new(kem, seed).multiply_add(&secret, &mut product);
    Ring::Prime.add_scaled(&mut error, Q - 1, &product);
    ntt::inverse(&mut error);
    Vector::concat(&[&secret, &error])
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
pub(crate) fn decode_public_key(kem: Kem, public_key: &[u8]) -> (&[u8], Vector) {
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
