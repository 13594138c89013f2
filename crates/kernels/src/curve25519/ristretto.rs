//! ristretto255 on those points. The sections and the letters are those of RFC 9496.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::array;

use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::{RistrettoPoint, Scalar};
use tacita_core::{Secret, ct};

use super::edwards::{self, DIGITS, Digits, Multiples, Points};
use super::field::{Elements, Factors, Kernel, Limbs, Words, words_in_lanes};
use crate::ristretto::{Batch, Group, Sign, Table};
use crate::vector::Vector;

const D: Words =
    [0x75eb_4dca_1359_78a3, 0x0070_0a4d_4141_d8ab, 0x8cc7_4079_7779_e898, 0x5203_6cee_2b6f_fe73];
const SQRT_M1: Words =
    [0xc4ee_1b27_4a0e_a0b0, 0x2f43_1806_ad2f_e478, 0x2b4d_0099_3dfb_d7a7, 0x2b83_2480_4fc1_df0b];
const SQRT_AD_MINUS_ONE: Words =
    [0x7e97_f6a0_497b_2e1b, 0xaf9d_8e0c_1b78_54bd, 0x0f3c_fcc9_31f5_d1fd, 0x3769_31bf_2b83_48ac];
const INVSQRT_A_MINUS_D: Words =
    [0x99c8_fdaa_805d_40ea, 0x9d2f_1617_5a41_72be, 0x16c2_7b91_fe01_d840, 0x786c_8905_cfaf_fca2];
const ONE_MINUS_D_SQ: Words =
    [0xe27c_09c1_945f_c176, 0x2c81_a138_cd5e_350f, 0x9994_abdd_be70_dfe4, 0x0290_72a8_b2b3_e0d7];
const D_MINUS_ONE_SQ: Words =
    [0x31ad_5aaa_44ed_4d20, 0xd29e_4a2c_b01e_1999, 0x4cdc_d32f_529b_4eeb, 0x5968_b37a_f66c_2241];

/// So many points. Any lanes beyond them hold points of no account.
struct InLanes<L: Limbs> {
    cpu: L::Cpu,
    registers: Secret<Vec<Points<L>>>,
    len: usize,
}

/// The fastest first.
pub(crate) fn kernels() -> impl Iterator<Item = Box<dyn Group>> {
    #[cfg(test)]
    super::report_missing_kernels();
    each_kernel!(dyn Group)
}

impl<L: Limbs> Group for Kernel<L> {
    fn decode(&self, encodings: &[[u8; 32]]) -> Option<Box<dyn Batch>> {
        let registers = encodings.chunks(L::Vector::LANES).map(|some| decode::<L>(self.0, some));
        let registers = Secret::new(registers.collect::<Option<_>>()?);
        Some(Box::new(InLanes { cpu: self.0, registers, len: encodings.len() }))
    }

    fn map(&self, uniform: &[[u8; 64]]) -> Box<dyn Batch> {
        let registers = uniform.chunks(L::Vector::LANES).map(|some| derive::<L>(self.0, some));
        Box::new(InLanes { cpu: self.0, registers: registers.collect(), len: uniform.len() })
    }

    fn table(&self, point: &RistrettoPoint) -> Box<dyn Table> {
        let point = decode::<L>(self.0, &vec![point.compress().0; L::Vector::LANES]);
        let point = point.unwrap_or_else(|| unreachable!("it was just encoded"));
        Box::new((self.0, edwards::Table::new(&point)))
    }
}

impl<L: Limbs> Table for (L::Cpu, edwards::Table<L>) {
    fn times(&self, scalars: &[Scalar]) -> Box<dyn Batch> {
        let (cpu, table) = (self.0, &self.1);
        let registers = digits::<L>(cpu, scalars).map(|digits| table.times(cpu, &digits)).collect();
        Box::new(InLanes { cpu, registers, len: scalars.len() })
    }
}

