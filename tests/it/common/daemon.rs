//! A server that runs beside a test.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use super::{Dir, TACITA};

/// Killed when dropped.
pub(crate) struct Daemon {
    pub(crate) child: Child,
    pub(crate) address: String,
    log: PathBuf,
}

impl Dir {
    /// Starts `tacita`, and waits until it listens.
    pub(crate) fn daemon(&self, arguments: &str) -> Daemon {
        let mut daemon = self.spawn(self.command(TACITA).args(arguments.split_whitespace()));
        daemon.address = poll(|| daemon.listeners().into_iter().next())
            .unwrap_or_else(|| panic!("{}", daemon.log()));
        daemon
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> Daemon {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let log = self.path(&format!("log{}", STARTED.fetch_add(1, Ordering::Relaxed)));
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        Daemon { child, address: String::new(), log }
    }
}

impl Daemon {
    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The rest of the first line that has this text.
    pub(crate) fn wait_for(&self, text: &str) -> String {
        let found = poll(|| Some(self.log().split_once(text)?.1.split_once('\n')?.0.into()));
        found.unwrap_or_else(|| panic!("no {text:?} in {:?}", self.log()))
    }

    /// Waits until so many lines have this text.
    #[track_caller]
    pub(crate) fn wait_for_count(&self, text: &str, count: usize) {
        let found = poll(|| (self.log().matches(text).count() >= count).then_some(()));
        assert!(found.is_some(), "no {count} times {text:?} in {}", self.log());
    }

    /// Where `--admin` listens.
    pub(crate) fn admin(&self) -> String {
        poll(|| self.listeners().into_iter().nth(1)).unwrap()
    }

    /// The flag that makes a client use it.
    pub(crate) fn flag(&self) -> String {
        format!("--server {}", self.address)
    }

    /// The addresses that it has announced, in text or in JSON.
    fn listeners(&self) -> Vec<String> {
        let address = |rest: &str| Some(rest.split_once(['\n', '"'])?.0.into());
        self.log().split("listening on ").skip(1).filter_map(address).collect()
    }

    pub(crate) fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// For a program that cannot take port 0. It is below those that the system hands out by itself.
pub(crate) fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        10_000 + (std::process::id() % 300 * 64 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000
    };
    let mut ports = std::iter::repeat_with(|| u16::try_from(next()).unwrap());
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// Tries for up to a minute.
pub(crate) fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    (0..6000).find_map(|_| {
        attempt().or_else(|| {
            thread::sleep(Duration::from_millis(10));
            None
        })
    })
}
