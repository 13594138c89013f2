//! Wiping the stack, at a cost that a handshake can bear.

cfg_select! {
    feature = "std" => {
        pub(crate) use self::nesting::scrubbed;
    }
    target_os = "none" => {
        /// The compact backend needs little stack. `checks/cortex-m4` shows that this covers it.
        pub(crate) fn scrubbed<T>(work: impl FnOnce() -> T) -> T {
            tacita_core::scrubbed_to::<{ 16 << 10 }, T>(work)
        }
    }
    _ => {
        pub(crate) use tacita_core::scrubbed;
    }
}

#[cfg(feature = "std")]
mod nesting {
    use core::cell::Cell;

    /// A call that starts within so many bytes of an outer one leaves the wiping to it. That reaches 96 KiB
    /// down, so the inner work still has 88.
    const NEAR: usize = 8 << 10;

    std::thread_local! {
        /// Where the stack was when the latest call that is going to wipe began.
        static OUTER: Cell<Option<usize>> = const { Cell::new(None) };
    }

    struct Restore(Option<usize>);

    impl Drop for Restore {
        fn drop(&mut self) {
            OUTER.set(self.0);
        }
    }

    /// [`tacita_core::scrubbed`], but once for calls that nest. A key wipes the stack after each use, since
    /// anyone may call it, and so does the connection that calls it.
    pub(crate) fn scrubbed<T>(work: impl FnOnce() -> T) -> T {
        let here = depth();
        if OUTER.get().is_some_and(|outer| outer.wrapping_sub(here) < NEAR) {
            return work();
        }
        let _restore = Restore(OUTER.replace(Some(here)));
        tacita_core::scrubbed(work)
    }

    /// An address just past the caller's frame.
    #[inline(never)]
    fn depth() -> usize {
        let marker = 0u8;
        core::hint::black_box(&raw const marker).addr()
    }

    #[cfg(test)]
    mod tests {
        use core::hint::black_box;

        use super::*;

        #[inline(never)]
        fn far_below<T>(work: fn() -> T) -> T {
            let room = [0u8; NEAR];
            black_box(&room);
            let result = black_box(work)();
            black_box(&room);
            result
        }

        #[test]
        fn only_a_call_close_to_an_outer_one_leaves_the_wiping_to_it() {
            scrubbed(|| {
                let outer = OUTER.get();
                assert!(outer.is_some());
                assert_eq!(scrubbed(|| OUTER.get()), outer);
                assert_ne!(far_below(|| scrubbed(|| OUTER.get())), outer);
                assert_eq!(OUTER.get(), outer);
            });
            assert_eq!(OUTER.get(), None);
        }

        #[test]
        fn a_panic_does_not_excuse_the_next_call() {
            let unwind = || scrubbed(|| std::panic::resume_unwind(alloc::boxed::Box::new(())));
            assert!(std::panic::catch_unwind::<_, ()>(unwind).is_err());
            assert_eq!(OUTER.get(), None);
        }
    }
}
