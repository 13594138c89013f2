//! Runs each job in a process of its own, so that its peak memory is its own, and keeps its best cost.

use std::collections::HashMap;
use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::cost::Cost;
use crate::set::{finished_children, tacita};

/// The variable that turns this program into one job.
pub(crate) const JOB: &str = "TACITA_BENCH_JOB";
/// The variable that has a job run another `tacita` than this build's.
pub(crate) const BINARY: &str = "TACITA_BENCH_BINARY";

pub(crate) struct Runner {
    /// Where jobs run, and find their input.
    directory: TempDir,
    best: HashMap<String, Cost>,
    stopped: bool,
}

impl Runner {
    pub(crate) fn new() -> Self {
        Self {
            directory: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
            best: HashMap::new(),
            stopped: false,
        }
    }

    /// From now on nothing is run, and each job has its best cost so far.
    pub(crate) fn stop(&mut self) {
        self.stopped = true;
    }

    /// The next run of any job counts as its first.
    pub(crate) fn forget(&mut self) {
        self.best.clear();
    }

    /// Makes an input with `write`, unless it exists.
    pub(crate) fn prepare(&self, name: &str, write: impl FnOnce(&Path)) {
        let path = self.directory.path().join(name);
        if !path.exists() {
            write(&path);
        }
    }

    pub(crate) fn job(&mut self, job: &str) -> Cost {
        self.run(Command::new(env::current_exe().unwrap()).env(JOB, job), Cost::parse)
    }

    pub(crate) fn job_with(&mut self, job: &str, binary: &OsStr) -> Cost {
        self.run(
            Command::new(env::current_exe().unwrap()).env(JOB, job).env(BINARY, binary),
            Cost::parse,
        )
    }

    /// Moves this process to where the jobs run.
    pub(crate) fn enter(&self) {
        env::set_current_dir(&self.directory).unwrap();
    }

    /// X: the microseconds of one X25519, as `openssl speed` reports them.
    pub(crate) fn x(&mut self) -> f64 {
        let read = |output: &str| {
            let line = output.lines().rfind(|line| line.contains("X25519")).unwrap();
            let rate: f64 = line.split_whitespace().last().unwrap().parse().unwrap();
            Cost { cpu: 1e6 / rate, ..Cost::default() }
        };
        self.run(Command::new("openssl").args(["speed", "-seconds", "1", "ecdhx25519"]), read).cpu
    }

    /// Runs a command whose output gives a cost.
    pub(crate) fn run(&mut self, command: &mut Command, read: impl Fn(&str) -> Cost) -> Cost {
        let name = format!("{command:?}");
        if !self.stopped {
            let cost = read(&stdout(command.current_dir(&self.directory)));
            let best = self.best.entry(name.clone()).or_insert(cost);
            *best = best.best(cost);
        }
        self.best[&name]
    }
}

/// The least CPU time of some runs of a whole command, on one thread. A file that it is to make is removed first.
pub(crate) fn command(words: &[&str]) -> Cost {
    let run = |_| {
        for [_, path] in words.array_windows().filter(|[flag, _]| flag.ends_with("-out")) {
            _ = std::fs::remove_file(path);
        }
        let before = finished_children();
        stdout(tacita("--threads 1").args(words));
        finished_children().beyond(before)
    };
    (0..10).map(run).reduce(Cost::best).unwrap()
}

/// The output of a command that must succeed.
pub(crate) fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
