//! ML-KEM's key equation, compressed into r random linear combinations. The paper has no such step.
//!
//! To use a code of dimension k, the M cells are laid out as a matrix U with k cells to a row, and the parties
//! can apply only maps that treat each of U's k columns alike. The key equation is not one: it mixes all cells.
//!
//! But a random combination of its rows, and of the audited cells, gives each cell a public *multiplier*. Lay
//! the multipliers out as a matrix W of U's shape. The combination's value, which the verifier can compute from
//! the public key, is then the trace of the k by k *block* Wᵀ U. And Wᵀ does treat each column of U alike.
//!
//! The rest of a block would leak the secret. So below its cells U has a block of masks for each combination,
//! uniform but for a trace of zero, and Λ adds those. The prover reveals the masked blocks as its *reply*, each
//! without its last entry, which the verifier fills in from the trace. A U that breaks the key equation has all
//! r traces right with a chance of q^-r.

use alloc::vec;
use alloc::vec::Vec;

use tacita_kernels::cpu::vectorized;
use tacita_kernels::spread;

use crate::Parameters;
use crate::challenge::Audit;
use crate::labels::Label;
use crate::lattice::{ml_kem, ntt};
use crate::parameters::index;
use crate::ring::{self, Ring, Vector, dot, transpose};

/// Zeros fill each column of W to a multiple of this, so that a dot product is all in whole SIMD vectors. They
/// also cancel the masks that they meet.
const PADDING: usize = 64;

/// The map Λ: for each combination, Wᵀ times a vector's cells, plus that combination's k masks in the vector.
pub(crate) struct Combinations<'a> {
    p: &'a Parameters,
    matrix: &'a ml_kem::Matrix,
    h2: &'a [u8],
    /// The length of a column of W, with its padding.
    column_len: usize,
    /// Where in W each multiplier goes, in the order secret, error, audited. W is stored column by column.
    layout: Vec<u16>,
}

/// What one combination gives.
struct Outcome {
    /// Wᵀ times each vector in turn, in k entries.
    products: Vector,
    /// The combination's value, for a verifier.
    trace: u16,
}

impl<'a> Combinations<'a> {
    pub(crate) fn new(
        p: &'a Parameters,
        matrix: &'a ml_kem::Matrix,
        audit: &Audit,
        h2: &'a [u8],
    ) -> Self {
        let (k, column_len) = (p.packing, (p.cells / p.packing).next_multiple_of(PADDING));
        let place = |&cell| index(usize::from(cell) % k * column_len + usize::from(cell) / k);
        Self { p, matrix, h2, column_len, layout: audit.order.iter().map(place).collect() }
    }

    /// The images of the sums, and the reply: Λ of U itself, block by block and without each last entry.
    pub(crate) fn apply_and_reply(&self, sums: &[&[u16]], values: &[u16]) -> (Vec<Vector>, Vector) {
        let (mut images, _) = self.apply(&[sums, &[values]].concat(), &[]);
        let (k, target) = (self.p.packing, images.pop().unwrap_or_default());
        let (blocks, mut reply) =
            (transpose(&target, target.len() / k), Vector::zeros(self.p.reply_len()));
        for (entries, block) in reply.chunks_mut(k * k - 1).zip(blocks.chunks(k * k)) {
            entries.copy_from_slice(block.split_at(k * k - 1).0);
        }
        (images, reply)
    }

    /// The images of the sums, and Y: the reply's blocks, completed to the traces that the public key and the
    /// audited cells demand.
    pub(crate) fn apply_and_target(
        &self,
        sums: &[&[u16]],
        product: &[u16],
        audited: &[u16],
        reply: &[u16],
    ) -> (Vec<Vector>, Vector) {
        let mut claimed = Vector::concat(&[product, audited]);
        ntt::inverse(claimed.split_at_mut(product.len()).0);
        let (images, traces) = self.apply(sums, &claimed);
        (images, transpose(&complete_blocks(self.p, reply, &traces), self.p.packing))
    }

