//! Keccak-f\[1600\] on four states, one in each lane of a vector. The `keccak` crate defines the result.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod states;

use keccak::{Backend, BackendClosure, Keccak, ParState1600};

pub use self::states::{Scratch, State, States, Words};
#[cfg(target_arch = "x86_64")]
use crate::cpu::{Avx2, Avx512};

/// Permutes the first `count` states, and perhaps the others. `scratch` is left as secret as they are.
pub fn permute(states: &mut States, count: usize, scratch: &mut Scratch) {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = kernel_if_faster() {
        return avx2::permute(cpu, states, scratch);
    }
    let _ = scratch;
    permute_portably(states, count);
}

/// The same for states that lie one after another, as suits a caller that reads whole blocks from each.
///
/// It leaves copies of them on the stack, for the caller to wipe.
pub fn permute_apart(states: &mut [State; 4], count: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = kernel_if_faster().filter(|_| count > 1) {
        let mut together = States::default();
        interleave(states, &mut together);
        avx2::permute(cpu, &mut together, &mut Scratch::default());
        return separate(&together, states);
    }
    // Four lanes cost about as much as two states alone, whether or not all are used.
    let count = if count > 1 && lanes() == 4 { 4 } else { count };
    permute_with_crate(states.split_at_mut(count).0);
}

/// How many states are worth holding back to permute together: four, or one on a CPU without the lanes.
#[must_use]
pub fn lanes() -> usize {
    struct HasLanes<'a>(&'a mut bool);

    impl BackendClosure for HasLanes<'_> {
        fn call_once<B: Backend>(self) {
            *self.0 = size_of::<ParState1600<B>>() > size_of::<State>();
        }
    }

    let mut has_lanes = false;
    Keccak::new().with_backend(HasLanes(&mut has_lanes));
    if has_lanes { 4 } else { 1 }
}

/// Compares the kernel with the `keccak` crate on four states, given word by word.
///
/// # Panics
/// If they differ.
#[cfg(all(any(test, fuzzing), target_arch = "x86_64"))]
pub fn compare_twins(words: &[[u64; 4]; 25]) {
    let (mut fast, mut plain) = (words.map(Words), words.map(Words));
    if let Some(cpu) = Avx2::detect() {
        avx2::permute(cpu, &mut fast, &mut Scratch::default());
        permute_portably(&mut plain, 4);
        assert_eq!(fast.map(|words| words.0), plain.map(|words| words.0));
    }
}

/// With AVX-512, the `keccak` crate has rotations and three-input logic, which our kernel lacks.
#[cfg(target_arch = "x86_64")]
#[inline]
fn kernel_if_faster() -> Option<Avx2> {
    Avx2::detect().filter(|_| Avx512::detect().is_none())
}

fn permute_portably(states: &mut States, count: usize) {
    let mut apart = [[0; 25]; 4];
    separate(states, &mut apart);
    permute_with_crate(apart.split_at_mut(count).0);
    interleave(&apart, states);
    tacita_core::wipe(&mut apart);
}

fn permute_with_crate(states: &mut [State]) {
    struct Permute<'a>(&'a mut [State]);

    impl BackendClosure for Permute<'_> {
        fn call_once<B: Backend>(self) {
            let (groups, rest) = ParState1600::<B>::slice_as_chunks_mut(self.0);
            groups.iter_mut().for_each(B::get_par_f1600());
            rest.iter_mut().for_each(B::get_f1600());
        }
    }

    Keccak::new().with_backend(Permute(states));
}

#[inline]
fn separate(states: &States, [a, b, c, d]: &mut [State; 4]) {
    for (words, ((a, b), (c, d))) in states.iter().zip(a.iter_mut().zip(b).zip(c.iter_mut().zip(d)))
    {
        [*a, *b, *c, *d] = words.0;
    }
}

#[inline]
fn interleave([a, b, c, d]: &[State; 4], states: &mut States) {
    for (words, ((&a, &b), (&c, &d))) in states.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d)))
    {
        words.0 = [a, b, c, d];
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use tacita_core::Prg;

    use super::*;

    #[test]
    fn the_kernel_matches_the_keccak_crate() {
        let Some(_) = crate::detect_or_report!(Avx2) else { return };
        let prg = &mut Prg::new(&[1; 32]);
        compare_twins(&[[0, u64::MAX, 1, 1 << 63]; 25]);
        for _ in 0..100 {
            compare_twins(
                &[[(); 4]; 25].map(|words| words.map(|()| u64::from_le_bytes(prg.bytes()))),
            );
        }
    }

    #[test]
    fn states_that_lie_apart_are_permuted_as_each_would_be_alone() {
        let prg = &mut Prg::new(&[2; 32]);
        for count in 0..=4 {
            let mut states =
                [[(); 25]; 4].map(|state| state.map(|()| u64::from_le_bytes(prg.bytes())));
            let mut alone = states;
            Keccak::new().with_f1600(|permute| alone.iter_mut().for_each(permute));
            permute_apart(&mut states, count);
            assert!(states.iter().zip(&alone).take(count).all(|(a, b)| a == b));
        }
    }
}
