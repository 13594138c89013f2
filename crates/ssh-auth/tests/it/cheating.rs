//! Cheating clients, servers and relays.

use sha2::{Digest, Sha256};
use tacita_core::codec::{DecodeError, Writer};
use tacita_core::{Label, Prg, Transcript};
use tacita_ssh_auth::rand_core::CryptoRng;
use tacita_ssh_auth::{
    Challenge, Ciphertext, Client, Error, Hello, Keyring, KeyringError, Padding, Proof, PublicKey,
    Request, Server, SharedSecret,
};

use crate::common::{CONTEXT, keys, login, public, tampered};

/// Where the offer, and then the ciphertext, begin in a hello.
const OFFER: usize = 6;
const CIPHERTEXT: usize = OFFER + 66 + 4;

/// Knows a public key, and hashes it with each raw secret that takes no private key to find.
struct PublicHalf<'a>(&'a PublicKey);

/// `mkem`'s hashes, from its specification.
fn shared_secret(
    ciphertext: &Ciphertext,
    context: &[u8],
    key: &PublicKey,
    raw: &[u8],
) -> SharedSecret {
    let hash = |inputs: &[(&'static str, &[u8])]| {
        let mut transcript = Transcript::new(Label::new("tacita/mkem/v1"));
        for (label, data) in inputs {
            transcript.absorb(Label::new(label), data);
        }
        transcript
    };
    let digest = hash(&[("ciphertext", &ciphertext.to_bytes())]).digest(Label::new("ciphertext"));
    let inner = hash(&[("public key", &Sha256::digest(key.as_blob())), ("raw secret", raw)]);
    let inner = inner.secret(Label::new("key secret"));
    let outer = hash(&[("ciphertext", &digest), ("context", context), ("key secret", &*inner)]);
    SharedSecret::from_bytes(*outer.secret(Label::new("shared secret")))
}

impl Keyring for PublicHalf<'_> {
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
        let (len, blob, bytes) =
            (self.0.bits().div_ceil(8), self.0.as_blob(), ciphertext.to_bytes());
        // Nothing, zero, the key itself, and each of the sender's own coordinates.
        let mut raw = vec![&[][..], &[0; 128][..len], &blob[blob.len() - len..]];
        raw.extend([3, 36, 101, 198].map(|start| &bytes[start..start + len]));
        let guesses = raw.into_iter().map(|raw| shared_secret(ciphertext, context, self.0, raw));

        let (own, _) =
            mkem::encapsulate(std::slice::from_ref(self.0), mkem::Padding::ROUNDED, rng)?;
        Ok(guesses.chain(own.secrets(context)).map(Some).collect())
    }
}

/// `mkem`'s own tests show that what it can look up in the RSA store is uniform either way.
#[test]
fn a_public_half_neither_logs_in_nor_learns_whether_it_is_authorized() {
    for (key, other) in public(&keys(1)).into_iter().zip(public(&keys(2))) {
        let listed = login(std::slice::from_ref(&key), Padding::default(), &PublicHalf(&key));
        let unlisted = login(&[other], Padding::default(), &PublicHalf(&key));
        assert_eq!((&listed.matches, listed.accepted), (&vec![], false));
        assert_eq!((&listed.matches, listed.sizes()), (&unlisted.matches, unlisted.sizes()));

        // With the server's coins held fixed, a curve key leaves no trace at all in the first message.
        assert_eq!(listed.messages[0] == unlisted.messages[0], key.bits() < 1024);
    }
}

#[test]
fn a_relay_to_a_server_with_another_context_gets_nothing() {
    let (keys, rng) = (keys(1), &mut Prg::new(&[1; 32]));
    let (server, hello) = Server::start(&public(&keys), Padding::default(), rng).unwrap();
    let (client, request) = Client::start(&keys[..], b"git@relay", &hello, rng).unwrap();
    let (verifier, challenge) = server.challenge(CONTEXT, &request, rng).unwrap();
    let outcome = client.finish(&challenge);
    assert_eq!(outcome.matches(), []);
    assert!(verifier.verify(&outcome.prove()).is_none());
}

/// A process that could once reach the agent asks under its own context, and runs the rest honestly.
#[test]
fn secrets_from_another_context_do_not_log_in() {
    struct Elsewhere(Vec<tacita_ssh_auth::PrivateKey>);
    impl Keyring for Elsewhere {
        fn decapsulate(
            &self,
            ciphertext: &Ciphertext,
            _: &[u8],
            rng: &mut dyn CryptoRng,
        ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
            self.0.decapsulate(ciphertext, b"elsewhere", rng)
        }
    }
    assert!(!login(&public(&keys(1)), Padding::default(), &Elsewhere(keys(1))).accepted);
}

