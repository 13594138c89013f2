//! ML-KEM on AVX2, and the choice between it and its portable twin, which is made once for each key.
//!
//! A polynomial's 256 coefficients lie in sixteen registers of sixteen 16-bit lanes. `vector` has the
//! arithmetic of one register, `ntt` the transform and the products, `encoding` and `sample` turn bytes into
//! polynomials and back, and `ml_kem` follows FIPS 203 on top of those. The rank k is a run-time value, so
//! one copy of the code serves all three sizes.
//!
//! Coefficients are signed, and are reduced only where they could leave 16 bits. So each function says how
//! large, in absolute value, the coefficients are that it takes and gives.

#![expect(unsafe_code, reason = "this is the crate's one home for it")]
#![expect(
    clippy::indexing_slicing,
    reason = "lengths are checked on entry, and indices are public"
)]

mod encoding;
mod ml_kem;
mod ntt;
mod sample;
mod vector;

use alloc::boxed::Box;
use alloc::vec::Vec;

use tacita_kernels::cpu::Avx2;

#[cfg(feature = "std")]
use super::memory;
use super::portable;
use crate::Kem;
use crate::suite::SharedSecret;

#[derive(Clone)]
pub(crate) struct Public(Choice<ml_kem::Public, portable::Public>);

pub(crate) struct Private(Choice<ml_kem::Private, portable::Private>);

/// A key of the kernel, with the token that lets it be used, or a key of its portable twin. The first is
/// boxed, or the bytes that a `Twin` leaves unused
/// would carry whatever the stack held onto the heap.
#[derive(Clone)]
enum Choice<K, T> {
    Kernel(Avx2, Box<K>),
    Twin(T),
}

impl Public {
    pub(crate) fn new(kem: Kem, bytes: &[u8]) -> Option<Self> {
        Some(Self(if let Some(cpu) = Avx2::detect() {
            // SAFETY: the token shows that the CPU has AVX2.
            Choice::Kernel(cpu, unsafe { ml_kem::Public::new(kem.into(), bytes) }?.into())
        } else {
            Choice::Twin(portable::Public::new(kem, bytes)?)
        }))
    }

    pub(crate) fn encapsulate(&self, coins: &[u8; 32]) -> (Vec<u8>, SharedSecret) {
        match &self.0 {
            // SAFETY: the token beside the key shows that the CPU has AVX2.
            Choice::Kernel(_, key) => unsafe { key.encapsulate(coins) },
            Choice::Twin(key) => key.encapsulate(coins),
        }
    }
}

impl Private {
    pub(crate) fn from_seed(kem: Kem, seed: &[u8; 64]) -> Self {
        Self(if let Some(cpu) = Avx2::detect() {
            // SAFETY: the token shows that the CPU has AVX2.
            Choice::Kernel(cpu, unsafe { ml_kem::Private::from_seed(kem.into(), seed) }.into())
        } else {
            Choice::Twin(portable::Private::from_seed(kem, seed))
        })
    }

    pub(crate) fn from_expanded(kem: Kem, bytes: &[u8]) -> Option<Self> {
        Some(Self(if let Some(cpu) = Avx2::detect() {
            // SAFETY: the token shows that the CPU has AVX2.
            Choice::Kernel(
                cpu,
                unsafe { ml_kem::Private::from_expanded(kem.into(), bytes) }?.into(),
            )
        } else {
            Choice::Twin(portable::Private::from_expanded(kem, bytes)?)
        }))
    }

    /// Keeps the key's secrets out of swap, and returns true, if it knows where they are.
    #[cfg(feature = "std")]
    pub(crate) fn lock(&self) -> std::io::Result<bool> {
        match &self.0 {
            Choice::Kernel(_, key) => {
                memory::lock(&key.s).and_then(|()| memory::lock(&key.z)).map(|()| true)
            }
            Choice::Twin(key) => key.lock(),
        }
    }

    pub(crate) fn public(&self) -> Public {
        Public(match &self.0 {
            Choice::Kernel(cpu, key) => Choice::Kernel(*cpu, key.public.clone().into()),
            Choice::Twin(key) => Choice::Twin(key.public()),
        })
    }

    pub(crate) fn public_bytes(&self, more: &[u8]) -> Vec<u8> {
        match &self.0 {
            Choice::Kernel(_, key) => [&key.public_bytes, more].concat(),
            Choice::Twin(key) => key.public_bytes(more),
        }
    }

    pub(crate) fn decapsulate(&self, ciphertext: &[u8]) -> Option<SharedSecret> {
        match &self.0 {
            // SAFETY: the token beside the key shows that the CPU has AVX2.
            Choice::Kernel(_, key) => unsafe { key.decapsulate(ciphertext) },
            Choice::Twin(key) => key.decapsulate(ciphertext),
        }
    }
}

/// Runs a test of the kernel, if this CPU can.
#[cfg(test)]
fn with_avx2(test: unsafe fn()) {
    if tacita_kernels::detect_or_report!(Avx2).is_some() {
        // SAFETY: a test needs nothing but AVX2.
        unsafe { test() }
    }
}
