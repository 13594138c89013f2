//! RFC 9497's verifiable mode, for the suite ristretto255-SHA512. Sections are the RFC's.
//!
//! It departs from the RFC in one place: the [weights] of a proof for three or more items.

use alloc::boxed::Box;
use alloc::vec::Vec;

use curve25519_dalek::Scalar;
use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use curve25519_dalek::traits::VartimeMultiscalarMul;
use sha2::{Digest, Sha512};
use tacita_core::{Secret, ct};
use tacita_kernels::ristretto::{self, Batch};

use super::Elements;
use crate::DecodeError;

const CONTEXT: &[u8] = b"OPRFV1-\x01-ristretto255-SHA512";

/// A public key, which is not the identity, with its encoding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element {
    pub(super) point: RistrettoPoint,
    pub(crate) bytes: [u8; 32],
}

/// The scalars c and s.
pub(super) type Proof = [Scalar; 2];

impl Element {
    pub(crate) fn decode(bytes: &[u8; 32]) -> Result<Self, DecodeError> {
        let point = CompressedRistretto(*bytes).decompress().filter(|_| *bytes != [0; 32]);
        Ok(Self { point: point.ok_or(DecodeError::InvalidField("point"))?, bytes: *bytes })
    }

    /// It is the identity only by a negligible chance.
    pub(super) fn publish(point: &RistrettoPoint) -> Self {
        // It is a public key.
        ct::declassified(Self { point: *point, bytes: point.compress().0 })
    }
}

pub(super) fn decode_scalar(bytes: &[u8; 32]) -> Result<Scalar, DecodeError> {
    Scalar::from_canonical_bytes(*bytes).into_option().ok_or(DecodeError::InvalidField("scalar"))
}

/// Section 3.2.1, whose first try is zero only by a negligible chance.
pub(super) fn derive_key(seed: &[u8; 32], info: &[u8]) -> Scalar {
    Scalar::from_bytes_mod_order_wide(&expand(b"DeriveKeyPair", &[seed, &length(info), info, &[0]]))
}

pub(super) fn hash_to_group(inputs: &[impl AsRef<[u8]>]) -> Box<dyn Batch> {
    let uniform: Secret<Vec<_>> =
        inputs.iter().map(|input| *expand(b"HashToGroup-", &[input.as_ref()])).collect();
    ristretto::group(inputs.len()).map(&uniform)
}

/// The end of `Finalize` and of `Evaluate` (section 3.3.1).
pub(super) fn output(input: &[u8], unblinded: &[u8; 32]) -> Secret<[u8; 64]> {
    let hash = Sha512::new().chain_update(length(input)).chain_update(input);
    let hash =
        hash.chain_update(length(unblinded)).chain_update(unblinded).chain_update(b"Finalize");
    Secret::new(hash.finalize().into())
}

/// Section 2.2.1: each answer is its blinded input times the key. `nonce` must be fresh and secret.
pub(super) fn prove(
    (key, public): (&Scalar, &Element),
    [blinded, answers]: [&Elements; 2],
    nonce: &Scalar,
) -> Proof {
    let m = half_sum(&weights(public, &blinded.bytes, &answers.bytes), blinded);
    let halves = [m, m * key, RistrettoPoint::mul_base(&nonce.div_by_2()), m * nonce];
    // The client computes all four from the answers and the proof.
    let c = challenge(public, &ct::declassified(halves));
    [c, nonce - c * key]
}

/// Section 2.2.2. All of it is public.
pub(super) fn verify(public: &Element, [blinded, answers]: [&Elements; 2], [c, s]: Proof) -> bool {
    let weights = weights(public, &blinded.bytes, &answers.bytes);
    let [m, z] = [blinded, answers].map(|elements| half_sum(&weights, elements));
    let t2 = RistrettoPoint::vartime_double_scalar_mul_basepoint(
        &c.div_by_2(),
        &public.point,
        &s.div_by_2(),
    );
    challenge(public, &[m, z, t2, RistrettoPoint::vartime_multiscalar_mul([s, c], [m, z])]) == c
}

