//! The kernels for AVX2.

mod quad;
mod scan;

cpufeatures::new!(avx2, "avx2");

/// Proof that the CPU has AVX2.
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    #[inline]
    pub(super) fn detect() -> Option<Self> {
        (!cfg!(tacita_portable) && avx2::get()).then_some(Self(()))
    }
}
