//! Something that was read from files, and is read again when they change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tacita_system::files;
use tokio::sync::Mutex;

use crate::error::{Error, ErrorKind, Result};
use crate::event::{Content, Event, Observer};
use crate::system::offload;

/// A read that has failed is tried again so often, even if the files look the same.
pub(super) const RETRY: Duration = Duration::from_secs(1);

/// What can be read from files.
pub(super) trait Readable: Clone + Send + Sync + 'static {
    fn content(&self) -> Content;

    /// What to go on with, if its files have changed and cannot be read whole.
    fn salvage(self, _paths: &[PathBuf]) -> Self {
        self
    }
}

pub(super) struct Watched<T> {
    /// `None` if the value is for good.
    source: Option<Arc<Source<T>>>,
    state: Mutex<State<T>>,
}

struct Source<T> {
    paths: Vec<PathBuf>,
    read: Box<dyn Fn() -> Result<T> + Send + Sync>,
}

struct State<T> {
    value: T,
    /// What the files looked like just before the last read.
    stamp: Option<String>,
    /// When to try again, if that read failed.
    retry_at: Option<Instant>,
}

impl<T: Readable> Watched<T> {
    pub(super) fn fixed(value: T) -> Self {
        Self { source: None, state: Mutex::new(State { value, stamp: None, retry_at: None }) }
    }

    /// A pipe cannot be read twice, so what comes from one is fixed.
    pub(super) fn new(
        paths: Vec<PathBuf>,
        read: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        let source = Source { paths, read: Box::new(read) };
        let (stamp, value) = (source.stamp(), (source.read)()?);
        let source = stamp.is_some().then(|| source.into());
        Ok(Self { source, state: Mutex::new(State { value, stamp, retry_at: None }) })
    }

    /// The value as the files have it now, so that no request that follows a change gets the old one.
    pub(super) async fn get(&self, observer: &Observer) -> T {
        self.refresh(false, observer).await
    }

    /// Reads the files again if they have changed or if `anyway`, and returns the value.
    async fn refresh(&self, anyway: bool, observer: &Observer) -> T {
        let state = &mut *self.state.lock().await;
        let Some(source) = &self.source else { return state.value.clone() };
        let stamp = source.stamp();
        let is_news = anyway || stamp != state.stamp;
        if is_news || state.retry_at.is_some_and(|time| time <= Instant::now()) {
            let (reader, old, began) = (Arc::clone(source), state.value.clone(), Instant::now());
            let read = offload(move || Ok(reader.read_again(old))).await;
            let (value, error) = read.unwrap_or_else(|error| (state.value.clone(), Some(error)));
            match (&error, source.paths.first()) {
                (None, Some(path)) => observer.tell(Event::Read(path, value.content())),
                (Some(error), _) if is_news => observer.tell(Event::Kept(error)),
                _ => {}
            }
            // Requests wait while a file is read, so a large one is tried less often.
            let retry_at = error.map(|_| Instant::now() + RETRY.max(began.elapsed() * 20));
            *state = State { value, stamp, retry_at };
        }
        state.value.clone()
    }

    /// [Refreshes](Self::refresh) it, and says whether its files could not be read.
    pub(super) async fn is_behind(&self, anyway: bool, observer: &Observer) -> bool {
        self.refresh(anyway, observer).await;
        self.state.lock().await.retry_at.is_some()
    }

    pub(super) fn peek(&mut self) -> &T {
        &self.state.get_mut().value
    }
}

impl<T: Readable> Source<T> {
    fn stamp(&self) -> Option<String> {
        self.paths.iter().map(|path| path.is_file().then(|| files::stamp(path))?).collect()
    }

    fn read_again(&self, old: T) -> (T, Option<Error>) {
        if let Some(path) = self.paths.iter().find(|path| !path.is_file()) {
            let error = Error::caused(ErrorKind::Io, "there is no such file now");
            return (old, Some(error.at(path.display())));
        }
        match (self.read)() {
            Ok(new) => (new, None),
            Err(error) => (old.salvage(&self.paths), Some(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    impl Readable for usize {
        fn content(&self) -> Content {
            Content::Keys(*self)
        }
    }

    #[tokio::test]
    async fn a_read_that_fails_is_tried_again_though_the_file_looks_the_same() {
        let (file, reads) = (tempfile::NamedTempFile::new().unwrap(), AtomicUsize::new(0));
        let read = move || {
            Some(reads.fetch_add(1, Relaxed)).filter(|&n| n != 1).ok_or(ErrorKind::Io.into())
        };
        let (watched, observer) =
            (Watched::new(vec![file.path().into()], read).unwrap(), Observer::default());
        assert_eq!(watched.refresh(true, &observer).await, 0);
        let retry_at = watched.state.lock().await.retry_at.unwrap();
        tokio::time::sleep_until(retry_at.into()).await;
        assert_eq!([watched.get(&observer).await, watched.get(&observer).await], [2, 2]);
    }
}
