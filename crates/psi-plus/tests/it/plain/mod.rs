//! A second sender, written from the specification on big integers and a table-based Rijndael. It
//! shares no code with the crate, and is free to cheat.

#![allow(dead_code, reason = "each test file uses its own part")]

use std::sync::LazyLock;

use num_bigint::BigUint;
use sha2::{Digest, Sha256};
use simple_rijndael::rijndael::Rijndael;

pub(crate) static P: LazyLock<BigUint> = LazyLock::new(|| (BigUint::from(1u8) << 255) - 19u8);

/// The u-coordinate of `scalar` times the point at `u`, or `None` for the point at infinity.
pub(crate) fn ladder(scalar: &BigUint, u: &BigUint) -> Option<BigUint> {
    let p = &*P;
    let mut low = (BigUint::from(1u8), BigUint::ZERO);
    let mut high = (u % p, BigUint::from(1u8));
    for bit in (0..scalar.bits()).rev().map(|i| scalar.bit(i)) {
        let (doubled, added) = if bit { (&mut high, &mut low) } else { (&mut low, &mut high) };
        let (a, b) = (&doubled.0 + &doubled.1, &doubled.0 + p - &doubled.1);
        let (da, cb) = ((&added.0 + p - &added.1) * &a % p, (&added.0 + &added.1) * &b % p);
        let (aa, bb) = (a.pow(2) % p, b.pow(2) % p);
        let e = &aa + p - &bb;
        *added = ((&da + &cb).pow(2) % p, u * (da + p - cb).pow(2) % p);
        *doubled = (&aa * bb % p, &e * (aa + &e * 121_665u32) % p);
    }
    Some(low.0 * low.1.modinv(p)? % p)
}

pub(crate) fn little_endian(value: &BigUint) -> [u8; 32] {
    let mut bytes = value.to_bytes_le();
    bytes.resize(32, 0);
    bytes.try_into().unwrap()
}

pub(crate) struct PlainSender {
    scalar: BigUint,
    pub(crate) offer: Vec<u8>,
    session: Vec<u8>,
}

impl PlainSender {
    pub(crate) fn new(context: &[u8]) -> Self {
        let scalar = BigUint::from_bytes_le(&Sha256::digest(context)[..31]) * 8u8;
        let [curve, twist] = [6u8, 3].map(|u| little_endian(&ladder(&scalar, &u.into()).unwrap()));
        let offer = [&[0x20, 1][..], &curve, &twist].concat();
        let session = [
            frame(0, "tacita/psi-plus/v1", b""),
            frame(1, "context", context),
            frame(1, "offer", &offer),
        ];
        Self { scalar, offer, session: session.concat() }
    }

    /// The key agreement message that `request` holds for `item`, if the receiver has that item.
    pub(crate) fn message(&self, request: &[u8], item: &[u8]) -> Vec<u8> {
        self.message_at(request, self.id(item))
    }

    fn message_at(&self, request: &[u8], id: [u8; 32]) -> Vec<u8> {
        let x = BigUint::from_bytes_be(&id);
        let value = request[6..].chunks(32).rfold(BigUint::ZERO, |sum, coefficient| {
            multiply(&sum, &x) ^ BigUint::from_bytes_be(coefficient)
        });
        let mut block = little_endian(&value);
        block.reverse();
        let key = self.hash(&[frame(1, "id", &id), frame(3, "cipher key", b"")]);
        Rijndael::new(&key, 32).unwrap().decrypt(&block).unwrap()
    }

    /// The entry that hides `secret` under `item`.
    pub(crate) fn entry(&self, request: &[u8], item: &[u8], secret: [u8; 16]) -> [u8; 32] {
        self.entry_at(request, self.id(item), secret)
    }

    pub(crate) fn entry_at(&self, request: &[u8], id: [u8; 32], secret: [u8; 16]) -> [u8; 32] {
        let mut u = BigUint::from_bytes_le(&self.message_at(request, id));
        u.set_bit(255, false);
        let shared = little_endian(&ladder(&self.scalar, &u).unwrap());
        let mut entry = self.hash(&[
            frame(1, "id", &id),
            frame(1, "shared key", &shared),
            frame(3, "entry", b""),
        ]);
        entry[16..].iter_mut().zip(secret).for_each(|(pad, secret)| *pad ^= secret);
        entry
    }

    /// A sorted table that commits to `secret`.
    pub(crate) fn table(&self, secret: [u8; 16], mut entries: Vec<[u8; 32]>) -> Vec<u8> {
        entries.sort_unstable();
        let commitment = self.hash(&[frame(1, "proof", &secret), frame(2, "commitment", b"")]);
        let count = u32::try_from(entries.len()).unwrap().to_be_bytes();
        [&[0x22, 1][..], &commitment, &count, entries.as_flattened()].concat()
    }

    fn id(&self, item: &[u8]) -> [u8; 32] {
        self.hash(&[frame(1, "item", item), frame(3, "id", b"")])
    }

    fn hash(&self, frames: &[Vec<u8>]) -> [u8; 32] {
        Sha256::new().chain_update(&self.session).chain_update(frames.concat()).finalize().into()
    }
}

fn frame(operation: u8, label: &str, data: &[u8]) -> Vec<u8> {
    let head = [operation, label.len().try_into().unwrap()];
    [&head, label.as_bytes(), &(data.len() as u64).to_be_bytes(), data].concat()
}

fn multiply(a: &BigUint, b: &BigUint) -> BigUint {
    let modulus = BigUint::from(1u8) << 256 | BigUint::from(0x425u16);
    let mut product = BigUint::ZERO;
    for bit in (0..256).rev() {
        product <<= 1;
        if product.bit(256) {
            product ^= &modulus;
        }
        if b.bit(bit) {
            product ^= a;
        }
    }
    product
}
