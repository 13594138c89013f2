//! Measuring whole processes, with GNU `time`.

use std::fs;
use std::path::Path;
use std::process::Command;

/// What a process used.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) cpu_seconds: f64,
    pub(crate) elapsed_seconds: f64,
    pub(crate) peak_megabytes: f64,
}

impl Usage {
    pub(crate) const WORST: Self =
        Self { cpu_seconds: f64::MAX, elapsed_seconds: f64::MAX, peak_megabytes: 0.0 };

    /// Of the command from [`tacita`] with this report, once it has ended.
    pub(crate) fn read(report: &Path) -> Self {
        let [user, system, elapsed_seconds, kibibytes] = numbers(&fs::read(report).unwrap());
        Self { cpu_seconds: user + system, elapsed_seconds, peak_megabytes: kibibytes * 1.024e-3 }
    }

    /// The better time, and the worse memory.
    pub(crate) fn best(self, other: Self) -> Self {
        Self {
            cpu_seconds: self.cpu_seconds.min(other.cpu_seconds),
            elapsed_seconds: self.elapsed_seconds.min(other.elapsed_seconds),
            peak_megabytes: self.peak_megabytes.max(other.peak_megabytes),
        }
    }
}

/// Runs in the directory of `report`. The arguments are split at spaces.
pub(crate) fn tacita(arguments: &str, report: &Path) -> Command {
    let mut command = Command::new("time");
    command.args(["--quiet", "--format=%U %S %e %M", "--output"]).arg(report);
    command.arg(env!("CARGO_BIN_EXE_tacita")).args(arguments.split(' '));
    command.current_dir(report.parent().unwrap());
    command
}

/// The output of a command that must succeed.
pub(crate) fn stdout(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub(crate) fn numbers<const N: usize>(text: &[u8]) -> [f64; N] {
    let words = str::from_utf8(text).unwrap().split_whitespace();
    words.map(|word| word.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
}
