//! Keccak-f\[1600\] on four states, one in each lane of a vector. The `keccak` crate defines the result.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod states;

use keccak::{Backend, BackendClosure, Keccak, ParState1600, State1600};

pub use self::states::{Scratch, States, Words};
#[cfg(target_arch = "x86_64")]
use crate::cpu::{Avx2, Avx512};

/// Permutes the first `count` states, and perhaps the others. `scratch` is left as secret as they are.
#[inline]
pub fn permute(states: &mut States, count: usize, scratch: &mut Scratch) {
    // With AVX-512, the `keccak` crate has rotations and three-input logic, which our kernel lacks.
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx2::detect().filter(|_| Avx512::detect().is_none()) {
        return avx2::permute(cpu, states, scratch);
    }
    let _ = scratch;
    permute_portably(states, count);
}

/// How many states are worth holding back to permute together: four, or one on a CPU without the lanes.
#[must_use]
pub fn lanes() -> usize {
    struct HasLanes<'a>(&'a mut bool);

    impl BackendClosure for HasLanes<'_> {
        fn call_once<B: Backend>(self) {
            *self.0 = size_of::<ParState1600<B>>() > size_of::<State1600>();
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

fn permute_portably(states: &mut States, count: usize) {
    struct Permute<'a>(&'a mut [State1600]);

    impl BackendClosure for Permute<'_> {
        fn call_once<B: Backend>(self) {
            let (groups, rest) = ParState1600::<B>::slice_as_chunks_mut(self.0);
            groups.iter_mut().for_each(B::get_par_f1600());
            rest.iter_mut().for_each(B::get_f1600());
        }
    }

    let mut apart = [[0; 25]; 4];
    let [a, b, c, d] = &mut apart;
    for (words, ((a, b), (c, d))) in states.iter().zip(a.iter_mut().zip(b).zip(c.iter_mut().zip(d)))
    {
        [*a, *b, *c, *d] = words.0;
    }
    Keccak::new().with_backend(Permute(apart.split_at_mut(count).0));
    let [a, b, c, d] = &apart;
    for (words, ((&a, &b), (&c, &d))) in states.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d)))
    {
        words.0 = [a, b, c, d];
    }
    tacita_core::wipe(&mut apart);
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
}
