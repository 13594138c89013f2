//! Spreads work over threads, if the `parallel` feature is on. Results never depend on how many there are.
//!
//! Rayon is generic over each job, so every call of it compiles its scheduler again. A proof has a dozen kinds
//! of job. Here all of them are trait objects that go through one call, in [`both`].

use alloc::vec::Vec;

use tacita_kernels::spread;

/// Does each job. The results keep the jobs' order.
pub(crate) fn map<T: Send, U: Send>(
    jobs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let jobs = jobs.into_iter();
    let mut slots = Vec::with_capacity(jobs.size_hint().0);
    for job in jobs {
        slots.push((Some(job), None));
    }
    for_each(&mut slots, &|(job, result)| *result = job.take().map(&work));
    let mut results = Vec::with_capacity(slots.len());
    for (_, result) in &mut slots {
        if let Some(result) = result.take() {
            results.push(result);
        }
    }
    results
}

/// Works on each item in place. It halves them until one is left, and an idle thread takes any second half.
fn for_each<T: Send>(items: &mut [T], work: &(dyn Fn(&mut T) + Sync)) {
    match items {
        [] => {}
        [item] => work(item),
        _ => {
            let (first, second) = items.split_at_mut(items.len() / 2);
            both(&mut || for_each(first, work), &mut || for_each(second, work));
        }
    }
}

/// Does two jobs of different kinds.
pub(crate) fn join<A: Send, B: Send>(a: impl Fn() -> A + Sync, b: impl Fn() -> B + Sync) -> (A, B) {
    let (mut first, mut second) = (None, None);
    both(&mut || first = Some(a()), &mut || second = Some(b()));
    let (Some(first), Some(second)) = (first, second) else { unreachable!("both jobs have run") };
    (first, second)
}

/// Does `work` on one of the pool's threads. A thread outside the pool would have to sleep and be woken each
/// time that it spreads jobs, which is felt when they are short.
pub(crate) fn enter<T: Send>(work: impl Fn() -> T + Sync) -> T {
    join(work, || ()).0
}

#[inline(never)]
fn both(a: &mut (dyn FnMut() + Send), b: &mut (dyn FnMut() + Send)) {
    spread::join(a, b);
}
