//! ML-KEM (FIPS 203) for a device with little memory. Keys stay in their encodings, and each entry of the matrix is
//! made when it is needed. The `ml-kem` and libcrux crates take over 40 kB of stack for ML-KEM-1024.

#![expect(
    clippy::indexing_slicing,
    reason = "lengths are checked on entry, and indices are public"
)]

mod poly;

use alloc::vec;
use alloc::vec::Vec;

use sha3::{Digest, Sha3_512};
use subtle::{ConditionallySelectable, ConstantTimeEq};
use tacita_core::{Buffer, Secret, ct};

use self::poly::Poly;
use crate::Kem;
use crate::hashes::{sha3_256, shake256};
use crate::suite::SharedSecret;

/// The length of a polynomial in a key.
const ENCODED: usize = 384;

/// The standard's table 2. Its η₂ is always 2.
#[derive(Clone, Copy)]
struct Parameters {
    k: u8,
    eta: usize,
    du: usize,
    dv: usize,
}

/// The encoded t̂, and ρ.
#[derive(Clone)]
pub(crate) struct Public(Parameters, Buffer);

/// The encoded ŝ, the public key, its hash, and z.
pub(crate) struct Private(Parameters, Buffer);

impl Parameters {
    fn of(kem: Kem) -> Self {
        let (k, eta, du, dv) =
            kem.pick([(2, 3, 10, 4), (3, 2, 10, 4), (4, 2, 11, 5), (3, 2, 10, 4)]);
        Self { k, eta, du, dv }
    }

    fn vector_len(self) -> usize {
        ENCODED * usize::from(self.k)
    }

    /// The lengths of u and v in a ciphertext.
    fn ciphertext_lens(self) -> [usize; 2] {
        [32 * self.du * usize::from(self.k), 32 * self.dv]
    }

    /// A secret vector, transformed, from the first k counters.
    fn sample_vector(self, seed: &[u8], vector: &mut [Poly; 4]) {
        for (poly, counter) in vector.iter_mut().zip(0..self.k) {
            poly.add_noise(self.eta, seed, counter);
            poly.ntt();
        }
    }

    /// Adds the product of a row of the matrix, or of a column, and a vector.
    fn add_line(
        self,
        rho: &[u8],
        indices: impl Fn(u8) -> [u8; 2],
        vector: &[Poly],
        sum: &mut Poly,
    ) {
        let mut entry = Poly::ZERO;
        for (poly, j) in vector.iter().zip(0..self.k) {
            entry.sample_matrix(rho, indices(j));
            sum.add_product(&entry, poly);
        }
    }

    /// Algorithm 14, `K-PKE.Encrypt`.
    #[inline(never)]
    fn encrypt(self, key: &[u8], message: &[u8], coins: &[u8]) -> Vec<u8> {
        let ((t, rho), [u_len, v_len]) = (key.split_at(self.vector_len()), self.ciphertext_lens());
        let (mut y, mut ciphertext) = ([Poly::ZERO; 4], vec![0; u_len + v_len]);
        self.sample_vector(coins, &mut y);

        let (u, v) = ciphertext.split_at_mut(u_len);
        for (bytes, i) in u.chunks_mut(32 * self.du).zip(0..) {
            let mut sum = Poly::ZERO;
            self.add_line(rho, |j| [i, j], &y, &mut sum);
            sum.inverse_ntt();
            sum.add_noise(2, coins, self.k + i);
            sum.encode(self.du, bytes);
        }
        let mut sum = Poly::ZERO;
        for (encoded, y) in t.chunks(ENCODED).zip(&y) {
            add_encoded_product(&mut sum, encoded, y);
        }
        sum.inverse_ntt();
        sum.add_noise(2, coins, 2 * self.k);
        sum.add_decoded(message, 1);
        sum.encode(self.dv, v);
        ciphertext
    }

    /// Algorithm 15, `K-PKE.Decrypt`.
    #[inline(never)]
    fn decrypt(self, s: &[u8], ciphertext: &[u8]) -> [u8; 32] {
        let ((u, v), mut sum) = (ciphertext.split_at(self.ciphertext_lens()[0]), Poly::ZERO);
        for (encoded, bytes) in s.chunks(ENCODED).zip(u.chunks(32 * self.du)) {
            let mut u = Poly::ZERO;
            u.add_decoded(bytes, self.du);
            u.ntt();
            add_encoded_product(&mut sum, encoded, &u);
        }
        sum.inverse_ntt();
        sum.negate();
        sum.add_decoded(v, self.dv);
        let mut message = [0; 32];
        sum.encode(1, &mut message);
        message
    }
}

