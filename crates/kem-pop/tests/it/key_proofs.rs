//! Proofs for keys that exist already.

use kem_pop::{Error, Kem, KeyPair, Preset, Proof, key_proof};
use ml_kem::KeyExport;
use tacita_core::Prg;
use x_wing::Decapsulator;

use crate::common::{parameters, sample};

fn rng(seed: u8) -> Prg {
    Prg::new(&[seed; 32])
}

#[test]
fn vectors_of_seeds_match_other_crates() {
    let seed: [u8; 64] = rng(0).bytes();
    let x_wing = x_wing::DecapsulationKey::from(*seed.first_chunk::<32>().unwrap());
    for (kem, seed, public) in [
        (
            Kem::MlKem512,
            &seed[..],
            ml_kem::DecapsulationKey512::from_seed(seed.into())
                .encapsulation_key()
                .to_bytes()
                .to_vec(),
        ),
        (
            Kem::MlKem768,
            &seed,
            ml_kem::DecapsulationKey768::from_seed(seed.into())
                .encapsulation_key()
                .to_bytes()
                .to_vec(),
        ),
        (
            Kem::MlKem1024,
            &seed,
            ml_kem::DecapsulationKey1024::from_seed(seed.into())
                .encapsulation_key()
                .to_bytes()
                .to_vec(),
        ),
        (Kem::XWing, &seed[..32], x_wing.encapsulation_key().to_bytes().to_vec()),
    ] {
        let key = KeyPair::from_seed(kem, seed).unwrap();
        assert_eq!((key.public_key().as_bytes(), &key.seed().unwrap()[..]), (&*public, seed));
        assert!(matches!(KeyPair::from_seed(kem, &seed[1..]), Err(Error::Length { .. })));
    }
}

#[test]
fn any_key_proves_any_number_of_messages() {
    for kem in [Kem::MlKem512, Kem::MlKem768, Kem::MlKem1024, Kem::XWing] {
        for preset in [Preset::Default, Preset::KeyProof] {
            let (key, p) = (&sample(parameters(kem, preset)).0, parameters(kem, Preset::KeyProof));
            let proofs =
                [1, 2].map(|seed| key_proof::prove(key, b"a", b"bc", &mut rng(seed)).unwrap());
            assert_ne!(proofs[0], proofs[1]);
            for proof in proofs.map(|proof| Proof::from_bytes(p, proof.as_bytes()).unwrap()) {
                assert_eq!(
                    &*key_proof::verify(key.public_key(), b"a", b"bc", &proof).unwrap(),
                    key.public_key()
                );
            }
        }
    }
}

#[test]
fn a_proof_holds_for_one_key_one_context_and_one_message() {
    let [key, other] = [1, 2].map(|seed| KeyPair::from_seed(Kem::MlKem512, &[seed; 64]).unwrap());
    let proof = key_proof::prove(&key, b"a", b"bc", &mut rng(0)).unwrap();
    for (key, context, message) in
        [(&other, "a", "bc"), (&key, "b", "bc"), (&key, "a", "bd"), (&key, "ab", "c")]
    {
        let verdict =
            key_proof::verify(key.public_key(), context.as_bytes(), message.as_bytes(), &proof);
        assert_eq!(verdict, Err(Error::Unproven));
    }
    assert_eq!(kem_pop::verify(key.public_key(), b"\x01abc", &proof), Err(Error::Unproven));
    assert!(matches!(key_proof::prove(&key, &[0; 256], b"", &mut rng(0)), Err(Error::Limit(_))));

    // A generator that repeats itself must not open one tree twice. The salt comes from the same coins.
    for (key, message) in [(&other, b"bc"), (&key, b"bd")] {
        let again = key_proof::prove(key, b"a", message, &mut rng(0)).unwrap();
        assert_ne!(again.as_bytes()[..32], proof.as_bytes()[..32]);
    }
}

#[test]
fn neither_kind_of_proof_stands_for_the_other() {
    let (key, generation) = sample(parameters(Kem::MlKem768, Preset::Default));
    assert_eq!(
        key_proof::verify(key.public_key(), b"", b"abc", generation),
        Err(Error::NotAccepted(Preset::Default))
    );
    let hybrid = &sample(parameters(Kem::XWing, Preset::Default)).1;
    assert_eq!(
        key_proof::verify(key.public_key(), b"", b"abc", hybrid),
        Err(Error::WrongAlgorithm)
    );
    let frodo = &sample(parameters(Kem::Frodo640Aes, Preset::Default)).0;
    assert_eq!(
        key_proof::prove(frodo, b"", b"", &mut rng(0)),
        Err(Error::NoSuchPreset(Kem::Frodo640Aes, Preset::KeyProof))
    );
}
