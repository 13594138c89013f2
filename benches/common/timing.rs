//! Times that can be compared on a noisy machine.

use std::hint::black_box;
use std::process::Command;

use cpu_time::ProcessTime;

/// X: one X25519, as `openssl speed` reports it.
pub(crate) fn x25519_microseconds() -> f64 {
    let output = Command::new("openssl").args(["speed", "-seconds", "1", "ecdhx25519"]).output();
    let output = String::from_utf8(output.expect("this benchmark needs openssl").stdout).unwrap();
    let line = output.lines().rfind(|line| line.contains("X25519")).unwrap();
    1e6 / line.split_whitespace().last().unwrap().parse::<f64>().unwrap()
}

/// Does some work, and lowers `best` to its CPU time in microseconds.
pub(crate) fn timed<T>(best: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = ProcessTime::now();
    let result = black_box(work());
    *best = best.min(start.elapsed().as_secs_f64() * 1e6);
    result
}

/// Keeps all work on the calling thread.
pub(crate) fn use_one_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}
