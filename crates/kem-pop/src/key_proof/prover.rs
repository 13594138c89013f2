//! Making a key proof. The steps are those of the specification's Prove.
//!
//! The witness fills rows of a matrix U, and each row is committed to as a polynomial. Random sums of the rows show
//! that they have low degree. Random weights turn all constraints into one polynomial Q, which is checked at one point
//! of a large field. A few opened columns vouch for all the answers.

use alloc::vec::Vec;

use tacita_core::Buffer;

use super::challenge::State;
use super::constraints::{Weights, centre_mask};
use super::extension::Point;
use super::labels::{Label, Round};
use super::matrix::{Matrix, write_entries};
use super::schnorr::Scalar;
use super::shape::{Scheme, WIDTH};
use super::tree::{Hasher, Tree};
use super::wire::Fields;
use super::witness::Witness;
use crate::Proof;

/// What a test changes of the prover's answers, before each is hashed.
pub(super) trait Conduct {
    fn coefficients(&self, coefficients: Matrix) -> Matrix {
        coefficients
    }

    fn values(&self, _: &mut Matrix, _: &Weights) {}

    fn fold(&self, _: &mut Matrix, _: (&Scheme, &Point, &Matrix, &Weights)) {}
}

/// The only conduct outside the tests.
impl Conduct for () {}

pub(super) fn prove(
    scheme: &Scheme,
    witness: &Witness<'_>,
    message: &[&[u8]],
    seed: &[u8],
) -> Proof {
    prove_as(scheme, witness, message, seed, &())
}

pub(super) fn prove_as(
    scheme: &Scheme,
    witness: &Witness<'_>,
    message: &[&[u8]],
    seed: &[u8],
    conduct: &impl Conduct,
) -> Proof {
    // Step 1.
    let (statement, low) = (scheme.statement(witness.key, message), scheme.openings);
    let coins = coins(scheme, witness, &statement, seed);
    let salt = scheme.p.digest(Label::Salt, &[&coins]);
    let curve = witness.scalar.as_ref().map(|scalar| (scalar, Scalar::nonce(scheme, &coins)));

    // Step 2.
    let u = fill(scheme, witness, &coins);

    // Step 3.
    let tree =
        Tree::new(Hasher { scheme, salt: &salt }, &coins, conduct.coefficients(u.transposed()));
    let announcement: Vec<_> = curve.iter().flat_map(|(_, nonce)| nonce.announcement()).collect();
    let digest = scheme.first_digest(&salt, &statement, tree.root(), &announcement);
    let (first, gamma) = scheme.grind(Round::Test, digest, scheme.draw_test());

    // Step 4.
    let test = scheme.test(&gamma, &u);
    drop(gamma);
    let digest = scheme.digest(Round::Weights, &first, &test);
    let (second, weights) = scheme.grind(Round::Weights, digest, scheme.draw_weights(witness.key));

    // Step 5.
    let mut values = weights.values(scheme, &u.columns_from(low));
    conduct.values(&mut values, &weights);
    let (third, z) = scheme.grind(
        Round::Point,
        scheme.digest(Round::Point, &second, &values),
        scheme.draw_point(),
    );

    // Step 6.
    let mut fold = scheme.fold(&z, &u);
    conduct.fold(&mut fold, (scheme, &z, &values, &weights));
    drop((u, weights));
    let (last, leaves) = scheme.grind(
        Round::Leaves,
        scheme.digest(Round::Leaves, &third, &fold),
        scheme.draw_leaves(),
    );

    let fields = Fields {
        opening: tree.open(&leaves),
        counters: [&first, &second, &third, &last].map(|State { counter, .. }| *counter),
        response: curve.map(|(scalar, nonce)| scalar.respond(scheme, &nonce, &last)),
        salt: &salt,
        last_digest: &last.digest,
        test: test.columns_from(low),
        values,
        fold: fold.columns_from(low),
    };
    fields.write(scheme)
}

/// The statement and the witness go in. So a seed that repeats gives the same proof or an unrelated one.
fn coins(scheme: &Scheme, witness: &Witness<'_>, statement: &[u8], seed: &[u8]) -> Buffer {
    let mut entries = Buffer::zeros(2 * witness.entries.len());
    write_entries(&witness.entries, &mut entries);
    let scalar = witness.scalar.as_ref().map_or(&[][..], Scalar::as_bytes);
    scheme
        .p
        .stream(Label::Coins, &[seed, statement, &entries, scalar])
        .secret_bytes(scheme.digest_len())
}

/// U. The ℓ low coefficients of each row are random, and hide the openings.
fn fill(scheme: &Scheme, witness: &Witness<'_>, coins: &[u8]) -> Matrix {
    let mut u = Matrix::sample(
        &mut scheme.p.stream(Label::Rows, &[coins]),
        scheme.rows(),
        scheme.openings + WIDTH,
    );
    for (row, entries) in witness.entries.chunks(WIDTH).enumerate() {
        u.row_mut(row)[scheme.openings..].copy_from_slice(entries);
    }
    centre_mask(scheme, &mut u);
    u
}
