//! ML-KEM: on a kernel of ours where the CPU has AVX2, and in little memory where there is no operating system. The
//! portable twin of both defines the result. X25519 has fast paths too.

#[cfg(any(test, fuzzing, tacita_compact, target_os = "none"))]
mod compact;
#[cfg(feature = "std")]
pub(crate) mod memory;
#[cfg(any(test, fuzzing, not(any(tacita_compact, target_os = "none"))))]
mod portable;
#[cfg(any(test, fuzzing))]
pub(crate) mod twins;
pub(crate) mod x25519;

#[cfg(all(
    target_arch = "x86_64",
    target_feature = "sse2",
    not(any(tacita_compact, tacita_portable))
))]
mod avx2;

cfg_select! {
    any(tacita_compact, target_os = "none") => {
        pub(crate) use self::compact::{Private, Private as Exportable, Public};
    }
    all(target_arch = "x86_64", target_feature = "sse2", not(tacita_portable)) => {
        pub(crate) use self::avx2::{Private, Public};
        pub(crate) use self::portable::Private as Exportable;
    }
    _ => {
        pub(crate) use self::portable::{Private, Private as Exportable, Public};
    }
}
