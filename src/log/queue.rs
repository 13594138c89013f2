//! Stderr, for a server that must go on even if nobody reads it.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

/// So many lines wait for a slow reader. Later ones are counted, and dropped.
const QUEUE_LEN: usize = 4096;
/// How long a process that is ending waits for those lines.
const PATIENCE: Duration = Duration::from_secs(1);

static QUEUE: OnceLock<SyncSender<String>> = OnceLock::new();
static WAITING: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicUsize = AtomicUsize::new(0);

/// Starts the thread that writes. `on_dropped` makes the line that says how many were lost.
pub(super) fn start(on_dropped: fn(usize) -> String) -> io::Result<()> {
    let (sender, lines) = sync_channel::<String>(QUEUE_LEN);
    thread::Builder::new().name("log".into()).spawn(move || {
        for line in lines {
            write_now(&line);
            if WAITING.load(Relaxed) == 1
                && let dropped @ 1.. = DROPPED.swap(0, Relaxed)
            {
                write_now(&on_dropped(dropped));
            }
            WAITING.fetch_sub(1, Relaxed);
        }
    })?;
    QUEUE.get_or_init(|| sender);
    Ok(())
}

pub(super) fn write(line: String) {
    let Some(queue) = QUEUE.get() else { return write_now(&line) };
    WAITING.fetch_add(1, Relaxed);
    if queue.try_send(line).is_err() {
        DROPPED.fetch_add(1, Relaxed);
        WAITING.fetch_sub(1, Relaxed);
    }
}

/// Gives the last lines a moment to be written.
pub(crate) fn finish() {
    let start = Instant::now();
    while WAITING.load(Relaxed) > 0 && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(1));
    }
}

/// If stderr is gone, there is nobody left to tell.
fn write_now(line: &str) {
    let _ = io::stderr().write_all(line.as_bytes());
}
