//! The format once more, from the specification: what anyone can do with a ciphertext.

#![allow(dead_code, reason = "each test file uses its own part")]

use mkem::{Error, PublicKey};
use num_bigint::BigUint;
use sha2::{Digest, Sha256};
use tacita_core::codec::Writer;
use tacita_core::{Label, Prg, Transcript};

pub(crate) fn blob(fields: &[&[u8]]) -> Vec<u8> {
    fields.iter().fold(&mut Writer::default(), |writer, field| writer.string(field)).finish()
}

pub(crate) fn rsa_key(n: &BigUint, e: &BigUint) -> Result<PublicKey, Error> {
    let [n, e] = [n, e].map(|number| [vec![0], number.to_bytes_be()].concat());
    PublicKey::from_blob(&blob(&[b"ssh-rsa", &e, &n]))
}

/// An odd number that stands in for a modulus where nobody has to decrypt.
pub(crate) fn modulus(bits: u64, prg: &mut Prg) -> BigUint {
    let mut n = BigUint::from_bytes_be(&prg.bytes::<2052>()) >> (8 * 2052 - bits);
    n.set_bit(bits - 1, true);
    n.set_bit(0, true);
    n
}

/// The salt and the cells of a ciphertext that is for RSA keys only.
pub(crate) fn store(ciphertext: &[u8]) -> (&[u8], Vec<BigUint>) {
    assert_eq!(ciphertext[..3], [0x10, 1, 0x10]);
    (&ciphertext[7..39], ciphertext[39..].chunks(32).map(BigUint::from_bytes_be).collect())
}

/// The padded RSA ciphertext that such a ciphertext holds for `key`.
pub(crate) fn look_up(ciphertext: &[u8], key: &PublicKey) -> BigUint {
    let (salt, cells) = store(ciphertext);
    let width = cells.len().min(256);
    let mut prg =
        hash(&[("salt", salt), ("name", &Sha256::digest(key.as_blob()))]).prg(Label::new("bands"));

    let mut padded = BigUint::ZERO;
    for _ in 0..(key.bits() + 128).div_ceil(256) {
        let start = (BigUint::from_bytes_be(&prg.bytes::<8>()) * (cells.len() - width + 1)) >> 64;
        let start = usize::try_from(&start).unwrap();
        let bits = BigUint::from_bytes_be(&prg.bytes::<32>());
        let columns = (start..start + width).filter(|&column| bits.bit(column as u64 % 256));
        padded = columns.fold(padded << 256, |sum, column| sum ^ &cells[column]);
    }
    padded
}

pub(crate) fn shared_secret(
    ciphertext: &[u8],
    context: &[u8],
    key: &PublicKey,
    raw: &[u8],
) -> [u8; 32] {
    let digest = hash(&[("ciphertext", ciphertext)]).digest(Label::new("ciphertext"));
    let inner = hash(&[("public key", &Sha256::digest(key.as_blob())), ("raw secret", raw)])
        .secret(Label::new("key secret"));
    *hash(&[("ciphertext", &digest), ("context", context), ("key secret", &*inner)])
        .secret(Label::new("shared secret"))
}

fn hash(inputs: &[(&'static str, &[u8])]) -> Transcript {
    let mut transcript = Transcript::new(Label::new("tacita/mkem/v1"));
    for (label, data) in inputs {
        transcript.absorb(Label::new(label), data);
    }
    transcript
}
