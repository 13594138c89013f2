//! Each backend against the plain double-and-add of the `bls12_381` crate.

use alloc::vec::Vec;

use bls12_381::{G1Affine, G2Affine};
use tacita_core::Prg;

use super::portable::Portable;
use super::{Backend, Curve};
use crate::scalar::{self, Scalar};

macro_rules! on_both_backends {
    ($($test:ident),*) => {
        mod on_both_backends {$(
            #[test]
            fn $test() {
                super::$test::<super::Portable>();
                super::$test::<super::Backend>();
            }
        )*}
    };
}

on_both_backends!(
    products,
    unblinding,
    combinations,
    the_identity_spoils_no_batch,
    decoding,
    pairings
);

fn expected(scalar: &Scalar) -> [u8; 48] {
    G1Affine::from(G1Affine::generator() * scalar).to_compressed()
}

fn encode<C: Curve>(sum: C::Sum) -> [u8; 48] {
    C::encode(&C::normalize(&[sum])[0])
}

/// Random scalars, and those around each small multiple of a high power of two, where a sum could wrap.
fn scalars() -> Vec<Scalar> {
    let power = |bits| Scalar::from(2).pow_vartime(&[bits, 0, 0, 0]);
    let edges = [0, 6, 13, 244, 250, 251, 252]
        .map(power)
        .into_iter()
        .flat_map(|weight| (1..=32).map(move |multiple| weight * Scalar::from(multiple)));
    let random = scalar::random_vector(50, &mut Prg::new(&[1; 32])).to_vec();
    edges.flat_map(|edge| [edge, -edge, edge + Scalar::one()]).chain(random).collect()
}

fn products<C: Curve>() {
    let scalars = scalars();
    for (scalar, product) in scalars.iter().zip(C::multiply_generator(&scalars).iter()) {
        assert_eq!(C::encode(product), expected(scalar));
    }
    for scalar in scalars.iter().step_by(10).chain([&Scalar::zero()]) {
        assert_eq!(encode::<C>(C::multiply(&C::generator(), scalar)), expected(scalar));
    }
    for len in 0..3 {
        let products = C::multiply_generator(&scalars[..len]);
        assert!(products.iter().map(C::encode).eq(scalars[..len].iter().map(expected)));
    }
}

fn unblinding<C: Curve>() {
    let prg = &mut Prg::new(&[3; 32]);
    for len in [0, 1, 2, 40] {
        let [logs, blinds] = [(); 2].map(|()| scalar::random_vector(len, prg));
        let products = C::unblind(&logs.iter().map(expected).collect::<Vec<_>>(), &blinds).unwrap();
        let plain = logs.iter().zip(blinds.iter()).map(|(log, blind)| expected(&(log * blind)));
        assert!(products.iter().map(C::encode).eq(plain));
    }
    // A point of the subgroup plus one of order 3, which (0, 2) is.
    let mut small = [0; 96];
    small[95] = 2;
    let small = G1Affine::from_uncompressed_unchecked(&small).unwrap();
    let mixed = G1Affine::from(G1Affine::generator() * Scalar::from(7) + small).to_compressed();
    for refused in [mixed, G1Affine::identity().to_compressed()] {
        assert!(C::unblind(&[refused], &[scalar::random(prg)]).is_none());
    }
}

fn combinations<C: Curve>() {
    // Repeated and opposite points, which an incomplete addition would get wrong.
    let [five, nine] = [5, 9].map(Scalar::from);
    let logs = [five, five, -five, nine, five, -five, -five, nine, five];
    let random = scalar::random_vector(logs.len(), &mut Prg::new(&[2; 32]));
    let short = [[1, 0, 0, 0], [u64::MAX, u64::MAX, 3, 0], [3, 7, 1, 0], [1, 0, 2, 0]];
    let short = short.map(Scalar::from_raw).repeat(3);
    for full in [&random[..], &[random[0]; 9], &[Scalar::zero(); 9]] {
        for len in 0..=logs.len() {
            let (logs, short, full) = (&logs[..len], &short[..len], &full[..len]);
            let sums = C::weighted_sums(&C::multiply_generator(logs), short, full, &random[8]);
            assert_eq!(
                sums.map(encode::<C>),
                [short, full].map(|weights| expected(&scalar::dot(logs, weights)))
            );
        }
    }
}

fn the_identity_spoils_no_batch<C: Curve>() {
    let scalars = [3, 0, 4].map(Scalar::from);
    let points = C::normalize(&scalars.map(|scalar| C::multiply(&C::generator(), &scalar)));
    assert!(points.iter().map(C::encode).eq(scalars.iter().map(expected)));
}

fn decoding<C: Curve>() {
    let (mut on_g1, mut on_g2) = (0, 0);
    for x in 0..20 {
        let (mut g1, mut g2) = ([0; 48], [0; 96]);
        (g1[0], g1[47], g2[0], g2[95]) = (0x80, x, 0x80, x);
        on_g1 += G1Affine::from_compressed_unchecked(&g1).is_some().unwrap_u8();
        on_g2 += G2Affine::from_compressed_unchecked(&g2).is_some().unwrap_u8();
        assert!(C::decode(&g1).is_none() && C::g2_decode(&g2).is_none());
        assert!(C::unblind(&[expected(&Scalar::one()), g1], &[Scalar::one(); 2]).is_none());
    }
    assert!(on_g1 > 1 && on_g2 > 1, "some were on the curve, but outside the subgroup");

    assert!(C::decode(&G1Affine::identity().to_compressed()).is_none());
    assert!(C::g2_decode(&G2Affine::identity().to_compressed()).is_none());
    let (g1, g2) = (G1Affine::generator().to_compressed(), G2Affine::generator().to_compressed());
    assert_eq!(C::decode(&g1).as_ref().map(C::encode), Some(g1));
    assert_eq!(C::g2_decode(&g2).as_ref().map(C::g2_encode), Some(g2));
}

fn pairings<C: Curve>() {
    let [a, b, c] = [11, 13, 17].map(Scalar::from);
    let key = C::g2_combine(&a, Some((&C::g2_combine(&b, None), &c)));
    let log = a + b * c;
    assert_eq!(C::g2_encode(&key), G2Affine::from(G2Affine::generator() * log).to_compressed());

    let point = |scalar| C::normalize(&[C::multiply(&C::generator(), &scalar)])[0];
    assert!(C::pairings_cancel(&point(a), &key, &point(-a * log)));
    for (left, right) in [(a, a * log), (a, Scalar::zero()), (Scalar::zero(), a)] {
        assert!(!C::pairings_cancel(&point(left), &key, &point(right)));
    }
}
