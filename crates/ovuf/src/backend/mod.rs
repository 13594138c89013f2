//! BLS12-381 on blst, and its portable twin, which defines the result.

#![cfg_attr(feature = "blst", expect(unsafe_code, reason = "this is the crate's one home for it"))]

#[cfg(feature = "blst")]
pub(crate) mod blst;
mod curve;
#[cfg(any(test, fuzzing, not(feature = "blst")))]
pub(crate) mod portable;
#[cfg(test)]
mod tests;
mod windows;

#[cfg(feature = "blst")]
pub(crate) use self::blst::Blst as Backend;
pub(crate) use self::curve::{Curve, G1_LEN, G2_LEN};
#[cfg(not(feature = "blst"))]
pub(crate) use self::portable::Portable as Backend;

pub(crate) type G1 = <Backend as Curve>::Affine;
pub(crate) type Sum = <Backend as Curve>::Sum;
pub(crate) type G2 = <Backend as Curve>::G2;
