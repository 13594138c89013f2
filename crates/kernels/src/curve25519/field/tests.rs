//! Each radix against big integers, at the bounds of its limbs.

use alloc::vec;
use alloc::vec::Vec;

use num_bigint::BigUint;
use tacita_core::Prg;
use tacita_core::rand_core::Rng;

use super::*;

fn p() -> BigUint {
    (BigUint::from(1u8) << 255) - 19u8
}

/// The bound of a limb, in hundredths of its width's.
fn bound<L: Limbs>(limb: usize, percent: u64) -> u64 {
    (percent << L::width(limb)) / 100
}

/// Lane 0 has the largest limbs, lane 1 a mixture of extremes, and the others are random.
fn sample<L: Limbs>(cpu: L::Cpu, percent: u64, prg: &mut Prg) -> Factors<L> {
    let mut limbs = L::zero(cpu);
    for (i, limb) in limbs.limbs_mut().iter_mut().enumerate() {
        let top = bound::<L>(i, percent) - 1;
        *limb = Vector::from_fn(cpu.into(), |lane| match lane {
            0 => top,
            1 => [0, L::mask(i), top][prg.next_u32() as usize % 3],
            _ => prg.next_u64() % top,
        });
    }
    Factors(limbs)
}

fn values<L: Limbs>(factors: &Factors<L>, percent: u64) -> Vec<BigUint> {
    let value = |lane: usize| {
        let terms = factors.0.limbs().iter().enumerate().map(|(i, limb)| {
            assert!(limb.lanes()[lane] < bound::<L>(i, percent));
            BigUint::from(limb.lanes()[lane]) << L::offset(i)
        });
        terms.sum::<BigUint>() % p()
    };
    (0..L::Vector::LANES).map(value).collect()
}

fn written<L: Limbs>(elements: &Elements<L>) -> Vec<BigUint> {
    let mut numbers = vec![[0; 32]; L::Vector::LANES];
    elements.write(&mut numbers);
    numbers.iter().map(|bytes| BigUint::from_bytes_le(bytes)).collect()
}

/// `loose` is how large the limbs of this radix's factors get.
fn check_arithmetic<L: Limbs>(cpu: L::Cpu, loose: u64, prg: &mut Prg) {
    let [a, b] = [(); 2].map(|()| Elements(sample::<L>(cpu, 101, prg)));
    let [f, g] = [(); 2].map(|()| sample::<L>(cpu, loose, prg));
    let [va, vb, vf, vg] = [*a, *b, f, g].map(|factors| values(&factors, loose));
    let check = |result: &Factors<L>, percent, expected: &dyn Fn(usize) -> BigUint| {
        let expected: Vec<_> = (0..L::Vector::LANES).map(|i| expected(i) % p()).collect();
        assert_eq!(values(result, percent), expected);
    };
    check(&a.plus(&b), loose, &|i| &va[i] + &vb[i]);
    check(&a.minus(&b), loose, &|i| &va[i] + p() - &vb[i]);
    check(&a.minus(&Elements::small::<0>(cpu)), loose, &|i| va[i].clone());
    check(&Elements::small::<7>(cpu).minus(&b), loose, &|i| p() + 7u8 - &vb[i]);
    check(&a.plus_multiple(u32::MAX, &f), 101, &|i| &va[i] + &vf[i] * u32::MAX);
    check(&f.times(&g), 101, &|i| &vf[i] * &vg[i]);
    check(&f.square(), 101, &|i| &vf[i] * &vf[i]);
    check(&f.invert(), 101, &|i| vf[i].modinv(&p()).unwrap_or_default());
    let odd = L::Vector::from_fn(cpu.into(), |lane| lane as u64).is_odd();
    check(&f.or_if(&odd, &g), loose, &|i| [&vf, &vg][i % 2][i].clone());
    assert_eq!(written(&a), va);
}

/// Every number from just below p to 2^255 − 1, with a top bit to ignore.
fn check_encoding<L: Limbs>(cpu: L::Cpu, prg: &mut Prg) {
    for low in 0xe0..=0xff {
        let mut near_p = [0xff; 32];
        near_p[0] = low;
        let numbers = [near_p, prg.bytes(), [0; 32], prg.bytes()].repeat(2);
        let numbers = &numbers[..=usize::from(low) % L::Vector::LANES];
        let elements = Elements::<L>::from_bytes(cpu, numbers);
        for (lane, result) in written(&elements).iter().enumerate() {
            let mut number = BigUint::from_bytes_le(numbers.get(lane).unwrap_or(&[0; 32]));
            number.set_bit(255, false);
            assert_eq!(*result, number % p());
            let is_zero = if *result == BigUint::ZERO { u64::MAX } else { 0 };
            assert_eq!(elements.is_zero().lanes()[lane], is_zero);
        }
    }
}

fn check<L: Limbs>(cpu: L::Cpu, loose: u64) {
    let prg = &mut Prg::new(&[1; 32]);
    (0..100).for_each(|_| check_arithmetic::<L>(cpu, loose, prg));
    check_encoding::<L>(cpu, prg);
}

#[test]
fn narrow_limbs_agree_with_big_integers() {
    fn narrow<V: Vector>(cpu: V::Cpu) {
        check::<Narrow<V>>(cpu, 301);
    }
    crate::with_each_vector!(narrow);
}

#[test]
fn wide_limbs_agree_with_big_integers() {
    let Some(cpu) = crate::detect_or_report!(Ifma) else { return };
    check::<Wide>(cpu, 101);
}
