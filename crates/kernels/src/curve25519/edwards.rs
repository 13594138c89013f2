//! Points of edwards25519, one in each lane, by the complete formulas of Hisil, Wong, Carter and Dawson.

use alloc::vec::Vec;

use tacita_core::Secret;
use zeroize::Zeroize;

use super::field::{Elements, Factors, Limbs, Words, words_in_lanes};
use crate::outlined;
use crate::vector::Vector;

const TWO_D: Words =
    [0xebd6_9b94_26b2_f159, 0x00e0_149a_8283_b156, 0x198e_80f2_eef3_d130, 0x2406_d9dc_56df_fce7];

/// A scalar has so many digits of four bits.
pub(super) const DIGITS: usize = 64;

/// (x/z, y/z), with xy = tz.
#[derive(Clone, Copy)]
pub(super) struct Points<L> {
    pub(super) x: Elements<L>,
    pub(super) y: Elements<L>,
    pub(super) z: Elements<L>,
    pub(super) t: Elements<L>,
}

/// Points that are ready to be added: y + x, y − x, 2z and 2dt.
#[derive(Clone, Copy)]
pub(super) struct Terms<L>(pub(super) [Factors<L>; 4]);

/// The result of a formula, before its last products: (e/g, h/f).
pub(super) struct Sums<L> {
    e: Factors<L>,
    f: Factors<L>,
    g: Factors<L>,
    h: Factors<L>,
}

/// Scalars below 2^253, in digits from −8 to 7. Each is held as 8 more than that.
pub(super) struct Digits<V>([V; 4]);

/// One to eight times each lane's point. On the stack, they and their copies would fill most of what gets wiped.
pub(super) struct Multiples<L: Limbs>(Secret<Vec<Terms<L>>>);

/// For each digit's place, one to eight times a single point. Here the lanes hold the multiples.
pub(super) struct Table<L>(Vec<Terms<L>>);

impl<L: Limbs> Points<L> {
    pub(super) fn identity(cpu: L::Cpu) -> Self {
        let (zero, one) = (Elements::small::<0>(cpu), Elements::small::<1>(cpu));
        Self { x: zero, y: one, z: one, t: zero }
    }

    pub(super) fn terms(&self) -> Terms<L> {
        let Self { x, y, z, t } = self;
        Terms([y.plus(x), y.minus(x), z.plus(z), *t.times(&Elements::constant(x.cpu(), &TWO_D))])
    }

    /// Adds the points that have these [`Terms`].
    pub(super) fn add(&self, [sum, difference, two_z, two_dt]: [&Factors<L>; 4]) -> Sums<L> {
        let Self { x, y, z, t } = self;
        outlined!(x.cpu(), {
            let (plus, minus) = (&y.plus(x).times(sum), &y.minus(x).times(difference));
            let (zz, tt) = (&z.times(two_z), &t.times(two_dt));
            Sums { e: plus.minus(minus), f: zz.minus(tt), g: zz.plus(tt), h: plus.plus(minus) }
        })
    }

    /// The same, but it subtracts in the lanes of `negative`.
    pub(super) fn add_signed(
        &self,
        Terms([a, b, c, d]): &Terms<L>,
        negative: &L::Vector,
    ) -> Sums<L> {
        outlined!(a.cpu(), {
            let Sums { e, f, g, h } =
                &self.add([&a.or_if(negative, b), &b.or_if(negative, a), c, d]);
            Sums { e: *e, f: f.or_if(negative, g), g: g.or_if(negative, f), h: *h }
        })
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        self.add(other.terms().0.each_ref()).points()
    }

    /// Each lane's point times its own scalar.
    pub(super) fn times(&self, digits: &Digits<L::Vector>) -> Self {
        let (multiples, mut total) = (Multiples::new(self), Self::identity(self.x.cpu()));
        for place in (0..DIGITS).rev() {
            let sums = multiples.add_to(&total, digits, place);
            total = if place == 0 { sums.points() } else { sums.times_16() };
        }
        total
    }

    pub(super) fn times_16(&self) -> Self {
        Sums { e: *self.x, f: *self.z, g: *self.z, h: *self.y }.times_16()
    }

    fn replaced(&self, mask: &L::Vector, other: &Self) -> Self {
        let [x, y, z, t] =
            [(self.x, other.x), (self.y, other.y), (self.z, other.z), (self.t, other.t)]
                .map(|(own, other)| own.replaced(mask, &other));
        Self { x, y, z, t }
    }
}

impl<L: Limbs> Sums<L> {
    pub(super) fn points(&self) -> Points<L> {
        let Self { e, f, g, h } = self;
        outlined!(e.cpu(), Points { x: e.times(f), y: h.times(g), z: g.times(f), t: e.times(h) })
    }

    fn times_16(&self) -> Points<L> {
        self.double().double().double().double().points()
    }

    fn double(&self) -> Self {
        let Self { e, f, g, h } = self;
        outlined!(e.cpu(), {
            let (x, y, z) = (&e.times(f), &h.times(g), &g.times(f));
            let (xx, yy, zz) = (&x.square(), &y.square(), &z.square());
            let f = xx.plus_multiple(2, zz).minus(yy);
            Self { e: *x.times(&y.plus(y)), f, g: yy.minus(xx), h: yy.plus(xx) }
        })
    }
}