    /// Applies Λ to each vector in each list. Also gives each combination's value on `claimed`, which is the
    /// coefficients of A s + e and then the audited cells, or is empty.
    fn apply(&self, lists: &[&[u16]], claimed: &[u16]) -> (Vec<Vector>, Vec<u16>) {
        let (p, mut vectors) = (self.p, Vec::new());
        for list in lists {
            vectors.extend(list.chunks(p.height()));
        }
        // Only one W is in memory for each thread. The stream that they come from is drawn on this one.
        let mut stream = p.stream(Label::Combinations, &[self.h2]);
        let challenges =
            (0..p.combinations).map(|_| stream.uniform_words(p.cells - p.kem.dimension()));
        let outcomes = spread::map_as_made(challenges, |challenge| {
            let (of_secret, of_rest) = self.multipliers(ring::elements(&challenge));
            let products = self.products(&of_secret, &of_rest, &vectors);
            // The multipliers of the error are also those of A s + e.
            Outcome { products, trace: dot(&of_rest, claimed) }
        });

        // A vector's image is its k products under each combination in turn, plus the masks at its end.
        let (k, image_len) = (p.packing, p.combinations * p.packing);
        let (mut all_images, mut start) = (Vec::with_capacity(lists.len()), 0);
        for list in lists {
            let mut images = Vector::zeros(list.len() / p.height() * image_len);
            for (image, vector) in images.chunks_mut(image_len).zip(list.chunks(p.height())) {
                for (part, outcome) in image.chunks_mut(k).zip(&outcomes) {
                    part.copy_from_slice(outcome.products.split_at(start).1.split_at(k).0);
                }
                Ring::Prime.add_scaled(image, 1, vector.split_at(p.height() - image_len).1);
                start += k;
            }
            all_images.push(images);
        }
        (all_images, outcomes.iter().map(|outcome| outcome.trace).collect())
    }

    /// The multipliers of the secret's cells, and those of the error's and the audited cells.
    ///
    /// `challenge` is a vector c of polynomials in the NTT domain, and then a vector g of numbers. The
    /// combination is the constant term of c · (A s + e), plus g · audited. As c · A s = (Aᵀ c) · s, the secret's
    /// multipliers come from Aᵀ c, the error's from c, and those of the audited cells are g.
    fn multipliers(&self, mut challenge: Vector) -> (Vector, Vector) {
        let c = challenge.split_at_mut(self.p.kem.dimension()).0;
        let mut of_secret = self.matrix.transposed_product(c);
        constant_term_multipliers(&mut of_secret);
        constant_term_multipliers(c);
        (of_secret, challenge)
    }

    /// Lays the multipliers out as W, and multiplies each vector by Wᵀ.
    fn products(&self, of_secret: &[u16], of_rest: &[u16], vectors: &[&[u16]]) -> Vector {
        let k = self.p.packing;
        let mut w = vec![0; k * self.column_len];
        let (secret_places, other_places) = self.layout.split_at(of_secret.len());
        for (places, multipliers) in [(secret_places, of_secret), (other_places, of_rest)] {
            for (&place, &multiplier) in places.iter().zip(multipliers) {
                if let Some(entry) = w.get_mut(usize::from(place)) {
                    *entry = multiplier;
                }
            }
        }
        let mut products = Vector::zeros(vectors.len() * k);
        vectorized(
            #[inline(always)]
            || {
                for (vector, products) in vectors.iter().zip(products.chunks_mut(k)) {
                    for (product, column) in products.iter_mut().zip(w.chunks(self.column_len)) {
                        *product = dot(column, vector);
                    }
                }
            },
        );
        products
    }
}

/// Completes r blocks, which are given row by row without their last entries, so that they have these traces.
pub(crate) fn complete_blocks(p: &Parameters, entries: &[u16], traces: &[u16]) -> Vector {
    let len = p.packing * p.packing;
    let mut blocks = Vector::zeros(p.combinations * len);
    for ((block, entries), &trace) in
        blocks.chunks_mut(len).zip(entries.chunks(len - 1)).zip(traces)
    {
        let [others @ .., last] = block else { continue };
        others.copy_from_slice(entries);
        let diagonal = entries.iter().step_by(p.packing + 1);
        *last = diagonal.fold(trace, |rest, &entry| ring::subtract(rest, entry));
    }
    blocks
}

/// Turns each polynomial a, in the NTT domain, into the numbers whose dot product with the coefficients of any
/// b is the constant term of a b. Modulo X^256 + 1, those are a₀, −a₂₅₅, −a₂₅₄ and so on to −a₁.
#[inline(never)]
pub(crate) fn constant_term_multipliers(polynomials: &mut [u16]) {
    ntt::inverse(polynomials);
    for polynomial in polynomials.as_chunks_mut::<256>().0 {
        // All 256 are negated, since that is whole vectors with no scalar tail. a₀ is then put back.
        let constant = polynomial[0];
        for entry in &mut *polynomial {
            *entry = ring::subtract(0, *entry);
        }
        polynomial[0] = constant;
        polynomial[1..].reverse();
    }
}