#[test]
fn a_recorded_login_cannot_be_replayed() {
    let (keys, rng) = (keys(1), &mut Prg::new(&[1; 32]));
    let recorded = login(&public(&keys), Padding::default(), &keys[..]);
    assert!(recorded.accepted);

    for context in [CONTEXT, b"another context"] {
        let (server, _) = Server::start(&public(&keys), Padding::default(), rng).unwrap();
        let request = Request::from_bytes(&recorded.messages[1]).unwrap();
        let (verifier, _) = server.challenge(context, &request, rng).unwrap();
        assert!(verifier.verify(&Proof::from_bytes(&recorded.messages[3]).unwrap()).is_none());
    }
}

/// The server sends nothing for any key type, and lists what it hopes the client's dummies will be. A
/// proof, or a shorter request, would tell it that the client has keys of those types.
#[test]
fn a_server_that_leaves_out_key_types_learns_nothing() {
    let (keys, rng) = ((1..=4).flat_map(keys).collect::<Vec<_>>(), &mut Prg::new(&[1; 32]));
    let (sender, offer) = psi_plus::Sender::start(rng);
    let hello = Writer::default()
        .bytes(&[0x30, 1])
        .string(&offer.to_bytes())
        .string(&[0x10, 1, 0])
        .finish();
    let session = Transcript::new(Label::new("tacita/ssh-auth/v1"))
        .absorb(Label::new("hello"), &hello)
        .absorb(Label::new("context"), CONTEXT)
        .digest(Label::new("session"));

    let hello = Hello::from_bytes(&hello).unwrap();
    let (client, request) = Client::start(&keys[..], CONTEXT, &hello, rng).unwrap();
    assert_eq!(request.padded_set_size(), 32);

    let guesses: Vec<_> = (0..=255).map(|byte| [byte; 32]).chain([session]).collect();
    let request = psi_plus::Request::from_bytes(&request.to_bytes(), 32).unwrap();
    let (_, table) = sender.respond(psi_plus::Set::new(&guesses), &session, &request, rng).unwrap();
    let outcome = client.finish(&Challenge::from_bytes(&table.to_bytes()).unwrap());
    assert_eq!(outcome.prove().to_bytes()[2..], [0; 16]);
}

/// The server hopes that the proof will tell it which key was used. `psi-plus` has the same test with a
/// sender of its own.
#[test]
fn a_table_that_hides_different_secrets_names_no_key() {
    let keys = keys(1);
    let run = |held: usize, entry: usize| {
        let change_secret = |number: usize, bytes: &mut Vec<u8>| {
            if number == 2 {
                bytes[38 + 32 * entry + 31] ^= 1;
            }
        };
        let keyring = &keys[held..=held];
        let login =
            tampered(&public(&keys[..2]), Padding::default(), keyring, change_secret).unwrap();
        (login.accepted, login.matches, login.messages[3].clone())
    };

    let stranger = run(2, 0);
    for held in 0..2 {
        let mut answers = [run(held, 0), run(held, 1)];
        answers.sort();
        assert_eq!(answers[0], stranger, "with its own entry changed, a key is a stranger's");
        assert!(answers[1].0, "with the other entry changed, it logs in");
    }
}

fn error(message: usize, tamper: impl Fn(&mut Vec<u8>)) -> Error {
    let only_there = |number, bytes: &mut Vec<u8>| {
        if number == message {
            tamper(bytes);
        }
    };
    tampered(&[], Padding::at_least(2), &[][..] as &[_], only_there).unwrap_err()
}

#[test]
fn a_bad_point_is_refused_even_by_a_client_that_would_not_use_it() {
    for start in [OFFER + 2, OFFER + 34, CIPHERTEXT + 3, CIPHERTEXT + 40] {
        assert!(matches!(error(0, |bytes| bytes[start..start + 32].fill(0)), Error::InvalidPoint));
    }
}

#[test]
fn an_unsorted_table_is_refused() {
    assert!(matches!(error(2, |bytes| bytes[38..].rotate_left(32)), Error::UnsortedTable));
}

#[test]
fn a_message_of_the_wrong_shape_names_its_fault() {
    for message in 0..4 {
        let fault = |tamper: fn(&mut Vec<u8>)| error(message, tamper).to_string();
        assert!(fault(|bytes| bytes.truncate(bytes.len() - 1)).ends_with("it is truncated"));
        assert!(fault(Vec::clear).ends_with("it is truncated"));
        assert!(fault(|bytes| bytes.extend([0; 3])).ends_with("it is too long, by 3 bytes"));
        assert!(fault(|bytes| bytes[0] = 0).contains("another kind of message"));
        assert!(fault(|bytes| bytes[1] = 9).contains("version 9"));
    }
}

#[test]
fn oversized_sets_are_refused() {
    let request = Writer::default().bytes(&[0x21, 1]).count(257).bytes(&[0; 257 * 32]).finish();
    let challenge = Writer::default().bytes(&[0x22, 1]).bytes(&[0; 32]).count(65_537).finish();
    assert!(matches!(
        Request::from_bytes(&request),
        Err(Error::Malformed(DecodeError::Oversized { count: 257, limit: 256 }))
    ));
    assert!(matches!(
        Challenge::from_bytes(&challenge),
        Err(Error::Malformed(DecodeError::Oversized { count: 65_537, limit: 65_536 }))
    ));
}
