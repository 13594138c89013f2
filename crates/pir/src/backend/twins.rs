//! Each kernel beside its twin, for the tests and the fuzzers.

use alloc::vec::Vec;

#[cfg(target_arch = "x86_64")]
use tacita_kernels::cpu::{Avx512Bw, Fma};

use super::{Limbs, Pair, WIDTH, combine, portable};
use crate::ring::{self, D};

/// Runs each kernel that this CPU has beside its twin, on a strip of `rows` in which both lists repeat.
///
/// # Panics
/// If they differ, or if the product is not that of plain integers.
#[cfg_attr(not(fuzzing), expect(unreachable_pub, reason = "fuzzers call it"))]
pub fn compare_twins(rows: usize, cells: &[i16], entries: &[i64]) {
    let (mut cells, mut entries) = (cells.iter().cycle(), entries.iter().cycle());
    let mut entry = || entries.next().map_or(0, |entry| entry >> 16);
    let (mut pairs, mut limbs, mut plain) = (Vec::new(), Vec::new(), [0; WIDTH]);
    for _ in 0..rows / 2 {
        let pair = Pair([[(); 2]; WIDTH].map(|two| two.map(|()| cells.next().map_or(0, |&x| x))));
        let u = [entry(), entry()];
        for (sum, cells) in plain.iter_mut().zip(pair.0) {
            *sum += cells.iter().zip(u).map(|(&x, u)| i128::from(x) * i128::from(u)).sum::<i128>();
        }
        pairs.push(pair);
        limbs.push(Limbs::new(&u));
    }
    let a: Vec<Vec<_>> =
        (0..rows / D).map(|_| (0..D).map(|_| ring::centre(entry())).collect()).collect();
    let twins = (portable::product(&pairs, &limbs), portable::hints(&pairs, &a));
    assert_eq!(combine(&twins.0), plain);
    #[cfg(target_arch = "x86_64")]
    {
        use super::x86::matrix::{avx2, avx512};
        let narrow = |cpu| (avx2::product(cpu, &pairs, &limbs), avx2::hints(cpu, &pairs, &a));
        let wide = |cpu| (avx512::product(cpu, &pairs, &limbs), avx512::hints(cpu, &pairs, &a));
        assert!(Fma::detect().is_none_or(|cpu| narrow(cpu) == twins));
        assert!(Avx512Bw::detect().is_none_or(|cpu| wide(cpu) == twins));
    }
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::traits::VartimeMultiscalarMul;
    use curve25519_dalek::{RistrettoPoint, Scalar};
    use tacita_core::Prg;

    use super::*;
    use crate::commit::Job;
    use crate::{Block, Shape, constants};

    #[test]
    fn the_kernels_match_their_twins_and_plain_integers() {
        #[cfg(target_arch = "x86_64")]
        let _ =
            (tacita_kernels::detect_or_report!(Fma), tacita_kernels::detect_or_report!(Avx512Bw));
        let prg = &mut Prg::new(&[1; 32]);
        let cells: Vec<_> = (0..40_009).map(|_| i16::from_le_bytes(prg.bytes())).collect();
        let entries: Vec<_> = (0..10_007).map(|_| i64::from_le_bytes(prg.bytes())).collect();
        compare_twins(4096, &cells, &entries);
        // The tallest strip, and the entry whose limbs are all at their least.
        let least_limbs = -(0..4).map(|limb| 512i64 << (16 + 10 * limb)).sum::<i64>();
        compare_twins(1 << 17, &[i16::MIN], &[least_limbs]);
        compare_twins(4096, &[i16::MAX, i16::MIN, 0], &[i64::MIN, i64::MAX]);
        compare_twins(2048, &[0], &entries);
    }

    #[test]
    fn every_way_to_commit_gives_the_sums_of_products() {
        let (shape, prg) = (Shape::new(11, 1).unwrap(), &mut Prg::new(&[2; 32]));
        let mut rows = alloc::vec![Vec::new(); shape.rows()];
        rows[2040..2044].fill_with(|| prg.bytes::<4096>().into());
        (rows[2044], rows[2045], rows[2046]) =
            ([0x80, 0].repeat(D), [0xff; 99].into(), [0, 1].into());
        let (block, generators) =
            (&Block::all(shape, &rows).unwrap()[0], constants::generators(0..64));
        // Rows of zeros, of data, and of the key.
        for rows in [0..8, 2032..2048, 2048..2056, 6136..6144] {
            let plain = |row| {
                let entries = (0..generators.len()).map(|column| block.entry(row, column));
                let signed = |x: i32| {
                    Scalar::from(x.unsigned_abs()) * if x < 0 { -Scalar::ONE } else { Scalar::ONE }
                };
                RistrettoPoint::vartime_multiscalar_mul(entries.map(signed), &generators)
            };
            let plain: Vec<_> = rows.clone().map(plain).collect();
            let job = Job { block, rows, generators: &generators };
            assert_eq!(job.run(portable::Dalek), plain);
            #[cfg(target_arch = "x86_64")]
            {
                use tacita_kernels::detect_or_report;
                assert!(detect_or_report!(Avx2).is_none_or(|cpu| job.run(cpu) == plain));
                assert!(detect_or_report!(Avx512).is_none_or(|cpu| job.run(cpu) == plain));
                assert!(detect_or_report!(Ifma).is_none_or(|cpu| job.run(cpu) == plain));
            }
        }
    }
}
