//! ML-KEM of FIPS 203, whose algorithms the comments cite. Keys keep their matrices, on the heap. What an
//! operation leaves on the stack is for its caller to wipe.

use alloc::vec;
use alloc::vec::Vec;
use core::arch::x86_64::{
    _mm256_add_epi16, _mm256_cmpgt_epi16, _mm256_max_epi16, _mm256_movemask_epi8,
    _mm256_set1_epi16, _mm256_setzero_si256, _mm256_sub_epi16,
};

use sha3::{Digest, Sha3_512};
use subtle::{ConditionallySelectable, ConstantTimeEq};
use tacita_core::{Buffer, Secret, ct};

use super::encoding::{POLY_LEN, compress, decompress, pack, unpack};
use super::ntt::{self, Multiplier, dot, transpose};
use super::sample;
use super::vector::{Poly, Q, ZERO, add, canonical};
use crate::Kem;
use crate::hashes::{sha3_256, shake256};
use crate::suite::SharedSecret;

const MAX_RANK: usize = 4;

/// A row of the standard's Table 2. η₂ is 2 in all of them.
#[derive(Clone, Copy)]
pub(super) struct Parameters {
    /// k.
    rank: u8,
    /// Whether η₁ is 3, and not 2.
    is_wide: bool,
    /// `d_u` and `d_v`: how many bits a ciphertext keeps of each coefficient of u and of v.
    u_bits: u8,
    v_bits: u8,
}

/// An encapsulation key, expanded.
#[derive(Clone)]
pub(super) struct Public {
    parameters: Parameters,
    /// The matrix Â by rows, and then t̂. All are transformed, and so transposed.
    polys: Buffer<Poly>,
    /// H(ek).
    hash: Secret<[u8; 32]>,
}

/// A decapsulation key.
pub(super) struct Private {
    pub(super) public: Public,
    pub(super) public_bytes: Buffer,
    /// The secret vector, transformed.
    pub(super) s: Buffer<Poly>,
    /// The secret for implicit rejection.
    pub(super) z: SharedSecret,
}

impl From<Kem> for Parameters {
    fn from(kem: Kem) -> Self {
        match kem {
            Kem::MlKem512 => Self { rank: 2, is_wide: true, u_bits: 10, v_bits: 4 },
            Kem::MlKem768 | Kem::MlKem768X25519 => {
                Self { rank: 3, is_wide: false, u_bits: 10, v_bits: 4 }
            }
            Kem::MlKem1024 => Self { rank: 4, is_wide: false, u_bits: 11, v_bits: 5 },
        }
    }
}

impl Parameters {
    fn k(self) -> usize {
        self.rank.into()
    }

    fn public_len(self) -> usize {
        POLY_LEN * self.k() + 32
    }

    fn ciphertext_len(self) -> usize {
        32 * usize::from(self.u_bits * self.rank + self.v_bits)
    }

    /// The matrix of the seed ρ, with room for t̂ after it.
    #[target_feature(enable = "avx2")]
    fn expand(self, rho: &[u8]) -> Buffer<Poly> {
        let k = self.k();
        let mut polys = Buffer::from(vec![ZERO; k * k + k]);
        sample::matrix_vartime(rho, self.rank, &mut polys[..k * k]);
        polys
    }
}

