//! Additions of public points, in which each lane takes its own term from a table.
//!
//! `curve25519-dalek` does not show a point's coordinates, so points pass in and out by their encodings.

#![expect(unsafe_code, reason = "it prefetches")]

use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use core::array;

use curve25519_dalek::RistrettoPoint;
use curve25519_dalek::ristretto::CompressedRistretto;

use super::edwards::{Points, Terms};
use super::field::{Factors, Limbs, Narrow, Wide};
use super::ristretto::{decode, encode, negated};
use crate::cpu::{Avx2, Avx512, Ifma};
use crate::outlined;
use crate::ristretto::Additions;
use crate::vector::{Ymm, Zmm};

macro_rules! additions {
    ($module:ident: $cpu:ident, $limbs:ty, $lanes:literal) => {
        #[expect(missing_debug_implementations, reason = "nothing can name these types")]
        mod $module {
            use super::*;

            #[derive(Clone, Copy)]
            pub struct Sums(Points<$limbs>);

            #[derive(Clone, Copy)]
            pub struct Addend([<$limbs as Limbs>::Lane; 4]);

            impl Additions<$lanes> for $cpu {
                type Points = Sums;
                type Addend = Addend;

                fn zero(self) -> Sums {
                    Sums(Points::identity(self))
                }

                fn import(self, points: [&RistrettoPoint; $lanes]) -> Sums {
                    let points = decode(self, &points.map(|point| point.compress().0));
                    Sums(points.unwrap_or_else(|| unreachable!("they were just encoded")))
                }

                fn export(self, points: &Sums) -> [RistrettoPoint; $lanes] {
                    let mut encodings = [[0; 32]; $lanes];
                    encode(&points.0).write(&mut encodings);
                    encodings.map(|it| CompressedRistretto(it).decompress().unwrap_or_default())
                }

                fn addends(self, points: &Sums) -> [Addend; $lanes] {
                    let Terms(parts) = points.0.terms();
                    array::from_fn(|lane| Addend(parts.each_ref().map(|part| part.lane(lane))))
                }

                fn add(self, sums: &mut Sums, addends: [&Addend; $lanes]) {
                    outlined!(self, add(&mut sums.0, addends.map(|addend| &addend.0)));
                }

                fn negate(self, Sums(points): &Sums) -> Sums {
                    Sums(Points { x: negated(&points.x), t: negated(&points.t), ..*points })
                }
            }
        }
    };
}

additions!(avx2: Avx2, Narrow<Ymm>, 4);
additions!(avx512: Avx512, Narrow<Zmm>, 8);
additions!(ifma: Ifma, Wide, 8);

#[inline(always)]
fn add<L: Limbs, const LANES: usize>(sums: &mut Points<L>, addends: [&[L::Lane; 4]; LANES]) {
    // The caller goes through far more sums than a cache holds, and in order.
    let ahead = (&raw const *sums).wrapping_add(2).cast::<i8>();
    for offset in (0..size_of::<Points<L>>()).step_by(64) {
        // SAFETY: a prefetch is only a hint, for any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(offset)) };
    }
    let cpu = sums.x.cpu();
    let part =
        |index: usize| outlined!(cpu, Factors::from_lanes(cpu, addends.map(|it| &it[index])));
    *sums = sums.add([&part(0), &part(1), &part(2), &part(3)]).points();
}
