//! Honest logins.

use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tacita_core::Prg;
use tacita_ssh_auth::rand_core::CryptoRng;
use tacita_ssh_auth::{
    Ciphertext, Client, Error, KeyType, Keyring, KeyringError, Padding, PrivateKey, PublicKey,
    Request, Server, SharedSecret,
};

use crate::common::{CONTEXT, keys, login, public, tampered};

static KEYS: LazyLock<Vec<PrivateKey>> =
    LazyLock::new(|| [1, 2].into_iter().flat_map(keys).collect());

/// Holds some of `KEYS` as an agent would: only bytes cross over.
struct Agent(Vec<usize>);

impl Keyring for Agent {
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
        let ciphertext = Ciphertext::from_bytes(&ciphertext.to_bytes())?;
        let answer = |&i: &usize| {
            let secret =
                KEYS.get(i).ok_or("the agent is locked")?.decapsulate(&ciphertext, context, rng)?;
            Ok(secret.map(|secret| SharedSecret::from_bytes(*secret.as_bytes())))
        };
        self.0.iter().map(answer).collect()
    }
}

fn authorize(indices: &[usize]) -> Vec<PublicKey> {
    indices.iter().map(|&i| KEYS[i].public_key().clone()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_client_learns_its_authorized_keys(listed in vec(0..10usize, 0..6), held in vec(0..10usize, 0..6)) {
        let expected: Vec<_> = (0..held.len()).filter(|&i| listed.contains(&held[i])).collect();
        let login = login(&authorize(&listed), Padding::default(), &Agent(held));
        prop_assert_eq!(login.accepted, !expected.is_empty());
        prop_assert_eq!(login.matches, expected);
    }

    #[test]
    fn sizes_depend_on_the_padded_counts_alone(listed in vec(0..10usize, 0..=8), held in vec(0..10usize, 0..=16)) {
        let login = login(&authorize(&listed), Padding::at_least(8), &Agent(held));
        prop_assert_eq!(login.sizes(), [6874, 6 + 16 * 32, 38 + 8 * 32, 18]);
    }
}

#[test]
fn the_server_pads_to_a_power_of_two_and_the_client_to_a_multiple_of_sixteen() {
    for (listed, held, table, request) in
        [(0, 0, 1, 16), (3, 16, 4, 16), (4, 17, 4, 32), (5, 256, 8, 256)]
    {
        let sizes =
            login(&authorize(&vec![0; listed]), Padding::default(), &Agent(vec![0; held])).sizes();
        assert_eq!(sizes[1..3], [6 + 32 * request, 38 + 32 * table]);
    }
}

#[test]
fn the_server_sees_the_same_proof_whichever_key_matched() {
    let proofs: Vec<_> = (0..5)
        .map(|i| login(&public(&KEYS), Padding::default(), &KEYS[i..=i]).messages.remove(3))
        .collect();
    assert_ne!(proofs[0][2..], [0; 16]);
    assert!(proofs.iter().all(|proof| *proof == proofs[0]));
}

#[test]
fn a_client_may_decline_after_it_has_seen_the_set_size() {
    let rng = &mut Prg::new(&[1; 32]);
    let (server, hello) = Server::start(&authorize(&[0, 1, 2]), Padding::default(), rng).unwrap();
    let (client, request) = Client::start(&KEYS[..1], CONTEXT, &hello, rng).unwrap();
    let (verifier, challenge) = server.challenge(CONTEXT, &request, rng).unwrap();
    let outcome = client.finish(&challenge);
    assert_eq!(
        (outcome.matches(), outcome.padded_set_size(), request.padded_set_size()),
        (vec![0], 4, 16)
    );
    assert!(verifier.verify(&outcome.decline()).is_none());
}

#[test]
fn a_hundred_keys_log_in_against_ten_thousand() {
    let rng = &mut Prg::new(&[1; 32]);
    let keys: Vec<_> =
        (0..10_098).map(|_| PrivateKey::generate(KeyType::Ed25519, rng).unwrap()).collect();
    let login = login(&public(&keys[98..]), Padding::default(), &keys[..100]);
    assert_eq!((login.matches, login.accepted), (vec![98, 99], true));
}

#[test]
fn limits_and_keyring_failures_are_named() {
    let error =
        |padding, held| -> Error { tampered(&[], padding, &Agent(held), |_, _| {}).unwrap_err() };
    let cases = [
        (Padding::at_least(65_537), vec![], "there are 65537 keys, where the limit is 65536"),
        (Padding::default(), vec![0; 257], "there are 257 keys, where the limit is 256"),
        (Padding::default(), vec![99], "the keys could not be used: the agent is locked"),
    ];
    for (padding, held, expected) in cases {
        assert_eq!(error(padding, held).to_string(), expected);
    }
}

#[test]
fn a_stand_in_request_has_the_size_of_a_real_one() {
    let sizes = [0, 6 + 16 * 32, 6 + 256 * 32, usize::MAX]
        .map(|len| Request::stand_in(len).padded_set_size());
    assert_eq!(sizes, [0, 16, 256, 256]);
}