impl<V: Vector> Digits<V> {
    /// Any lane beyond the scalars gets zero.
    pub(super) fn new(cpu: V::Cpu, scalars: impl Iterator<Item = [u8; 32]>) -> Self {
        let mut biased = [[0x88; 32]; 8];
        for (sum, scalar) in biased.iter_mut().zip(scalars) {
            let mut carry = false;
            for (sum, word) in sum.as_chunks_mut().0.iter_mut().zip(scalar.as_chunks().0) {
                let total = u64::from_le_bytes(*sum).carrying_add(u64::from_le_bytes(*word), carry);
                (*sum, carry) = (total.0.to_le_bytes(), total.1);
            }
        }
        Self(words_in_lanes(cpu, &biased[..V::LANES]))
    }

    /// A mask of the negative digits, and each one's size less one. For a zero that is 15.
    #[inline(always)]
    fn at(&self, place: usize) -> (V, V) {
        let biased = self.0[place / 16] >> (place % 16 * 4);
        let negative = ((biased >> 3) ^ biased.all(1)).is_odd();
        let digit = (biased & biased.all(15)) - biased.all(8);
        (negative, ((digit ^ negative) - negative - biased.all(1)) & biased.all(15))
    }
}

impl<L: Limbs> Multiples<L> {
    pub(super) fn new(points: &Points<L>) -> Self {
        let (once, mut multiple) = (points.terms(), *points);
        let next = |index| {
            if index > 0 {
                multiple = multiple.add(once.0.each_ref()).points();
            }
            multiple.terms()
        };
        Self((0..8).map(next).collect())
    }

    /// Adds the multiple that each lane's digit at `place` names.
    pub(super) fn add_to(
        &self,
        total: &Points<L>,
        digits: &Digits<L::Vector>,
        place: usize,
    ) -> Sums<L> {
        outlined!(total.x.cpu(), {
            let (negative, index) = digits.at(place);
            total.add_signed(&pick(&self.0, index, None), &negative)
        })
    }
}

impl<L: Limbs> Table<L> {
    /// How many registers hold eight multiples.
    const PARTS: usize = 8 / L::Vector::LANES;

    /// All lanes have the same point, which is public.
    pub(super) fn new(point: &Points<L>) -> Self {
        let (cpu, lanes) = (point.x.cpu(), L::Vector::LANES);
        let (mut row, mut multiple) = (alloc::vec![*point; Self::PARTS], *point);
        for index in 1..8 {
            multiple = multiple.plus(point);
            let own = Vector::from_fn(cpu.into(), |lane| u64::from(lane == index % lanes));
            row[index / lanes] = row[index / lanes].replaced(&L::Vector::is_odd(own), &multiple);
        }
        let mut table = Vec::with_capacity(DIGITS * Self::PARTS);
        for _ in 0..DIGITS {
            for part in &mut row {
                table.push(part.terms());
                *part = part.times_16();
            }
        }
        Self(table)
    }

    /// The point times each lane's scalar.
    pub(super) fn times(&self, cpu: L::Cpu, digits: &Digits<L::Vector>) -> Points<L> {
        outlined!(cpu, {
            let mut total = Points::identity(cpu);
            for (place, row) in self.0.chunks(Self::PARTS).enumerate() {
                let (negative, index) = digits.at(place);
                let part = index >> L::Vector::LANES.ilog2() as usize;
                total = total.add_signed(&pick(row, part, Some(index)), &negative).points();
            }
            total
        })
    }
}

/// For each lane, the candidate at its `index`, or the identity if there is none. With `sources`, it takes that lane of
/// the candidate in place of its own. Every candidate is read.
#[inline(always)]
fn pick<L: Limbs>(
    candidates: &[Terms<L>],
    index: L::Vector,
    sources: Option<L::Vector>,
) -> Terms<L> {
    let cpu = candidates[0].0[0].cpu();
    let (zero, one, two) =
        (Elements::small::<0>(cpu), Elements::small::<1>(cpu), Elements::small::<2>(cpu));
    let mut picked = [*one, *one, *two, *zero];
    for (coordinate, slot) in picked.iter_mut().enumerate() {
        let mut chosen = *slot;
        for (number, Terms(candidate)) in candidates.iter().enumerate() {
            let is_it = (index ^ index.all(number as u64)).is_zero();
            match sources {
                Some(sources) => chosen.take_if(is_it, &candidate[coordinate].permute(sources)),
                None => chosen.take_if(is_it, &candidate[coordinate]),
            }
        }
        *slot = chosen;
    }
    Terms(picked)
}

impl<L: Limbs> Zeroize for Terms<L> {
    fn zeroize(&mut self) {
        self.0.zeroize();
    }
}

impl<L: Limbs> Zeroize for Points<L> {
    fn zeroize(&mut self) {
        [&mut self.x, &mut self.y, &mut self.z, &mut self.t].into_iter().for_each(Zeroize::zeroize);
    }
}
