//! An existing CA: its certificate, and its key.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use kem_pop::pkcs10::{Certificate, Chain, Issuer, ProvenRequest, SignatureAlgorithm};
use rustls::SignatureScheme;
use rustls::sign::Signer;
use tacita_core::Prg;

use crate::args::pop::Issue;
use crate::net::tls;
use crate::output::note;
use crate::{clock, input};

/// Room for any bundle of CAs.
const MAX_CHAIN_LEN: usize = 1 << 26;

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
        let chain = read_chain(&args.ca_cert)?;
        let key = tls::signing_key(&args.ca_key, args.passphrase_file.as_deref())?;
        let public_key = key.public_key().context("the key has no public half")?;

        let issuer = chain.issuer(&public_key, clock::now()).cloned().with_context(|| {
            format!("{key_name}: it is not the key of {chain_name}, or that has a compressed point")
        })?;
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

    pub(super) fn issue(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        rng: &mut Prg,
    ) -> Result<Certificate> {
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

/// The CAs' certificates in a file. There is at least one.
pub(super) fn read_chain(path: &Path) -> Result<Chain> {
    Chain::from_file_contents(&input::read(path, MAX_CHAIN_LEN)?).with_context(|| input::name(path))
}