/// The scalars d of `ComputeComposites`. There are under 2^16.
///
/// In the RFC each depends on its own two elements alone. So a server can grind each wrong answer apart, and
/// make the errors cancel by Wagner's algorithm: in some 2^33 steps for 1024 items. For two items that takes
/// 2^126. For more, the seed here hashes all elements too.
fn weights(public: &Element, blinded: &[[u8; 32]], answers: &[[u8; 32]]) -> Vec<Scalar> {
    let (len, tag) = (length(&public.bytes), [b"Seed-", CONTEXT].concat());
    let seed = Sha512::new_with_prefix([&len[..], &public.bytes, &length(&tag), &tag].concat());
    let bound = blinded.iter().chain(answers).filter(|_| blinded.len() > 2);
    let seed = bound.fold(seed, Digest::chain_update).finalize();
    let weight = |((c, d), at): ((&[u8; 32], &[u8; 32]), u16)| {
        let at = at.to_be_bytes();
        hash_to_scalar(&[&length(&seed), &seed, &at, &len, c, &len, d, b"Composite"])
    };
    blinded.iter().zip(answers).zip(0..).map(weight).collect()
}

/// Half of the weighted sum, for [`challenge`].
fn half_sum(weights: &[Scalar], elements: &Elements) -> RistrettoPoint {
    elements.weighted_sum(&weights.iter().map(Scalar::div_by_2).collect::<Vec<_>>())
}

/// Takes half of each point, since doubles can share the one inversion of their encoding.
fn challenge(public: &Element, halves: &[RistrettoPoint; 4]) -> Scalar {
    let (len, points) = (length(&public.bytes), RistrettoPoint::double_and_compress_batch(halves));
    let fields =
        core::iter::once(&public.bytes).chain(points.iter().map(CompressedRistretto::as_bytes));
    let message = fields.flat_map(|field| [&len[..], field]).chain([&b"Challenge"[..]]);
    hash_to_scalar(&message.collect::<Vec<_>>())
}

fn hash_to_scalar(message: &[&[u8]]) -> Scalar {
    Scalar::from_bytes_mod_order_wide(&expand(b"HashToScalar-", message))
}

/// `expand_message_xmd` of RFC 9380, for one block of output.
fn expand(purpose: &[u8], message: &[&[u8]]) -> Secret<[u8; 64]> {
    let [.., tag_len] = (purpose.len() + CONTEXT.len()).to_be_bytes();
    let finish = |hash: Sha512| {
        let hash = hash.chain_update(purpose).chain_update(CONTEXT).chain_update([tag_len]);
        Secret::new(<[u8; 64]>::from(hash.finalize()))
    };
    let hash = message.iter().fold(Sha512::new().chain_update([0; 128]), Digest::chain_update);
    let first = finish(hash.chain_update([0, 64, 0]));
    finish(Sha512::new().chain_update(&first).chain_update([1]))
}

/// Of a field of ours, which is short.
fn length(field: &[u8]) -> [u8; 2] {
    let [.., high, low] = field.len().to_be_bytes();
    [high, low]
}

#[cfg(test)]
mod tests {
    use super::*;

    const INPUTS: [&[u8]; 2] = [&[0], &[0x5a; 17]];
    const SCALARS: [&str; 3] = [
        "64d37aed22a27f5191de1c1d69fadb899d8862b58eb4220029e036ec4c1f6706",
        "222a5e897cf59db8145db8d16e597e8facb80ae7d4e26d9881aa6f61d645fc0e",
        "419c4f4f5052c53c45f3da494d2b67b220d02118e0857cdbcf037f9ea84bbe0c",
    ];
    const OUTPUTS: [&str; 2] = [
        "b58cfbe118e0cb94d79b5fd6a6dafb98764dff49c14e1770b566e42402da1a7d\
         a4d8527693914139caee5bd03903af43a491351d23b430948dd50cde10d32b3c",
        "8a9a2f3c7f085b65933594309041fc1898d42d0858e59f90814ae90571a6df60\
         356f4610bf816f27afdd84f47719e480906d27ecd994985890e5f539e7ea74b6",
    ];
    /// The inputs, and then the blinded elements, the evaluated ones and the proof.
    const VECTORS: [(&[usize], &str); 3] = [
        (
            &[0],
            "863f330cc1a1259ed5a5998a23acfd37fb4351a793a5b3c090b642ddc439b945\
             aa8fa048764d5623868679402ff6108d2521884fa138cd7f9c7669a9a014267e\
             ddef93772692e535d1a53903db24367355cc2cc78de93b3be5a8ffcc6985dd06\
             6d4346421d17bf5117a2a1ff0fcb2a759f58a539dfbe857a40bce4cf49ec600d",
        ),
        (
            &[1],
            "cc0b2a350101881d8a4cba4c80241d74fb7dcbfde4a61fde2f91443c2bf9ef0c\
             60a59a57208d48aca71e9e850d22674b611f752bed48b36f7a91b372bd7ad468\
             401a0da6264f8cf45bb2f5264bc31e109155600babb3cd4e5af7d181a2c9dc0a\
             67154fabf031fd936051dec80b0b6ae29c9503493dde7393b722eafdf5a50b02",
        ),
        (
            &[0, 1],
            "863f330cc1a1259ed5a5998a23acfd37fb4351a793a5b3c090b642ddc439b945\
             90a0145ea9da29254c3a56be4fe185465ebb3bf2a1801f7124bbbadac751e654\
             aa8fa048764d5623868679402ff6108d2521884fa138cd7f9c7669a9a014267e\
             cc5ac221950a49ceaa73c8db41b82c20372a4c8d63e5dded2db920b7eee36a2a\
             cc203910175d786927eeb44ea847328047892ddf8590e723c37205cb74600b0a\
             5ab5337c8eb4ceae0494c2cf89529dcf94572ed267473d567aeed6ab873dee08",
        ),
    ];

