//! Randomness, threads and directories, for the parties that run on an operating system.

use std::env;
use std::path::PathBuf;

use tacita_core::{Prg, Secret};

use crate::error::{Error, ErrorKind, Result};

/// A generator that the system has just seeded. None is kept, so a forked process repeats nothing.
pub(crate) fn rng() -> Result<Prg> {
    let mut seed = Secret::new([0; 32]);
    getrandom::fill(&mut *seed).map_err(|error| {
        Error::caused(ErrorKind::Io, error.to_string()).at("the system has no randomness")
    })?;
    Ok(Prg::new(&seed))
}

/// Runs work that computes or blocks, without holding up the runtime's other tasks.
#[cfg(feature = "net")]
pub(crate) async fn offload<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let work = tacita_kernels::spread::handed_over(work);
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(cancelled)) => Err(Error::caused(ErrorKind::Io, cancelled)),
    }
}

/// The same, unless the work takes less time than it would to wake another thread.
#[cfg(feature = "net")]
pub(crate) async fn offload_unless<T: Send + 'static>(
    is_quick: bool,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if is_quick { work() } else { offload(work).await }
}

/// The directory `tacita`, in the one that an XDG variable names or else in the user's home.
pub(crate) fn own_directory(variable: &str, in_home: &str) -> Result<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let root = named.or_else(|| Some(env::home_dir()?.join(in_home)));
    Ok(root.ok_or_else(|| Error::setting("there is no home directory"))?.join("tacita"))
}

/// Locks a mutex whose value is whole between any two statements, so that a panic cannot spoil it.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
