//! The multi-KEM for RSA (section 3.2.3): raw RSA, with a ciphertext stretched to a uniform string of chunks.
//!
//! The size and the public exponent are taken to be public. The modulus is not.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;

use ::rsa::traits::PublicKeyParts;
#[cfg(feature = "key-files")]
use crypto_bigint::BoxedUint;
use tacita_core::ct::{self, Block, Mask};
use tacita_core::rand_core::Rng;
use tacita_core::{Prg, Secret};

use crate::integer::{self, trim};
use crate::remainder::remainder;
use crate::{Error, backend, rsa_root};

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

/// As in RFC 8017, section 3.2, and big-endian.
#[cfg(feature = "key-files")]
pub(crate) struct PrivateNumbers {
    pub(crate) d: Secret<Vec<u8>>,
    pub(crate) p: Secret<Vec<u8>>,
    pub(crate) q: Secret<Vec<u8>>,
    pub(crate) dp: Secret<Vec<u8>>,
    pub(crate) dq: Secret<Vec<u8>>,
    pub(crate) q_inverse: Secret<Vec<u8>>,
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

    /// Keys of one shape can be encrypted to side by side.
    pub(crate) fn shape(&self) -> (usize, &[u8]) {
        (self.modulus.len(), &self.exponent)
    }

    /// What [`encapsulate`] needs for this key: a number as wide as its chunks.
    pub(crate) fn draw(&self, prg: &mut Prg) -> Secret<Vec<u8>> {
        let mut draw = Secret::new(vec![0; 32 * self.chunk_count()]);
        prg.fill_bytes(&mut draw);
        draw
    }
}

