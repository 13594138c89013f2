//! Keys, certificates and CAs, from their files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kemtls_ss::{AllowList, Error, Identity, PrivateKey, PublicKey, Verify, certificates_from_pem};

use crate::{input, pem_files};

/// One identity for each key. A certificate goes with the key that it is for, wherever it was named.
pub(super) fn identities(
    keys: &[PathBuf],
    chains: &[PathBuf],
    passphrase_file: Option<&Path>,
) -> Result<Vec<Identity>> {
    let mut identities = Vec::new();
    for path in keys {
        let der = pem_files::read_private_key(path, passphrase_file)?;
        identities.push((
            Identity::new(PrivateKey::from_pkcs8_der(&der).with_context(|| input::name(path))?),
            false,
        ));
    }
    for path in chains {
        let (chain, name) = (load(path, |file| certificates_from_pem(file))?, input::name(path));
        let key = PublicKey::from_certificate_unchecked(&chain[0]).with_context(|| name.clone())?;
        let Some(place) = identities
            .iter()
            .position(|(identity, has_chain)| !has_chain && *identity.public_key() == key)
        else {
            bail!("{name}: its first certificate is for no --key that still lacks one");
        };
        let identity = identities.remove(place).0.with_chain(chain).context(name)?;
        identities.insert(place, (identity, true));
    }
    Ok(identities.into_iter().map(|(identity, _)| identity).collect())
}

pub(super) fn allow_list(path: &Path) -> Result<AllowList> {
    load(path, |file| AllowList::from_pem(file))
}

pub(super) fn public_key(path: &Path) -> Result<PublicKey> {
    load(path, |file| PublicKey::from_spki_pem(file))
}

/// Trusts what these CAs have certified and not revoked: a server of this name, or else any client.
#[cfg(feature = "aws-lc")]
pub(super) fn authorities(
    path: &Path,
    lists: &[PathBuf],
    server: Option<&str>,
) -> Result<impl Verify + use<>> {
    use kemtls_ss::{Authorities, RevocationList};

    let mut authorities = load(path, |file| {
        let roots = certificates_from_pem(file)?;
        let authorities = match server {
            Some(name) => Authorities::for_server(&roots, name),
            None => Authorities::for_clients(&roots),
        };
        Ok(authorities?.revoking(RevocationList::all_from_pem(file)?))
    })?;
    for path in lists {
        let lists = load(path, |file| RevocationList::all_from_pem(file))?;
        anyhow::ensure!(
            !lists.is_empty(),
            "{}: it has no \"BEGIN X509 CRL\": is it the right file?",
            input::name(path)
        );
        authorities = authorities.revoking(lists);
    }
    Ok(authorities)
}

#[cfg(not(feature = "aws-lc"))]
pub(super) fn authorities(_: &Path, _: &[PathBuf], _: Option<&str>) -> Result<impl Verify + use<>> {
    Err::<AllowList, _>(anyhow::anyhow!(
        "this build checks no certificates: build it with the `aws-lc` feature"
    ))
}

/// Parses a file, and names it in any error.
fn load<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, Error>) -> Result<T> {
    parse(&pem_files::read(path)?).with_context(|| input::name(path))
}
