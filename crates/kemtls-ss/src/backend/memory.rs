//! Keeping memory out of swap.

use std::io;

/// Locks the pages that hold `values`. They stay locked, since they may hold another key too, and the
/// allocator gives them to later keys.
///
/// It fails only where that matters: a Linux machine with no swap needs no lock.
#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library has no `mlock`")]
pub(crate) fn lock<T>(values: &[T]) -> io::Result<()> {
    // SAFETY: the range is that of a live slice, and `mlock` neither reads nor changes it.
    if unsafe { libc::mlock(values.as_ptr().cast(), size_of_val(values)) } == 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    if std::fs::read_to_string("/proc/swaps").is_ok_and(|areas| areas.lines().count() <= 1) {
        return Ok(());
    }
    let advice =
        std::format!("cannot keep a semi-static key out of swap: {error}: raise `ulimit -l`");
    Err(io::Error::new(error.kind(), advice))
}

/// Other systems' memory is not locked.
#[cfg(not(unix))]
#[expect(clippy::unnecessary_wraps, reason = "it stands in for one that can fail")]
pub(crate) fn lock<T>(_: &[T]) -> io::Result<()> {
    Ok(())
}
