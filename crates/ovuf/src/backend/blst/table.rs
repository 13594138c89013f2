//! Looking up a secret entry in a table of points. Every entry is read, and masks keep the one that is wanted.

use tacita_core::ct::Mask;
#[cfg(target_arch = "x86_64")]
use tacita_kernels::{
    cpu::{Avx2, Avx512},
    vector::{Ymm, Zmm},
};

use super::g1::Affine;
#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::backend::windows;

/// Sets `point` to `digit * P`, from the multiples P, 3P, 5P and so on.
#[inline]
pub(super) fn select(point: &mut Affine, odd_multiples: &[Affine], digit: i8) {
    let (wanted, negative) = windows::locate(digit);
    *point = scan(odd_multiples, wanted);
    point.y.negate_if(negative);
}

#[inline]
fn scan(table: &[Affine], wanted: u8) -> Affine {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx512::detect() {
        return x86::scan::<Zmm>(cpu, table, wanted);
    } else if let Some(cpu) = Avx2::detect() {
        return x86::scan::<Ymm>(cpu, table, wanted);
    }
    scan_portable(table, wanted)
}

fn scan_portable(table: &[Affine], wanted: u8) -> Affine {
    let mut point = Affine::default();
    for (entry, index) in table.iter().zip(0..) {
        let keep = Mask::equal(&[index], &[wanted.into()]);
        keep.xor(&mut point.x.0.l, &entry.x.0.l);
        keep.xor(&mut point.y.0.l, &entry.y.0.l);
    }
    point
}

#[cfg(test)]
#[cfg(target_arch = "x86_64")]
mod tests {
    use tacita_kernels::detect_or_report;

    use super::super::g1::{self, Sum};
    use super::*;

    #[test]
    fn both_vector_scans_match_the_portable_one() {
        let (avx2, avx512) = (detect_or_report!(Avx2), detect_or_report!(Avx512));
        let generator = Sum::default().add(&Affine::generator());
        let table = g1::normalize(&windows::weights(generator, &[1; 64], Sum::double));
        for (len, wanted) in
            (2..=64u8).step_by(2).flat_map(|len| (0..len).map(move |wanted| (len, wanted)))
        {
            let table = &table[..len.into()];
            let plain = scan_portable(table, wanted);
            assert!(avx2.is_none_or(|cpu| x86::scan::<Ymm>(cpu, table, wanted) == plain));
            assert!(avx512.is_none_or(|cpu| x86::scan::<Zmm>(cpu, table, wanted) == plain));
        }
    }
}
