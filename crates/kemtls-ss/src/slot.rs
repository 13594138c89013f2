//! A place whose value can be dropped through a shared reference.
//!
//! Connections share a `ServerConfig` and only borrow it, yet each must be able to erase a semi-static key that
//! is over. The lock here is only ever tried, so nothing waits, and it needs no operating system.

#[cfg(target_has_atomic = "ptr")]
#[derive(Debug)]
pub(crate) struct Slot<T>(spin::RwLock<Option<T>>);

#[cfg(target_has_atomic = "ptr")]
impl<T> Slot<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(spin::RwLock::new(Some(value)))
    }

    /// `None` if the value is gone, or going.
    pub(crate) fn with<R>(&self, work: impl FnOnce(&T) -> R) -> Option<R> {
        self.0.try_read()?.as_ref().map(work)
    }

    #[cfg(feature = "std")]
    pub(crate) fn get_mut(&mut self) -> &mut Option<T> {
        self.0.get_mut()
    }

    /// Drops the value, unless it is in use at this moment. Returns whether it is gone.
    pub(crate) fn clear(&self) -> bool {
        // Looking first keeps an empty slot from being locked for writing again and again.
        let is_gone = self.with(|_| ()).is_none();
        is_gone || self.0.try_write().map(|mut value| *value = None).is_some()
    }
}

/// Without atomics, only its owner can drop the value.
#[cfg(not(target_has_atomic = "ptr"))]
#[derive(Debug)]
pub(crate) struct Slot<T>(T);

#[cfg(not(target_has_atomic = "ptr"))]
impl<T> Slot<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value)
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&T) -> R) -> Option<R> {
        Some(work(&self.0))
    }

    pub(crate) fn clear(&self) -> bool {
        false
    }
}
