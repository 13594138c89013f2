//! A CA's private key.
//!
//! ECDSA and ML-DSA take their randomness from ours. AWS-LC would first spend a tenth of a second gathering its own.

use anyhow::{Context, Result, anyhow, ensure};
use der::asn1::BitStringRef;
use der::{Decode, Encode};
use kem_pop::pkcs10::SignatureAlgorithm;
use ml_dsa::{ExpandedSigningKey, MlDsa44, MlDsa65, MlDsa87, MlDsaParams};
use p256::ecdsa::signature::RandomizedSigner;
use p256::pkcs8::{EncodePublicKey, SubjectPublicKeyInfoRef};
use rustls::SignatureScheme;
use tacita_core::Prg;
use tacita_kernels::key_forms::Parts;

use crate::key_kinds::{self, Kind};
use crate::net::tls;

type Sign = dyn Fn(&[u8], &mut Prg) -> Result<Vec<u8>>;

const DAMAGED: &str = "the key is damaged";

pub(crate) struct Signer {
    /// Each way of writing it as a `SubjectPublicKeyInfo`.
    pub(super) public_keys: Vec<Vec<u8>>,
    pub(super) algorithm: SignatureAlgorithm,
    sign: Box<Sign>,
}

/// The three curves have the same names in crates of their own.
macro_rules! ecdsa {
    ($curve:ident, $scalar:expr, $algorithm:ident) => {{
        let key = $curve::ecdsa::SigningKey::from_slice($scalar).ok().context(DAMAGED)?;
        let public_key = key.verifying_key().to_public_key_der().ok().context(DAMAGED)?.into_vec();
        let sign = move |message: &[u8], rng: &mut Prg| {
            let signature: $curve::ecdsa::Signature = key.try_sign_with_rng(rng, message)?;
            Ok(signature.to_der().as_bytes().into())
        };
        let public_keys = each_form_of_point(&public_key)?;
        Ok(Self { public_keys, algorithm: SignatureAlgorithm::$algorithm, sign: Box::new(sign) })
    }};
}

impl Signer {
    /// From PKCS#8, PKCS#1 or SEC1.
    pub(crate) fn new(der: &[u8]) -> Result<Self> {
        match key_kinds::of(der) {
            Kind::P256(scalar) => ecdsa!(p256, scalar, EcdsaSha256),
            Kind::P384(scalar) => ecdsa!(p384, scalar, EcdsaSha384),
            Kind::P521(scalar) => ecdsa!(p521, scalar, EcdsaSha512),
            Kind::MlDsa44(parts) => {
                Self::ml_dsa::<MlDsa44>(parts, (8, 2), SignatureAlgorithm::MlDsa44)
            }
            Kind::MlDsa65(parts) => {
                Self::ml_dsa::<MlDsa65>(parts, (11, 4), SignatureAlgorithm::MlDsa65)
            }
            Kind::MlDsa87(parts) => {
                Self::ml_dsa::<MlDsa87>(parts, (15, 2), SignatureAlgorithm::MlDsa87)
            }
            Kind::Ed25519 => {
                Self::on_aws_lc(der, SignatureScheme::ED25519, SignatureAlgorithm::Ed25519)
            }
            Kind::Rsa => Self::on_aws_lc(
                der,
                SignatureScheme::RSA_PKCS1_SHA256,
                SignatureAlgorithm::RsaSha256,
            ),
            other => Err(anyhow!(other.why_it_cannot_sign())),
        }
    }

    pub(super) fn sign(&self, message: &[u8], rng: &mut Prg) -> Result<Vec<u8>> {
        (self.sign)(message, rng)
    }

    /// It takes FIPS 204's k + ℓ and η.
    fn ml_dsa<P>(
        parts: Parts<'_>,
        noise: (usize, u8),
        algorithm: SignatureAlgorithm,
    ) -> Result<Self>
    where
        P: MlDsaParams + 'static,
        ml_dsa::VerifyingKey<P>: EncodePublicKey,
    {
        let key = match parts {
            Parts { seed: Some(seed), .. } => ExpandedSigningKey::<P>::from_seed(seed.try_into()?),
            #[expect(deprecated, reason = "some files have no seed")]
            Parts { expanded: Some(bytes), .. } if is_in_range(bytes, noise) => {
                ExpandedSigningKey::from_expanded(bytes.try_into()?)
            }
            _ => return Err(anyhow!(DAMAGED)),
        };
        let public = key.verifying_key();
        let public_key = public.to_public_key_der().ok().context(DAMAGED)?.into_vec();
        let sign = move |message: &[u8], rng: &mut Prg| {
            let signature = key.sign_randomized(message, &[], rng)?;
            // The public key does not depend on all of an expanded one.
            ensure!(
                public.verify_with_context(message, &[], &signature),
                "the CA's key is damaged"
            );
            Ok(signature.encode().to_vec())
        };
        Ok(Self { public_keys: vec![public_key], algorithm, sign: Box::new(sign) })
    }

    fn on_aws_lc(
        der: &[u8],
        scheme: SignatureScheme,
        algorithm: SignatureAlgorithm,
    ) -> Result<Self> {
        let key = tls::load(der)?;
        let public_key = key.public_key().context("the key has no public half")?.to_vec();
        let signer = key.choose_scheme(&[scheme]).context("it cannot sign")?;
        Ok(Self {
            public_keys: vec![public_key],
            algorithm,
            sign: Box::new(move |message, _| Ok(signer.sign(message)?)),
        })
    }
}

/// SEC 1 has a point uncompressed, compressed, or as a hybrid of the two.
fn each_form_of_point(uncompressed: &[u8]) -> Result<Vec<Vec<u8>>> {
    let info = SubjectPublicKeyInfoRef::from_der(uncompressed)?;
    let both = &info.subject_public_key.raw_bytes()[1..];
    let sign = both[both.len() - 1] & 1;
    let encode = |(form, coordinates): (u8, &[u8])| {
        let point = [&[form], coordinates].concat();
        Ok(SubjectPublicKeyInfoRef {
            algorithm: info.algorithm,
            subject_public_key: BitStringRef::from_bytes(&point)?,
        }
        .to_der()?)
    };
    [(4, both), (2 + sign, &both[..both.len() / 2]), (6 + sign, both)]
        .into_iter()
        .map(encode)
        .collect()
}

/// Whether each entry of `s_1` and `s_2` is within ±η. The library would panic on any other.
fn is_in_range(expanded: &[u8], (polynomials, eta): (usize, u8)) -> bool {
    let bits = if eta == 2 { 3 } else { 4 };
    let eights = expanded[128..].chunks(bits).take(32 * polynomials);
    let words =
        eights.map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
    let entries =
        words.flat_map(|word| (0..8).map(move |place| word >> (bits * place) & ((1 << bits) - 1)));
    entries.fold(0, |faults, entry| faults | u32::from(2 * eta).wrapping_sub(entry)) >> 31 == 0
}