impl<L: Limbs> Batch for InLanes<L> {
    fn add_mapped(&mut self, sign: Sign, uniform: &[[u8; 64]]) {
        let negative =
            Vector::splat(self.cpu.into(), if sign == Sign::Minus { u64::MAX } else { 0 });
        for (points, some) in self.registers.iter_mut().zip(uniform.chunks(L::Vector::LANES)) {
            *points = points.add_signed(&derive::<L>(self.cpu, some).terms(), &negative).points();
        }
    }

    fn times(&self, scalars: &[Scalar]) -> Box<dyn Batch> {
        let pairs = self.registers.iter().zip(digits::<L>(self.cpu, scalars));
        let registers = pairs.map(|(points, digits)| points.times(&digits)).collect();
        Box::new(Self { registers, ..*self })
    }

    fn encode(&self) -> Secret<Vec<[u8; 32]>> {
        let mut encodings = Secret::new(vec![[0; 32]; self.len]);
        for (points, some) in self.registers.iter().zip(encodings.chunks_mut(L::Vector::LANES)) {
            encode(points).write(some);
        }
        encodings
    }

    fn encode_doubles(&self) -> Secret<Vec<[u8; 32]>> {
        let registers = self.registers.iter().map(|points| points.plus(points)).collect();
        Self { registers, ..*self }.encode()
    }

    fn declassify(&mut self) {
        self.registers.iter_mut().for_each(|points| *points = ct::declassified(*points));
    }

    /// Straus's method, with a sum for each place and lane.
    fn weighted_sum(&self, weights: &[Scalar]) -> RistrettoPoint {
        let identity = Points::<L>::identity(self.cpu);
        #[expect(clippy::useless_vec, reason = "it is too large for the stack")]
        let mut places = vec![identity; DIGITS];
        for (points, digits) in self.registers.iter().zip(digits::<L>(self.cpu, weights)) {
            let multiples = Multiples::new(points);
            for (place, sum) in places.iter_mut().enumerate() {
                *sum = multiples.add_to(sum, &digits, place).points();
            }
        }
        let total = places.iter().rfold(identity, |total, sum| total.times_16().plus(sum));

        let mut encodings = vec![[0; 32]; L::Vector::LANES];
        encode(&total).write(&mut encodings);
        let sums = encodings.into_iter().map(|bytes| CompressedRistretto(bytes).decompress());
        sums.sum::<Option<_>>().unwrap_or_else(|| unreachable!("they were just encoded"))
    }
}

fn digits<L: Limbs>(cpu: L::Cpu, scalars: &[Scalar]) -> impl Iterator<Item = Digits<L::Vector>> {
    let digits = move |some: &[Scalar]| Digits::new(cpu.into(), some.iter().map(Scalar::to_bytes));
    scalars.chunks(L::Vector::LANES).map(digits)
}

/// Section 4.3.1, for public encodings. A spare lane has the identity's.
pub(super) fn decode<L: Limbs>(cpu: L::Cpu, encodings: &[[u8; 32]]) -> Option<Points<L>> {
    let words = words_in_lanes::<L::Vector>(cpu.into(), encodings);
    let (s, one) = (&Elements::<L>::from_words(cpu, &words), &Elements::small::<1>(cpu));
    let is_canonical = words.iter().zip(&s.to_words()).all(|(a, b)| a.lanes() == b.lanes());

    let ss = &s.square();
    let (u1, u2) = (&one.minus(ss), &one.plus(ss));
    let u2_squared = &u2.square();
    let v = &negated(&u1.square().times(&Elements::constant(cpu, &D)).plus_multiple(1, u2_squared));
    let (was_square, root) = square_root(one, &v.times(u2_squared));
    let den_x = &root.times(u2);
    let den_y = &root.times(den_x).times(v);
    let (x, y) = (absolute(&s.plus(s).times(den_x)), u1.times(den_y));
    let t = x.times(&y);

    let faults = [is_negative(s), was_square.is_zero(), is_negative(&t), y.is_zero()];
    let is_sound = faults.iter().flat_map(Vector::lanes).all(|&lane| lane == 0);
    (is_canonical && is_sound).then_some(Points { x, y, z: *one, t })
}

