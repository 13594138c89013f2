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
    pub(super) fn open(args: &Issue) -> Result<Self> {
        let [name, key_name] = [&args.ca_cert, &args.ca_key].map(|path| input::name(path));
        let file = pem_files::read(&args.ca_cert)?;
        let chain = Chain::from_file_contents(&file).context(name.clone())?;
        let key = pem_files::read_private_key(&args.ca_key, args.passphrase_file.as_deref())?;
        let signer = Signer::new(&key).context(key_name.clone())?;

        let issuer = chain.issuer(&signer.public_key, clock::now());
        let mut issuer = issuer
            .with_context(|| {
                format!("{key_name}: it is not the key of {name}, or that has a compressed point")
            })?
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
        let own_end = issuer.validity().end;
        if (clock::now()..clock::now() + 86_400 * u64::from(args.days)).contains(&own_end) {
            note(format!(
                "warning: the CA's own certificate expires first, at {}",
                clock::date(own_end)
            ));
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

/// Adds the CA's own lists in a file, which may have those of other CAs too.
#[cfg(feature = "aws-lc")]
fn with_lists(issuer: Issuer, file: &[u8], needs_one: bool) -> Result<Issuer> {
    let mut lists = kemtls_ss::RevocationList::all_from_pem(file)?;
    lists.retain(|list| list.is_signed_by(issuer.public_key_der()));
    ensure!(
        !(needs_one && lists.is_empty()),
        "it holds no revocation list that this CA has signed"
    );
    Ok(lists.iter().try_fold(issuer, |issuer, list| issuer.add_revocation_list(list.as_der()))?)
}

#[cfg(not(feature = "aws-lc"))]
fn with_lists(issuer: Issuer, file: &[u8], needs_one: bool) -> Result<Issuer> {
    let has_one = needs_one || pem_files::labels(file).iter().any(|label| label == "X509 CRL");
    ensure!(!has_one, "this build checks no revocation lists: build it with the `aws-lc` feature");
    Ok(issuer)
}
