//! RSA's private operation, by the Chinese remainder theorem. It is blinded, and constant-time besides.

use alloc::vec;
use alloc::vec::Vec;

use ::rsa::traits::PrivateKeyParts;
use crypto_bigint::modular::{BoxedMontyForm, BoxedMontyParams};
use crypto_bigint::{BoxedUint, ConcatenatingMul, Resize};
use tacita_core::rand_core::Rng;
use tacita_core::{Prg, Secret};

use crate::{Error, backend, integer};

/// One of the two powers, with its numbers big-endian and as long as the modulus.
pub(crate) struct Power {
    pub(crate) modulus: Secret<Vec<u8>>,
    pub(crate) exponent: Secret<Vec<u8>>,
    /// Below the modulus.
    pub(crate) base: Secret<Vec<u8>>,
}

/// c^d, where `e` is the key's public exponent. The caller checks the result.
///
/// Modulo each prime, (r^e·c)^(d−1) · r^(e−1)·c = c^d for a random r, which blinds the power and needs no inverse.
pub(crate) fn root(
    key: &::rsa::PrivateKey,
    e: &[u8],
    c: &BoxedUint,
    prg: &mut Prg,
) -> Result<Secret<BoxedUint>, Error> {
    let (Some(p), Some(q), Some(dp), Some(dq), Some(q_inverse)) =
        (key.p(), key.q(), key.dp(), key.dq(), key.qinv())
    else {
        return Err(Error::Fault);
    };
    let [p, q] = &[p, q].map(|prime| BoxedMontyParams::from(prime.clone()));
    let q_inverse = &reduce(&Secret::new(q_inverse.retrieve()), p);
    let [(power_p, factor_p), (power_q, factor_q)] =
        [blind(p, dp, e, c, prg)?, blind(q, dq, e, c, prg)?];
    let [result_p, result_q] = backend::powers([&power_p, &power_q])?;
    let unblind = |result: &[u8], factor: &BoxedMontyForm| {
        let result = reduce(&*integer::from_bytes(result, result.len())?, factor.params());
        Ok::<_, Error>(Secret::new(result.mul(factor)))
    };
    let (m_p, m_q) =
        (unblind(&result_p, &factor_p)?, Secret::new(unblind(&result_q, &factor_q)?.retrieve()));

    // Garner's formula: m_q + q·((m_p − m_q)/q mod p).
    let difference = Secret::new(m_p.sub(&reduce(&m_q, p)));
    let h = Secret::new(Secret::new(difference.mul(q_inverse)).retrieve());
    let mut m = Secret::new(h.concatenating_mul(q.modulus().as_ref()));
    let m_q = Secret::new((&*m_q).resize_unchecked(m.bits_precision()));
    m.wrapping_add_assign(&*m_q);
    Ok(m)
}

/// The power to take modulo one prime, and the factor that unblinds it.
fn blind(
    prime: &BoxedMontyParams,
    d: &BoxedUint,
    e: &[u8],
    c: &BoxedUint,
    prg: &mut Prg,
) -> Result<(Power, Secret<BoxedMontyForm>), Error> {
    let len = prime.bits_precision() as usize / 8;
    // With 128 bits to spare, the remainder is as good as uniform.
    let mut draw = Secret::new(vec![0; len + 16]);
    prg.fill_bytes(&mut draw);
    let r = reduce(&*integer::from_bytes(&draw, draw.len())?, prime);

    // e and d are odd, so one less than either is it without its last bit.
    let (mut r_power, mut bits) = (r.clone(), integer::later_bits(e).peekable());
    while let Some(bit) = bits.next() {
        r_power = Secret::new(r_power.square());
        if bit && bits.peek().is_some() {
            r_power = Secret::new(r_power.mul(&r));
        }
    }
    let mut exponent =
        integer::to_bytes(&Secret::new(d.resize_unchecked(prime.bits_precision())), len);
    *exponent.last_mut().ok_or(Error::Fault)? &= !1;

    let factor = Secret::new(r_power.mul(&reduce(c, prime)));
    let base = integer::to_bytes(&Secret::new(Secret::new(factor.mul(&r)).retrieve()), len);
    Ok((Power { modulus: integer::to_bytes(prime.modulus(), len), exponent, base }, factor))
}

/// By Horner's rule, over digits as long as the prime. The library's division branches on its divisor.
fn reduce(number: &BoxedUint, prime: &BoxedMontyParams) -> Secret<BoxedMontyForm> {
    let radix = Secret::new(BoxedMontyForm::from_montgomery(prime.as_ref().r2().clone(), prime));
    let mut sum = Secret::new(BoxedMontyForm::zero(prime));
    for words in number.as_words().chunks(prime.modulus().nlimbs()).rev() {
        let digit =
            BoxedUint::from_words_with_precision(words.iter().copied(), prime.bits_precision());
        sum = Secret::new(
            Secret::new(sum.mul(&radix)).add(&Secret::new(BoxedMontyForm::new(digit, prime))),
        );
    }
    sum
}