/// Section 4.3.2.
pub(super) fn encode<L: Limbs>(Points { x, y, z, t }: &Points<L>) -> Elements<L> {
    let cpu = x.cpu();
    let (u1, u2) = (&z.plus(y).times(&z.minus(y)), &x.times(y));
    let (_, root) = square_root(&Elements::small::<1>(cpu), &u1.times(&u2.square()));
    let (den1, den2) = (&root.times(u1), &root.times(u2));
    let z_inverse = &den1.times(den2).times(t);

    let (rotate, i) = (&is_negative(&t.times(z_inverse)), &Elements::constant(cpu, &SQRT_M1));
    let (x, y) = (x.replaced(rotate, &y.times(i)), y.replaced(rotate, &x.times(i)));
    let den = den2.replaced(rotate, &den1.times(&Elements::constant(cpu, &INVSQRT_A_MINUS_D)));
    let y = y.replaced(&is_negative(&x.times(z_inverse)), &negated(&y));
    absolute(&den.times(&z.minus(&y)))
}

/// Section 4.3.4.
fn derive<L: Limbs>(cpu: L::Cpu, uniform: &[[u8; 64]]) -> Points<L> {
    let [first, second] = [0, 1].map(|half| {
        let numbers: [_; 8] =
            array::from_fn(|lane| uniform.get(lane).map_or([0; 32], |it| it.as_chunks().0[half]));
        elligator(&Elements::<L>::from_bytes(cpu, &numbers[..L::Vector::LANES]))
    });
    first.plus(&second)
}

/// Its `MAP`.
fn elligator<L: Limbs>(t: &Elements<L>) -> Points<L> {
    let constant = |words| Elements::<L>::constant(t.cpu(), words);
    let (one, d) = (&Elements::small::<1>(t.cpu()), &constant(&D));
    let r = &t.square().times(&constant(&SQRT_M1));
    let u = &r.plus(one).times(&constant(&ONE_MINUS_D_SQ));
    let v = &negated(one).minus(&r.times(d)).times(&r.plus(d));

    let (was_square, s) = &square_root(u, v);
    let s = &negated(&absolute(&s.times(t))).replaced(was_square, s);
    let c = &r.replaced(was_square, &negated(one));
    let n = &c.times(&r.minus(one)).times(&constant(&D_MINUS_ONE_SQ)).minus(v);

    let (w0, w1, ss) = (&s.plus(s).times(v), &n.times(&constant(&SQRT_AD_MINUS_ONE)), &s.square());
    let (w2, w3) = (&one.minus(ss), &one.plus(ss));
    Points { x: w0.times(w3), y: w2.times(w1), z: w1.times(w3), t: w0.times(w2) }
}

/// Section 4.2: a mask of the lanes where u/v is a square, and the root of that or else of i·u/v.
fn square_root<L: Limbs>(u: &Elements<L>, v: &Elements<L>) -> (L::Vector, Elements<L>) {
    let (i, v3) = (&Elements::constant(u.cpu(), &SQRT_M1), &v.square().times(v));
    let r = &u.times(v3).times(&u.times(&v3.square()).times(v).root_power());
    let check = &v.times(&r.square());
    let is_correct = reduced(&check.minus(u)).is_zero();
    let [is_flipped, is_flipped_i] =
        [u, &u.times(i)].map(|it| check.plus_multiple(1, it).is_zero());
    (is_correct | is_flipped, absolute(&r.replaced(&(is_flipped | is_flipped_i), &r.times(i))))
}

fn is_negative<L: Limbs>(x: &Elements<L>) -> L::Vector {
    x.to_words()[0].is_odd()
}

fn absolute<L: Limbs>(x: &Elements<L>) -> Elements<L> {
    x.replaced(&is_negative(x), &negated(x))
}

pub(super) fn negated<L: Limbs>(x: &Elements<L>) -> Elements<L> {
    reduced(&Elements::small::<0>(x.cpu()).minus(x))
}

fn reduced<L: Limbs>(x: &Factors<L>) -> Elements<L> {
    Elements::small::<0>(x.cpu()).plus_multiple(1, x)
}
