//! Requests to Valgrind's Memcheck, which follows undefined bits through a program and reports any branch
//! or address that depends on one.
//!
//! Outside Valgrind a request does nothing. It is in every x86-64 build, so the check needs no build of
//! its own, which might compile differently.

/// The codes of `memcheck.h`.
#[derive(Clone, Copy)]
pub(crate) enum State {
    Undefined = 0x4d43_0001,
    Defined = 0x4d43_0002,
}

/// Marks the bytes of `value` itself, and not what it points to.
#[inline]
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "a request is a sequence of instructions")]
pub(crate) fn mark<T: ?Sized>(value: &mut T, state: State) {
    let len = size_of_val(value);
    let request = [state as usize, core::ptr::from_mut(value).expose_provenance(), len, 0, 0, 0];
    // SAFETY: the rotations add up to two whole turns, and the exchange is of a register with itself.
    // Valgrind knows the sequence, reads the request and answers in rdx.
    unsafe {
        core::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") request.as_ptr(),
            inout("rdx") 0usize => _,
            options(nostack),
        );
    }
}

#[inline]
#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn mark<T: ?Sized>(_: &mut T, _: State) {}
