//! Batches of ristretto255 points: in vector lanes, or one by one on `curve25519-dalek`, which defines the result.
//!
//! A list of scalars or of strings must be as long as its batch. Whoever gives a secret must wipe the stack.

use alloc::boxed::Box;
use alloc::vec::Vec;

use curve25519_dalek::constants::RISTRETTO_BASEPOINT_POINT;
use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoBasepointTable};
use curve25519_dalek::traits::VartimeMultiscalarMul;
use curve25519_dalek::{RistrettoPoint, Scalar};
use tacita_core::{Secret, ct};

/// Makes batches.
pub trait Group: Send + Sync {
    /// For public encodings. `None` if any is not a point's.
    fn decode(&self, encodings: &[[u8; 32]]) -> Option<Box<dyn Batch>>;
    /// The point that RFC 9496 derives from each string.
    fn map(&self, uniform: &[[u8; 64]]) -> Box<dyn Batch>;
    /// For a public point.
    fn table(&self, point: &RistrettoPoint) -> Box<dyn Table>;
    /// For the generator.
    fn base_table(&self) -> Box<dyn Table> {
        self.table(&RISTRETTO_BASEPOINT_POINT)
    }
}

/// The multiples of one point.
pub trait Table: Send + Sync {
    /// The point times each scalar.
    fn times(&self, scalars: &[Scalar]) -> Box<dyn Batch>;
}

/// Some points, which are wiped when dropped.
pub trait Batch: Send + Sync {
    /// Adds or subtracts the points that [`Group::map`] gives.
    fn add_mapped(&mut self, sign: Sign, uniform: &[[u8; 64]]);
    /// Each point times its own scalar.
    fn times(&self, scalars: &[Scalar]) -> Box<dyn Batch>;
    /// Each point's encoding.
    fn encode(&self) -> Secret<Vec<[u8; 32]>>;
    /// That of each one's double, which is far quicker one by one. There it leaves traces on the heap.
    fn encode_doubles(&self) -> Secret<Vec<[u8; 32]>>;
    /// Marks the points as public, for the constant-time check.
    fn declassify(&mut self);
    /// For public points and weights.
    fn weighted_sum(&self, weights: &[Scalar]) -> RistrettoPoint;
}

/// Additions on so many public points side by side. The tokens of AVX2, AVX-512 and IFMA have it.
pub trait Additions<const LANES: usize>: Copy + Send + Sync {
    /// A point in each lane.
    type Points: Copy + Send;
    /// One point, in the form that is quickest to add.
    type Addend: Copy + Sync;

    /// The identity in each lane.
    fn zero(self) -> Self::Points;
    /// Puts points in the lanes.
    fn import(self, points: [&RistrettoPoint; LANES]) -> Self::Points;
    /// Takes them out.
    fn export(self, points: &Self::Points) -> [RistrettoPoint; LANES];
    /// Takes them out, to be added later.
    fn addends(self, points: &Self::Points) -> [Self::Addend; LANES];
    /// Adds one to each lane.
    fn add(self, sums: &mut Self::Points, addends: [&Self::Addend; LANES]);
    /// The opposite of each.
    fn negate(self, points: &Self::Points) -> Self::Points;
}

/// Whether to add or to subtract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// Add.
    Plus,
    /// Subtract.
    Minus,
}

struct OneByOne;
struct Generator;
type Plain = Secret<Vec<RistrettoPoint>>;

/// The fastest way to work on batches of so many points.
#[must_use]
pub fn group(len: usize) -> Box<dyn Group> {
    // Lanes cost the same, however few of them are filled.
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = crate::curve25519::ristretto::kernels().next().filter(|_| len >= 4) {
        return kernel;
    }
    let _ = len;
    Box::new(OneByOne)
}

impl Group for OneByOne {
    fn decode(&self, encodings: &[[u8; 32]]) -> Option<Box<dyn Batch>> {
        let points = encodings.iter().map(|bytes| CompressedRistretto(*bytes).decompress());
        Some(Box::new(Plain::new(points.collect::<Option<_>>()?)))
    }

    fn map(&self, uniform: &[[u8; 64]]) -> Box<dyn Batch> {
        Box::new(uniform.iter().map(RistrettoPoint::from_uniform_bytes).collect::<Plain>())
    }

    fn table(&self, point: &RistrettoPoint) -> Box<dyn Table> {
        Box::new(RistrettoBasepointTable::create(point))
    }

    fn base_table(&self) -> Box<dyn Table> {
        Box::new(Generator)
    }
}

impl Table for RistrettoBasepointTable {
    fn times(&self, scalars: &[Scalar]) -> Box<dyn Batch> {
        Box::new(scalars.iter().map(|scalar| self * scalar).collect::<Plain>())
    }
}

