//! The four rounds' challenges. Each is drawn from a digest and a counter, which the prover must search for.

use alloc::vec::Vec;

use tacita_core::ct;
use tacita_kernels::keccak;

use super::constraints::Weights;
use super::extension::Point;
use super::labels::{Label, Round};
use super::matrix::Matrix;
use super::shape::{LEAVES, Scheme};
use super::tree;
use crate::hash::Stream;
use crate::{PublicKey, ring};

/// A round's state, S.
#[derive(Clone)]
pub(super) struct State {
    pub(super) digest: Vec<u8>,
    pub(super) counter: u32,
}

/// How a round reads its challenge from the rest of its stream. `None` if that is unfit.
pub(super) trait Draw<T>: Fn(&mut Stream) -> Option<T> {}

impl<T, F: Fn(&mut Stream) -> Option<T>> Draw<T> for F {}

impl Scheme {
    /// `H_0` of the key and the parts of the message.
    pub(super) fn statement(&self, key: &PublicKey, message: &[&[u8]]) -> Vec<u8> {
        self.p.digest(Label::Statement, &[&[key.as_bytes()], message].concat())
    }

    /// `d_1`.
    pub(super) fn first_digest(
        &self,
        salt: &[u8],
        statement: &[u8],
        root: &[u8],
        announcement: &[u8],
    ) -> Vec<u8> {
        published(self.p.digest(Label::Digest(Round::Test), &[salt, statement, root, announcement]))
    }

    /// A later round's digest, of the last one's state and the answer to its challenge.
    pub(super) fn digest(&self, round: Round, last: &State, answer: &Matrix) -> Vec<u8> {
        let parts = [&last.digest[..], &last.counter.to_le_bytes(), &answer.to_bytes()];
        published(self.p.digest(Label::Digest(round), &parts))
    }

    /// The challenge, if the counter is good.
    pub(super) fn replay<T>(&self, round: Round, state: &State, draw: impl Draw<T>) -> Option<T> {
        let mut stream =
            self.p.stream(Label::Challenge(round), &[&state.digest, &state.counter.to_le_bytes()]);
        let mut work = [0; 4];
        stream.fill(&mut work);
        self.has_work(round, work).then(|| draw(&mut stream))?
    }

    /// The first good counter, and its challenge.
    pub(super) fn grind<T>(&self, round: Round, digest: Vec<u8>, draw: impl Draw<T>) -> (State, T) {
        let mut state = State { digest, counter: 0 };
        loop {
            state.counter = self.next_with_work(round, &state);
            if let Some(challenge) = self.replay(round, &state, &draw) {
                return (state, challenge);
            }
            state.counter = state.counter.wrapping_add(1);
        }
    }

    /// Γ.
    pub(super) fn draw_test(&self) -> impl Draw<Matrix> {
        |stream: &mut Stream| Some(Matrix::sample(stream, self.tests, self.height()))
    }

    pub(super) fn draw_weights(&self, key: &PublicKey) -> impl Draw<Weights> {
        |stream: &mut Stream| Some(Weights::new(self, key, stream))
    }

    /// z. In F it could be a root of Z, where the blinds would hide nothing.
    pub(super) fn draw_point(&self) -> impl Draw<Point> {
        |stream: &mut Stream| {
            let z = ring::elements(&stream.uniform_words(self.theta));
            (z[1] != 0).then(|| Point::new(self, &z))
        }
    }

    /// The leaves to open, in order.
    pub(super) fn draw_leaves(&self) -> impl Draw<Vec<usize>> {
        |stream: &mut Stream| {
            let (mut leaves, mut word) = (Vec::with_capacity(self.openings), [0; 2]);
            while leaves.len() < self.openings {
                stream.fill(&mut word);
                let leaf = usize::from(u16::from_le_bytes(word)) % LEAVES.next_power_of_two();
                if let (true, Err(place)) = (leaf < LEAVES, leaves.binary_search(&leaf)) {
                    leaves.insert(place, leaf);
                }
            }
            (tree::siblings(&leaves).len() <= self.nodes).then_some(leaves)
        }
    }

    /// From the state's own counter on. One in 4096 or more has the work, so the counters never run out.
    fn next_with_work(&self, round: Round, state: &State) -> u32 {
        let lanes = keccak::lanes();
        let head = self.p.sponges(Label::Challenge(round), lanes, &[&state.digest]);
        let (mut sponges, mut counter) = (head.clone(), state.counter);
        loop {
            sponges.rewind(&head);
            sponges.absorb_numbers::<4>(counter as usize);
            sponges.finish();
            for lane in 0..lanes {
                let mut start = [0; 8];
                sponges.read(lane, 0, &mut start);
                if self.has_work(round, [start[0], start[1], start[2], start[3]]) {
                    return counter;
                }
                counter = counter.wrapping_add(1);
            }
        }
    }

    fn has_work(&self, round: Round, start: [u8; 4]) -> bool {
        u32::from_le_bytes(start).trailing_zeros() >= self.work[round as usize]
    }
}

/// A verifier recomputes each digest from the proof.
fn published(mut digest: Vec<u8>) -> Vec<u8> {
    ct::declassify(digest.as_mut_slice());
    digest
}
