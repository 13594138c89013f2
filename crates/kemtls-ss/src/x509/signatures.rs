//! The signatures that are checked: all of webpki's on AWS-LC, or else ML-DSA in portable Rust.

use der::Decode;
use der::asn1::AnyRef;
use rustls_pki_types::SignatureVerificationAlgorithm;
use tacita_kernels::x509::Signature;

pub(super) fn algorithms() -> &'static [&'static dyn SignatureVerificationAlgorithm] {
    cfg_select! {
        feature = "x509" => webpki::ALL_VERIFICATION_ALGS,
        _ => portable::ALL,
    }
}

/// Whether the key with this `SubjectPublicKeyInfo` has made a signature.
pub(super) fn verifies(signature: &Signature, public_key: &[u8]) -> bool {
    let parts = AnyRef::from_der(public_key).and_then(|info| {
        info.sequence(|fields| {
            Ok::<_, der::Error>((AnyRef::decode(fields)?, der::asn1::BitStringRef::decode(fields)?))
        })
    });
    parts.is_ok_and(|(kind, key)| {
        algorithms().iter().any(|it| {
            *it.signature_alg_id() == *signature.algorithm
                && *it.public_key_alg_id() == *kind.value()
                && it
                    .verify_signature(key.raw_bytes(), &signature.message, &signature.bytes)
                    .is_ok()
        })
    })
}

#[cfg(any(test, not(feature = "x509")))]
mod portable {
    use alloc::boxed::Box;

    use ml_dsa::{MlDsa44, MlDsa65, MlDsa87, MlDsaParams, Signature, VerifyingKey};
    use rustls_pki_types::{
        AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
    };

    pub(super) const ALL: &[&dyn SignatureVerificationAlgorithm] = &[
        &MlDsa(alg_id::ML_DSA_44, verify::<MlDsa44>),
        &MlDsa(alg_id::ML_DSA_65, verify::<MlDsa65>),
        &MlDsa(alg_id::ML_DSA_87, verify::<MlDsa87>),
    ];

    /// Takes a key, a message and a signature.
    type Verify = fn([&[u8]; 3]) -> Option<()>;

    #[derive(Debug)]
    struct MlDsa(AlgorithmIdentifier, Verify);

    impl SignatureVerificationAlgorithm for MlDsa {
        fn verify_signature(
            &self,
            key: &[u8],
            message: &[u8],
            signature: &[u8],
        ) -> Result<(), InvalidSignature> {
            self.1([key, message, signature]).ok_or(InvalidSignature)
        }

        fn public_key_alg_id(&self) -> AlgorithmIdentifier {
            self.0
        }

        fn signature_alg_id(&self) -> AlgorithmIdentifier {
            self.0
        }
    }

    /// Each step has a frame of its own, since each is large.
    fn verify<P: MlDsaParams>([key, message, signature]: [&[u8]; 3]) -> Option<()> {
        #[inline(never)]
        fn apart<T>(step: impl FnOnce() -> T) -> T {
            step()
        }
        let key = apart(|| Some(Box::new(VerifyingKey::<P>::decode(key.try_into().ok()?))))?;
        let signature = apart(|| Signature::<P>::decode(signature.try_into().ok()?).map(Box::new))?;
        apart(|| key.verify_with_context(message, &[], &signature)).then_some(())
    }
}

#[cfg(all(test, feature = "x509"))]
mod tests {
    use aws_lc_rs::signature::{
        KeyPair, ML_DSA_44_SIGNING, ML_DSA_65_SIGNING, ML_DSA_87_SIGNING, PqdsaKeyPair,
    };

    #[test]
    fn the_portable_verifier_takes_only_what_aws_lc_has_signed() {
        for (signing, ours) in [&ML_DSA_44_SIGNING, &ML_DSA_65_SIGNING, &ML_DSA_87_SIGNING]
            .into_iter()
            .zip(super::portable::ALL)
        {
            let (key, mut signature) = (PqdsaKeyPair::generate(signing).unwrap(), [0; 5000]);
            let len = key.sign(b"message", &mut signature).unwrap();
            let public = key.public_key().as_ref();
            let verdicts = [
                (public, &b"message"[..], &signature[..len]),
                (public, b"massage", &signature[..len]),
                (public, b"message", &signature[..len - 1]),
                (&public[1..], b"message", &signature[..len]),
            ];
            let verdicts = verdicts.map(|(key, message, signature)| {
                ours.verify_signature(key, message, signature).is_ok()
            });
            assert_eq!(verdicts, [true, false, false, false]);
        }
    }
}
