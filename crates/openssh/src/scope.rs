//! The part of an account that a client asks for, such as one repository of a forge.

use std::fmt;

/// A name that is safe as a program's argument, in a shell's quotes, in a log and below a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Scope(String);

impl Scope {
    pub(crate) const MAX_LEN: usize = 255;

    pub(crate) fn new(text: &str) -> Option<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-./:@_~".contains(c);
        let is_valid = text.len() <= Self::MAX_LEN
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(is_plain)
            && !text.split(['/', ':']).any(|part| part == "..");
        is_valid.then(|| Self(text.into()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_names_are_scopes() {
        for text in ["a", "read:team/.github", "write:~ann/c++_1..2", &"a".repeat(255)] {
            assert!(Scope::new(text).is_some(), "{text}");
        }
        let long = "a".repeat(256);
        for text in ["", "-v", "/a", ".a", "a b", "a\n", "a'", "a$", "é", "a/../b", "a:..", &long]
        {
            assert!(Scope::new(text).is_none(), "{text}");
        }
    }
}
