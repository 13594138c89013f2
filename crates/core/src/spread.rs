//! Work that the `parallel` feature spreads over threads. Results never depend on how many there are.

use alloc::vec::Vec;

#[cfg(feature = "parallel")]
use rayon::prelude::*;
use zeroize::Zeroize;

use crate::Secret;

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
