//! The fast paths. Each has a portable twin, which defines the result.

#![cfg_attr(
    any(feature = "aws-lc", target_arch = "x86_64"),
    expect(unsafe_code, reason = "this is the crate's one home for it")
)]

#[cfg(feature = "aws-lc")]
mod aws_lc;
pub(crate) mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use alloc::vec::Vec;

#[cfg(feature = "aws-lc")]
pub(crate) use aws_lc::{multiply, multiply_base, powers, rsa_encrypt};
#[cfg(not(feature = "aws-lc"))]
pub(crate) use portable::{multiply, multiply_base, powers, rsa_encrypt};
use tacita_core::Secret;
use tacita_core::ct::Block;
#[cfg(target_arch = "x86_64")]
use tacita_kernels::{
    cpu::{Avx2, Avx512},
    curve25519,
    vector::{Ymm, Zmm},
};

use crate::curve::{Curve, Nist};
use crate::store::equation::{self, BAND, Equation, Pivot};
use crate::{Error, ed25519};

/// The most keys that [`rsa_encrypt_each`] gains by taking together.
pub(crate) const RSA_BATCH: usize = 8;

/// [`multiply`] between one scalar and each of `keys`, with the results joined.
pub(crate) fn multiply_ed25519(
    scalar: &[u8],
    keys: &[&ed25519::PublicKey],
) -> Result<Secret<Vec<u8>>, Error> {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = curve25519::ladders() {
        let keys: Secret<Vec<_>> = keys.iter().map(|key| **key.compressed).collect();
        let scalar = scalar.as_array().ok_or(Error::Fault)?;
        let scalar = Secret::new(curve25519_dalek::scalar::clamp_integer(*scalar));
        let products = kernel.multiply(core::slice::from_ref(&scalar), &kernel.coordinates(&keys));
        return Ok(Secret::new(products.concat()));
    }
    multiply_in_turn(Curve::Ed25519, scalar, &ed25519::coordinates(keys))
}

/// [`multiply`] between one scalar and each of `points`, with the results joined.
pub(crate) fn multiply_nist(
    curve: Nist,
    scalar: &[u8],
    points: &[&[u8]],
) -> Result<Secret<Vec<u8>>, Error> {
    #[cfg(target_arch = "x86_64")]
    if let (Nist::P256, Some(cpu)) = (curve, Avx512::detect()) {
        return Ok(Secret::new(x86::p256::multiply::<Zmm>(cpu, scalar, points)?.concat()));
    } else if let (Nist::P256, Some(cpu)) = (curve, Avx2::detect()) {
        return Ok(Secret::new(x86::p256::multiply::<Ymm>(cpu, scalar, points)?.concat()));
    }
    multiply_in_turn(Curve::Nist(curve), scalar, points)
}

/// [`rsa_encrypt`] for each plaintext, under the modulus at the same position. The moduli have one length.
pub(crate) fn rsa_encrypt_each(
    moduli: &[&[u8]],
    exponent: &[u8],
    plaintexts: &[Secret<Vec<u8>>],
) -> Result<Vec<Secret<Vec<u8>>>, Error> {
    // A lone key would be faster by itself. It takes the lanes too, since only they pass the constant-time
    // check with no exception: the libraries work out a modulus's length from its value.
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx512::detect() {
        return Ok(x86::rsa::encrypt_each::<Zmm>(cpu, moduli, exponent, plaintexts));
    } else if let Some(cpu) = Avx2::detect() {
        return Ok(x86::rsa::encrypt_each::<Ymm>(cpu, moduli, exponent, plaintexts));
    }
    moduli
        .iter()
        .zip(plaintexts)
        .map(|(n, plaintext)| rsa_encrypt(n, exponent, plaintext))
        .collect()
}

/// [`Pivot::clear`].
pub(crate) fn clear(pivot: &mut Pivot, equations: &mut [Equation], starts: &[u64]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx2::detect() {
        return x86::solver::clear(cpu, pivot, equations, starts);
    }
    pivot.clear(equations, starts);
}

/// [`equation::sum`].
pub(crate) fn sum(bits: &Block, cells: &[Block; BAND]) -> Block {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx2::detect() {
        return x86::solver::sum(cpu, bits, cells);
    }
    equation::sum(bits, cells)
}

