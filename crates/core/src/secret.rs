//! The wrapper that every secret lives in.

use alloc::vec::Vec;
use core::fmt;
use core::hint::black_box;
use core::ops::{Deref, DerefMut};

use zeroize::Zeroize;

/// A value that is wiped when dropped and never printed.
///
/// A `Vec` that grows leaves its old buffer behind unwiped, so size it once.
#[derive(Clone, Default)]
pub struct Secret<T: Zeroize>(T);

impl<T: Zeroize> Secret<T> {
    /// Takes charge of `value`.
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T: Zeroize> Deref for Secret<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Zeroize> DerefMut for Secret<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Lets a secret string or vector go wherever bytes are taken, with no copy.
impl<T: Zeroize + AsRef<[u8]>> AsRef<[u8]> for Secret<T> {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref()
    }
}

/// Allocates once, for the most items that the iterator says it may yield.
impl<T: Zeroize> FromIterator<T> for Secret<Vec<T>> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = items.into_iter();
        let (least, most) = items.size_hint();
        let mut collected = Self(Vec::with_capacity(most.unwrap_or(least)));
        collected.extend(items);
        collected
    }
}

impl<T: Zeroize> Drop for Secret<T> {
    // Every early return and every unwinding path would otherwise get a copy of the loop.
    #[inline(never)]
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl<T: Zeroize> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Runs `work`, and then wipes the stack that it used, where libraries leave copies of their secrets.
///
/// It wipes 96 KiB, or 64 KiB where there is no operating system, and needs that much room.
pub fn scrubbed<T>(work: impl FnOnce() -> T) -> T {
    scrubbed_to::<{ if cfg!(target_os = "none") { 64 << 10 } else { 96 << 10 } }, T>(work)
}

/// The same, for work that is known to need no more than `DEPTH` bytes of stack.
pub fn scrubbed_to<const DEPTH: usize, T>(work: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(never)]
    fn wipe<const DEPTH: usize>() {
        zeroize::optimization_barrier(&[black_box(0u8); DEPTH]);
    }

    /// Wipes even if the work panics.
    struct Guard<const DEPTH: usize>;

    impl<const DEPTH: usize> Drop for Guard<DEPTH> {
        fn drop(&mut self) {
            wipe::<DEPTH>();
        }
    }

    let _guard = Guard::<DEPTH>;
    run(work)
}

#[cfg(test)]
mod tests {
    use alloc::format;
    use core::cell::Cell;

    use super::*;

    #[test]
    fn wipes_on_drop() {
        struct Probe<'a>(&'a Cell<bool>);
        impl Zeroize for Probe<'_> {
            fn zeroize(&mut self) {
                self.0.set(true);
            }
        }

        let wiped = Cell::new(false);
        let secret = Secret::new(Probe(&wiped));
        assert!(!wiped.get());
        drop(secret);
        assert!(wiped.get());
    }

    #[test]
    fn prints_nothing() {
        assert_eq!(format!("{:#?}", Secret::new([7u8; 4])), "Secret(..)");
    }

    #[test]
    fn collecting_never_outgrows_the_first_allocation() {
        let even: Secret<Vec<u8>> = (0..100).filter(|n| n % 2 == 0).collect();
        assert_eq!((even.len(), even.capacity()), (50, 100));
    }
}
