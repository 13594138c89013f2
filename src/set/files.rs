//! The files that arguments name. The library could open them itself, but for `-`.

use std::path::Path;

use anyhow::{Context, Result};
use tacita_set::keys::{self, KeyRing, PublisherKey};
use tacita_set::server::Tokens;

use crate::input;

pub(super) fn ring(path: &Path) -> Result<KeyRing> {
    read(path, keys::MAX_FILE_LEN, KeyRing::from_file_contents)
}

pub(super) fn publisher_key(path: &Path) -> Result<PublisherKey> {
    read(path, keys::MAX_FILE_LEN, PublisherKey::from_file_contents)
}

pub(super) fn tokens(path: &Path) -> Result<Tokens> {
    read(path, Tokens::MAX_FILE_LEN, Tokens::from_file_contents)
}

fn read<T>(
    path: &Path,
    limit: usize,
    parse: fn(&[u8]) -> Result<T, tacita_set::Error>,
) -> Result<T> {
    parse(&input::read(path, limit)?).with_context(|| input::name(path))
}
