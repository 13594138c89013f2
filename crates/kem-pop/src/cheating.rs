//! A prover that lies in one place, and is otherwise as consistent as it can be.

use alloc::vec::Vec;

use crate::challenge;
use crate::lattice::Matrix;
use crate::prover::{Secrets, Seeds};
use crate::ring::Q;
use crate::statement::Statement;
use crate::{Error, Kem, Parameters, Preset, Proof, PublicKey, pack, verify};

#[derive(Clone, Copy, PartialEq)]
enum Lie {
    None,
    /// Every tenth entry is one too large, or one too small.
    LargeSecret,
    /// The same, but the audit is shown small values.
    HiddenLargeSecret,
    /// The public key is not A s + e.
    OtherKey,
    /// One column is not in the code.
    OtherColumn,
    /// The matrix's seed does not come from h1.
    ChosenMatrix,
    /// The counter does not do the proof of work.
    NoWork,
    UnreducedKey,
    UnreducedDelta,
    UnreducedReply,
    /// A spare bit after the audited values is set.
    Padding,
}

/// Adds q to the first entry that has room for it.
fn unreduce(bytes: &mut [u8]) {
    let (mut entries, mut changed) = (pack::read(bytes, 100, 12), Vec::new());
    *entries.iter_mut().find(|entry| **entry < 4096 - Q).unwrap() += Q;
    pack::write(&entries, 12, &mut changed);
    bytes[..150].copy_from_slice(&changed);
}

/// Follows `prover::generate_from`, and gives the verifier's complaint.
fn outcome(kem: Kem, preset: Preset, lie: Lie) -> Option<Error> {
    let p = &Parameters::new(kem, preset).unwrap();
    let seeds = Seeds::new(p, &[1; 32], b"attributes");
    let [honest, mut secrets] = [(); 2].map(|()| Secrets::new(&seeds, &[1; 32]));
    if matches!(lie, Lie::LargeSecret | Lie::HiddenLargeSecret) {
        secrets.cells.iter_mut().step_by(10).for_each(|entry| *entry = kem.bound() + 1);
    }
    let mut commitment = secrets.commit(seeds.simulate());
    match lie {
        Lie::UnreducedDelta => unreduce(&mut commitment.deltas),
        Lie::OtherColumn => commitment.deltas[0] ^= 1,
        _ => {}
    }
    let mut audit = commitment.audit();
    audit.matrix_seed[0] ^= u8::from(lie == Lie::ChosenMatrix);

    let matrix = Matrix::new(kem, &audit.matrix_seed);
    let (mut key, mut audited) = secrets.split(&audit, &matrix);
    match lie {
        Lie::HiddenLargeSecret => audited = honest.split(&audit, &matrix).1,
        Lie::OtherKey => key.public.bytes[99] ^= 1,
        Lie::UnreducedKey => unreduce(&mut key.public.bytes),
        Lie::Padding => *audited.last_mut().unwrap() |= 0x80,
        _ => {}
    }
    let h2 = &audit.h2(p, key.public.as_bytes(), &audited);
    let (mut reply, images) =
        commitment.respond(&Statement { parameters: p, matrix: &matrix, audit: &audit, h2 });
    if lie == Lie::UnreducedReply {
        unreduce(&mut reply);
    }
    let h3 = challenge::h3(p, h2, &reply, images);
    let suits = |&counter: &u32| {
        let (has_work, hidden) = challenge::hidden_parties(p, &h3, counter);
        // Party 0 has no weight, so it is the one guess that this prover makes in a bad column.
        has_work != (lie == Lie::NoWork) && hidden[0] != 0
    };
    let counter = (0..u32::MAX).find(suits).unwrap();
    let proof = commitment.open(&audited, &reply, &h3, counter);
    let receive = || {
        let key = PublicKey::from_bytes(kem, key.public.as_bytes())?;
        verify(&key, b"attributes", &Proof::from_bytes(*p, proof.as_bytes())?)
    };
    receive().err()
}

#[test]
fn each_kind_of_proof_catches_each_lie() {
    let kinds = [
        (Kem::MlKem512, Preset::Fast),
        (Kem::MlKem768, Preset::Default),
        (Kem::MlKem512, Preset::Paper8),
        (Kem::Frodo640Aes, Preset::Default),
        (Kem::Frodo640Shake, Preset::Paper32),
    ];
    for (kem, preset) in kinds {
        assert_eq!(outcome(kem, preset, Lie::None), None);
        assert_eq!(outcome(kem, preset, Lie::LargeSecret), Some(Error::LargeAuditedValue));
        assert_eq!(outcome(kem, preset, Lie::ChosenMatrix), Some(Error::NotBound));
        for lie in [Lie::HiddenLargeSecret, Lie::OtherKey, Lie::OtherColumn] {
            assert_eq!(outcome(kem, preset, lie), Some(Error::WrongKey));
        }
    }
}

#[test]
fn the_last_challenge_needs_its_work() {
    assert_eq!(outcome(Kem::MlKem512, Preset::Fast, Lie::NoWork), Some(Error::InvalidChallenge));
}

#[test]
fn each_number_has_one_encoding() {
    let lies = [
        (Lie::UnreducedKey, "public key"),
        (Lie::UnreducedDelta, "corrections"),
        (Lie::UnreducedReply, "reply"),
        (Lie::Padding, "audited values"),
    ];
    for (lie, what) in lies {
        assert_eq!(outcome(Kem::MlKem512, Preset::Fast, lie), Some(Error::Encoding(what)));
    }
}
