//! Keys and certificates in files, as OpenSSL writes and reads them.

use std::iter;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tacita_core::Secret;
use tacita_core::pem::{self, Block, UnlockError};

use crate::files::{self, Readers};
use crate::input;

/// Room for 30,000 public keys.
const MAX_FILE_LEN: usize = 1 << 26;

/// The DER of each block with this label, or of the file itself. There is at least one.
pub(crate) fn read_all(path: &Path, label: &str) -> Result<Vec<Vec<u8>>> {
    let blocks = pem::decode_all(&input::read(path, MAX_FILE_LEN)?, &[label]);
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
    let file = input::read(path, MAX_FILE_LEN)?;
    let unlock = || {
        let Some(mut block) = Block::private_key(&file).context("its PEM block is damaged")? else {
            bail!("it holds no private key: is it the right file?");
        };
        let given = iter::once_with(|| match passphrase_file {
            Some(file) => input::read_passphrase(file),
            None => input::ask_passphrase(path).context("it is encrypted: give --passphrase-file"),
        });
        pem::try_passphrases(
            |passphrase| Ok(block.unlock(passphrase)?),
            |error| error.downcast_ref() == Some(&UnlockError::PassphraseRequired),
            given,
        )?;
        Ok(block.contents)
    };
    unlock().with_context(|| input::name(path))
}

/// Writes one block to a file, or returns its lines if the path is `-`. Only a file with one block of the
/// same kind is replaced.
pub(crate) fn write(path: &Path, label: &str, der: &[u8]) -> Result<Vec<String>> {
    let text = pem::encode(label, der);
    if input::is_stdin(path) {
        return Ok(text.lines().map(String::from).collect());
    }
    let is_same_kind = |file: Secret<Vec<u8>>| {
        file.is_empty()
            || matches!(Block::find(&file, |_| true).as_deref(), Ok([only]) if only.label == label)
    };
    if !(path.is_file() && input::read(path, MAX_FILE_LEN).is_ok_and(is_same_kind)) {
        files::ensure_absent(path)?;
    }
    files::replace(path, text.as_bytes(), Readers::Anyone)?;
    Ok(Vec::new())
}
