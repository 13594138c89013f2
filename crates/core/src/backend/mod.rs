//! What depends on the CPU. `--cfg tacita_portable` turns all of it off.

#![cfg_attr(
    target_arch = "x86_64",
    expect(unsafe_code, reason = "this is the crate's one home for it")
)]

#[cfg(all(target_arch = "x86_64", feature = "aes"))]
pub(crate) mod aes_four;
#[cfg(all(target_arch = "x86_64", feature = "aes"))]
pub(crate) mod aes_ni;
#[cfg(all(target_arch = "x86_64", feature = "field25519"))]
pub mod field25519;
pub(crate) mod valgrind;

/// Runs `work`, compiled for the widest vectors that the CPU has.
///
/// Only code that is inlined gains, so mark the closure and what it calls `#[inline(always)]`.
#[inline]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        cpufeatures::new!(avx2, "avx2");

        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        if !cfg!(tacita_portable) && avx2::get() {
            // SAFETY: the CPU has AVX2.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}
