//! The same functions as [`super::portable`], on AWS-LC, which picks its own code for the CPU at run
//! time. It is called directly because its safe wrapper, `aws-lc-rs`, has no raw RSA.
//!
//! Its objects stay opaque here: the build may link a system library whose structs differ from the bindings'.

use alloc::vec;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::ptr::{null, null_mut};

use aws_lc_sys as sys;
use tacita_core::Secret;

use super::portable;
use crate::curve::{Curve, Nist};
use crate::rsa_root::Power;
use crate::{Error, integer};

pub(crate) fn multiply_base(curve: Curve, scalar: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
    match curve {
        Curve::Ed25519 => portable::x25519_base(scalar),
        Curve::Nist(curve) => multiply_nist(curve, scalar, None),
    }
}

pub(crate) fn multiply(
    curve: Curve,
    scalar: &[u8],
    point: &[u8],
) -> Result<Secret<Vec<u8>>, Error> {
    let Curve::Nist(curve) = curve else { return x25519(scalar, point) };
    let product = multiply_nist(curve, scalar, Some(point))?;
    Ok(Secret::new(product.get(1..=curve.scalar_len()).ok_or(Error::Fault)?.into()))
}

/// The modulus is a secret here, and the library's RSA and its other Montgomery constructors divide by it in
/// variable time. `BN_MONT_CTX_new_consttime` is made for secret primes: it shows only the modulus's size,
/// and that it is odd.
pub(crate) fn rsa_encrypt(
    modulus: &[u8],
    exponent: &[u8],
    plaintext: &[u8],
) -> Result<Secret<Vec<u8>>, Error> {
    initialize();
    let (n, plain) = (number(modulus)?, number(plaintext)?);
    let mut ciphertext = Secret::new(vec![0; modulus.len()]);
    // SAFETY: every object is live and owned here, each is freed by its own function, and the length
    // is the buffer's. A product may overwrite its factors.
    unsafe {
        let scratch = Owned::new(sys::BN_CTX_new(), sys::BN_CTX_free)?;
        let context = sys::BN_MONT_CTX_new_consttime(n.pointer, scratch.pointer);
        let context = Owned::new(context, sys::BN_MONT_CTX_free)?;
        let scaled = Owned::new(sys::BN_new(), sys::BN_free)?;
        check(sys::BN_to_montgomery(
            scaled.pointer,
            plain.pointer,
            context.pointer,
            scratch.pointer,
        ))?;
        let power = Owned::new(sys::BN_dup(scaled.pointer), sys::BN_free)?;
        let multiply_by = |factor: &Owned<sys::BIGNUM>| {
            check(sys::BN_mod_mul_montgomery(
                power.pointer,
                power.pointer,
                factor.pointer,
                context.pointer,
                scratch.pointer,
            ))
        };
        let mut bits = integer::later_bits(exponent).peekable();
        while let Some(bit) = bits.next() {
            multiply_by(&power)?;
            if bit {
                // The exponent is odd, and a last factor without R takes R out of the result.
                multiply_by(if bits.peek().is_some() { &scaled } else { &plain })?;
            }
        }
        check(sys::BN_bn2bin_padded(ciphertext.as_mut_ptr(), ciphertext.len(), power.pointer))?;
    }
    Ok(ciphertext)
}

/// The library takes the two side by side where the CPU has the instructions for it.
pub(crate) fn powers(powers: [&Power; 2]) -> Result<[Secret<Vec<u8>>; 2], Error> {
    initialize();
    // SAFETY: every object is live and owned here, each is freed by its own function, and each length is its
    // buffer's.
    unsafe {
        let scratch = Owned::new(sys::BN_CTX_new(), sys::BN_CTX_free)?;
        let prepare = |Power { modulus, exponent, base }: &Power| {
            // The library branches only on a prime's being odd, and on its size. Valgrind cannot tell the size
            // from the rest of the top word.
            let mut modulus = modulus.clone();
            tacita_core::ct::declassify(modulus.get_mut(..8).unwrap_or_default());
            *modulus.last_mut().ok_or(Error::Fault)? |= 1;
            let numbers = [
                Owned::new(sys::BN_new(), sys::BN_free)?,
                number(base)?,
                number(exponent)?,
                number(&modulus)?,
            ];
            let [.., modulus] = &numbers;
            let context = sys::BN_MONT_CTX_new_consttime(modulus.pointer, scratch.pointer);
            Ok::<_, Error>((numbers, Owned::new(context, sys::BN_MONT_CTX_free)?))
        };
        let [first, second] = powers;
        let (([r1, a1, e1, m1], c1), ([r2, a2, e2, m2], c2)) = (prepare(first)?, prepare(second)?);
        #[rustfmt::skip]
        check(sys::BN_mod_exp_mont_consttime_x2(
            r1.pointer, a1.pointer, e1.pointer, m1.pointer, c1.pointer,
            r2.pointer, a2.pointer, e2.pointer, m2.pointer, c2.pointer,
            scratch.pointer,
        ))?;
        let write = |result: &Owned<sys::BIGNUM>, power: &Power| {
            let mut bytes = Secret::new(vec![0; power.modulus.len()]);
            check(sys::BN_bn2bin_padded(bytes.as_mut_ptr(), bytes.len(), result.pointer))
                .map(|()| bytes)
        };
        Ok([write(&r1, first)?, write(&r2, second)?])
    }
}

