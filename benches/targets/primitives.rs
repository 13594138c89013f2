//! Floors: the operations that a protocol cannot do without, at their cost in the fastest library that we
//! know. Where a kernel of ours beats that library, the whole can cost less than its floor.

use std::hint::black_box;

use aws_lc_rs::{aead, agreement, signature};
use curve25519_dalek::{RistrettoPoint, Scalar};
use keccak::{Backend, BackendClosure, Keccak, ParState1600};
use ml_kem::{Decapsulate, DecapsulationKey, MlKem768};
use tacita_core::Prg;
use tacita_kernels::aes;

use crate::cost::Cost;
use crate::runner::Runner;

/// How many of each operation.
pub(crate) type Counts = &'static [(f64, &'static str)];

/// The count, the name and the microseconds of each operation.
pub(crate) struct Floor {
    pub(crate) terms: Vec<(f64, &'static str, f64)>,
}

impl Floor {
    pub(crate) fn measure(runner: &mut Runner, counts: Counts) -> Self {
        let term = |&(count, name)| (count, name, runner.job(&format!("primitive {name}")).cpu);
        Self { terms: counts.iter().map(term).collect() }
    }

    pub(crate) fn total(&self) -> f64 {
        self.terms.iter().map(|(count, _, cost)| count * cost).sum()
    }
}

pub(crate) fn run(name: &str) -> Cost {
    let rng = &mut Prg::new(&[0; 32]);
    match name.split_once(' ').unwrap_or((name, "")) {
        ("X25519", "") => diffie_hellman(&agreement::X25519),
        ("P-256", "ECDH") => diffie_hellman(&agreement::ECDH_P256),
        ("RSA-3072", "public operation") => rsa(rng),
        ("BLS12-381", "field product") => field_product(),
        ("ristretto255", operation) => ristretto(operation, rng),
        ("ML-KEM-768", operation) => ml_kem(operation, rng),
        ("AES-128-GCM", "record") => seal(),
        ("AES-128", operation) => aes(16, operation),
        ("AES-192", operation) => aes(24, operation),
        ("AES-256", operation) => aes(32, operation),
        ("Keccak-f", "") => {
            let mut state = [1; 25];
            each(1000, || Keccak::new().with_f1600(|permute| permute(&mut state)))
        }
        ("four-lane", "Keccak-f") => each(1000, || Keccak::new().with_backend(FourStates)),
        _ => panic!("no such operation: {name}"),
    }
}

/// The best of many runs of `count` calls.
fn each<T>(count: usize, mut operation: impl FnMut() -> T) -> Cost {
    Cost::of(50, || (0..count).map(|_| black_box(operation())).count()).per(count)
}

fn diffie_hellman(algorithm: &'static agreement::Algorithm) -> Cost {
    let key = agreement::PrivateKey::generate(algorithm).unwrap();
    let peer = agreement::UnparsedPublicKey::new(algorithm, key.compute_public_key().unwrap());
    let peer = agreement::ParsedPublicKey::try_from(peer).unwrap();
    each(20, || agreement::agree(&key, peer.clone(), (), |secret| Ok(secret[0])).unwrap())
}

/// With a new modulus each time, as in a login. A signature is found wrong only after the operation.
fn rsa(rng: &mut Prg) -> Cost {
    let (n, value) = ([&[0xc1][..], &rng.bytes::<382>(), &[1]].concat(), [0x55; 384]);
    let key = signature::RsaPublicKeyComponents { n: &n[..], e: &[1, 0, 1][..] };
    each(20, || key.verify(&signature::RSA_PKCS1_2048_8192_SHA256, b"", &value))
}

#[expect(unsafe_code, reason = "blst has no safe form of it")]
fn field_product() -> Cost {
    let (factor, mut product) = (blst::blst_fp { l: [1, 2, 3, 4, 5, 6] }, blst::blst_fp::default());
    // SAFETY: each pointer is to a live element.
    each(10_000, || unsafe {
        blst::blst_fp_mul(&raw mut product, &raw const factor, &raw const factor);
    })
}

fn ristretto(operation: &str, rng: &mut Prg) -> Cost {
    let bytes = rng.bytes();
    let (scalar, point) =
        (Scalar::from_bytes_mod_order_wide(&bytes), RistrettoPoint::from_uniform_bytes(&bytes));
    match operation {
        "product" => each(20, || black_box(scalar) * point),
        "fixed-base product" => each(20, || RistrettoPoint::mul_base(black_box(&scalar))),
        "hash" => each(20, || RistrettoPoint::from_uniform_bytes(black_box(&bytes))),
        "encoding" => each(20, || black_box(point).compress()),
        _ => panic!("no such operation: {operation}"),
    }
}

fn ml_kem(operation: &str, rng: &mut Prg) -> Cost {
    let (seed, coins) = (rng.bytes::<64>(), rng.bytes::<32>().into());
    let generate = || DecapsulationKey::<MlKem768>::from_seed(black_box(seed).into());
    let key = generate();
    let encapsulate = || key.encapsulation_key().encapsulate_deterministic(black_box(&coins));
    let ciphertext = encapsulate().0;
    match operation {
        "key generation" => each(20, generate),
        "encapsulation" => each(20, encapsulate),
        "decapsulation" => each(20, || key.decapsulate(black_box(&ciphertext))),
        _ => panic!("no such operation: {operation}"),
    }
}

fn seal() -> Cost {
    let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &[1; 16]).unwrap());
    let mut record = vec![0; 1 << 14];
    each(100, || {
        let nonce = aead::Nonce::assume_unique_for_key([0; 12]);
        key.seal_in_place_separate_tag(nonce, aead::Aad::empty(), &mut record).unwrap()
    })
}

/// A key schedule comes with one block, which is a small part of it.
fn aes(key_len: usize, operation: &str) -> Cost {
    let (keys, share) = if operation == "block" { (4, 512) } else { (256, 1) };
    let (bytes, mut blocks) = (vec![1; keys * key_len], vec![[0; 16]; keys * share]);
    each(100, || aes::fill_many(black_box(&bytes), key_len, |_| 0, black_box(&mut blocks)))
        .per(keys * share)
}

struct FourStates;

impl BackendClosure for FourStates {
    fn call_once<B: Backend>(self) {
        let mut states = [[1; 25]; 4];
        let (groups, rest) = ParState1600::<B>::slice_as_chunks_mut(black_box(&mut states));
        groups.iter_mut().for_each(B::get_par_f1600());
        rest.iter_mut().for_each(B::get_f1600());
    }
}
