//! MPC-in-the-head: the N simulated parties of each column, and their additive shares.
//!
//! This is Figure 4, phase 1, lines 5 to 9 for the prover, and Figure 5, lines 4 to 7 for the verifier. It is
//! most of the work of both, and it does not depend on the values that are shared.
//!
//! A GGM tree (`ggm_tree.rs`) gives each party a seed. A hash of that gives the party's commitment and the key
//! of its random tape (`tape.rs`), which is its share. The shares are summed as they come (`fold.rs`), and
//! never all held at once.

pub(crate) mod column;
mod expander;
pub(crate) mod fold;
pub(crate) mod ggm_tree;
mod tape;
