//! An existing CA: its certificate, and its key.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail};
use kem_pop::pkcs10::{Issuer, ProvenRequest, SignatureAlgorithm};
use rustls::SignatureScheme;
use rustls::sign::Signer;
use tacita_core::Prg;

use crate::args::pop::Issue;
use crate::net::tls;
use crate::output::note;
use crate::{clock, input, pem_files};

/// For each kind of key, the one scheme that it signs certificates with.
const SCHEMES: [(SignatureScheme, SignatureAlgorithm); 8] = [
    (SignatureScheme::ML_DSA_44, SignatureAlgorithm::MlDsa44),
    (SignatureScheme::ML_DSA_65, SignatureAlgorithm::MlDsa65),
    (SignatureScheme::ML_DSA_87, SignatureAlgorithm::MlDsa87),
    (SignatureScheme::ED25519, SignatureAlgorithm::Ed25519),
    (SignatureScheme::ECDSA_NISTP256_SHA256, SignatureAlgorithm::EcdsaSha256),
    (SignatureScheme::ECDSA_NISTP384_SHA384, SignatureAlgorithm::EcdsaSha384),
    (SignatureScheme::ECDSA_NISTP521_SHA512, SignatureAlgorithm::EcdsaSha512),
    (SignatureScheme::RSA_PKCS1_SHA256, SignatureAlgorithm::RsaSha256),
];

pub(super) struct Authority {
    issuer: Issuer,
    signer: Box<dyn Signer>,
    algorithm: SignatureAlgorithm,
}

impl Authority {
    pub(super) fn open(args: &Issue) -> Result<Self> {
        let [chain_name, key_name] = [&args.ca_cert, &args.ca_key].map(|path| input::name(path));
        let chain = pem_files::read_all(&args.ca_cert, "CERTIFICATE")?;
        let key = tls::signing_key(&args.ca_key, args.passphrase_file.as_deref())?;
        let public_key = key.public_key().context("the key has no public half")?;

        let issuers: Vec<_> = chain.iter().map(|der| Issuer::from_der(der)).collect();
        let own = issuers.iter().flatten().filter(|issuer| issuer.public_key_der() == &*public_key);
        let issuer =
            match (own.max_by_key(|issuer| issuer.validity().contains(&clock::now())), &issuers[0])
            {
                (Some(issuer), _) => issuer.clone(),
                (None, Err(error)) if issuers.iter().all(Result::is_err) => {
                    bail!("{chain_name}: {error}")
                }
                (None, _) => bail!(
                    "{key_name}: it is not the key of {chain_name}, or that has a compressed point"
                ),
            };
        if issuer.constrains_names() {
            note(format!(
                "warning: {chain_name}: its name constraints are not checked here, but verifiers will"
            ));
        }
        let usable = |&(scheme, algorithm)| Some((key.choose_scheme(&[scheme])?, algorithm));
        let (signer, algorithm) =
            SCHEMES.iter().find_map(usable).ok_or_else(|| anyhow!("{key_name}: it cannot sign"))?;
        Ok(Self { issuer, signer, algorithm })
    }

    /// A certificate, in DER.
    pub(super) fn issue(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        rng: &mut Prg,
    ) -> Result<Vec<u8>> {
        let (end, own_end) = (validity.end, self.issuer.validity().end);
        let unsigned = self.issuer.prepare(request, validity, self.algorithm, rng)?;
        if end > own_end {
            note(format!(
                "warning: the CA's own certificate expires first, at {}",
                clock::date(own_end)
            ));
        }
        let signature = self.signer.sign(unsigned.message())?;
        Ok(unsigned.finish(&signature)?)
    }
}
