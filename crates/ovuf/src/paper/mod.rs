//! The paper's Figure 7, over the imperfect multiplicative-to-additive conversion (`MtA`) of its Figure 6.
//!
//! For each item the server draws phi and the client zeta. Two multiplications give them additive shares of
//! phi y and of sk zeta, from which both learn v = (phi + zeta)(sk + y). Each then has a factor of the value.
//!
//! The client's two numbers each go into oblivious transfer as 255 bits and 335 random ones (Algorithm 3).
//! The last 80 random bits are common to both.
//!
//! Figure 11 and Figure 12, the paper's optimisation, are left out: `docs/spec/ovuf.md` says why.

pub(crate) mod client;
pub(crate) mod server;

use alloc::vec::Vec;
use core::iter;

use crate::backend::G2_LEN;
use crate::labels;
use crate::scalar::{self, BITS, Scalar};
use crate::session::Session;

/// Twice the statistical security parameter.
const COMMON: usize = 80;
/// The transfers of one item: those of each number's own, and then the common ones.
const TRANSFERS: usize = 2 * 2 * BITS + COMMON;
/// The transfers that one multiplication uses.
const TERMS: usize = 2 * BITS + COMMON;

pub(crate) const MESSAGE_LEN_PER_ITEM: usize = 2 * TERMS * scalar::LEN;

/// The transfers of one of an item's two multiplications, in the gadget's order.
fn terms<T>(item: usize, slot: u8, transfers: &[T]) -> impl Iterator<Item = (usize, &T)> {
    let own = 2 * BITS * usize::from(slot);
    let positions = (own..own + 2 * BITS).chain(TRANSFERS - COMMON..TRANSFERS);
    positions.filter_map(move |position| {
        let index = item * TRANSFERS + position;
        Some((index, transfers.get(index)?))
    })
}

/// The powers of two, and then the random vector gR.
fn gadget(session: &Session, seed: &[u8; 32], item: usize) -> Vec<Scalar> {
    let mut prg = session.hash_at(item, 0).absorb(labels::SEED, seed).prg(labels::GADGET);
    let powers = iter::successors(Some(Scalar::one()), |power| Some(power.double()));
    powers.take(BITS).chain(iter::repeat_with(|| scalar::random(&mut prg))).take(TERMS).collect()
}

/// Figure 7, step 3: the hash of g2 to each of the server's shares of sk zeta.
fn key_check(session: &Session, points: &[[u8; G2_LEN]]) -> [u8; 32] {
    session.hash().absorb(labels::SHARE, points.as_flattened()).digest(labels::KEY_CHECK)
}
