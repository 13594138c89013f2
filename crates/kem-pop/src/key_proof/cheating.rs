//! The known answers, and provers that lie. Each lie gets past every check but one.

use alloc::vec::Vec;

use curve25519_dalek::MontgomeryPoint;
use curve25519_dalek::constants::EIGHT_TORSION;
use sha2::{Digest, Sha256};

use super::challenge::State;
use super::constraints::Weights;
use super::extension::Point;
use super::labels::Round;
use super::matrix::Matrix;
use super::prover::{Conduct, prove_as};
use super::shape::Scheme;
use super::verifier::{Flaw, check};
use super::wire::{self, Fields};
use super::witness::Witness;
use crate::hash::Stream;
use crate::lattice::ml_kem;
use crate::ring::{self, Q};
use crate::{Error, Kem, KeyPair, Parameters, Preset, Proof, PublicKey};

const KEMS: [Kem; 4] = [Kem::MlKem512, Kem::MlKem768, Kem::MlKem1024, Kem::XWing];
const MESSAGE: &[&[u8]] = &[b"abc"];

#[derive(Clone, Copy, PartialEq)]
enum Lie {
    /// Q is bent so that its sum is right.
    Sum,
    /// The fold is bent too, so that the identity holds.
    Fold,
    /// The first row that is committed to has too high a degree.
    Degree,
}

impl Conduct for Lie {
    fn coefficients(&self, coefficients: Matrix) -> Matrix {
        let mut higher = Matrix::zeros(coefficients.width(), 1);
        higher.row_mut(0)[0] = (*self == Self::Degree).into();
        coefficients.transposed().beside(&higher).transposed()
    }

    fn values(&self, values: &mut Matrix, weights: &Weights) {
        weights.set_first_value(values);
    }

    fn fold(
        &self,
        fold: &mut Matrix,
        (s, z, values, weights): (&Scheme, &Point, &Matrix, &Weights),
    ) {
        let mut gap = z.interpolate(values);
        gap.add_scaled(Q - 1, &weights.value_at(s, z, &fold.columns_from(s.openings)), 0);
        for (b, &gap) in gap.row(0).iter().enumerate().filter(|_| *self == Self::Fold) {
            let entry = &mut fold.row_mut(s.layers * s.theta + b)[s.openings];
            *entry = ring::add(*entry, gap);
        }
    }
}

fn scheme(kem: Kem) -> Scheme {
    Scheme::new(Parameters::new(kem, Preset::KeyProof).unwrap())
}

/// Its seed counts up from `first`.
fn key(kem: Kem, first: u8) -> KeyPair {
    KeyPair::from_seed(kem, &(first..).take(kem.key_seed_len()).collect::<Vec<_>>()).unwrap()
}

fn key_with(kem: Kem, entries: &[u16]) -> KeyPair {
    let (_, private) = ml_kem::keys_of(kem, &[0; 32], entries, &[0; 32]);
    KeyPair::from_private_key(kem, &private).unwrap()
}

fn prove(witness: &Witness<'_>, conduct: &impl Conduct) -> Vec<u8> {
    prove_as(&scheme(witness.key.kem), witness, MESSAGE, &(0..32).collect::<Vec<_>>(), conduct)
        .into()
}

fn verdict(witness: &Witness<'_>, conduct: &impl Conduct) -> Result<(), Flaw> {
    check(&scheme(witness.key.kem), witness.key, MESSAGE, &prove(witness, conduct))
}

/// These come from a model in Python that shares no code with this crate.
#[test]
fn vectors_match_the_model() {
    let vectors = [
        ("42594732407a35bfe5fdbe81421fb89b", [600, 0, 41, 648], 14_092),
        ("b311fef2d0f04cbb051f0c319d97375e", [1, 3, 940, 12_021], 26_302),
        ("70272a07c599e4023275180dfad5d310", [1, 0, 30, 13_793], 45_350),
        ("6b824dd348134bdec34e02378f36ab7f", [111, 17, 1641, 3845], 26_334),
    ];
    for (kem, (hash, counters, len)) in KEMS.into_iter().zip(vectors) {
        let (key, s) = (key(kem, 0), &scheme(kem));
        let proof = prove(&Witness::of(&key).unwrap(), &());
        assert_eq!((Fields::read(s, &proof).counters, proof.len()), (counters, len), "{kem}");
        assert_eq!(
            hex::encode(&Sha256::digest([key.public_key().as_bytes(), &proof].concat())[..16]),
            hash
        );
        assert_eq!(check(s, key.public_key(), MESSAGE, &proof), Ok(()));
    }
}

#[test]
fn a_false_witness_fails_the_identity_or_else_the_last_digest() {
    for kem in &KEMS[..3] {
        let (honest, other, bound) = (key(*kem, 0), key(*kem, 1), kem.bound());
        let entries = Witness::of(&honest).unwrap().entries;
        let edge: Vec<_> = [bound, Q - bound].into_iter().cycle().take(entries.len()).collect();
        assert_eq!(verdict(&Witness::of(&key_with(*kem, &edge)).unwrap(), &Lie::Fold), Ok(()));

        let large = [(0, bound + 1), (entries.len() - 1, Q - bound - 1)].map(|(place, value)| {
            let mut entries = entries.clone();
            entries[place] = value;
            key_with(*kem, &entries)
        });
        assert!(large.iter().all(|key| matches!(Witness::of(key), Err(Error::KeyOutOfRange))));
        let stranger = Witness { key: honest.public_key(), ..Witness::unchecked(&other) };
        for liar in large.iter().map(Witness::unchecked).chain([stranger]) {
            assert_eq!(verdict(&liar, &Lie::Sum), Err(Flaw::Identity));
            assert_eq!(verdict(&liar, &Lie::Fold), Err(Flaw::LastDigest));
        }
    }
}

