//! Known answers, and the keys in other implementations of their KEMs.

use frodo_kem::Algorithm;
use kem_pop::{Kem, KeyPair, Parameters, Preset};
use sha2::{Digest, Sha256};
use tacita_core::Prg;

use crate::common::{parameters, sample};

fn fingerprint(parameters: Parameters) -> (usize, String) {
    let (key, proof) = sample(parameters);
    let (public, proof) = (key.public_key().as_bytes(), proof.as_bytes());
    assert_eq!(proof.len(), parameters.proof_len());
    let hash = Sha256::digest([public, key.private_key(), proof].concat());
    (proof.len(), hex::encode(&hash[..16]))
}

/// These come from a separate model of the specification, in Python.
#[test]
fn the_known_answers_and_sizes_match() {
    let vectors = [
        (Kem::MlKem512, Preset::Fast, 18_282, "eb6f752281e037b86b2a78b26450f497"),
        (Kem::MlKem512, Preset::Default, 13_819, "37c336c65accd6289388e9b53aa546ae"),
        (Kem::MlKem512, Preset::Small, 11_704, "4ac2daf3f4eeccee18c60efdaa2eaa23"),
        (Kem::MlKem768, Preset::Fast, 36_900, "58a4c6a5eabff5e9518fe7282af9142f"),
        (Kem::MlKem768, Preset::Default, 27_124, "001a5fae016578d934e0e127f6b4a117"),
        (Kem::MlKem768, Preset::Small, 23_094, "efc2752dbaa727f561c0fa4a125f97f9"),
        (Kem::MlKem1024, Preset::Fast, 62_570, "1947b796498bb24f61d1a93f44199c2a"),
        (Kem::MlKem1024, Preset::Default, 45_351, "3b45ff3d5def509b1841612f32e8d4c3"),
        (Kem::MlKem1024, Preset::Small, 38_675, "6076d87003fa635095d4e584f9794bee"),
        (Kem::Frodo640Aes, Preset::Default, 125_012, "61de6b33514ea53a13866397ec414100"),
        (Kem::Frodo976Aes, Preset::Default, 258_855, "8103884cd29a0199ba071245d9424980"),
        (Kem::Frodo1344Aes, Preset::Default, 456_422, "d243fe95ecaa62b4a29f16f22e44a559"),
    ];
    for (kem, preset, len, hash) in vectors {
        assert_eq!(fingerprint(parameters(kem, preset)), (len, hash.into()), "{kem} {preset}");
    }
}

/// These come from this code. A change here needs a new version of the format.
#[test]
fn the_other_kinds_of_proof_are_frozen() {
    let kinds = [
        (Kem::Frodo640Shake, Preset::Default),
        (Kem::MlKem512, Preset::Paper256),
        (Kem::Frodo640Aes, Preset::Paper32),
    ];
    let found = kinds.map(|(kem, preset)| fingerprint(parameters(kem, preset)));
    assert_eq!(
        found.each_ref().map(|(len, hash)| (*len, hash.as_str())),
        [
            (125_012, "286bbd134288ffd537543037c4c12e1e"),
            (37_084, "b075033e126863431acefab460f9ebbe"),
            (638_060, "c66a3edc4406abe9012e6ec127fcfe31")
        ]
    );
}

#[test]
fn ml_kem_keys_work_in_the_ml_kem_crate() {
    macro_rules! check {
        ($($kem:ident),*) => {$(for preset in [Preset::Default, Preset::Paper4] {
            use ml_kem::{Decapsulate, DecapsulationKey, EncapsulationKey};
            let (key, _) = sample(parameters(Kem::$kem, preset));
            let public = key.public_key().as_bytes().try_into().unwrap();
            let public = EncapsulationKey::<ml_kem::$kem>::new(public).unwrap();
            #[expect(deprecated, reason = "these keys have no seed")]
            let private = DecapsulationKey::<ml_kem::$kem>::from_expanded(key.private_key()[..].try_into().unwrap());
            let (ciphertext, secret) = public.encapsulate_deterministic(&[7; 32].into());
            assert_eq!(private.unwrap().decapsulate(&ciphertext), secret);
        })*};
    }
    check!(MlKem512, MlKem768, MlKem1024);
}

#[test]
fn frodo_keys_work_in_the_frodo_kem_crate() {
    let check = |key: &KeyPair, algorithm: Algorithm| {
        let public = algorithm.encryption_key_from_bytes(key.public_key()).unwrap();
        let private = algorithm.decryption_key_from_bytes(&**key.private_key()).unwrap();
        let (ciphertext, secret) = public.encapsulate_with_rng(&mut Prg::new(&[0; 32])).unwrap();
        assert_eq!(private.decapsulate::<&[u8]>(&ciphertext).unwrap().0.value(), secret.value());
    };
    let algorithms = [
        Algorithm::FrodoKem640Aes,
        Algorithm::FrodoKem976Aes,
        Algorithm::FrodoKem1344Aes,
        Algorithm::FrodoKem640Shake,
        Algorithm::FrodoKem976Shake,
        Algorithm::FrodoKem1344Shake,
    ];
    for (&kem, algorithm) in Kem::ALL[3..].iter().zip(algorithms) {
        check(&sample(parameters(kem, Preset::Default)).0, algorithm);
    }
    check(&sample(parameters(Kem::Frodo640Aes, Preset::Paper4)).0, algorithms[0]);
}