impl Public {
    /// Decodes a key, with the type check and the modulus check of Section 7.2.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub(super) fn new(parameters: Parameters, bytes: &[u8]) -> Option<Self> {
        if bytes.len() != parameters.public_len() {
            return None;
        }
        let k = parameters.k();
        let (t, rho) = bytes.split_at(POLY_LEN * k);
        let mut polys = parameters.expand(rho);
        unpack_transformed(t, &mut polys[k * k..]);
        let mut largest = _mm256_setzero_si256();
        for x in polys[k * k..].as_flattened() {
            largest = _mm256_max_epi16(largest, *x);
        }
        let is_reduced =
            _mm256_movemask_epi8(_mm256_cmpgt_epi16(_mm256_set1_epi16(Q), largest)) == -1;
        is_reduced.then(|| Self { parameters, polys, hash: h(bytes) })
    }

    /// Algorithm 17, `ML-KEM.Encaps_internal`.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub(super) fn encapsulate(&self, message: &[u8]) -> (Vec<u8>, SharedSecret) {
        let both = g([message, &*self.hash]);
        let (secret, coins) = both.split_at(32);
        (self.encrypt(message, coins), Secret::new(secret.into()))
    }

    /// Algorithm 14, K-PKE.Encrypt.
    #[target_feature(enable = "avx2")]
    fn encrypt(&self, message: &[u8], coins: &[u8]) -> Vec<u8> {
        let Parameters { rank, is_wide, u_bits, v_bits } = self.parameters;
        let k = self.parameters.k();
        // The noise is y, e₁ and e₂, in the order of their counters.
        let mut noise = [ZERO; 2 * MAX_RANK + 1];
        let mut y = [[ZERO; 2]; MAX_RANK];
        sample::noise(coins, if is_wide { rank } else { 0 }, &mut noise[..=2 * k]);
        let y = transform(&mut noise[..k], &mut y);

        // u = Aᵀy + e₁.
        let mut ciphertext = Vec::with_capacity(self.parameters.ciphertext_len());
        for (column, error) in noise[k..2 * k].iter().enumerate() {
            let mut u = dot(&self.polys[column..], k, y);
            ntt::inverse(&mut u);
            add(&mut u, error);
            compress(&mut u, u_bits, &mut ciphertext);
        }
        // v = tᵀy + e₂ + μ. The sum stays below 9q, and so within 16 bits.
        let mut v = dot(&self.polys[k * k..], 1, y);
        ntt::inverse(&mut v);
        add(&mut v, &noise[2 * k]);
        add(&mut v, &decompress(message, 1));
        compress(&mut v, v_bits, &mut ciphertext);
        ciphertext
    }
}

impl Private {
    /// Algorithm 16, `ML-KEM.KeyGen_internal`, and within it Algorithm 13, K-PKE.KeyGen. The seed is d and
    /// then z.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub(super) fn from_seed(parameters: Parameters, seed: &[u8; 64]) -> Self {
        let Parameters { rank, is_wide, .. } = parameters;
        let k = parameters.k();
        let (d, z) = seed.split_at(32);
        let mut both = g([d, &[rank]]);
        let (rho, sigma) = both.split_at_mut(32);
        // The matrix's seed is part of the public key.
        ct::declassify(rho);
        let mut polys = parameters.expand(rho);
        // The noise is s and e, in the order of their counters.
        let mut noise = [ZERO; 2 * MAX_RANK];
        let mut multipliers = [[ZERO; 2]; MAX_RANK];
        sample::noise(sigma, if is_wide { 2 * rank } else { 0 }, &mut noise[..2 * k]);
        let (s, errors) = noise[..2 * k].split_at_mut(k);
        let multipliers = transform(s, &mut multipliers);