/// The result is not checked: no point of small order gets this far.
fn x25519(scalar: &[u8], point: &[u8]) -> Result<Secret<Vec<u8>>, Error> {
    initialize();
    let (scalar, point) = (Secret::new(portable::array(scalar)?), portable::array(point)?);
    let mut product = Secret::new(vec![0; 32]);
    // SAFETY: each pointer is to the 32 bytes that the function expects.
    unsafe { sys::X25519(product.as_mut_ptr(), scalar.as_ptr(), point.as_ptr()) };
    Ok(product)
}

/// Multiplies `point`, or the generator, and encodes the whole product.
fn multiply_nist(
    curve: Nist,
    scalar: &[u8],
    point: Option<&[u8]>,
) -> Result<Secret<Vec<u8>>, Error> {
    initialize();
    let scalar = number(scalar)?;
    let mut encoded = Secret::new(vec![0; Curve::Nist(curve).point_len()]);
    // SAFETY: the groups are static. Every other object is live and owned here, each length is its
    // buffer's, and a pointer is null only where the library documents that it may be.
    let written = unsafe {
        let group = match curve {
            Nist::P256 => sys::EC_group_p256(),
            Nist::P384 => sys::EC_group_p384(),
            Nist::P521 => sys::EC_group_p521(),
        };
        let new_point = || Owned::new(sys::EC_POINT_new(group), sys::EC_POINT_free);
        let (base, product) = (new_point()?, new_point()?);
        check(if let Some(point) = point {
            check(sys::EC_POINT_oct2point(
                group,
                base.pointer,
                point.as_ptr(),
                point.len(),
                null_mut(),
            ))?;
            sys::EC_POINT_mul(
                group,
                product.pointer,
                null(),
                base.pointer,
                scalar.pointer,
                null_mut(),
            )
        } else {
            sys::EC_POINT_mul(group, product.pointer, scalar.pointer, null(), null(), null_mut())
        })?;
        let form = sys::point_conversion_form_t::POINT_CONVERSION_UNCOMPRESSED;
        sys::EC_POINT_point2oct(
            group,
            product.pointer,
            form,
            encoded.as_mut_ptr(),
            encoded.len(),
            null_mut(),
        )
    };
    if written == encoded.len() { Ok(encoded) } else { Err(Error::Fault) }
}

/// An object of the library's, which wipes all memory that it frees.
struct Owned<T> {
    pointer: *mut T,
    free: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null, or an object that nothing else owns and that `free` releases.
    unsafe fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Result<Self, Error> {
        check((!pointer.is_null()).into())?;
        Ok(Self { pointer, free })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`.
        unsafe { (self.free)(self.pointer) }
    }
}

fn number(big_endian: &[u8]) -> Result<Owned<sys::BIGNUM>, Error> {
    // SAFETY: the length is the slice's, and a null destination asks for a new object.
    unsafe {
        Owned::new(sys::BN_bin2bn(big_endian.as_ptr(), big_endian.len(), null_mut()), sys::BN_free)
    }
}

fn initialize() {
    // SAFETY: it may be called at any time, from any thread.
    unsafe { sys::CRYPTO_library_init() }
}

fn check(status: c_int) -> Result<(), Error> {
    if status == 1 {
        return Ok(());
    }
    // SAFETY: it has no precondition. Other users of the library must not find our error queued.
    unsafe { sys::ERR_clear_error() };
    Err(Error::Fault)
}
