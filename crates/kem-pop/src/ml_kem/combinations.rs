//! The key equation, compressed into r random combinations.
//!
//! The equation mixes the k entries of a row, so the code cannot carry it as it is. A combination gives each
//! cell a weight. Applied plane by plane, the weights make a k by k block, whose trace is the combination's
//! value. The prover reveals the blocks under masks that have a trace of zero.

use alloc::vec;
use alloc::vec::Vec;

use tacita_kernels::cpu::vectorized;
use tacita_kernels::spread;

use super::{Matrix, ntt};
use crate::Parameters;
use crate::hash::Label;
use crate::parameters::index;
use crate::ring::{self, Ring, Vector};
use crate::statement::{Statement, transpose};

/// Zeros fill each plane of weights to a multiple of this, so that a dot product is all in whole vectors.
const PADDING: usize = 64;

pub(crate) struct Combinations<'a> {
    pub(crate) statement: &'a Statement<'a>,
    pub(crate) matrix: &'a Matrix,
}

impl Combinations<'_> {
    /// Applies Λ. Also gives each combination of `known`, the values of the error and the audited cells.
    pub(crate) fn apply(&self, lists: &[&[u16]], known: &[u16]) -> (Vec<Vector>, Vec<u16>) {
        let Statement { parameters: p, digest, .. } = self.statement;
        let (layout, mut stream) = (self.layout(), p.hash(Label::Combinations, &[digest]).stream());
        let challenges =
            (0..p.combinations).map(|_| stream.uniform_words(p.cells - p.kem.dimension()));
        let combinations = spread::map_as_made(challenges, |challenge| {
            let (secret, rest) = self.weights(ring::elements(&challenge));
            (self.products(&layout, [&secret, &rest], lists), dot(&rest, known))
        });

        // A vector's image is its masks, plus its products under each combination in turn.
        let (k, mut done) = (p.packing, 0);
        let image = |list: &&[u16]| {
            let len = p.combinations * k;
            let mut images = Vector::zeros(list.len() / p.height() * len);
            for (image, vector) in images.chunks_mut(len).zip(list.chunks(p.height())) {
                for (row, (products, _)) in image.chunks_mut(k).zip(&combinations) {
                    row.copy_from_slice(products.split_at(done).1.split_at(k).0);
                }
                Ring::Prime.add_scaled(image, 1, vector.split_at(p.height() - len).1);
                done += k;
            }
            images
        };
        let images = lists.iter().map(image).collect();
        (images, combinations.iter().map(|&(_, trace)| trace).collect())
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
        let (images, traces) = self.apply(lists, &known);
        let p = self.statement.parameters;
        (images, transpose(&blocks_with_traces(p, reply, traces), p.packing))
    }

    fn plane_len(&self) -> usize {
        let p = self.statement.parameters;
        (p.cells / p.packing).next_multiple_of(PADDING)
    }

    /// Where each cell's weight goes in the planes, in the order secret, error, audited.
    fn layout(&self) -> Vec<u16> {
        let (k, len) = (self.statement.parameters.packing, self.plane_len());
        self.statement.audit.places().map(|cell| index(cell % k * len + cell / k)).collect()
    }

    /// Each vector times each plane of one combination's weights.
    fn products(&self, mut layout: &[u16], weights: [&[u16]; 2], lists: &[&[u16]]) -> Vector {
        let (p, len) = (self.statement.parameters, self.plane_len());
        let mut planes = vec![0; p.packing * len];
        for weights in weights {
            for (&place, &weight) in
                layout.split_off(..weights.len()).unwrap_or_default().iter().zip(weights)
            {
                planes.get_mut(usize::from(place)).into_iter().for_each(|cell| *cell = weight);
            }
        }
        let vectors = lists.iter().flat_map(|list| list.chunks(p.height()));
        let mut products = Vector::zeros(vectors.clone().count() * p.packing);
        vectorized(
            #[inline(always)]
            || {
                for (vector, products) in vectors.zip(products.chunks_mut(p.packing)) {
                    for (product, plane) in products.iter_mut().zip(planes.chunks(len)) {
                        *product = dot(plane, vector);
                    }
                }
            },
        );
        products
    }

    /// The weights of the secret's cells, and of all others, which sum to the constant term of c (A s + e)
    /// plus g times the audited cells. `challenge` is the transform of c, and then g.
    fn weights(&self, mut challenge: Vector) -> (Vector, Vector) {
        let error = challenge.split_at_mut(self.statement.parameters.kem.dimension()).0;
        let mut secret = self.matrix.transposed_product(error);
        for vector in [&mut *secret, error] {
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
    let len = p.packing * p.packing;
    let mut blocks = Vector::zeros(p.combinations * len);
    for ((block, entries), trace) in blocks.chunks_mut(len).zip(entries.chunks(len - 1)).zip(traces)
    {
        let [others @ .., last] = block else { continue };
        others.copy_from_slice(entries);
        let diagonal = entries.iter().step_by(p.packing + 1);
        *last = diagonal.fold(trace, |rest, &entry| ntt::subtract(rest, entry));
    }
    blocks
}

/// The reply, from the planes of Y.
pub(crate) fn without_last_entries(p: &Parameters, planes: &[u16]) -> Vec<u16> {
    let (blocks, len) = (transpose(planes, planes.len() / p.packing), p.packing * p.packing);
    blocks.chunks(len).flat_map(|block| block.iter().take(len - 1)).copied().collect()
}

/// Over the shorter of the two.
#[inline(always)]
fn dot(a: &[u16], b: &[u16]) -> u16 {
    let mut total = 0;
    // So many products fit in a word, with the total.
    for (a, b) in a.chunks(384).zip(b.chunks(384)) {
        let mut sum = i32::from(total);
        for (a, b) in a.iter().zip(b) {
            sum = sum.wrapping_add(i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
        }
        total = ring::reduce(sum.cast_unsigned());
    }
    total
}
