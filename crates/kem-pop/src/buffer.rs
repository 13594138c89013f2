//! Secret vectors of plain numbers.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

/// Has a fixed length, is wiped when dropped, and cannot be printed.
///
/// A `Secret<Vec<T>>` is wiped with a volatile write for each entry, which takes longer than a proof's
/// arithmetic on it. This is wiped all at once.
#[derive(Clone)]
pub(crate) struct Buffer<T: Copy + Default>(Vec<T>);

impl<T: Copy + Default> Buffer<T> {
    pub(crate) fn zeros(len: usize) -> Self {
        Self(vec![T::default(); len])
    }

    pub(crate) fn concat(parts: &[&[T]]) -> Self {
        Self(parts.concat())
    }

    /// The first `len` entries, with zeros for any that are missing.
    #[inline(always)]
    pub(crate) fn collect(len: usize, entries: impl IntoIterator<Item = T>) -> Self {
        let mut buffer = Self::zeros(len);
        for (place, entry) in buffer.iter_mut().zip(entries) {
            *place = entry;
        }
        buffer
    }
}

impl<T: Copy + Default> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Copy + Default> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Copy + Default> Drop for Buffer<T> {
    fn drop(&mut self) {
        wipe(&mut self.0);
    }
}

#[inline]
pub(crate) fn wipe<T: Copy + Default>(entries: &mut [T]) {
    entries.fill(T::default());
    zeroize::optimization_barrier(entries);
}
