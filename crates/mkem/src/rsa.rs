//! Raw RSA, with a ciphertext stretched to a uniform string of chunks (section 3.2.3).
//!
//! The size and the public exponent are taken to be public. The modulus is not.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use ::rsa::hazmat::rsa_decrypt_and_check;
use ::rsa::traits::PublicKeyParts;
use crypto_bigint::BoxedUint;
use tacita_core::ct::{self, Block};
use tacita_core::rand_core::Rng;
use tacita_core::{Prg, Secret};

use crate::remainder::remainder;
use crate::{Error, backend};

const SIZES: core::ops::RangeInclusive<usize> = 1024..=16384;

/// Both numbers are big-endian, with no leading zero.
#[derive(Clone)]
pub(crate) struct PublicKey {
    pub(crate) modulus: Secret<Vec<u8>>,
    pub(crate) exponent: Vec<u8>,
    pub(crate) bits: usize,
}

pub(crate) struct PrivateKey {
    pub(crate) public: PublicKey,
    key: Box<::rsa::PrivateKey>,
}

/// s(N): how many chunks hold the modulus and 128 more bits, which make the padding uniform.
pub(crate) const fn chunk_count(bits: usize) -> usize {
    bits.saturating_add(128).div_ceil(256)
}

impl PublicKey {
    pub(crate) fn new(modulus: &[u8], exponent: &[u8]) -> Result<Self, Error> {
        let (modulus, exponent) = (trim(modulus), trim(exponent));
        let spare_bits = modulus.first().map_or(0, |top| top.leading_zeros() as usize);
        let bits = modulus.len().saturating_mul(8) - spare_bits;
        let is_odd = |number: &[u8]| number.last().is_some_and(|low| low & 1 == 1);

        if !SIZES.contains(&bits) {
            return Err(Error::RsaSize(bits));
        }
        if !is_odd(modulus) {
            return Err(Error::InvalidKey("its RSA modulus is even"));
        }
        // With an exponent of 1, anyone could decrypt.
        if !is_odd(exponent)
            || exponent == [1]
            || (exponent.len(), exponent) >= (modulus.len(), modulus)
        {
            return Err(Error::InvalidKey("its RSA exponent is even, 1, or not below the modulus"));
        }
        Ok(Self { modulus: Secret::new(modulus.into()), exponent: exponent.into(), bits })
    }

    pub(crate) const fn chunk_count(&self) -> usize {
        chunk_count(self.bits)
    }

    /// `Enc1` and `Chk`: a random plaintext, and its ciphertext plus a random multiple of N.
    ///
    /// One wide draw gives both, as its remainder and quotient by N, which are independent but for
    /// 2^-128. The sum overflows with at most the same chance.
    pub(crate) fn encapsulate(&self, prg: &mut Prg) -> Result<Encapsulated, Error> {
        let len = 32 * self.chunk_count();
        let mut draw = Secret::new(vec![0; len]);
        prg.fill_bytes(&mut draw);
        let plaintext = remainder(&draw, 0, &self.modulus);
        let ciphertext = backend::rsa_encrypt(&self.modulus, &self.exponent, &plaintext)?;

        let mut wide = integer(&draw, len)?;
        wide.wrapping_sub_assign(&*integer(&plaintext, len)?);
        wide.wrapping_add_assign(&*integer(&ciphertext, len)?);

        let chunks = bytes(&wide, len).as_chunks().0.iter().map(ct::to_block).collect();
        Ok(Encapsulated { plaintext, chunks })
    }
}

pub(crate) struct Encapsulated {
    /// As long as the modulus.
    pub(crate) plaintext: Secret<Vec<u8>>,
    /// Most significant first.
    pub(crate) chunks: Secret<Vec<Block>>,
}

impl PrivateKey {
    pub(crate) fn generate(bits: usize, prg: &mut Prg) -> Result<Self, Error> {
        if !SIZES.contains(&bits) {
            return Err(Error::RsaSize(bits));
        }
        let key = ::rsa::PrivateKey::new_unchecked(prg, bits).map_err(|_| Error::Fault)?;
        let public = PublicKey::new(&Secret::new(key.n().to_be_bytes()), &key.e().to_be_bytes())?;
        Ok(Self { public, key: Box::new(key) })
    }

    /// Checks that the numbers belong together.
    #[cfg(feature = "key-files")]
    pub(crate) fn new(public: PublicKey, d: &[u8], primes: &[&[u8]]) -> Result<Self, Error> {
        let inconsistent = Error::InvalidKey("its RSA numbers do not belong together");
        let len = public.modulus.len();
        if trim(d).len() > len || primes.iter().map(|p| trim(p).len()).sum::<usize>() > 2 * len {
            return Err(inconsistent);
        }
        let number =
            |bytes: &[u8]| integer(trim(bytes), trim(bytes).len()).map(|n| BoxedUint::clone(&n));
        let build = |from_components: fn(_, _, _, _) -> ::rsa::Result<_>| {
            let primes = primes.iter().map(|prime| number(prime)).collect::<Result<_, _>>()?;
            let (n, e) = (number(&public.modulus)?, number(&public.exponent)?);
            from_components(n, e, number(d)?, primes).map_err(|_| inconsistent.clone())
        };
        let key = build(::rsa::PrivateKey::from_components_with_large_exponent)
            .or_else(|_| build(::rsa::PrivateKey::from_components_with_wide_primes))?;
        Ok(Self { public, key: Box::new(key) })
    }

