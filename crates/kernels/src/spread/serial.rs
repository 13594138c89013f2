//! All the work on the calling thread.

use alloc::vec::Vec;

pub(super) use self::map as map_as_made;

pub(super) fn map<T, U>(jobs: impl IntoIterator<Item = T>, work: impl Fn(T) -> U) -> Vec<U> {
    jobs.into_iter().map(work).collect()
}

pub(super) fn join<A, B>(a: impl FnOnce() -> A, b: impl FnOnce() -> B) -> (A, B) {
    (a(), b())
}

pub(super) fn enter<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub(super) fn handed_over<W>(work: W) -> W {
    work
}
