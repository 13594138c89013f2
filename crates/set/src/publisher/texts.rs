//! Where a publisher's texts come from.

use ovuf::set::Rules;
use tacita_core::Secret;

use crate::error::{Error, Result};

/// A stream of texts to publish. Every [`Iterator`] over strings or bytes is one, and [`Fallible`] makes
/// one of an iterator that can fail.
///
/// A reader of files can implement it to refuse input that looks wrong, and to say on which line.
#[diagnostic::on_unimplemented(
    note = "give an iterator over strings or bytes, such as `list.iter()` or `Fallible(file.lines())`"
)]
pub trait Texts {
    /// The next text, before any rule, or `None` at the end.
    ///
    /// # Errors
    /// Any, such as one from [`Error::other`]. Nothing is published then.
    fn next_text(&mut self) -> Result<Option<Secret<Vec<u8>>>>;

    /// Hears whether the set's rules made an item of the last text, or why they refused it. A shard's
    /// source hears only of the texts in its share.
    ///
    /// # Errors
    /// Any. If the rules refused the text, publishing fails whatever this returns.
    fn review(&mut self, rules: Rules, text: &[u8], made: Result<bool, ovuf::Error>) -> Result<()> {
        let _ = (rules, text, made);
        Ok(())
    }

    /// Judges the texts as a whole, after the last and before anything is published.
    ///
    /// # Errors
    /// Any.
    fn finish(&mut self, rules: Rules) -> Result<()> {
        let _ = rules;
        Ok(())
    }
}

/// Texts from an iterator of results, such as [`BufRead::lines`](std::io::BufRead::lines). At the first
/// error nothing is published, where skipping it would publish part of a list as if it were all.
///
/// Texts are taken as they are. If a file may start with a byte-order mark, drop it first.
#[derive(Debug)]
pub struct Fallible<I>(pub I);

impl<I: Iterator<Item: AsRef<[u8]>>> Texts for I {
    fn next_text(&mut self) -> Result<Option<Secret<Vec<u8>>>> {
        Ok(self.next().map(|text| Secret::new(text.as_ref().into())))
    }
}

impl<I, T, E> Texts for Fallible<I>
where
    I: Iterator<Item = Result<T, E>>,
    T: AsRef<[u8]>,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    fn next_text(&mut self) -> Result<Option<Secret<Vec<u8>>>> {
        self.0.next().transpose().map_err(Error::other)?.into_iter().next_text()
    }
}
