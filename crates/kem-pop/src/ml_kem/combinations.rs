//! The key equation, compressed into r random combinations.
//!
//! The equation mixes the k entries of a row, so the code cannot carry it as it is. A combination gives each
//! cell a weight. Applied plane by plane, the weights make a k by k block, whose trace is the combination's
//! value. The prover reveals the blocks under masks that have a trace of zero.

use alloc::vec::Vec;

use tacita_core::{Secret, vectorized};

use super::{Matrix, ntt};
use crate::Parameters;
use crate::hash::Label;
use crate::ring::{self, Ring, Vector};
use crate::statement::{Statement, transpose};

pub(crate) struct Combinations<'a> {
    pub(crate) statement: &'a Statement<'a>,
    pub(crate) matrix: &'a Matrix,
}

impl Combinations<'_> {
    /// Applies Λ, one combination at a time. `visit` sees the weights of each for the error and the audited
    /// cells.
    pub(crate) fn apply(&self, lists: &[&[u16]], mut visit: impl FnMut(&[u16])) -> Vec<Vector> {
        let Statement { parameters: p, audit, digest, .. } = self.statement;
        let (rows, mut stream) =
            (p.cells / p.packing, p.hash(Label::Combinations, &[digest]).stream());
        // Each image starts as its vector's masks.
        let masks = |list: &&[u16]| -> Vector {
            Secret::new(
                list.chunks(p.height()).map(|v| v.split_at(rows).1).collect::<Vec<_>>().concat(),
            )
        };
        let mut images: Vec<_> = lists.iter().map(masks).collect();

        let mut by_cell = ring::zeros(p.cells);
        for combination in 0..p.combinations {
            let (secret, rest) = self.weights(stream.elements(p.cells - p.kem.dimension()));
            visit(&rest);
            for (place, &weight) in audit.places().zip(secret.iter().chain(rest.iter())) {
                by_cell.get_mut(place).into_iter().for_each(|cell| *cell = weight);
            }
            let planes = transpose(&by_cell, p.packing);
            let vectors = lists.iter().flat_map(|list| list.chunks(p.height()));
            let blocks = images.iter_mut().flat_map(|image| {
                image.chunks_mut(p.packing).skip(combination).step_by(p.combinations)
            });
            for (vector, block) in vectors.zip(blocks) {
                for (entry, plane) in block.iter_mut().zip(planes.chunks(rows)) {
                    *entry = ring::reduce_once(entry.wrapping_add(dot(plane, vector)));
                }
            }
        }
        images
    }

    pub(crate) fn apply_with_target(
        &self,
        lists: &[&[u16]],
        product: &[u16],
        audited: &[u16],
        reply: &[u16],
    ) -> (Vec<Vector>, Vector) {
        let mut known = [product, audited].concat();
        ntt::inverse(known.split_at_mut(product.len()).0);
        let mut traces = Vec::new();
        let images = self.apply(lists, |weights| traces.push(dot(weights, &known)));
        let p = self.statement.parameters;
        (images, transpose(&blocks_with_traces(p, reply, traces), p.packing))
    }

    /// The weights of the secret's cells, and of all others, which sum to the constant term of c (A s + e)
    /// plus g times the audited cells. `challenge` is the transform of c, and then g.
    fn weights(&self, mut challenge: Vector) -> (Vector, Vector) {
        let error = challenge.split_at_mut(self.statement.parameters.kem.dimension()).0;
        let mut secret = self.matrix.transposed_product(error);
        for vector in [&mut **secret, error] {
            ntt::inverse(vector);
            // In this order and with these signs, a dot product is the constant term of a product.
            for [_, rest @ ..] in vector.as_chunks_mut::<256>().0 {
                rest.reverse();
                for entry in rest {
                    *entry = ntt::subtract(0, *entry);
                }
            }
        }
        (secret, challenge)
    }
}

/// Completes blocks, row by row, each with the last entry that gives it its trace.
pub(crate) fn blocks_with_traces(
    p: &Parameters,
    entries: &[u16],
    traces: impl IntoIterator<Item = u16>,
) -> Vector {
    let mut blocks = Secret::new(Vec::with_capacity(entries.len() + p.combinations));
    for (block, trace) in entries.chunks(p.packing * p.packing - 1).zip(traces) {
        blocks.extend(block);
        blocks.push(
            block
                .iter()
                .step_by(p.packing + 1)
                .fold(trace, |rest, &entry| ntt::subtract(rest, entry)),
        );
    }
    blocks
}

/// The reply, from the planes of Y.
pub(crate) fn without_last_entries(p: &Parameters, planes: &[u16]) -> Vec<u16> {
    let (blocks, len) = (transpose(planes, planes.len() / p.packing), p.packing * p.packing);
    blocks.chunks(len).flat_map(|block| block.iter().take(len - 1)).copied().collect()
}

/// Over the shorter of the two.
fn dot(a: &[u16], b: &[u16]) -> u16 {
    // So many products fit in a word.
    a.chunks(384).zip(b.chunks(384)).fold(0, |total, (a, b)| {
        let sum = vectorized(
            #[inline(always)]
            || {
                let products = a
                    .iter()
                    .zip(b)
                    .map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
                products.fold(0, i32::wrapping_add)
            },
        );
        Ring::Prime.multiply_add(1, total, ring::reduce(sum.cast_unsigned()))
    })
}
