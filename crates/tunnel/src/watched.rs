//! Something that is read from files, and read again when they change.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tacita_system::files;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout};

/// Files are looked at so often, and are read once they have looked the same twice. One that is still being written
/// may be a sound list with half of its clients.
const PACE: Duration = Duration::from_millis(500);
/// A read that has failed is tried again so often, even if the files look the same.
const RETRY: Duration = Duration::from_secs(5);

/// Files, and how to read them.
pub struct Watched<T> {
    paths: Arc<[PathBuf]>,
    read: Arc<Mutex<Read<T>>>,
    /// How the files looked when they were last read.
    seen: Stamps,
    /// When that read failed and why, if it did.
    failure: Option<(Instant, String)>,
}

type Read<T> = dyn FnMut() -> Result<T, String> + Send;
type Stamps = Vec<Option<String>>;

impl<T: Send + 'static> Watched<T> {
    /// Reads them for the first time. Any that is no regular file never counts as changed.
    pub fn open<E: Display>(
        paths: impl IntoIterator<Item = PathBuf>,
        mut read: impl FnMut() -> Result<T, E> + Send + 'static,
    ) -> Result<(T, Self), E> {
        let paths: Arc<[_]> = paths.into_iter().filter(|path| path.is_file()).collect();
        let (seen, first) = (stamps(&paths), read()?);
        let read = Arc::new(Mutex::new(move || read().map_err(|error| format!("{error:#}"))));
        Ok((first, Self { paths, read, seen, failure: None }))
    }

    /// Waits for a change or a request, and reads. A failure is told once, until the files change again.
    pub(crate) async fn next(&mut self, requests: &mut watch::Receiver<()>) -> Result<T, String> {
        let mut earlier = self.seen.clone();
        loop {
            let is_asked = timeout(PACE, requests.changed()).await.is_ok();
            let paths = Arc::clone(&self.paths);
            let now =
                spawn_blocking(move || stamps(&paths)).await.map_err(|error| error.to_string())?;
            let is_steady = std::mem::replace(&mut earlier, now.clone()) == now;
            let is_news = is_asked || now != self.seen;
            let is_due = self.failure.as_ref().is_some_and(|(time, _)| time.elapsed() >= RETRY);
            if !(is_asked || is_steady && (is_news || is_due)) {
                continue;
            }

            let (paths, read) = (Arc::clone(&self.paths), Arc::clone(&self.read));
            let reading = spawn_blocking(move || {
                (read.lock().unwrap_or_else(PoisonError::into_inner)(), stamps(&paths))
            });
            let (result, after) = reading.await.map_err(|error| error.to_string())?;
            if after != now {
                continue;
            }
            self.seen = now;
            let failure = result.as_ref().err().map(|cause| (Instant::now(), cause.clone()));
            let earlier_cause =
                std::mem::replace(&mut self.failure, failure).map(|(_, cause)| cause);
            if is_news || result.as_ref().err() != earlier_cause.as_ref() {
                return result;
            }
        }
    }
}

fn stamps(paths: &[PathBuf]) -> Stamps {
    paths.iter().map(|path| files::stamp(path)).collect()
}

impl<T> fmt::Debug for Watched<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watched").field(&self.paths).finish()
    }
}