        // t = As + e, which stays transformed. It is kept transposed, and encoded in the order of the standard.
        let mut public_bytes = Buffer::from(Vec::with_capacity(parameters.public_len()));
        for (row, error) in errors.iter_mut().enumerate() {
            let mut t = dot(&polys[row * k..], 1, multipliers);
            ntt::forward(error);
            for (x, error) in t.iter_mut().zip(error) {
                *x = canonical(_mm256_add_epi16(ntt::R.times(*x), *error));
            }
            polys[k * k + row] = t;
            transpose(&mut t);
            pack(&t, 12, &mut public_bytes);
        }
        public_bytes.extend_from_slice(rho);
        let public = Public { parameters, polys, hash: h(&public_bytes) };
        Self { public, public_bytes, s: s.to_vec().into(), z: Secret::new(z.into()) }
    }

    /// Decodes the standard's form of a key, with the type and hash checks of Section 7.3, and the checks of
    /// its public key.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub(super) fn from_expanded(parameters: Parameters, bytes: &[u8]) -> Option<Self> {
        let (packed, rest) = bytes.split_at_checked(POLY_LEN * parameters.k())?;
        let (rest, z) = rest.split_last_chunk::<32>()?;
        let (public_bytes, hash) = rest.split_last_chunk::<32>()?;
        let public =
            Public::new(parameters, public_bytes).filter(|key| key.hash.ct_eq(hash).into())?;
        let mut s = Buffer::from(vec![ZERO; parameters.k()]);
        unpack_transformed(packed, &mut s);
        Some(Self {
            public,
            public_bytes: public_bytes.to_vec().into(),
            s,
            z: Secret::new(z.into()),
        })
    }

    /// Algorithm 18, `ML-KEM.Decaps_internal`, after the check of the ciphertext's length.
    #[target_feature(enable = "avx2")]
    #[inline(never)]
    pub(super) fn decapsulate(&self, ciphertext: &[u8]) -> Option<SharedSecret> {
        if ciphertext.len() != self.public.parameters.ciphertext_len() {
            return None;
        }
        // The Fujisaki-Okamoto check: encrypt the message again. If that gives another ciphertext, the secret
        // is J(z ‖ c) instead, and nothing may show which it was.
        let (expected, mut secret) = self.public.encapsulate(&self.decrypt(ciphertext));
        let (expected, mut rejection) = (Buffer::from(expected), Secret::new([0; 32]));
        shake256(&[&self.z, ciphertext], &mut *rejection);
        let difference = expected.iter().zip(ciphertext).fold(0, |all, (a, b)| all | (a ^ b));
        let differs = difference.ct_ne(&0);
        for (byte, other) in secret.iter_mut().zip(&*rejection) {
            byte.conditional_assign(other, differs);
        }
        Some(secret)
    }

    /// Algorithm 15, K-PKE.Decrypt.
    #[target_feature(enable = "avx2")]
    fn decrypt(&self, ciphertext: &[u8]) -> Buffer {
        let Parameters { u_bits, v_bits, .. } = self.public.parameters;
        let (k, len) = (self.s.len(), 32 * usize::from(u_bits));
        let (mut u, mut multipliers) = ([ZERO; MAX_RANK], [[ZERO; 2]; MAX_RANK]);
        for (row, u) in u[..k].iter_mut().enumerate() {
            *u = decompress(&ciphertext[row * len..][..len], u_bits);
        }
        let mut w = dot(&self.s, 1, transform(&mut u[..k], &mut multipliers));
        ntt::inverse(&mut w);
        // w = v − sᵀu. The difference stays below 9q, and so within 16 bits.
        for (w, v) in w.iter_mut().zip(&decompress(&ciphertext[k * len..], v_bits)) {
            *w = _mm256_sub_epi16(*v, *w);
        }
        let mut message = Buffer::from(Vec::with_capacity(32));
        compress(&mut w, 1, &mut message);
        message
    }
}

/// Transforms each polynomial in place, and makes its multiplier in `room`.
#[target_feature(enable = "avx2")]
fn transform<'a>(polys: &mut [Poly], room: &'a mut [Multiplier]) -> &'a [Multiplier] {
    for (poly, multiplier) in polys.iter_mut().zip(&mut *room) {
        ntt::forward(poly);
        ntt::prepare(poly, multiplier);
    }
    &room[..polys.len()]
}

/// Decodes polynomials that the standard keeps transformed, into our transposed form.
#[target_feature(enable = "avx2")]
fn unpack_transformed(bytes: &[u8], polys: &mut [Poly]) {
    for (poly, bytes) in polys.iter_mut().zip(bytes.chunks(POLY_LEN)) {
        *poly = unpack(bytes, 12);
        transpose(poly);
    }
}

/// The hash G of Section 4.1, of two parts that are joined.
#[inline(never)]
fn g(parts: [&[u8]; 2]) -> Secret<[u8; 64]> {
    let mut hash = Sha3_512::new();
    for part in parts {
        hash.update(part);
    }
    Secret::new(hash.finalize().into())
}

/// The hash H of Section 4.1.
fn h(bytes: &[u8]) -> Secret<[u8; 32]> {
    sha3_256(&[bytes])
}
