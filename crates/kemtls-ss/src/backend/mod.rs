//! ML-KEM, on a kernel of ours where the CPU has AVX2. Its portable twin defines the result.

#[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(tacita_portable)))]
mod avx2;
#[cfg(feature = "std")]
pub(crate) mod memory;
pub(crate) mod portable;
#[cfg(any(test, fuzzing))]
pub(crate) mod twins;

cfg_select! {
    all(target_arch = "x86_64", target_feature = "sse2", not(tacita_portable)) => {
        pub(crate) use self::avx2::{Private, Public};
    }
    _ => {
        pub(crate) use self::portable::{Private, Public};
    }
}