impl Table for Generator {
    fn times(&self, scalars: &[Scalar]) -> Box<dyn Batch> {
        Box::new(scalars.iter().map(RistrettoPoint::mul_base).collect::<Plain>())
    }
}

impl Batch for Plain {
    fn add_mapped(&mut self, sign: Sign, uniform: &[[u8; 64]]) {
        for (point, term) in
            self.iter_mut().zip(uniform.iter().map(RistrettoPoint::from_uniform_bytes))
        {
            *point += if sign == Sign::Minus { -term } else { term };
        }
    }

    fn times(&self, scalars: &[Scalar]) -> Box<dyn Batch> {
        Box::new(self.iter().zip(scalars).map(|(point, scalar)| point * scalar).collect::<Self>())
    }

    fn encode(&self) -> Secret<Vec<[u8; 32]>> {
        self.iter().map(|point| point.compress().0).collect()
    }

    fn encode_doubles(&self) -> Secret<Vec<[u8; 32]>> {
        let encodings = Secret::new(RistrettoPoint::double_and_compress_batch(self.iter()));
        encodings.iter().map(|point| point.0).collect()
    }

    fn declassify(&mut self) {
        self.iter_mut().for_each(|point| *point = ct::declassified(*point));
    }

    fn weighted_sum(&self, weights: &[Scalar]) -> RistrettoPoint {
        RistrettoPoint::vartime_multiscalar_mul(weights, self.iter())
    }
}

#[cfg(test)]
#[cfg(target_arch = "x86_64")]
mod tests {
    use core::array;

    use tacita_core::Prg;

    use super::*;
    use crate::curve25519::ristretto::kernels;

    /// Every operation, as bytes.
    fn results(group: &dyn Group, uniform: &[[u8; 64]], scalars: &[Scalar]) -> Vec<Vec<[u8; 32]>> {
        let mapped = group.map(uniform);
        let (decoded, mut moved) = (group.decode(&mapped.encode()).unwrap(), mapped.times(scalars));
        moved.add_mapped(Sign::Minus, uniform);
        let mut from_table =
            group.table(&RistrettoPoint::from_uniform_bytes(&[7; 64])).times(scalars);
        from_table.add_mapped(Sign::Plus, uniform);
        let batches = [group.base_table().times(scalars), decoded, mapped, moved, from_table];
        let outputs = batches.iter().flat_map(|batch| {
            let sum = batch.weighted_sum(scalars).compress().0;
            [batch.times(scalars).encode().to_vec(), batch.encode_doubles().to_vec(), [sum].into()]
        });
        outputs.collect()
    }

    #[test]
    fn each_kernel_agrees_with_its_twin() {
        let prg = &mut Prg::new(&[1; 32]);
        // With these, digits carry all the way, take each extreme, or give the identity.
        let repeated =
            [0, 0x77, 0x88, 0xff].map(|byte| array::from_fn(|i| if i < 31 { byte } else { 7 }));
        let edges = repeated.map(Scalar::from_bytes_mod_order);
        let edges = edges.into_iter().chain([Scalar::ZERO, Scalar::ONE, -Scalar::ONE]);
        let random = [(); 26].map(|()| Scalar::from_bytes_mod_order_wide(&prg.bytes()));
        let scalars: Vec<_> = edges.chain(random).collect();
        for len in [0, 1, 3, 4, 7, 9, 33] {
            let string = |i| *[[0; 64], [0xff; 64]].get(i % 9).unwrap_or(&prg.bytes());
            let uniform: Vec<_> = (len..2 * len).map(string).collect();
            let expected = results(&OneByOne, &uniform, &scalars[..len]);
            for kernel in kernels() {
                assert_eq!(results(&*kernel, &uniform, &scalars[..len]), expected, "{len}");
            }
        }
    }

    /// A random string fails each check about half the time. The rest are those that are not reduced, and −1, whose y is zero.
    #[test]
    fn each_kernel_refuses_just_what_its_twin_does_in_any_lane() {
        let prg = &mut Prg::new(&[1; 32]);
        let near_p =
            (0xe0..=0xff).map(|low| array::from_fn(|i| [low, 0xff, 0x7f][i.min(1) + i / 31]));
        let mut accepted = 0;
        for (lane, string) in near_p.chain((0..400).map(|_| prg.bytes())).enumerate() {
            let mut strings = [RISTRETTO_BASEPOINT_POINT.compress().0; 8];
            strings[lane % 8] = string;
            let expected = OneByOne.decode(&strings).map(|batch| batch.encode().to_vec());
            accepted += usize::from(expected.is_some());
            for kernel in kernels() {
                assert_eq!(kernel.decode(&strings).map(|batch| batch.encode().to_vec()), expected);
            }
        }
        assert!(accepted > 10);
    }
}
