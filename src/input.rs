//! Reading files and passphrases. Everything read may be a secret, and is wiped.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tacita_core::{Secret, text};

const MAX_PASSPHRASE_FILE_LEN: usize = 1 << 16;

pub(crate) fn ensure_one_stdin<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    ensure!(
        paths.filter(|path| is_stdin(path)).count() <= 1,
        "only one file can be `-`, for stdin"
    );
    Ok(())
}

/// What to call `path` in a message.
pub(crate) fn name(path: &Path) -> String {
    if is_stdin(path) { "stdin".into() } else { path.display().to_string() }
}

/// A file, or stdin.
pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Reads a whole file of at most `limit` bytes, which is a multiple of 1024.
pub(crate) fn read(path: &Path, limit: usize) -> Result<Secret<Vec<u8>>> {
    let contents = open(path).and_then(|source| read_up_to(source, limit + 1));
    let contents = contents.with_context(|| crate::files::cannot_read(path))?;
    ensure!(
        contents.len() <= limit,
        "{}: it is over the limit of {} KiB: is it the right file?",
        name(path),
        limit / 1024
    );
    Ok(contents)
}

/// The file's first line, without a byte-order mark or a line end.
pub(crate) fn read_passphrase(path: &Path) -> Result<Secret<Vec<u8>>> {
    let text = text::decode(&read(path, MAX_PASSPHRASE_FILE_LEN)?);
    Ok(text.iter().copied().take_while(|byte| !matches!(byte, b'\r' | b'\n')).collect())
}

/// The words of each line that has any, after the line's number. A word that starts with `#` ends a line.
pub(crate) fn rows(
    text: &[u8],
) -> impl Iterator<Item = (usize, impl Iterator<Item = &[u8]>)> + Clone {
    let line_end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    let rows = text.split(move |&byte| byte == line_end).map(|line| {
        let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.take_while(|word| !word.starts_with(b"#"))
    });
    (1..).zip(rows).filter(|(_, words)| words.clone().next().is_some())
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

/// The buffer grows by hand, since a `Vec` would leave its earlier contents behind.
fn read_up_to(mut source: impl Read, limit: usize) -> io::Result<Secret<Vec<u8>>> {
    let mut contents = Secret::new(Vec::new());
    loop {
        let room = (2 * contents.len()).max(1 << 14).min(limit);
        let mut larger = Secret::new(Vec::with_capacity(room));
        larger.extend_from_slice(&contents);
        source.by_ref().take((room - contents.len()) as u64).read_to_end(&mut larger)?;
        contents = larger;
        if contents.len() < room || room == limit {
            return Ok(contents);
        }
    }
}
