//! Asking for a passphrase only when a key needs one.

use alloc::vec::Vec;

use crate::Secret;

/// How often to ask a person for one key's passphrase, as ssh does.
pub const PASSPHRASE_PROMPTS: usize = 3;

/// Calls `open` without a passphrase, and then with each of `passphrases`, for as long as `wants_another`
/// says that its error is about the passphrase.
///
/// A passphrase is taken only when it is needed, so the iterator may prompt a person or read a file.
///
/// ```
/// use tacita_core::{Secret, pem};
///
/// let open = |passphrase: Option<&[u8]>| match passphrase {
///     Some(b"sesame") => Ok("the key"),
///     _ => Err("locked"),
/// };
/// let typed = ["barley", "sesame"].map(|word| Ok(Secret::new(word.into())));
/// assert_eq!(pem::try_passphrases(open, |error| *error == "locked", typed), Ok("the key"));
/// ```
///
/// # Errors
/// The last error of `open`, or the first among `passphrases`.
pub fn try_passphrases<T, E>(
    mut open: impl FnMut(Option<&[u8]>) -> Result<T, E>,
    wants_another: impl Fn(&E) -> bool,
    passphrases: impl IntoIterator<Item = Result<Secret<Vec<u8>>, E>>,
) -> Result<T, E> {
    let (mut result, mut passphrases) = (open(None), passphrases.into_iter());
    while result.as_ref().is_err_and(&wants_another)
        && let Some(passphrase) = passphrases.next()
    {
        result = open(Some(&passphrase?));
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result, and how many of `typed` were asked for.
    fn run(
        needed: Option<&[u8]>,
        typed: &[Result<&str, &'static str>],
    ) -> (Result<(), &'static str>, usize) {
        let open = |given: Option<&[u8]>| match given {
            Some(b"fatal") => Err("damaged"),
            _ if given == needed => Ok(()),
            _ => Err("locked"),
        };
        let mut unused = typed.iter();
        let passphrases = unused.by_ref().map(|word| word.map(|word| Secret::new(word.into())));
        let result = try_passphrases(open, |error| *error == "locked", passphrases);
        (result, typed.len() - unused.len())
    }

    #[test]
    fn it_asks_only_while_another_passphrase_could_help() {
        assert_eq!(run(None, &[Ok("a")]), (Ok(()), 0));
        assert_eq!(run(Some(b"b"), &[Ok("a"), Ok("b"), Ok("c")]), (Ok(()), 2));
        assert_eq!(run(Some(b"b"), &[Ok("a")]), (Err("locked"), 1));
        assert_eq!(run(Some(b"b"), &[Ok("fatal"), Ok("b")]), (Err("damaged"), 1));
        assert_eq!(run(Some(b"b"), &[Err("no terminal"), Ok("b")]), (Err("no terminal"), 1));
    }
}
