//! Keys and certificates in files, as OpenSSL writes and reads them.

use std::iter;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tacita_core::Secret;
use tacita_core::pem::{self, Block, UnlockError};

use crate::files::{self, Readers};
use crate::{input, key_kinds};

/// Room for 30,000 public keys.
const MAX_FILE_LEN: usize = 1 << 26;

pub(crate) const NO_PASSPHRASE: &str = "it is encrypted: give --passphrase-file";

/// A file of certificates, keys or revocation lists, unless it is a container that must be converted first.
pub(crate) fn read(path: &Path) -> Result<Secret<Vec<u8>>> {
    let file = input::read(path, MAX_FILE_LEN)?;
    match key_kinds::container(&file, &labels(&file)) {
        Some(advice) => bail!("{}: {advice}", input::name(path)),
        None => Ok(file),
    }
}

/// That of each block. A file that is not whole PEM has none.
pub(crate) fn labels(file: &[u8]) -> Vec<String> {
    Block::find(file, |_| true).unwrap_or_default().into_iter().map(|block| block.label).collect()
}

/// The DER of each block with this label, or of the file itself. There is at least one.
pub(crate) fn read_all(path: &Path, label: &str) -> Result<Vec<Vec<u8>>> {
    let blocks = pem::decode_all(&read(path)?, &[label]);
    let blocks =
        blocks.with_context(|| format!("{}: a PEM block is damaged", input::name(path)))?;
    ensure!(
        !blocks.is_empty(),
        "{}: it has no \"BEGIN {label}\": is it the right file?",
        input::name(path)
    );
    Ok(blocks.iter().map(|der| der.to_vec()).collect())
}

/// The DER of a file's first private key. Without a passphrase file, it may ask on the terminal.
pub(crate) fn read_private_key(
    path: &Path,
    passphrase_file: Option<&Path>,
) -> Result<Secret<Vec<u8>>> {
    unlock(path, &read(path)?, || match passphrase_file {
        Some(file) => input::read_passphrase(file),
        None => input::ask_passphrase(path).context(NO_PASSPHRASE),
    })
}

/// The same for a file that has been read.
pub(crate) fn unlock(
    path: &Path,
    file: &[u8],
    passphrase: impl FnOnce() -> Result<Secret<Vec<u8>>>,
) -> Result<Secret<Vec<u8>>> {
    let unlock = || {
        let Some(mut block) = Block::private_key(file).context("its PEM block is damaged")? else {
            bail!("it holds no private key: is it the right file?");
        };
        pem::try_passphrases(
            |passphrase| {
                block.unlock(passphrase).map_err(|error| match error {
                    UnlockError::Unsupported(_) => {
                        anyhow!(
                            "{error}: convert it with `openssl pkey -in FILE -aes256 -out FILE.pem`"
                        )
                    }
                    _ => error.into(),
                })
            },
            |error| error.downcast_ref() == Some(&UnlockError::PassphraseRequired),
            iter::once_with(passphrase),
        )?;
        Ok(block.contents)
    };
    unlock().with_context(|| input::name(path))
}

/// Writes PEM to a file, or returns its lines if the path is `-`. A file that has anything in it is replaced only if
/// `is_replaceable` says so.
pub(crate) fn write(
    path: &Path,
    text: &str,
    is_replaceable: impl Fn(&[u8]) -> bool,
) -> Result<Vec<String>> {
    if input::is_stdin(path) {
        return Ok(text.lines().map(String::from).collect());
    }
    let is_same_kind = |file: Secret<Vec<u8>>| file.is_empty() || is_replaceable(&file);
    if !(path.is_file() && input::read(path, MAX_FILE_LEN).is_ok_and(is_same_kind)) {
        files::ensure_absent(path)?;
    }
    files::replace(path, text.as_bytes(), Readers::Anyone)?;
    Ok(Vec::new())
}
