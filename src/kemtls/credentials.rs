//! Keys, certificates and CAs, from their files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kemtls_ss::{Identity, PrivateKey, PublicKey, Verify};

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
        let (chain, name) = (pem_files::read_all(path, "CERTIFICATE")?, input::name(path));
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

/// Each key in a file of them. They are parsed one at a time, since each then holds its matrix.
pub(super) fn public_keys(path: &Path) -> Result<impl Iterator<Item = Result<PublicKey>>> {
    let (blocks, name) = (pem_files::read_all(path, "PUBLIC KEY")?, input::name(path));
    let parse = move |(der, number): (Vec<u8>, u32)| {
        PublicKey::from_spki_der(&der).with_context(|| format!("{name}: key {number}"))
    };
    Ok(blocks.into_iter().zip(1..).map(parse))
}

pub(super) fn public_key(path: &Path) -> Result<PublicKey> {
    let mut keys = public_keys(path)?;
    let key = keys.next().context("there is no key")??;
    ensure!(keys.next().is_none(), "{}: it holds more than one key", input::name(path));
    Ok(key)
}

/// Trusts what these CAs have certified: a server of this name, or else any client.
#[cfg(feature = "aws-lc")]
pub(super) fn authorities(path: &Path, server: Option<&str>) -> Result<impl Verify + use<>> {
    use kemtls_ss::Authorities;

    let roots = pem_files::read_all(path, "CERTIFICATE")?;
    let authorities = server.map_or_else(
        || Authorities::for_clients(&roots),
        |name| Authorities::for_server(&roots, name),
    );
    authorities.with_context(|| input::name(path))
}

#[cfg(not(feature = "aws-lc"))]
pub(super) fn authorities(_: &Path, _: Option<&str>) -> Result<impl Verify + use<>> {
    Err::<kemtls_ss::AllowList, _>(anyhow::anyhow!(
        "this build checks no certificates: build it with the `aws-lc` feature"
    ))
}
