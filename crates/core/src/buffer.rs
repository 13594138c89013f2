//! The vector that holds secret numbers in bulk.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;
use core::ops::{Deref, DerefMut};

use zeroize::Zeroize;

/// A vector of plain values that is wiped all at once when dropped, and never printed.
///
/// A [`Secret`](crate::Secret) can wrap anything, so it wipes a vector entry by entry. That can take longer
/// than the arithmetic on it. This too leaves its old memory behind if it grows, so size it once.
///
/// ```
/// let mut shares = tacita_core::Buffer::<u16>::zeros(1024);
/// shares[0] = 7;
/// assert_eq!(format!("{shares:?}"), "Buffer(..)");
/// ```
#[derive(Clone, Default)]
pub struct Buffer<T: Copy = u8>(Vec<T>);

impl<T: Copy + Default> Buffer<T> {
    /// Holds `len` default values.
    #[must_use]
    pub fn zeros(len: usize) -> Self {
        Self(vec![T::default(); len])
    }

    /// Holds the parts, back to back.
    #[must_use]
    pub fn concat(parts: &[&[T]]) -> Self {
        Self(parts.concat())
    }

    /// Holds the first `len` entries, with zeros for any that are missing.
    #[inline(always)]
    #[expect(clippy::inline_always, reason = "the loop must be compiled for the caller's vectors")]
    pub fn collect(len: usize, entries: impl IntoIterator<Item = T>) -> Self {
        let mut buffer = Self::zeros(len);
        for (place, entry) in buffer.iter_mut().zip(entries) {
            *place = entry;
        }
        buffer
    }
}

impl<T: Copy> From<Vec<T>> for Buffer<T> {
    fn from(entries: Vec<T>) -> Self {
        Self(entries)
    }
}

impl<T: Copy> Deref for Buffer<T> {
    type Target = Vec<T>;

    #[inline]
    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T: Copy> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<T: Copy> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Copy> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.0.clear();
        self.0.spare_capacity_mut().zeroize();
    }
}

impl<T: Copy> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Buffer(..)")
    }
}

/// Overwrites plain values with their default, all at once, in a way that the compiler cannot leave out.
#[inline]
pub fn wipe<T: Copy + Default>(entries: &mut [T]) {
    entries.fill(T::default());
    zeroize::optimization_barrier(entries);
}
