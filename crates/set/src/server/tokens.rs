//! The tokens that a server knows.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tacita_core::{Secret, text};
use tacita_system::files;

use super::watched::Readable;
use crate::error::{Error, Result};
use crate::event::Content;
use crate::rows::rows;
use crate::wire::MAX_TOKEN_LEN;
use crate::{labels, system};

const MIN_TOKEN_LEN: usize = 16;

/// The tokens that a server knows, and how many items each may ask about in a period. Clones share them.
#[derive(Clone)]
#[must_use]
pub struct Tokens {
    salt: Arc<Salt>,
    /// By a salted hash of each token. So the table holds no token, and its branches show only which are equal.
    entries: Arc<HashMap<[u8; 32], Entry>>,
}

type Salt = Secret<[u8; 32]>;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Its line in the file, or its place in the list.
    pub(super) number: usize,
    pub(super) quota: u64,
}

impl Tokens {
    /// No file of tokens is longer.
    pub const MAX_FILE_LEN: usize = 1 << 26;

    /// Takes each token with its quota of items. A token should be random.
    ///
    /// # Errors
    /// [`ErrorKind::Malformed`](crate::ErrorKind::Malformed) if there are none, if one has under 16 or over
    /// 1024 bytes, or if two are the same. It gives the token's place, from 1, as its line.
    pub fn new(tokens: impl IntoIterator<Item = (impl AsRef<[u8]>, u64)>) -> Result<Self> {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let rows =
            (1..).zip(&tokens).map(|(number, (token, quota))| (number, token.as_ref(), *quota));
        Self::from_rows(&mut rows.map(Ok))?.unless_empty()
    }

    /// Reads the text of a file that has on each line a token, a space, and its quota. `#` starts a
    /// comment. It is in UTF-8, or in what its byte-order mark says.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if a line has another form.
    pub fn from_file_contents(contents: &[u8]) -> Result<Self> {
        Self::parse(contents)?.unless_empty()
    }

    /// It may be empty, since deleting the last token must take effect too.
    pub(super) fn read(path: &Path) -> Result<Self> {
        Self::parse(&files::read(path, Self::MAX_FILE_LEN)?)
            .map_err(|error| error.at(path.display()))
    }

    pub(super) fn unless_empty(self) -> Result<Self> {
        if self.entries.is_empty() { Err(Error::malformed("it holds no token")) } else { Ok(self) }
    }

    pub(super) fn find(&self, token: &[u8]) -> Option<Entry> {
        self.entries.get(&hash(&self.salt, token)).copied()
    }

    fn parse(contents: &[u8]) -> Result<Self> {
        let text = text::decode(contents);
        let mut parsed = rows(&text).map(|(line, mut words)| {
            let token = words.next().unwrap_or_default();
            let quota = words.next().and_then(|word| str::from_utf8(word).ok()?.parse().ok());
            match (quota, words.next()) {
                (Some(quota), None) => Ok((line, token, quota)),
                _ => Err(fault(line, "give a token, a space, and a number of items")),
            }
        });
        Self::from_rows(&mut parsed)
    }

    fn from_rows(rows: &mut dyn Iterator<Item = Result<(usize, &[u8], u64)>>) -> Result<Self> {
        let (salt, mut entries) = (Arc::new(Secret::new(system::rng()?.bytes())), HashMap::new());
        for row in rows {
            let (number, token, quota) = row?;
            if !(MIN_TOKEN_LEN..=MAX_TOKEN_LEN).contains(&token.len()) {
                let rule = format!(
                    "a token has from {MIN_TOKEN_LEN} to {MAX_TOKEN_LEN} characters: \
                     `openssl rand -hex 16` makes one"
                );
                return Err(fault(number, &rule));
            }
            if entries.insert(hash(&salt, token), Entry { number, quota }).is_some() {
                return Err(fault(number, "an earlier line has this token"));
            }
        }
        Ok(Self { salt, entries: entries.into() })
    }

    /// Those of them that start a line of `contents`, whatever else is wrong with it.
    pub(super) fn still_in(&self, contents: &[u8]) -> Self {
        let text = text::decode(contents);
        let listed =
            rows(&text).map(|(_, mut words)| hash(&self.salt, words.next().unwrap_or_default()));
        let entries = listed.filter_map(|hash| Some((hash, *self.entries.get(&hash)?)));
        Self { salt: Arc::clone(&self.salt), entries: Arc::new(entries.collect()) }
    }
}

impl Readable for Tokens {
    fn content(&self) -> Content {
        Content::Tokens(self.entries.len())
    }

    /// A slip on one line must not keep alive the token that the same edit deleted. But a file with none of
    /// the tokens is more likely the wrong file.
    fn salvage(self, paths: &[PathBuf]) -> Self {
        let file = paths.first().and_then(|path| files::read(path, Self::MAX_FILE_LEN).ok());
        file.and_then(|file| self.still_in(&file).unless_empty().ok()).unwrap_or(self)
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tokens(..)")
    }
}

fn hash(salt: &Salt, token: &[u8]) -> [u8; 32] {
    labels::transcript()
        .absorb(labels::SALT, &**salt)
        .absorb(labels::TOKEN, token)
        .digest(labels::ID)
}

fn fault(line: usize, what: &str) -> Error {
    Error::malformed(what).at(format_args!("line {line}"))
}