    #[test]
    fn in_a_larger_batch_no_weight_can_be_ground_apart_from_the_others() {
        let element = |n: u8| hash_to_group(&[[n]]).encode()[0];
        let (public, honest) =
            (Element::decode(&element(0)).unwrap(), [1, 2, 3, 4, 5, 6].map(element));
        let weigh = |all: &[[u8; 32]; 6]| weights(&public, &all[..3], &all[3..]);
        for place in 0..6 {
            let mut changed = honest;
            changed[place] = element(7);
            assert!(weigh(&changed).iter().zip(weigh(&honest)).all(|(a, b)| *a != b));
        }
    }

    #[test]
    fn the_vectors_of_appendix_a_1_2() {
        let key = derive_key(&[0xa3; 32], b"test key");
        let public = Element::publish(&RistrettoPoint::mul_base(&key));
        assert_eq!(
            [key.to_bytes(), public.bytes].map(hex::encode),
            [
                "e6f73f344b79b379f1a0dd37e07ff62e38d9f71345ce62ae3a9bc60b04ccd909",
                "c803e2cc6b05fc15064549b5920659ca4a77b2cca6f04f6b357009335476ad4e"
            ]
        );
        let scalars =
            SCALARS.map(|text| decode_scalar(&hex::FromHex::from_hex(text).unwrap()).unwrap());
        for (inputs, expected) in VECTORS {
            // The blinds come first among the scalars, and the proof's nonce next.
            let inputs: Vec<_> = inputs.iter().map(|&at| (INPUTS[at], OUTPUTS[at])).collect();
            let (texts, blinds): (Vec<_>, Vec<_>) =
                inputs.iter().map(|it| it.0).zip(scalars).unzip();
            let blinded =
                Elements::publish([()].into_iter(), |()| hash_to_group(&texts).times(&blinds));
            let answers = Elements::publish(blinded.batches.iter(), |it| it.times(&[key; 2]));
            let proof = prove((&key, &public), [&blinded, &answers], &scalars[inputs.len()]);
            let all = [&blinded.bytes[..], &answers.bytes, &proof.map(|x| x.to_bytes())].concat();
            assert_eq!(hex::encode(all.as_flattened()), expected);
            assert!(verify(&public, [&blinded, &answers], proof));
            let unblinded = answers.batches[0].times(&scalars.map(|blind| blind.invert())).encode();
            for ((input, expected), point) in inputs.into_iter().zip(unblinded.iter()) {
                assert_eq!(hex::encode(output(input, point)), expected);
            }
        }
    }

    /// A cheating server can make a commitment the identity. That must not blank the other points.
    #[test]
    fn the_identity_is_encoded_among_others_as_it_is_alone() {
        let [point, other] = [[1; 64], [2; 64]].map(|it| RistrettoPoint::from_uniform_bytes(&it));
        let decoded = Element::decode(&point.compress().0).unwrap().point;
        let halves = [point, point - decoded, other * Scalar::ZERO, other];
        let alone = halves.map(|half| (half + half).compress());
        assert_eq!(RistrettoPoint::double_and_compress_batch(&halves), alone);
    }
}
