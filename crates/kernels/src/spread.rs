//! Work that the `parallel` feature spreads over threads. Results never depend on how many there are.

use alloc::vec::Vec;

#[cfg(feature = "parallel")]
use rayon::prelude::*;
use tacita_core::{Secret, Zeroize};

/// Does each job. The results keep the jobs' order.
pub fn map<T: Send, U: Send>(
    jobs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    #[cfg(feature = "parallel")]
    let jobs = Vec::from_iter(jobs).into_par_iter().with_max_len(1);
    #[cfg(not(feature = "parallel"))]
    let jobs = jobs.into_iter();
    jobs.map(work).collect()
}

/// The same for jobs that take time to make: other threads start on the first while this one makes the rest.
pub fn map_as_made<T: Send, U: Send>(
    jobs: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    #[cfg(feature = "parallel")]
    if rayon::current_num_threads() > 1 {
        let mut results: Vec<_> = (0..jobs.len()).map(|_| None).collect();
        rayon::scope(|scope| {
            for (job, result) in jobs.zip(&mut results) {
                scope.spawn(|_| *result = Some(work(job)));
            }
        });
        return results.into_iter().flatten().collect();
    }
    jobs.map(work).collect()
}

/// Does two jobs of different kinds.
pub fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    #[cfg(feature = "parallel")]
    return rayon::join(a, b);
    #[cfg(not(feature = "parallel"))]
    (a(), b())
}

/// Does `work` on one of the pool's threads. A thread outside the pool must sleep and be woken each time that
/// it spreads jobs, which is felt when they are short.
pub fn enter<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    #[cfg(feature = "parallel")]
    return rayon::scope(|_| work());
    #[cfg(not(feature = "parallel"))]
    work()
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