    /// `Unchk` and `Dec1`. It is blinded and of fixed width, so that a sender who plants a special
    /// ciphertext such as 0 under a guessed key sees no difference in time.
    pub(crate) fn decapsulate(
        &self,
        chunks: &[Block],
        prg: &mut Prg,
    ) -> Result<Secret<Vec<u8>>, Error> {
        let chunks: Secret<Vec<[u8; 32]>> = chunks.iter().map(ct::to_bytes).collect();
        let ciphertext = remainder(chunks.as_flattened(), 0, &self.public.modulus);
        let ciphertext = integer(&ciphertext, ciphertext.len())?;
        Ok(bytes(&*self.decrypt_blinded(&ciphertext, prg)?, self.public.modulus.len()))
    }

    /// Never inlined, so that the constant-time check can tell the library's code from ours.
    #[inline(never)]
    fn decrypt_blinded(
        &self,
        ciphertext: &BoxedUint,
        prg: &mut Prg,
    ) -> Result<Secret<BoxedUint>, Error> {
        rsa_decrypt_and_check(&*self.key, Some(prg), ciphertext)
            .map(Secret::new)
            .or(Err(Error::Fault))
    }
}

/// A public exponent's bits after the first, from the highest.
pub(crate) fn later_bits(exponent: &[u8]) -> impl Iterator<Item = bool> {
    let bits = exponent.iter().flat_map(|byte| (0..8).rev().map(move |i| byte >> i & 1 == 1));
    bits.skip_while(|bit| !bit).skip(1)
}

/// Drops a big-endian number's leading zeros. How many there are shows only its size.
pub(crate) fn trim(mut number: &[u8]) -> &[u8] {
    while let [0, rest @ ..] = number {
        number = rest;
    }
    number
}

/// A big-endian number, with room for `len` bytes.
pub(crate) fn integer(bytes: &[u8], len: usize) -> Result<Secret<BoxedUint>, Error> {
    let bits = u32::try_from(8 * len.max(1)).map_err(|_| Error::Fault)?;
    BoxedUint::from_be_slice(bytes, bits).map(Secret::new).map_err(|_| Error::Fault)
}

/// The low `len` bytes of a number that has room for them, big-endian.
pub(crate) fn bytes(integer: &BoxedUint, len: usize) -> Secret<Vec<u8>> {
    let mut bytes = Secret::new(integer.to_be_bytes().into_vec());
    let spare = bytes.len().saturating_sub(len);
    bytes.drain(..spare);
    bytes
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use super::*;
    use crate::backend::portable;

    #[test]
    fn chunks_hold_the_rsa_ciphertext_on_both_backends() {
        let prg = &mut Prg::new(&[1; 32]);
        for bits in [1024u64, 1025, 1152, 1153, 2047, 3072, 4096, 16384] {
            let mut n = BigUint::from_bytes_be(&prg.bytes::<2048>()) >> (16384 - bits);
            n.set_bit(bits - 1, true);
            n.set_bit(0, true);
            for e in [3, 35, 65537, u128::MAX].map(BigUint::from) {
                let key = PublicKey::new(&n.to_bytes_be(), &e.to_bytes_be()).unwrap();
                let Encapsulated { plaintext, chunks } = key.encapsulate(prg).unwrap();
                let wide: Vec<u8> = chunks.iter().flat_map(ct::to_bytes).collect();
                let expected = BigUint::from_bytes_be(&plaintext).modpow(&e, &n);

                assert_eq!(BigUint::from_bytes_be(&wide) % &n, expected);
                assert!(BigUint::from_bytes_be(&wide).bits() > bits + 100, "it is padded");
                let twin = portable::rsa_encrypt(&key.modulus, &key.exponent, &plaintext).unwrap();
                assert_eq!(BigUint::from_bytes_be(&twin), expected);
            }
        }
    }

    #[test]
    fn special_ciphertexts_decrypt_to_full_width() {
        let prg = &mut Prg::new(&[1; 32]);
        let key = PrivateKey::generate(1024, prg).unwrap();
        let n = BigUint::from_bytes_be(&key.public.modulus);
        let padded = |value: &BigUint, len: usize| {
            let bytes = value.to_bytes_be();
            [vec![0; len - bytes.len()], bytes].concat()
        };
        for value in [BigUint::ZERO, 1u8.into(), &n - 1u8, n.clone(), &n * 1000u32 + 1u8] {
            let chunks: Vec<_> =
                padded(&value, 160).as_chunks().0.iter().map(ct::to_block).collect();
            assert_eq!(*key.decapsulate(&chunks, prg).unwrap(), padded(&(value % &n), 128));
        }
    }
}
