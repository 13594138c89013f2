//! The batched routines on each kind of bundles, and on points that only a cheat would send.

use alloc::vec::Vec;

use bls12_381::{G1Affine, G1Projective};
use tacita_core::Prg;

use super::bundle::Serial;
use super::kernel::Kernel;
use super::{Blst, decompress, field, fixed_base, unblind, weighted};
use crate::backend::Curve;
use crate::scalar::{self, Scalar};

#[test]
fn all_bundles_give_what_the_fastest_do() {
    assert_matches_the_fastest(&Serial);
    #[cfg(target_arch = "x86_64")]
    {
        use tacita_kernels::detect_or_report;

        use super::x86::{OnAvx2, OnAvx512};

        detect_or_report!(Avx2).inspect(|&cpu| assert_matches_the_fastest(&OnAvx2::new(cpu)));
        detect_or_report!(Avx512).inspect(|&cpu| assert_matches_the_fastest(&OnAvx512::new(cpu)));
    }
}

fn assert_matches_the_fastest(kernel: &dyn Kernel) {
    let prg = &mut Prg::new(&[1; 32]);
    for len in 0..10 {
        let [logs, blinds] = [(); 2].map(|()| scalar::random_vector(len, prg));
        let points = Blst::multiply_generator(&logs);
        assert!(*fixed_base::multiply(kernel, &logs) == *points);

        let encoded: Vec<_> = points.iter().map(Blst::encode).collect();
        let unblinded = unblind::multiply(kernel, &encoded, &blinds).unwrap();
        assert!(*unblinded == *Blst::unblind(&encoded, &blinds).unwrap());

        let (short, mask) = ([Scalar::from(77); 10], scalar::random(prg));
        let sums = weighted::sums(kernel, &points, &short[..len], &blinds, &mask);
        let fastest = Blst::weighted_sums(&points, &short[..len], &blinds, &mask);
        assert!(*Blst::normalize(&sums) == *Blst::normalize(&fastest));
    }
}

#[test]
fn a_sum_that_meets_its_term_is_reported() {
    let points = Blst::multiply_generator(&[1, 2, 3, 4, 5, 6].map(Scalar::from));
    for (last, spoiled) in [(points[5], false), (points[4], true), (points[4].negated(), true)] {
        let mut lanes = Serial.lanes(&points[..5]);
        lanes.add(&[points[5], points[5], points[5], points[5], last]);
        lanes.double();
        assert_eq!(lanes.is_spoiled().declassify(), spoiled);
    }
}

#[test]
fn decompression_takes_what_the_bls12_381_crate_takes() {
    let (prg, mut taken) = (&mut Prg::new(&[2; 32]), 0);
    let small = |x, offset: [u64; 6]| {
        let mut words = offset;
        words[0] += x;
        words.reverse();
        words.map(u64::to_be_bytes).as_flattened().try_into().unwrap()
    };
    let edges = (0..6).flat_map(|x| [small(x, [0; 6]), small(x, field::MODULUS)]);
    for mut bytes in edges.chain((0..20).map(|_| prg.bytes::<48>())) {
        for flags in 0..8 {
            bytes[0] = bytes[0] & 0x1f | flags << 5;
            let theirs = G1Affine::from_compressed_unchecked(&bytes).into_option();
            let theirs = theirs.filter(|point| (!point.is_identity()).into());
            let ours = decompress::points_vartime(&Serial, &[bytes]);
            assert_eq!(ours.map(|ours| Blst::encode(&ours[0])), theirs.map(|p| p.to_compressed()));
            taken += usize::from(theirs.is_some());
        }
    }
    assert!(taken > 10);
}

/// Multiplying these by z meets P ± P, which the lanes cannot add.
#[test]
fn points_of_order_3_and_11_are_refused() {
    // The curve has q (z - 1)² / 3 points, and 11 divides z - 1 once.
    const Z_MINUS_ONE: u64 = 0xd201_0000_0001_0001;
    let mut bytes = [0; 48];
    bytes[0] = 0x80;
    let three = G1Affine::from_compressed_unchecked(&bytes).unwrap();
    bytes[47] = 4;
    let any = G1Affine::from_compressed_unchecked(&bytes).unwrap();
    let eleven = (any * -Scalar::one() + any) * Scalar::from(Z_MINUS_ONE / 11);
    assert!(eleven != G1Projective::identity());
    assert_eq!(eleven * Scalar::from(11), G1Projective::identity());

    for small in [three, eleven.into()] {
        let points = decompress::points_vartime(&Serial, &[small.to_compressed()]).unwrap();
        assert!(unblind::times_z_vartime(&Serial, &points).is_none());
        let batch = [G1Affine::generator().to_compressed(), small.to_compressed()];
        assert!(Blst::unblind(&batch, &[Scalar::from(5); 2]).is_none());
    }
}
