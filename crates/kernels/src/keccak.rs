//! Keccak-f\[1600\] on four states at once, in the vector lanes of the `keccak` crate.

use keccak::{Backend, BackendClosure, Keccak, ParState1600};

/// The 25 words of one state.
pub type State = [u64; 25];

/// The same word of each state.
#[derive(Clone, Copy, Default)]
#[expect(missing_debug_implementations, reason = "states may be secret")]
#[repr(C, align(32))]
pub struct Words(pub [u64; 4]);

/// The 25 words of four states.
pub type States = [Words; 25];

/// Permutes the first `count` states.
pub fn permute(states: &mut States, count: usize) {
    let mut apart = [[0; 25]; 4];
    separate(states, &mut apart);
    permute_with_crate(apart.split_at_mut(count).0);
    interleave(&apart, states);
    tacita_core::wipe(&mut apart);
}

/// The same for states that lie one after another, and perhaps for the others too. This suits a caller that reads whole
/// blocks from each.
///
/// It leaves copies of them on the stack, for the caller to wipe.
pub fn permute_apart(states: &mut [State; 4], count: usize) {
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

#[cfg(test)]
mod tests {
    use tacita_core::Prg;

    use super::*;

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
