//! The work on rayon's thread pool.
//!
//! Rayon is generic over each job, and so would be compiled again for every caller. Here it sees only
//! `dyn Task`, and is compiled once. Jobs are long, so the indirect call is not felt.

extern crate std;

use alloc::vec::Vec;
use std::sync::OnceLock;
use std::{process, thread};

use rayon::prelude::*;
use tacita_core::scrubbed;
use zeroize::Zeroize;

trait Task: Send {
    fn run(&mut self);
}

/// Holds a job until it has run, and then its result.
struct Slot<J, U> {
    job: Option<J>,
    result: Option<U>,
    /// The thread that made it.
    owner: thread::ThreadId,
}

pub(super) fn map<T: Send, U: Send>(
    jobs: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    let mut slots: Vec<_> = jobs.into_iter().map(|job| Slot::new(Some(|| work(job)))).collect();
    run_all(&mut slots.iter_mut().map(|slot| slot as &mut dyn Task));
    results(slots)
}

pub(super) fn map_as_made<T: Send, U: Send>(
    jobs: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> U + Send + Sync,
) -> Vec<U> {
    let mut slots: Vec<_> = (0..jobs.len()).map(|_| Slot::new(None)).collect();
    run_as_made(&mut slots.iter_mut().zip(jobs).map(|(slot, job)| {
        slot.job = Some(|| work(job));
        slot as &mut dyn Task
    }));
    results(slots)
}

pub(super) fn join<A: Send, B: Send>(
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut a, mut b) = (Slot::new(Some(a)), Slot::new(Some(b)));
    run_both(&mut a, &mut b);
    (a.take(), b.take())
}

pub(super) fn enter<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let mut slot = Slot::new(Some(work));
    run_inside(&mut slot);
    slot.take()
}

pub(super) fn handed_over<T: Send>(work: impl FnOnce() -> T + Send) -> impl FnOnce() -> T + Send {
    let is_in_a_pool = rayon::current_thread_index().is_some();
    move || {
        let mut slot = Slot::new(Some(work));
        if is_in_a_pool {
            run_alone(&mut slot);
        } else {
            slot.run();
        }
        slot.take()
    }
}

fn results<J, U>(mut slots: Vec<Slot<J, U>>) -> Vec<U> {
    let results = slots.iter_mut().map(Slot::take).collect();
    // A job or a result may hold a secret in place, and moving it out leaves a copy.
    slots.clear();
    slots.spare_capacity_mut().zeroize();
    results
}

/// A child of the process that first came here has none of the global pool's threads, and would wait for ever.
fn is_forked() -> bool {
    static OWNER: OnceLock<u32> = OnceLock::new();
    cfg!(unix)
        && rayon::current_thread_index().is_none()
        && *OWNER.get_or_init(process::id) != process::id()
}

#[inline(never)]
fn run_all(tasks: &mut dyn Iterator<Item = &mut dyn Task>) {
    if is_forked() {
        return tasks.for_each(Task::run);
    }
    tasks.collect::<Vec<_>>().into_par_iter().with_max_len(1).for_each(Task::run);
}

#[inline(never)]
fn run_as_made(tasks: &mut (dyn Iterator<Item = &mut dyn Task> + Send)) {
    if is_forked() || rayon::current_num_threads() == 1 {
        return tasks.for_each(Task::run);
    }
    rayon::scope(|scope| tasks.for_each(|task| scope.spawn(|_| task.run())));
}

#[inline(never)]
fn run_both(a: &mut dyn Task, b: &mut dyn Task) {
    if is_forked() {
        a.run();
        return b.run();
    }
    rayon::join(|| a.run(), || b.run());
}

#[inline(never)]
fn run_inside(task: &mut dyn Task) {
    if is_forked() {
        return task.run();
    }
    rayon::scope(|_| task.run());
}

#[inline(never)]
fn run_alone(task: &mut dyn Task) {
    match rayon::ThreadPoolBuilder::new().num_threads(1).build() {
        Ok(pool) => pool.install(|| task.run()),
        // The system has no thread to spare.
        Err(_) => task.run(),
    }
}

/// A caller can wipe only its own stack. So another thread wipes what it has used for the caller's job.
#[inline(never)]
fn run_wiping(is_own: bool, job: &mut dyn FnMut()) {
    if is_own { job() } else { scrubbed(job) }
}

impl<J, U> Slot<J, U> {
    fn new(job: Option<J>) -> Self {
        Self { job, result: None, owner: thread::current().id() }
    }

    fn take(&mut self) -> U {
        self.result.take().unwrap_or_else(|| unreachable!("every job has run"))
    }
}

impl<J: FnOnce() -> U + Send, U: Send> Task for Slot<J, U> {
    fn run(&mut self) {
        let is_own = self.owner == thread::current().id();
        run_wiping(is_own, &mut || self.result = self.job.take().map(|job| job()));
    }
}
