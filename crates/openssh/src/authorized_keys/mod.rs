//! The `authorized_keys` file, as in sshd(8).

mod diagnosis;
mod expiry;
mod line;
mod options;
mod selection;
mod skipped;

use mkem::PublicKey;

use self::diagnosis::Diagnosis;
use self::line::Line;
pub(crate) use self::line::starts_with_other_type;
use self::options::Options;
pub use self::selection::Selection;
pub(crate) use self::selection::key_id;
pub use self::skipped::{SkipReason, Skipped};
use crate::Error;

const MAX_HUGE_EXPONENTS: usize = 16;

/// The keys of an `authorized_keys` file, with their options.
///
/// A line that sshd would ignore grants nothing here either, and never spoils another.
///
/// ```
/// use std::time::SystemTime;
/// use tacita_openssh::{AuthorizedKeys, Origin, SkipReason};
///
/// let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFhmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZmZm";
/// let file = format!("from=\"10.0.0.0/8\",no-pty {key}\n");
/// let select = |address: [u8; 4]| {
///     let origin = Origin::address(address.into());
///     AuthorizedKeys::parse(file.as_bytes()).map(|keys| keys.select(&origin, SystemTime::now()))
/// };
///
/// assert_eq!(select([10, 1, 2, 3])?.options(), b"no-pty");
/// assert_eq!(select([192, 0, 2, 1])?.skipped()[0].reason, SkipReason::WrongOrigin);
/// # Ok::<(), tacita_openssh::Error>(())
/// ```
#[derive(Debug)]
pub struct AuthorizedKeys {
    entries: Vec<Entry>,
    skipped: Vec<Skipped>,
}

#[derive(Debug)]
struct Entry {
    line: usize,
    key: PublicKey,
    options: Options,
}

impl AuthorizedKeys {
    /// The longest file, in bytes. It has room for 65,536 RSA-4096 keys.
    pub const MAX_LEN: usize = 64 << 20;

    /// The most lines in a file, with blank ones and comments.
    pub const MAX_LINES: usize = 1 << 18;

    /// Reads a file's contents.
    ///
    /// # Errors
    /// [`Error::FileTooLarge`] or [`Error::TooManyLines`].
    pub fn parse(contents: &[u8]) -> Result<Self, Error> {
        if contents.len() > Self::MAX_LEN {
            return Err(Error::FileTooLarge);
        }
        let lines: Vec<_> =
            contents.split_inclusive(|&byte| byte == b'\n').take(Self::MAX_LINES + 1).collect();
        if lines.len() > Self::MAX_LINES {
            return Err(Error::TooManyLines);
        }

        let (mut entries, mut skipped) = (Vec::with_capacity(lines.len()), Vec::new());
        let mut diagnosis = Diagnosis::default();
        let mut huge_exponents = 0..MAX_HUGE_EXPONENTS;
        let mut rest = lines.as_slice();
        while let Some(text) = rest.split_off_first() {
            let line = lines.len() - rest.len();
            let reason = match Line::parse(text) {
                // OpenSSL refuses such an exponent over 3072 bits. Below, each costs milliseconds.
                Ok(Some(Line { key, .. }))
                    if line::has_huge_exponent(&key)
                        && (key.bits() > 3072 || huge_exponents.next().is_none()) =>
                {
                    Some(SkipReason::HugeExponent)
                }
                Ok(Some(Line { key, options, comment })) => {
                    entries.push(Entry { line, key, options });
                    diagnosis.of_comment(comment)
                }
                Ok(None) => diagnosis.of_blank(text),
                Err(reason) => diagnosis.of_failure(reason, text, rest),
            };
            skipped.extend(reason.map(|reason| Skipped { line, reason }));
        }
        Ok(Self { entries, skipped })
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &PublicKey> {
        self.entries.iter().map(|entry| &entry.key)
    }

    /// Skips each line whose key has a fault. `faults` is in the order of [`Self::keys`].
    pub(crate) fn skip(&mut self, faults: Vec<Option<SkipReason>>) {
        let mut faults = faults.into_iter();
        self.sift(|_| faults.next().flatten());
    }

    fn sift(&mut self, mut fault: impl FnMut(&Entry) -> Option<SkipReason>) {
        self.entries.retain(|entry| {
            let Some(reason) = fault(entry) else { return true };
            self.skipped.push(Skipped { line: entry.line, reason });
            false
        });
    }
}
