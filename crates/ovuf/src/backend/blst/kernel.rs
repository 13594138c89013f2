//! The choice among the kinds of bundles, and all that the batches need from one.
//!
//! The batches see a kernel only as a trait object, so they are compiled once and not for each kind. A call
//! through it covers hundreds of field multiplications.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::iter;

use tacita_core::Secret;
#[cfg(target_arch = "x86_64")]
use tacita_kernels::cpu::{Avx2, Avx512, Ifma};

use super::bundle::{Bundle, Bundles, Serial, groups};
use super::field::Fp;
use super::g1::Affine;
use super::lanes::{BundledLanes, Lanes};
#[cfg(target_arch = "x86_64")]
use super::x86::{OnAvx2, OnAvx512, OnIfma};

/// (p + 1) / 4, most significant word first. A square to this power is one of its roots.
const ROOT_EXPONENT: [u64; 6] = [
    0x0680_447a_8e5f_f9a6,
    0x92c6_e9ed_90d2_eb35,
    0xd91d_d2e1_3ce1_44af,
    0xd9cc_34a8_3dac_3d89,
    0x07aa_ffff_ac54_ffff,
    0xee7f_bfff_ffff_eaab,
];

pub(super) trait Kernel {
    /// A lane for each point, which starts at that point.
    fn lanes(&self, points: &[Affine]) -> Box<dyn Lanes>;
    /// A root of each element that is a square, and junk for any other.
    fn square_roots(&self, squares: &[Fp]) -> Vec<Fp>;
}

/// The fastest kernel that this CPU can run. A kernel has no size, so its box takes no memory.
pub(super) fn fastest() -> Box<dyn Kernel> {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Ifma::detect() {
        return Box::new(OnIfma::new(cpu));
    } else if let Some(cpu) = Avx512::detect() {
        return Box::new(OnAvx512::new(cpu));
    } else if let Some(cpu) = Avx2::detect() {
        return Box::new(OnAvx2::new(cpu));
    }
    Box::new(Serial)
}

impl<Q: Bundles + 'static> Kernel for Q {
    fn lanes(&self, points: &[Affine]) -> Box<dyn Lanes> {
        Box::new(BundledLanes::starting_at(*self, points))
    }

    fn square_roots(&self, squares: &[Fp]) -> Vec<Fp> {
        let one = self.splat(&Fp::from_word(1));
        let roots = groups(squares, Q::LANES).map(|group| root(&self.pack(group), &one).unpack());
        roots.flat_map(|roots| roots.into_iter().take(Q::LANES)).take(squares.len()).collect()
    }
}

/// Exponentiation by fixed windows of four bits. The exponent is public.
fn root<T: Bundle>(square: &T, &one: &T) -> T {
    let (mut powers, mut power) = ([one; 15], one);
    for entry in &mut powers {
        power.multiply(square);
        *entry = power;
    }
    let (mut root, mut scratch) = (one, one);
    for word in &ROOT_EXPONENT {
        for window in (0..16).rev() {
            for _ in 0..2 {
                scratch.set_square(&root);
                root.set_square(&scratch);
            }
            let digit = (word >> (4 * window) & 15) as usize;
            if let Some(power) = digit.checked_sub(1).and_then(|index| powers.get(index)) {
                root.multiply(power);
            }
        }
    }
    root
}

/// P, 3P, 5P and so on, so many for each point in turn.
///
/// The points have a large prime order, so no odd multiple of one is plus or minus its double.
pub(super) fn odd_multiples(
    kernel: &dyn Kernel,
    points: &[Affine],
    count: usize,
) -> Secret<Vec<Affine>> {
    let mut tables = Secret::new(Vec::with_capacity(points.len() * count));
    for &point in points {
        tables.extend(iter::repeat_n(point, count));
    }
    let (mut multiples, mut doubles) = (kernel.lanes(points), kernel.lanes(points));
    doubles.double();
    let doubles = doubles.sums();
    for index in 1..count {
        multiples.add(&doubles);
        let entries = tables.iter_mut().skip(index).step_by(count);
        entries.zip(multiples.sums().iter()).for_each(|(entry, sum)| *entry = *sum);
    }
    tables
}
