//! What some work used.

use std::hint::black_box;
use std::time::Instant;
use std::{fmt, fs};

use cpu_time::ProcessTime;

/// Times are in microseconds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) cpu: f64,
    pub(crate) elapsed: f64,
    pub(crate) peak_megabytes: f64,
    pub(crate) bytes: f64,
}

impl Cost {
    /// The best of some runs of `work`, which returns its bytes.
    pub(crate) fn of(runs: usize, mut work: impl FnMut() -> usize) -> Self {
        let mut run = || {
            let (cpu, elapsed) = (ProcessTime::now(), Instant::now());
            let bytes = black_box(work()) as f64;
            let [cpu, elapsed] = [cpu.elapsed(), elapsed.elapsed()].map(|t| t.as_secs_f64() * 1e6);
            Self { cpu, elapsed, peak_megabytes: 0.0, bytes }
        };
        // Later runs would add only the memory that the allocator failed to reuse.
        let first = run().with_peak_of("self");
        (1..runs).fold(first, |best, _| best.best(run()))
    }

    /// Adds the peak resident size of a running process.
    pub(crate) fn with_peak_of(self, process: impl fmt::Display) -> Self {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        let kibibytes: f64 = peak.unwrap().trim().parse().unwrap();
        Self { peak_megabytes: self.peak_megabytes + kibibytes * 1.024e-3, ..self }
    }

    /// The better times, and the worse memory.
    pub(crate) fn best(self, other: Self) -> Self {
        Self {
            cpu: self.cpu.min(other.cpu),
            elapsed: self.elapsed.min(other.elapsed),
            peak_megabytes: self.peak_megabytes.max(other.peak_megabytes),
            ..self
        }
    }

    /// The times and bytes of each of `count` items.
    pub(crate) fn per(self, count: usize) -> Self {
        let [cpu, elapsed, bytes] = [self.cpu, self.elapsed, self.bytes].map(|n| n / count as f64);
        Self { cpu, elapsed, bytes, ..self }
    }

    /// The times and bytes that this took beyond `base`.
    pub(crate) fn beyond(self, base: Self) -> Self {
        let (cpu, elapsed) = (self.cpu - base.cpu, self.elapsed - base.elapsed);
        Self { cpu, elapsed, bytes: self.bytes - base.bytes, ..self }
    }

    /// Reads what `Display` wrote.
    pub(crate) fn parse(line: &str) -> Self {
        let numbers: Vec<f64> = line.split_whitespace().map(|n| n.parse().unwrap()).collect();
        let [cpu, elapsed, peak_megabytes, bytes] = numbers.try_into().unwrap();
        Self { cpu, elapsed, peak_megabytes, bytes }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {}", self.cpu, self.elapsed, self.peak_megabytes, self.bytes)
    }
}