/// `RSA.Enc1` and `Chk`, for a few keys of one [shape](PublicKey::shape): a random plaintext, and its
/// ciphertext plus a random multiple of N.
///
/// One wide draw gives both, as its remainder and quotient by N, which are independent but for 2^-128. The
/// sum overflows with at most the same chance.
pub(crate) fn encapsulate(
    keys: &[&PublicKey],
    draws: &[Secret<Vec<u8>>],
) -> Result<Vec<Encapsulated>, Error> {
    let exponent = &keys.first().ok_or(Error::Fault)?.exponent;
    let moduli: Vec<_> = keys.iter().map(|key| key.modulus.as_slice()).collect();
    let plaintexts: Vec<_> =
        draws.iter().zip(&moduli).map(|(draw, n)| remainder(draw, 0, n)).collect();
    let ciphertexts = backend::rsa_encrypt_each(&moduli, exponent, &plaintexts)?;

    let mut results = Vec::with_capacity(keys.len());
    for ((draw, plaintext), ciphertext) in draws.iter().zip(plaintexts).zip(&ciphertexts) {
        let len = draw.len();
        let mut wide = integer::from_bytes(draw, len)?;
        wide.wrapping_sub_assign(&*integer::from_bytes(&plaintext, len)?);
        wide.wrapping_add_assign(&*integer::from_bytes(ciphertext, len)?);
        let chunks = integer::to_bytes(&wide, len).as_chunks().0.iter().map(ct::to_block).collect();
        results.push(Encapsulated { plaintext, chunks });
    }
    Ok(results)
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
        let number = |bytes: &[u8]| {
            integer::from_bytes(trim(bytes), trim(bytes).len()).map(|n| BoxedUint::clone(&n))
        };
        let build = |from_components: fn(_, _, _, _) -> ::rsa::Result<_>| {
            let primes = primes.iter().map(|prime| number(prime)).collect::<Result<_, _>>()?;
            let (n, e) = (number(&public.modulus)?, number(&public.exponent)?);
            from_components(n, e, number(d)?, primes).map_err(|_| inconsistent.clone())
        };
        let key = build(::rsa::PrivateKey::from_components_with_large_exponent)
            .or_else(|_| build(::rsa::PrivateKey::from_components_with_wide_primes))?;
        Ok(Self { public, key: Box::new(key) })
    }

    /// The numbers that a key file holds beside the public ones, each without leading zeros.
    #[cfg(feature = "key-files")]
    pub(crate) fn numbers(&self) -> Result<PrivateNumbers, Error> {
        use ::rsa::traits::PrivateKeyParts;

        let key = &*self.key;
        let ([p, q], Some(dp), Some(dq), Some(q_inverse)) =
            (key.primes(), key.dp(), key.dq(), key.qinv())
        else {
            return Err(Error::Fault);
        };
        let q_inverse = Secret::new(q_inverse.retrieve());
        let [d, p, q, dp, dq, q_inverse] =
            [key.d(), p, q, dp, dq, &q_inverse].map(|number: &BoxedUint| {
                Secret::new(trim(&Secret::new(number.to_be_bytes())).to_vec())
            });
        Ok(PrivateNumbers { d, p, q, dp, dq, q_inverse })
    }

    /// `RSA.Dec`, after its lookup: `Unchk` and `RSA.Dec1`.
    /// It is blinded and of fixed width, so that a sender who plants a special
    /// ciphertext such as 0 under a guessed key sees no difference in time.
    pub(crate) fn decapsulate(
        &self,
        chunks: &[Block],
        prg: &mut Prg,
    ) -> Result<Secret<Vec<u8>>, Error> {
        let chunks: Secret<Vec<[u8; 32]>> = chunks.iter().map(ct::to_bytes).collect();
        let ciphertext = remainder(chunks.as_flattened(), 0, &self.public.modulus);
        let PublicKey { modulus, exponent, .. } = &self.public;
        let root = rsa_root::root(
            &self.key,
            exponent,
            &*integer::from_bytes(&ciphertext, modulus.len())?,
            prg,
        )?;
        let plaintext = [integer::to_bytes(&root, modulus.len())];

        // A fault in one of the two powers would give a prime away. Whether there was one is public.
        let again = backend::rsa_encrypt_each(&[modulus], exponent, &plaintext)?
            .pop()
            .ok_or(Error::Fault)?;
        let difference = again.iter().zip(ciphertext.iter()).fold(0, |sum, (a, b)| sum | (a ^ b));
        let [plaintext] = plaintext;
        Mask::equal(&[difference.into()], &[0])
            .declassify()
            .then_some(plaintext)
            .ok_or(Error::Fault)
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use super::*;
    use crate::backend::portable;

    #[test]
    fn chunks_hold_the_rsa_ciphertext_on_every_backend() {
        let prg = &mut Prg::new(&[1; 32]);
        for bits in [1024u64, 1025, 1152, 1153, 2047, 3072, 4096, 16384] {
            let mut n = BigUint::from_bytes_be(&prg.bytes::<2048>()) >> (16384 - bits);
            n.set_bit(bits - 1, true);
            n.set_bit(0, true);
            for e in [3, 35, 65537, u128::MAX].map(BigUint::from) {
                let key = PublicKey::new(&n.to_bytes_be(), &e.to_bytes_be()).unwrap();
                let Encapsulated { plaintext, chunks } =
                    encapsulate(&[&key], &[key.draw(prg)]).unwrap().remove(0);
                let wide: Vec<u8> = chunks.iter().flat_map(ct::to_bytes).collect();
                let expected = BigUint::from_bytes_be(&plaintext).modpow(&e, &n);

                assert_eq!(BigUint::from_bytes_be(&wide) % &n, expected);
                assert!(BigUint::from_bytes_be(&wide).bits() > bits + 100, "it is padded");
                for encrypt in [backend::rsa_encrypt, portable::rsa_encrypt] {
                    let alone = encrypt(&key.modulus, &key.exponent, &plaintext).unwrap();
                    assert_eq!(BigUint::from_bytes_be(&alone), expected);
                }
            }
        }
    }

    #[test]
    fn decryption_agrees_with_a_plain_power_and_a_fault_is_caught() {
        use ::rsa::traits::PrivateKeyParts;

        let prg = &mut Prg::new(&[1; 32]);
        for bits in [1024, 1100, 2048] {
            let mut key = PrivateKey::generate(bits, prg).unwrap();
            let [n, d, p] = [
                &*key.public.modulus,
                &*key.key.d().to_be_bytes(),
                &*key.key.primes()[0].to_be_bytes(),
            ]
            .map(BigUint::from_bytes_be);
            let decrypt = |key: &PrivateKey, value: &BigUint, prg: &mut Prg| {
                let bytes = value.to_bytes_be();
                let wide = [vec![0; 32 * key.public.chunk_count() - bytes.len()], bytes].concat();
                let chunks: Vec<_> = wide.as_chunks().0.iter().map(ct::to_block).collect();
                key.decapsulate(&chunks, prg).map(|plaintext| BigUint::from_bytes_be(&plaintext))
            };
            let random = BigUint::from_bytes_be(&key.public.draw(prg));
            for value in [&random, &p, &(&n / &p)] {
                assert_eq!(decrypt(&key, value, prg).unwrap(), value.modpow(&d, &n));
            }
            key.public.exponent = vec![3];
            assert_eq!(decrypt(&key, &random, prg), Err(Error::Fault));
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
