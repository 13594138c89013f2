//! Many products on curve25519 at once, one in each lane of a vector. Everything is constant-time.
//!
//! | Layer | Files |
//! |---|---|
//! | The field, on AVX2, AVX-512 or its IFMA | `field` |
//! | X25519's ladder | `montgomery` |
//! | ristretto255 | `edwards`, `ristretto`, `additions` |

#![expect(clippy::indexing_slicing, reason = "every index is public, and bounded by a constant")]
#![expect(clippy::inline_always, reason = "only the caller has the CPU's features")]

/// Each kernel as a `Box<$object>`, the fastest first, or `None` where the CPU lacks it. A kernel has no size.
macro_rules! each_kernel {
    ($object:ty) => {{
        use $crate::cpu::{Avx2, Avx512, Ifma};
        use $crate::curve25519::field::{Kernel, Narrow, Wide};
        use $crate::vector::{Ymm, Zmm};

        let kernels: [Option<Box<$object>>; 3] = [
            Ifma::detect().map(|cpu| Box::new(Kernel::<Wide>(cpu)) as _),
            Avx512::detect().map(|cpu| Box::new(Kernel::<Narrow<Zmm>>(cpu)) as _),
            Avx2::detect().map(|cpu| Box::new(Kernel::<Narrow<Ymm>>(cpu)) as _),
        ];
        kernels.into_iter().flatten()
    }};
}

#[cfg(feature = "ristretto")]
mod additions;
#[cfg(feature = "ristretto")]
mod edwards;
mod field;
mod montgomery;
#[cfg(feature = "ristretto")]
pub(crate) mod ristretto;

pub use self::montgomery::{Ladders, ladders};

#[cfg(test)]
fn report_missing_kernels() {
    let _ = (crate::detect_or_report!(Ifma), crate::detect_or_report!(Avx512));
    let _ = crate::detect_or_report!(Avx2);
}
