//! Where a publisher's texts come from.

use ovuf::set::Rules;
use tacita_core::Secret;

use crate::error::{Error, Result};

/// A stream of texts to publish. Every [`Iterator`] over strings or bytes is one, and [`Fallible`] makes
/// one of an iterator that can fail. [`Labelled`] makes one of pairs.
///
/// A reader of files can implement it to refuse input that looks wrong, and to say on which line.
#[diagnostic::on_unimplemented(
    note = "give an iterator over strings or bytes, such as `list.iter()` or `Fallible(file.lines())`"
)]
pub trait Texts {
    /// Hears the set's rules and whether it has labels, before the first text. Returns whether these texts
    /// bring labels.
    ///
    /// # Errors
    /// Any.
    fn start(&mut self, rules: Rules, has_labels: bool) -> Result<bool> {
        let _ = (rules, has_labels);
        Ok(false)
    }

    /// The next text, before any rule, or `None` at the end.
    ///
    /// # Errors
    /// Any, such as one from [`Error::other`]. Nothing is published then.
    fn next_text(&mut self) -> Result<Option<Secret<Vec<u8>>>>;

    /// The label of the last text, if they bring labels. It is asked for once.
    fn label(&mut self) -> Secret<Vec<u8>> {
        Secret::default()
    }

    /// Hears whether the set's rules made an item of the last text, or why it or its label was refused. A shard's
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

/// Texts that each come with a label: a few bytes that a client gets if it finds the item.
///
/// ```no_run
/// use tacita_set::publisher::{Labelled, Publisher};
///
/// let trees = [("ash", "Fraxinus"), ("oak", "Quercus")];
/// Publisher::new("key", "www/trees").publish(Labelled::new(trees))?;
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[derive(Debug)]
pub struct Labelled<I> {
    pairs: I,
    label: Secret<Vec<u8>>,
}

impl<I> Labelled<I> {
    /// Takes pairs of a text and its label.
    pub fn new(pairs: impl IntoIterator<IntoIter = I>) -> Self {
        Self { pairs: pairs.into_iter(), label: Secret::default() }
    }
}

impl<I: Iterator<Item = (T, L)>, T: AsRef<[u8]>, L: AsRef<[u8]>> Texts for Labelled<I> {
    fn start(&mut self, _: Rules, _: bool) -> Result<bool> {
        Ok(true)
    }

    fn next_text(&mut self) -> Result<Option<Secret<Vec<u8>>>> {
        Ok(self.pairs.next().map(|(text, label)| {
            self.label = Secret::new(label.as_ref().into());
            Secret::new(text.as_ref().into())
        }))
    }

    fn label(&mut self) -> Secret<Vec<u8>> {
        std::mem::take(&mut self.label)
    }
}