fn multiply_in_turn(
    curve: Curve,
    scalar: &[u8],
    points: &[impl AsRef<[u8]>],
) -> Result<Secret<Vec<u8>>, Error> {
    let mut products = Secret::new(Vec::with_capacity(points.len() * curve.secret_len()));
    for point in points {
        products.extend_from_slice(&multiply(curve, scalar, point.as_ref())?);
    }
    Ok(products)
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use curve25519_dalek::EdwardsPoint;
    use curve25519_dalek::constants::EIGHT_TORSION;
    use tacita_core::Prg;

    use super::*;
    use crate::remainder::remainder;

    /// Without AVX2 these tests compare only the other paths, and say so.
    fn report_a_missing_kernel() {
        #[cfg(target_arch = "x86_64")]
        let _ = tacita_kernels::detect_or_report!(Avx2);
    }

    fn twins(curve: Curve, scalar: &[u8], points: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let twin = |point: &[u8]| portable::multiply(curve, scalar, point).unwrap().to_vec();
        points.iter().flat_map(|point| twin(point.as_ref())).collect()
    }

    #[test]
    fn a_batch_of_ed25519_keys_agrees_with_one_by_one() {
        report_a_missing_kernel();
        let prg = &mut Prg::new(&[1; 32]);
        let random = EIGHT_TORSION
            .map(|part| (EdwardsPoint::mul_base_clamped(prg.bytes()) + part).compress().0);
        // These have a y from just below p to 2^255 − 1, and the sign bit.
        let extreme =
            (0xe0..=0xff).map(|low| core::array::from_fn(|i| if i == 0 { low } else { 0xff }));
        let keys: Vec<_> = (random.into_iter().chain(extreme))
            .filter_map(|bytes| ed25519::PublicKey::new(bytes).ok())
            .collect();
        assert!(keys.len() > 20);
        for len in (0..10).chain([keys.len()]) {
            let keys: Vec<_> = keys.iter().take(len).collect();
            for scalar in [prg.bytes(), [0; 32], [0xff; 32]] {
                let expected = twins(Curve::Ed25519, &scalar, &ed25519::coordinates(&keys));
                assert_eq!(*multiply_ed25519(&scalar, &keys).unwrap(), expected);
            }
        }
    }

    #[test]
    fn a_batch_of_p256_points_agrees_with_one_by_one() {
        report_a_missing_kernel();
        let (curve, prg) = (Curve::Nist(Nist::P256), &mut Prg::new(&[1; 32]));
        let points = [(); 9].map(|()| multiply_base(curve, &curve.random_scalar(prg)).unwrap());
        let points = points.each_ref().map(|point| &point[..]);
        let order = hex::decode("ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551")
            .unwrap();
        for i in 1..=40 {
            let small = [vec![0; 31], vec![i]].concat();
            let large = [&order[..31], &[order[31] - i]].concat();
            for scalar in [small, large, curve.random_scalar(prg).to_vec()] {
                let points = &points[..usize::from(i) % 10];
                assert_eq!(
                    *multiply_nist(Nist::P256, &scalar, points).unwrap(),
                    twins(curve, &scalar, points)
                );
            }
        }
    }

    #[test]
    fn both_backends_take_the_same_powers() {
        let prg = &mut Prg::new(&[1; 32]);
        for (len, exponent) in [(64, 0), (72, 0xff), (128, 7), (192, 0x80)] {
            let [p, q] = [(); 2].map(|()| {
                let modulus: Secret<Vec<_>> =
                    prg.bytes::<192>()[..len].iter().map(|byte| byte | 0x81).collect();
                let base = remainder(&prg.bytes::<256>(), 0, &modulus);
                crate::rsa_root::Power { modulus, exponent: Secret::new(vec![exponent; len]), base }
            });
            let [fast, twin] = [powers, portable::powers]
                .map(|take| take([&p, &q]).unwrap().map(|power| power.to_vec()));
            assert_eq!(fast, twin);
        }
    }

    #[test]
    fn a_batch_of_rsa_keys_agrees_with_one_by_one() {
        report_a_missing_kernel();
        let prg = &mut Prg::new(&[1; 32]);
        for count in 0..=RSA_BATCH + 1 {
            let moduli: Vec<_> =
                (0..count).map(|_| prg.bytes::<128>().map(|byte| byte | 0x81)).collect();
            let moduli: Vec<_> = moduli.iter().map(|n| &n[..]).collect();
            let plaintexts: Vec<_> =
                moduli.iter().map(|n| remainder(&prg.bytes::<160>(), 0, n)).collect();
            let results = rsa_encrypt_each(&moduli, &[1, 0, 1], &plaintexts).unwrap();
            assert_eq!(results.len(), count);
            for ((n, plaintext), result) in moduli.iter().zip(&plaintexts).zip(results) {
                assert_eq!(*result, *portable::rsa_encrypt(n, &[1, 0, 1], plaintext).unwrap());
            }
        }
    }
}
