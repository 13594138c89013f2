//! Running a publisher on threads of its own, while the caller's thread feeds it and stays open to signals.
//!
//! Python's iterators are thus advanced only by the thread that brought them, as a database's cursor demands.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;
use std::{mem, thread};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyIterator, PyList, PyTuple};
use tacita_set::publisher::Texts;
use tacita_set::{Error, Rules};

use crate::convert::{Text, bad_item, item, raise, text};

/// A batch ends at so many entries, or at so many bytes.
const BATCH: usize = 4096;
const BATCH_LEN: usize = 1 << 22;
const PULSE: Duration = Duration::from_millis(50);

type Batch = VecDeque<(Text, Option<Text>)>;

/// What the publisher's thread says to the caller's.
enum Call<T> {
    /// It wants a batch from the source at this place. An empty one is the last.
    More(usize, Sender<Batch>),
    Done(Result<T, Error>),
}

/// The caller's end of one iterable.
pub(crate) struct Source<'py> {
    entries: Bound<'py, PyIterator>,
    literal: bool,
    count: usize,
    has_labels: Option<bool>,
}

/// The publisher's end.
pub(crate) struct Feed<T> {
    place: usize,
    calls: Sender<Call<T>>,
    batch: Batch,
    label: Text,
}

/// If a signal or a source raises, this returns at once. `work` then fails at its next call for texts.
pub(crate) fn run<T: Send + 'static, const N: usize>(
    py: Python<'_>,
    mut sources: [Source<'_>; N],
    work: impl FnOnce([Feed<T>; N]) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (calls, mut heard) = channel();
    let feeds = std::array::from_fn(|place| Feed {
        place,
        calls: calls.clone(),
        batch: Batch::new(),
        label: Text::default(),
    });
    thread::Builder::new().spawn(move || {
        // The global pool would not survive a fork.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(Error::other);
        let _ = calls.send(Call::Done(pool.and_then(|pool| pool.install(|| work(feeds)))));
    })?;
    loop {
        py.check_signals()?;
        let heard: &mut Receiver<_> = &mut heard;
        match py.detach(move || heard.recv_timeout(PULSE)) {
            Ok(Call::More(place, reply)) => _ = reply.send(sources[place].batch()?),
            Ok(Call::Done(done)) => return done.map_err(raise),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the publisher panicked"));
            }
        }
    }
}

impl<'py> Source<'py> {
    pub(crate) fn new(entries: &Bound<'py, PyAny>, literal: bool) -> PyResult<Self> {
        Ok(Self { entries: entries.try_iter()?, literal, count: 0, has_labels: None })
    }

    fn batch(&mut self) -> PyResult<Batch> {
        let (mut batch, mut len) = (Batch::new(), 0);
        while batch.len() < BATCH
            && len < BATCH_LEN
            && let Some(entry) = self.entries.next()
        {
            self.entries.py().check_signals()?;
            self.count += 1;
            let Some((item, label)) = self.read(entry?)? else { continue };
            if *self.has_labels.get_or_insert(label.is_some()) != label.is_some() {
                return Err(bad_item(self.count, "either every item has a label, or none has"));
            }
            len += item.len() + label.as_ref().map_or(0, |label| label.len());
            batch.push_back((item, label));
        }
        Ok(batch)
    }

    /// An entry is an item, or a row as `csv` and `sqlite3` give them.
    fn read(&self, entry: Bound<'py, PyAny>) -> PyResult<Option<(Text, Option<Text>)>> {
        let (number, is_row) =
            (self.count, entry.is_instance_of::<PyTuple>() || entry.is_instance_of::<PyList>());
        let fields: Vec<Bound<'_, PyAny>> = if is_row { entry.extract()? } else { vec![entry] };
        let label = match &*fields {
            [] => return Ok(None),
            [_] => None,
            [_, label] if label.is_none() => Some(Text::default()),
            [_, label] if label.is_instance_of::<PyInt>() && !label.is_instance_of::<PyBool>() => {
                Some(text(label.str()?.as_any(), number)?)
            }
            [_, label] => Some(text(label, number)?),
            _ => return Err(bad_item(number, "a row is an item and its label, and this has more")),
        };
        Ok(Some((item(&fields[0], number, self.literal)?, label)))
    }
}

impl<T> Feed<T> {
    fn refill(&mut self) -> Result<(), Error> {
        if self.batch.is_empty() {
            let (reply, replies) = channel();
            // If the caller has gone, the call is dropped and `reply` with it.
            let _ = self.calls.send(Call::More(self.place, reply));
            self.batch = replies.recv().map_err(Error::other)?;
        }
        Ok(())
    }
}

impl<T> Texts for Feed<T> {
    fn start(&mut self, _: Rules, has_labels: bool) -> Result<bool, Error> {
        self.refill()?;
        Ok(self.batch.front().map_or(has_labels, |(_, label)| label.is_some()))
    }

    fn next_text(&mut self) -> Result<Option<Text>, Error> {
        self.refill()?;
        Ok(self.batch.pop_front().map(|(text, label)| {
            self.label = label.unwrap_or_default();
            text
        }))
    }

    fn label(&mut self) -> Text {
        mem::take(&mut self.label)
    }
}
