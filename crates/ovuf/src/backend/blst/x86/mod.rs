//! The kernels for x86-64.

#[macro_use]
mod packed;

mod avx2;
mod ifma;
mod limbs;
mod scan;

cpufeatures::new!(has_avx2, "avx2");
cpufeatures::new!(has_ifma, "avx2", "avx512f", "avx512vl", "avx512ifma");

/// Proof that the CPU has AVX2.
#[derive(Clone, Copy)]
pub(super) struct Avx2(());

impl Avx2 {
    #[inline]
    pub(super) fn detect() -> Option<Self> {
        (!cfg!(tacita_portable) && has_avx2::get()).then_some(Self(()))
    }
}

/// Proof that the CPU has AVX-512's 52-bit multiplications, on vectors of 256 bits.
#[derive(Clone, Copy)]
pub(super) struct Ifma(());

impl Ifma {
    #[inline]
    pub(super) fn detect() -> Option<Self> {
        (!cfg!(tacita_portable) && has_ifma::get()).then_some(Self(()))
    }
}
