//! A runtime for code that blocks.

use tokio::runtime::Builder;

use crate::error::{Error, ErrorKind, Result};

/// It has no thread: those that wait on it drive it. It is `None` only while it is being dropped.
pub(super) struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub(super) fn new() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        Ok(Self(Some(runtime.map_err(|error| Error::from(error).at("cannot start threads"))?)))
    }

    pub(super) fn wait_for<T, E: From<Error>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.0.as_ref().ok_or_else(|| Error::from(ErrorKind::OutOfTurn))?.block_on(work)
    }
}

/// Tokio panics if an async task drops a runtime in the usual way, which waits for its threads.
impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
