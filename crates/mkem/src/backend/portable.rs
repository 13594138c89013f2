//! Plain Rust, on the dalek and `RustCrypto` crates. Encodings are those of [`crate::curve`].

#![cfg_attr(feature = "aws-lc", allow(dead_code, reason = "tests compare the fast path with this"))]

use alloc::vec::Vec;

use crypto_bigint::modular::{BoxedMontyForm, BoxedMontyParams};
use crypto_bigint::{BoxedUint, Odd};
use curve25519_dalek::MontgomeryPoint;
use p256::elliptic_curve::point::AffineCoordinates;
use p256::elliptic_curve::sec1::ToSec1Point;
use tacita_core::Secret;

use crate::curve::{Curve, Nist};
use crate::rsa_root::Power;
use crate::{Error, integer};

/// Evaluates `$body` with `$library` naming the curve's crate.
macro_rules! on_curve {
    ($curve:expr, $library:ident => $body:expr) => {
        match $curve {
            Nist::P256 => on_curve!(@ p256, $library, $body),
            Nist::P384 => on_curve!(@ p384, $library, $body),
            Nist::P521 => on_curve!(@ p521, $library, $body),
        }
    };
    (@ $name:ident, $library:ident, $body:expr) => {{
        use $name as $library;
        $body
    }};
}

/// Whether `point` is uncompressed, with reduced coordinates that lie on the curve.
pub(crate) fn is_on_curve(curve: Nist, point: &[u8]) -> bool {
    on_curve!(curve, nist => decode::<nist::AffinePoint>(point).is_some())
}

/// Whether `scalar` is above zero and below the group's order.
pub(crate) fn is_scalar(curve: Nist, scalar: &[u8]) -> bool {
    on_curve!(curve, nist => nist::SecretKey::from_slice(scalar).is_ok())
}

/// The point that `scalar` publishes.
pub(crate) fn multiply_base(curve: Curve, scalar: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
    let Curve::Nist(curve) = curve else { return x25519_base(scalar) };
    Ok(Secret::new(on_curve!(curve, nist => {
        let scalar = nist::SecretKey::from_slice(scalar).or(Err(Error::Fault))?;
        scalar.public_key().to_sec1_point(false).as_bytes().into()
    })))
}

/// It stands apart so that the AWS-LC backend can use it without compiling the NIST curves' group laws.
pub(super) fn x25519_base(scalar: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
    Ok(Secret::new(MontgomeryPoint::mul_base_clamped(array(scalar)?).0.into()))
}

/// The value that `scalar` agrees on with the holder of `point`.
pub(crate) fn multiply(
    curve: Curve,
    scalar: &[u8],
    point: &[u8],
) -> Result<Secret<Vec<u8>>, Error> {
    Ok(Secret::new(match curve {
        Curve::Ed25519 => MontgomeryPoint(array(point)?).mul_clamped(array(scalar)?).0.into(),
        Curve::Nist(curve) => on_curve!(curve, nist => {
            let scalar = nist::SecretKey::from_slice(scalar).or(Err(Error::Fault))?;
            let point = decode::<nist::AffinePoint>(point).ok_or(Error::Fault)?;
            let product = Secret::new(nist::ProjectivePoint::from(point) * *scalar.to_nonzero_scalar());
            Secret::new(product.to_affine()).x().to_vec()
        }),
    }))
}

/// Raises `plaintext` to a public `exponent`. The result is as long as `modulus`.
// The constant-time check knows it by name.
#[inline(never)]
pub(crate) fn rsa_encrypt(
    modulus: &[u8],
    exponent: &[u8],
    plaintext: &[u8],
) -> Result<Secret<Vec<u8>>, Error> {
    let number = |bytes| integer::from_bytes(bytes, modulus.len()).map(|n| BoxedUint::clone(&n));
    let params = montgomery(&number(modulus)?)?;
    let base = Secret::new(BoxedMontyForm::new(number(plaintext)?, &params));

    // The library's windowed power would more than double the work for the usual 65537.
    let mut power = base.clone();
    for bit in integer::later_bits(exponent) {
        power = Secret::new(power.square());
        if bit {
            power = Secret::new(power.mul(&base));
        }
    }
    Ok(integer::to_bytes(&Secret::new(power.retrieve()), modulus.len()))
}

/// Never inlined, so that the constant-time check can overlook this one test that a modulus is odd.
#[inline(never)]
fn montgomery(modulus: &BoxedUint) -> Result<BoxedMontyParams, Error> {
    Ok(BoxedMontyParams::new(Odd::new(modulus.clone()).into_option().ok_or(Error::Fault)?))
}

pub(crate) fn powers(powers: [&Power; 2]) -> Result<[Secret<Vec<u8>>; 2], Error> {
    let [first, second] = powers.map(|Power { modulus, exponent, base }| {
        let number = |bytes| integer::from_bytes(bytes, modulus.len());
        let params = montgomery(&*number(modulus)?)?;
        let base = Secret::new(BoxedMontyForm::new(BoxedUint::clone(&*number(base)?), &params));
        let power = Secret::new(base.pow(&*number(exponent)?));
        Ok::<_, Error>(integer::to_bytes(&Secret::new(power.retrieve()), modulus.len()))
    });
    Ok([first?, second?])
}

/// The libraries' own SEC1 readers also take compressed points, and so bring a square root with them.
fn decode<P: AffineCoordinates>(point: &[u8]) -> Option<P>
where
    for<'a> P::FieldRepr: TryFrom<&'a [u8]>,
{
    let coordinates = point.strip_prefix(&[4])?;
    let (x, y) = coordinates.split_at(coordinates.len() / 2);
    P::from_coordinates(&x.try_into().ok()?, &y.try_into().ok()?).into_option()
}

pub(super) fn array(bytes: &[u8]) -> Result<[u8; 32], Error> {
    bytes.try_into().or(Err(Error::Fault))
}