/// The verifier completes another `test` than the prover's, and from there on has other digests.
#[test]
fn a_row_of_too_high_a_degree_fails_the_test() {
    let key = key(Kem::MlKem768, 0);
    assert_eq!(
        verdict(&Witness::of(&key).unwrap(), &Lie::Degree),
        Err(Flaw::Counter(Round::Weights))
    );
}

#[test]
fn a_secret_that_is_not_reduced_is_refused() {
    let mut private = key_with(Kem::MlKem512, &[0; 1024]).private_key().to_vec();
    private[..2].copy_from_slice(&Q.to_le_bytes());
    let key = KeyPair::from_private_key(Kem::MlKem512, &private).unwrap();
    assert!(matches!(Witness::of(&key), Err(Error::KeyOutOfRange)));
}

#[test]
fn x_wing_needs_both_halves_and_a_point_of_prime_order() {
    let (own, other, s) = (key(Kem::XWing, 0), key(Kem::XWing, 1), &scheme(Kem::XWing));
    let [own, other] = [&own, &other].map(Witness::unchecked);
    let lattice_alone = Witness { scalar: other.scalar, ..own.clone() };
    assert_eq!(verdict(&lattice_alone, &()), Err(Flaw::Counter(Round::Test)));
    assert_eq!(
        verdict(&Witness { entries: other.entries, ..own.clone() }, &Lie::Fold),
        Err(Flaw::LastDigest)
    );

    let (proof, lattice) = (prove(&own, &()), own.key.lattice_half());
    let half = PublicKey::from_bytes(Kem::MlKem768, lattice).unwrap();
    assert!(check(&scheme(Kem::MlKem768), &half, MESSAGE, &proof[..proof.len() - 32]).is_err());

    let point = *own.key.curve_half().unwrap();
    let mixed =
        (MontgomeryPoint(point).to_edwards(0).unwrap() + EIGHT_TORSION[4]).to_montgomery().0;
    let (mut twist, mut top_bit, mut unreduced) = ([0; 32], point, [0xff; 32]);
    (twist[0], top_bit[31], unreduced[0], unreduced[31]) = (2, point[31] | 0x80, 0xf6, 0x7f);
    for point in [[0; 32], twist, mixed, top_bit, unreduced] {
        let key = PublicKey::from_bytes(Kem::XWing, &[lattice, &point].concat()).unwrap();
        assert_eq!(check(s, &key, MESSAGE, &proof), Err(Flaw::CurveKey));
    }
}

#[test]
fn a_counter_needs_its_work_and_a_fit_challenge() {
    let s = &scheme(Kem::MlKem768);
    let states = || (0..).map(|counter| State { digest: [0; 48].into(), counter });
    for (round, work) in
        [Round::Test, Round::Weights, Round::Point, Round::Leaves].into_iter().zip(s.work)
    {
        let good = states()
            .take(64 << work)
            .filter_map(|state| s.replay(round, &state, |_: &mut Stream| Some(())));
        assert!((40..90).contains(&good.count()), "{round:?}");
    }
    let easy = Scheme { work: [0; 4], ..*s };
    let unfit = states()
        .take(30_000)
        .filter(|state| easy.replay(Round::Point, state, s.draw_point()).is_none());
    assert!((2..20).contains(&unfit.count()));
    let fit =
        states().take(300).filter_map(|state| easy.replay(Round::Leaves, &state, s.draw_leaves()));
    assert!((1..30).contains(&fit.count()));
}

#[test]
fn a_proof_has_one_encoding_and_no_field_can_change() {
    for kem in [Kem::MlKem512, Kem::XWing] {
        let (key, s) = (key(kem, 0), &scheme(kem));
        let proof = prove(&Witness::unchecked(&key), &());
        let changed = |at: usize, new: &[u8]| {
            let mut proof = proof.clone();
            proof[at..][..new.len()].copy_from_slice(new);
            Proof::from_bytes(s.p, &proof)
                .map(|proof| check(s, key.public_key(), MESSAGE, proof.as_bytes()))
        };
        let [salt, digest, _, _, tapes, nodes, response] = wire::lengths(s);
        let matrices = wire::shapes(s).map(|(height, width)| height * width * 3 / 2);
        let mut start = 0;
        for len in [salt, digest, 4, 4, 4, 4]
            .into_iter()
            .chain(matrices)
            .chain([tapes, nodes, response])
            .filter(|&len| len > 0)
        {
            assert!(!matches!(changed(start, &[proof[start] ^ 1]), Ok(Ok(()))), "{start}");
            start += len;
        }
        assert_eq!(changed(salt + digest + 16, &Q.to_le_bytes()), Err(Error::Encoding("proof")));
        if kem == Kem::XWing {
            assert_eq!(changed(proof.len() - 1, &[0x20]), Err(Error::Encoding("proof")));
        }
    }
}

/// Nothing but the check of the padding reads such a node.
#[test]
fn an_unused_node_must_be_zero() {
    let (s, keys) = (&scheme(Kem::MlKem512), (0..).map(|first| key(Kem::MlKem512, first)));
    let mut proofs = keys.map(|key| (prove(&Witness::unchecked(&key), &()), key));
    let (mut proof, key) = proofs.find(|(proof, _)| proof.ends_with(&[0; 32])).unwrap();
    *proof.last_mut().unwrap() = 1;
    assert_eq!(check(s, key.public_key(), MESSAGE, &proof), Err(Flaw::UnusedNode));
}