impl Public {
    /// With the checks of section 7.2.
    pub(crate) fn new(kem: Kem, bytes: &[u8]) -> Option<Self> {
        let parameters = Parameters::of(kem);
        let (t, rho) = bytes.split_at_checked(parameters.vector_len())?;
        (rho.len() == 32 && poly::is_reduced(t)).then(|| Self(parameters, bytes.to_vec().into()))
    }

    /// Algorithm 17.
    pub(crate) fn encapsulate(&self, coins: &[u8; 32]) -> (Vec<u8>, SharedSecret) {
        let [secret, r] = g(coins, &*sha3_256(&[&self.1]));
        (self.0.encrypt(&self.1, coins, &r), Secret::new(secret.into()))
    }
}

impl Private {
    /// Algorithms 13 and 16, from d and z.
    #[inline(never)]
    pub(crate) fn from_seed(kem: Kem, seed: &[u8; 64]) -> Self {
        let (parameters @ Parameters { k, eta, .. }, (d, z)) =
            (Parameters::of(kem), seed.split_at(32));
        let ([rho, sigma], len, mut s) = (g(d, &[k]), parameters.vector_len(), [Poly::ZERO; 4]);
        // The matrix's seed is part of the public key.
        let rho = ct::declassified(rho);
        parameters.sample_vector(&sigma, &mut s);

        let mut key = Buffer::zeros(2 * len + 96);
        for i in 0..k {
            let (mut t, place) = (Poly::ZERO, ENCODED * usize::from(i));
            t.add_noise(eta, &sigma, k + i);
            t.ntt();
            parameters.add_line(&rho, |j| [j, i], &s, &mut t);
            s[usize::from(i)].encode(12, &mut key[place..]);
            t.encode(12, &mut key[len + place..]);
        }
        key[2 * len..][..32].copy_from_slice(&rho);
        let hash = sha3_256(&[&key[len..2 * len + 32]]);
        key[2 * len + 32..][..32].copy_from_slice(&*hash);
        key[2 * len + 64..].copy_from_slice(z);
        Self(parameters, key)
    }

    /// With the checks of sections 7.2 and 7.3.
    pub(crate) fn from_expanded(kem: Kem, bytes: &[u8]) -> Option<Self> {
        let parameters = Parameters::of(kem);
        let key = (bytes.len() == 2 * parameters.vector_len() + 96)
            .then(|| Self(parameters, bytes.to_vec().into()))?;
        let [_, public, hash, _] = key.parts();
        (Public::new(kem, public).is_some() && *sha3_256(&[public]) == *hash).then_some(key)
    }

    pub(crate) fn to_expanded(&self) -> SharedSecret {
        Secret::new(self.1.to_vec())
    }

    pub(crate) fn public(&self) -> Public {
        Public(self.0, self.public_bytes(&[]).into())
    }

    /// The public key's encoding, with more after it.
    pub(crate) fn public_bytes(&self, more: &[u8]) -> Vec<u8> {
        [self.parts()[1], more].concat()
    }

    /// Algorithm 18. `None` for a ciphertext of the wrong length.
    pub(crate) fn decapsulate(&self, ciphertext: &[u8]) -> Option<SharedSecret> {
        if ciphertext.len() != self.0.ciphertext_lens().iter().sum() {
            return None;
        }
        let [s, public, hash, z] = self.parts();
        let message = self.0.decrypt(s, ciphertext);
        let ([real, r], mut secret) = (g(&message, hash), Secret::new(vec![0; 32]));
        shake256(&[z, ciphertext], &mut secret);
        let is_same = Buffer::from(self.0.encrypt(public, &message, &r)).ct_eq(ciphertext);
        for (byte, real) in secret.iter_mut().zip(&real) {
            byte.conditional_assign(real, is_same);
        }
        Some(secret)
    }

    #[cfg(all(tacita_compact, feature = "std"))]
    pub(crate) fn lock(&self) -> std::io::Result<bool> {
        super::memory::lock(&self.1).map(|()| true)
    }

    fn parts(&self) -> [&[u8]; 4] {
        let (s, rest) = self.1.split_at(self.0.vector_len());
        let (public, rest) = rest.split_at(s.len() + 32);
        [s, public, &rest[..32], &rest[32..]]
    }
}

fn add_encoded_product(sum: &mut Poly, encoded: &[u8], other: &Poly) {
    let mut decoded = Poly::ZERO;
    decoded.add_decoded(encoded, 12);
    sum.add_product(&decoded, other);
}

/// The standard's G, of two parts.
#[inline(never)]
fn g(first: &[u8], second: &[u8]) -> [[u8; 32]; 2] {
    let mut halves = [[0; 32]; 2];
    halves
        .as_flattened_mut()
        .copy_from_slice(&Sha3_512::new().chain_update(first).chain_update(second).finalize());
    halves
}
