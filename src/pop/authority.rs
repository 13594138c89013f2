//! An existing CA: its certificate, its key, and what it has revoked.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kem_pop::Error;
use kem_pop::pkcs10::{Certificate, Chain, Issuer, ProvenRequest};
use tacita_core::Prg;

use super::signer::Signer;
use crate::args::pop::Issue;
use crate::output::note;
use crate::{clock, input, pem_files};

pub(super) struct Authority {
    pub(super) issuer: Issuer,
    signer: Signer,
    /// Its file's.
    name: String,
}

impl Authority {
    /// `renewed` is the file of any certificate that is being renewed.
    pub(super) fn open(args: &Issue, renewed: Option<&[u8]>) -> Result<Self> {
        let [name, key_name] = [&args.ca_cert, &args.ca_key].map(|path| input::name(path));
        let file = pem_files::read(&args.ca_cert)?;
        let chain = Chain::from_file_contents(&file).context(name.clone())?;
        let key = pem_files::read_private_key(&args.ca_key, args.passphrase_file.as_deref())?;
        let signer = Signer::new(&key).context(key_name.clone())?;

        let issuer = signer.public_keys.iter().find_map(|key| chain.issuer(key, clock::now()));
        let mut issuer = issuer
            .with_context(|| format!("{key_name}: it is not the key of {name}"))?
            .usages(&args.usage);
        for url in &args.crl_url {
            issuer = issuer.add_crl_address(url).context("--crl-url")?;
        }
        issuer = with_lists(issuer, &file, false).context(name.clone())?;
        let add = |issuer, path: &Path, add: fn(Issuer, &[u8]) -> Result<Issuer>| {
            add(issuer, &pem_files::read(path)?).with_context(|| input::name(path))
        };
        for path in &args.crl {
            issuer = add(issuer, path, |issuer, file| with_lists(issuer, file, true))?;
        }
        for path in &args.revoked {
            issuer = add(issuer, path, |issuer, file| Ok(issuer.add_revoked_keys(file)?))?;
        }
        if let Some((file, path)) = renewed.zip(args.demands.renews.as_ref()) {
            issuer = issuer.add_issued(file).with_context(|| input::name(path))?;
        }
        let end = issuer.end_of_chain();
        if (clock::now()..clock::now() + 86_400 * u64::from(args.days)).contains(&end) {
            note(format!("warning: a CA's own certificate expires first, at {}", clock::date(end)));
        }
        Ok(Self { issuer, signer, name })
    }

    /// The inner error is a refusal of this request. The outer one would be the same for any.
    pub(super) fn issue(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        rng: &mut Prg,
    ) -> Result<Result<Certificate, Error>> {
        let unsigned = match self.issuer.prepare(request, validity, self.signer.algorithm, rng) {
            Ok(unsigned) => unsigned,
            Err(error @ Error::InvalidIssuer(_)) => return Err(error).context(self.name.clone()),
            Err(error @ Error::InvalidList(_)) => return Err(error.into()),
            Err(error @ Error::UnknownRevokedKey(_)) => {
                anyhow::bail!("{error}: give it with --revoked")
            }
            Err(refusal) => return Ok(Err(refusal)),
        };
        let signature = self.signer.sign(unsigned.message(), rng)?;
        Ok(Ok(unsigned.finish(&signature)?))
    }
}

/// Adds the lists of the CA and of those above it. A file may have those of other CAs too.
#[cfg(feature = "aws-lc")]
fn with_lists(mut issuer: Issuer, file: &[u8], needs_one: bool) -> Result<Issuer> {
    let mut has_one = false;
    for list in kemtls_ss::RevocationList::all_from_pem(file)? {
        let Some(key) = issuer.signer_of_list(list.as_der())? else { continue };
        ensure!(
            list.is_signed_by(key),
            "a revocation list does not verify: it needs its CA's signature, without SHA-1 or SHA-3"
        );
        (has_one, issuer) = (true, issuer.add_revocation_list(list.as_der())?);
    }
    ensure!(has_one || !needs_one, "it holds no revocation list of this CA");
    Ok(issuer)
}

#[cfg(not(feature = "aws-lc"))]
fn with_lists(issuer: Issuer, file: &[u8], needs_one: bool) -> Result<Issuer> {
    let has_one = needs_one || pem_files::labels(file).iter().any(|label| label == "X509 CRL");
    ensure!(!has_one, "this build checks no revocation lists: build it with the `aws-lc` feature");
    Ok(issuer)
}
