//! Loading the client's private keys.

use std::iter;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use mkem::{Error, MAX_KEY_FILE_LEN, PrivateKey};
use rayon::prelude::*;
use tacita_core::{Secret, pem};

use crate::{input, output};

/// A key, and what it was loaded from.
pub(super) struct Identity {
    pub(super) key: PrivateKey,
    pub(super) file: Secret<Vec<u8>>,
    pub(super) passphrase: Secret<Vec<u8>>,
}

/// Loads each key, unlocking it with `passphrase_file` or, without one, by asking.
pub(super) fn load(paths: &[PathBuf], passphrase_file: Option<&Path>) -> Result<Vec<Identity>> {
    let given = passphrase_file.map(input::read_passphrase).transpose()?;
    let files =
        paths.iter().map(|path| input::read(path, MAX_KEY_FILE_LEN)).collect::<Result<Vec<_>>>()?;

    let progress = output::progress("Loading keys", files.len() as u64);
    let loaded: Vec<_> = (files.par_iter())
        .map(|file| PrivateKey::from_file_contents(file, given.as_deref().map(Vec::as_slice)))
        .inspect(|_| progress.inc(1))
        .collect();
    drop(progress);

    let mut passphrase = given;
    let mut identities = Vec::with_capacity(paths.len());
    for ((path, file), key) in paths.iter().zip(files).zip(loaded) {
        let key = match key {
            Err(Error::PassphraseRequired) => unlock(path, &file, &mut passphrase),
            other => other,
        };
        let key =
            key.map_err(|error| anyhow!("{}: {error}{}", input::name(path), advice(&error)))?;
        identities.push(Identity { key, file, passphrase: passphrase.clone().unwrap_or_default() });
    }
    Ok(identities)
}

/// Tries the passphrase that was typed last, since keys often share one, and then asks.
fn unlock(
    path: &Path,
    file: &[u8],
    typed: &mut Option<Secret<Vec<u8>>>,
) -> Result<PrivateKey, Error> {
    let last = typed.clone();
    let asked = iter::from_fn(|| Some(typed.insert(input::ask_passphrase(path)?).clone()));
    pem::try_passphrases(
        |passphrase| PrivateKey::from_file_contents(file, passphrase),
        Error::wants_passphrase,
        last.into_iter().chain(asked.take(pem::PASSPHRASE_PROMPTS)).map(Ok),
    )
}

fn advice(error: &Error) -> &'static str {
    match error {
        Error::PassphraseRequired => ": give --passphrase-file, or run this on a terminal",
        Error::WrongPassphrase => ": check it with `ssh-keygen -y -f KEY`",
        Error::PublicKeyGiven => ": give the file of the same name without .pub",
        Error::NotAPrivateKey => ": give a file such as ~/.ssh/id_ed25519",
        Error::MalformedKey(_) | Error::InvalidKey(_) => {
            ": the file is damaged, so restore it from a copy"
        }
        Error::UnsupportedEncryption(_) | Error::KeyFileLimit(_) => {
            ": encrypt it afresh with `ssh-keygen -p -f KEY`"
        }
        Error::RsaSize(_) => ": make a new key with `ssh-keygen`",
        _ => "",
    }
}
