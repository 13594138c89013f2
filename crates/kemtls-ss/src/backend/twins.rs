//! The comparison of this CPU's ML-KEM, and of the compact one, with the portable one, for tests and for fuzzing.

#![allow(clippy::indexing_slicing, clippy::unwrap_used, reason = "a panic is how it reports")]

use alloc::vec::Vec;

use sha3::{Digest, Sha3_256};

use super::{Private, Public, compact, portable};
use crate::Kem;
use crate::suite::SharedSecret;

/// Makes a key, a ciphertext and an expanded key on each backend. Then it XORs `noise` into each from
/// `offset` on, and uses them again.
///
/// # Panics
/// If the backends differ in a result, or in what they refuse.
#[cfg_attr(not(fuzzing), expect(unreachable_pub, reason = "only a fuzzer sees it"))]
pub fn compare_backends(kem: Kem, seed: &[u8; 64], coins: &[u8; 32], offset: usize, noise: &[u8]) {
    let spoil = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        let start = offset % bytes.len();
        bytes[start..].iter_mut().zip(noise).for_each(|(byte, noise)| *byte ^= noise);
        bytes
    };
    let plain = portable::Private::from_seed(kem, seed);
    let (public, expanded) = (plain.public_bytes(&[]), plain.to_expanded());
    assert_eq!(*compact::Private::from_seed(kem, seed).to_expanded(), *expanded);
    let (ciphertext, _) = plain.public().encapsulate(coins);
    // With its hash mended, a spoilt key reaches the other checks.
    let mut mended = spoil(&expanded);
    let end = mended.len() - 64;
    let hash = Sha3_256::digest(&mended[end - public.len()..end]);
    mended[end..end + 32].copy_from_slice(&hash);

    let ciphertexts = [spoil(&ciphertext), ciphertext[1..].into(), noise.into(), ciphertext];
    let publics: [&[u8]; _] = [&spoil(&public), &public[1..], noise, &public];
    let privates: [&[u8]; _] = [&spoil(&expanded), &mended, &expanded[1..], noise, &expanded];

    // A closure cannot be generic, and the backends share names but no trait.
    macro_rules! results {
        ($private:ty, $public:ty) => {{
            let keys = privates.map(|bytes| <$private>::from_expanded(kem, bytes));
            let use_key = |key: $private| {
                let secrets = ciphertexts
                    .each_ref()
                    .map(|text| key.decapsulate(text).map(|secret| secret.to_vec()));
                (key.public_bytes(b"more"), bare(key.public().encapsulate(coins)), secrets)
            };
            (
                use_key(<$private>::from_seed(kem, seed)),
                keys.map(|key| key.map(use_key)),
                publics.map(|bytes| {
                    <$public>::new(kem, bytes).map(|key| bare(key.encapsulate(coins)))
                }),
            )
        }};
    }
    let expected = results!(portable::Private, portable::Public);
    assert_eq!(results!(Private, Public), expected);
    assert_eq!(results!(compact::Private, compact::Public), expected);
}

fn bare((ciphertext, secret): (Vec<u8>, SharedSecret)) -> [Vec<u8>; 2] {
    [ciphertext, secret.to_vec()]
}

#[cfg(test)]
mod tests {
    use tacita_core::Prg;

    use super::*;

    const KEMS: [Kem; 3] = [Kem::MlKem512, Kem::MlKem768, Kem::MlKem1024];

    /// One matrix entry in 120 needs a fourth block, so this has some twenty that do.
    #[test]
    fn random_keys_and_damage_give_the_same_bytes() {
        let mut prg = Prg::new(&[0; 32]);
        for (kem, len) in KEMS.into_iter().flat_map(|kem| [1, 2, 40, 1600].map(|len| (kem, len))) {
            for _ in 0..20 {
                let (offset, noise) = (u16::from_le_bytes(prg.bytes()), prg.bytes::<1600>());
                compare_backends(kem, &prg.bytes(), &prg.bytes(), offset.into(), &noise[..len]);
            }
        }
    }

    #[test]
    fn a_change_to_any_byte_of_a_ciphertext_is_rejected_implicitly() {
        for kem in KEMS {
            let (fast, plain) =
                (Private::from_seed(kem, &[1; 64]), portable::Private::from_seed(kem, &[1; 64]));
            let small = compact::Private::from_seed(kem, &[1; 64]);
            let (ciphertext, secret) = plain.public().encapsulate(&[2; 32]);
            for index in 0..ciphertext.len() {
                let mut changed = ciphertext.clone();
                changed[index] ^= 1;
                let rejection = fast.decapsulate(&changed).unwrap();
                assert_ne!(*rejection, *secret);
                assert_eq!(*rejection, *plain.decapsulate(&changed).unwrap());
                assert_eq!(*rejection, *small.decapsulate(&changed).unwrap());
            }
        }
    }

    #[test]
    fn the_modulus_check_sees_every_coefficient() {
        for (kem, rank) in KEMS.into_iter().zip(2..) {
            // Every coefficient is q - 1.
            let mut largest = [0x00, 0x0d, 0xd0].repeat(128 * rank);
            largest.extend([0xff; 32]);
            assert_eq!(
                bare(Public::new(kem, &largest).unwrap().encapsulate(&[3; 32])),
                bare(portable::Public::new(kem, &largest).unwrap().encapsulate(&[3; 32]))
            );
            for index in 0..256 * rank {
                let mut bytes = largest.clone();
                bytes[12 * index / 8] |= 1 << (12 * index % 8);
                assert!(
                    Public::new(kem, &bytes).is_none()
                        && compact::Public::new(kem, &bytes).is_none()
                );
            }
        }
    }
}
