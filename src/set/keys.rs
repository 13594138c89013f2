//! The publisher's key files. Each line is a label, a space, and a key in Base64.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64ct::{Base64, Encoding};
use ovuf::PrivateKey;
use ovuf::set::{SigningKey, VerifyingKey};
use serde_json::json;
use tacita_core::{Prg, Secret, text};

use crate::files::{self, Readers};
use crate::input;
use crate::output::{Report, note};

/// Room for 900 keys.
const MAX_FILE_LEN: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
struct Kind {
    label: &'static str,
    file: &'static str,
}

const SECRET: Kind = Kind { label: "tacita-set-secret-key", file: "KEY" };
const SIGNING: Kind = Kind { label: "tacita-set-secret-signing-key", file: "KEY.sign" };
const PUBLIC: Kind = Kind { label: "tacita-set-public-key", file: "KEY.pub" };

pub(super) fn generate(path: &Path, rng: &mut Prg) -> Result<Report> {
    let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));
    let [signing, public] = [".sign", ".pub"].map(|suffix| files::with_suffix(path, suffix));
    files::create_all(&[
        (path, &line(SECRET, &key.to_bytes()), Readers::Owner),
        (&signing, &line(SIGNING, &signer.to_bytes()), Readers::Owner),
        (&public, &line(PUBLIC, &signer.verifying_key().to_bytes()), Readers::Anyone),
    ])?;
    let [key, signing, public] = [path, &signing, &public].map(input::name);
    note(format!(
        "wrote {key} for query servers, {signing} for you alone, and {public} for clients"
    ));
    Ok(Report::done(json!({ "key": key, "signing_key": signing, "public_key": public })))
}

/// Every key that the publisher still answers for, oldest first. There is at least one.
pub(super) fn ring(path: &Path) -> Result<Vec<PrivateKey>> {
    read(path, SECRET, PrivateKey::from_bytes)
}

/// A ring that is known to take one more key. It grows in place, so that no kill leaves a copy of it.
pub(super) struct OpenRing<'a> {
    path: &'a Path,
}

impl<'a> OpenRing<'a> {
    pub(super) fn new(path: &'a Path, key: &PrivateKey) -> Result<Self> {
        addition(path, key)?;
        let ring = Self { path };
        ring.open()?;
        Ok(ring)
    }

    /// Opens the file anew: an editor may have put another in its place while the set was built.
    pub(super) fn append(self, key: &PrivateKey) -> Result<()> {
        // Two sets may share the ring.
        let _lock = files::lock(&files::with_suffix(self.path, ".sign"))?;
        let mut file = self.open()?;
        let (addition, len) = (addition(self.path, key)?, file.metadata()?.len());
        let written = file.write_all(&addition).and_then(|()| file.sync_all());
        written
            .inspect_err(|_| _ = file.set_len(len))
            .with_context(|| files::cannot_write(self.path))
    }

    fn open(&self) -> Result<File> {
        File::options().append(true).open(self.path).with_context(|| files::cannot_write(self.path))
    }
}

/// What adds a key to a ring as it is now.
fn addition(path: &Path, key: &PrivateKey) -> Result<Secret<Vec<u8>>> {
    let (name, old) = (path.display(), input::read(path, MAX_FILE_LEN)?);
    let line_end: &[u8] = if old.ends_with(b"\n") { b"" } else { b"\n" };
    let addition = Secret::new([line_end, &line(SECRET, &key.to_bytes())].concat());
    let new = Secret::new([old.as_slice(), &addition].concat());
    ensure!(new.len() <= MAX_FILE_LEN, "{name}: it is full: delete its first lines");
    let count = |file| parse(file, SECRET, PrivateKey::from_bytes).map(|keys| keys.len());
    let before = count(&old).with_context(|| name.to_string())?;
    ensure!(
        count(&new).is_ok_and(|after| after == before + 1),
        "{name}: it cannot take another line: save it as UTF-8, with LF or CRLF"
    );
    Ok(addition)
}

/// The signing key that is beside `key`.
pub(super) fn signer(key: &Path) -> Result<SigningKey> {
    only(&files::with_suffix(key, ".sign"), SIGNING, SigningKey::from_bytes)
}

pub(super) fn verifier(path: &Path) -> Result<VerifyingKey> {
    only(path, PUBLIC, VerifyingKey::from_bytes)
}

fn only<T>(path: &Path, kind: Kind, decode: fn(&[u8]) -> Result<T, ovuf::Error>) -> Result<T> {
    let Ok([key]) = <[T; 1]>::try_from(read(path, kind, decode)?) else {
        bail!("{}: it holds more than one key", input::name(path));
    };
    Ok(key)
}

fn read<T>(path: &Path, kind: Kind, decode: fn(&[u8]) -> Result<T, ovuf::Error>) -> Result<Vec<T>> {
    parse(&input::read(path, MAX_FILE_LEN)?, kind, decode).with_context(|| input::name(path))
}

fn parse<T>(
    file: &[u8],
    kind: Kind,
    decode: fn(&[u8]) -> Result<T, ovuf::Error>,
) -> Result<Vec<T>> {
    let text = text::decode(file);
    let lines = input::rows(&text);
    // Sized once, so that no key is left behind by a move.
    let mut keys = Vec::with_capacity(lines.clone().count());
    for (number, mut words) in lines {
        let label = words.next().unwrap_or_default();
        match [SECRET, SIGNING, PUBLIC].iter().find(|kind| kind.label.as_bytes() == label) {
            Some(found) if *found == kind => {}
            Some(found) => bail!("it is a {} file, where {} is needed", found.file, kind.file),
            None => bail!("line {number}: it is not a key from `tacita set keygen`"),
        }
        let mut buffer = Secret::new([0; 64]);
        let bytes = Base64::decode(words.next().unwrap_or_default(), &mut *buffer).ok();
        let key = bytes.context("it is not Base64").and_then(|bytes| Ok(decode(bytes)?));
        keys.push(key.with_context(|| format!("line {number}: the key is damaged"))?);
    }
    ensure!(!keys.is_empty(), "it holds no key: make one with `tacita set keygen`");
    Ok(keys)
}

fn line(kind: Kind, key: &[u8]) -> Secret<Vec<u8>> {
    let encoded = Secret::new(Base64::encode_string(key));
    Secret::new([kind.label, " ", &encoded, "\n"].concat().into())
}
