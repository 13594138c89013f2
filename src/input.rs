//! Reading files and passphrases. Everything read may be a secret, and is wiped.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tacita_core::{Secret, text};
use tacita_system::files;

use crate::failure::usage;

const MAX_PASSPHRASE_FILE_LEN: usize = 1 << 16;

pub(crate) fn ensure_one_stdin<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    ensure!(
        paths.filter(|path| is_stdin(path)).count() <= 1,
        usage("only one file can be `-`, for stdin")
    );
    Ok(())
}

/// What to call `path` in a message.
pub(crate) fn name(path: &Path) -> String {
    if is_stdin(path) { "stdin".into() } else { path.display().to_string() }
}

/// A file, or stdin.
pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(files::cannot_read(path))?))
}

/// Reads a whole file of at most `limit` bytes, which is a multiple of 1024.
pub(crate) fn read(path: &Path, limit: usize) -> Result<Secret<Vec<u8>>> {
    Ok(files::read_from(&mut open(path)?, name(path).as_ref(), limit)?)
}

/// The file's first line, without a byte-order mark or a line end.
pub(crate) fn read_passphrase(path: &Path) -> Result<Secret<Vec<u8>>> {
    let text = text::decode(&read(path, MAX_PASSPHRASE_FILE_LEN)?);
    Ok(text.iter().copied().take_while(|byte| !matches!(byte, b'\r' | b'\n')).collect())
}

/// Asks on the terminal. `None` if nobody is there to ask.
pub(crate) fn ask_passphrase(key: &Path) -> Option<Secret<Vec<u8>>> {
    let prompt = text::escape(&format!("Passphrase for {}: ", name(key)));
    let answer = io::stderr().is_terminal().then(|| rpassword::prompt_password(prompt))?;
    Some(Secret::new(answer.ok()?.into_bytes()))
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}
