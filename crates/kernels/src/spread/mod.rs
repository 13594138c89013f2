//! Work that the `parallel` feature spreads over threads. Results never depend on how many there are.
//!
//! A thread that does a job for another wipes its stack afterwards.

#[cfg(feature = "parallel")]
mod pool;
#[cfg(not(feature = "parallel"))]
mod serial;

use alloc::vec::Vec;

use tacita_core::{Secret, Zeroize};

#[cfg(feature = "parallel")]
use self::pool as threads;
#[cfg(not(feature = "parallel"))]
use self::serial as threads;

/// Does each job. The results keep the jobs' order.
pub fn map<T: Send, U: Send>(
    jobs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    threads::map(jobs, work)
}

/// The same for jobs that take time to make: other threads start on the first while this one makes the rest.
pub fn map_as_made<T: Send, U: Send>(
    jobs: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    threads::map_as_made(jobs, work)
}

/// Does two jobs of different kinds.
pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    threads::join(a, b)
}

/// Does `work` on one of the pool's threads. A thread outside the pool must sleep and be woken each time that
/// it spreads jobs, which is felt when they are short.
pub fn enter<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    threads::enter(work)
}

/// Wraps `work` that another thread is to do while this one sleeps.
///
/// If this thread is one of a pool's, then all of that pool may be asleep in the same way, and jobs that `work`
/// spread over it would wait for ever. So it then gets one thread of its own.
pub fn handed_over<T: Send>(work: impl FnOnce() -> T + Send) -> impl FnOnce() -> T + Send {
    threads::handed_over(work)
}

/// Does each job, and joins their secret results.
pub fn flat_map<T: Send, U: Copy + Send + Zeroize>(
    jobs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Secret<Vec<U>> + Send + Sync,
) -> Secret<Vec<U>> {
    let parts = map(jobs, work);
    let mut whole = Secret::new(Vec::with_capacity(parts.iter().map(|part| part.len()).sum()));
    for part in parts {
        whole.extend_from_slice(&part);
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_their_jobs() {
        for count in [0u32, 1, 2, 100] {
            let squares: Vec<_> = (0..count).map(|n| n * n).collect();
            assert_eq!(map(0..count, |n| n * n), squares);
            assert_eq!(enter(|| map_as_made(0..count, |n| n * n)), squares);
            assert_eq!(*flat_map(0..count, |n| Secret::new([n * n].into())), squares);
        }
        assert_eq!(join(|| 1, || "two"), (1, "two"));
    }
}
