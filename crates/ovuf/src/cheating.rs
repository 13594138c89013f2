//! Lies that need a party's own secrets. Those that only need its messages are in `tests/it/cheating.rs`.

use alloc::vec::Vec;

use tacita_core::ct::Mask;
use tacita_core::{Prg, Secret};

use crate::key::Kind;
use crate::ot::extension::{self, Columns};
use crate::scalar::{self, Scalar};
use crate::session::{self, Session};
use crate::{
    Client, Error, PrivateKey, Protocol, Request, Server, ServerStep, Step, client, ot, pairing,
    server, vole,
};

const GUESS: &str = "the server's guess";
const OTHER: &str = "another item";

/// A session, with the server's message on its way to the client.
struct Run {
    client: Client,
    server: Server,
    message: Vec<u8>,
}

impl Run {
    fn start(key: &PrivateKey, protocol: Protocol, items: &[&str]) -> Self {
        let rng = &mut Prg::new(&[2; 32]);
        let (client, request) = Client::start(key.public_key(), protocol, items, rng).unwrap();
        let (server, message) =
            Server::start(key, &Request::from_bytes(&request).unwrap(), rng).unwrap();
        Self { client, server, message }
    }

    fn round_trip(self) -> Self {
        let (client, message) = sent(self.client.step(&self.message));
        let ServerStep::Send(server, message) = self.server.step(&message).unwrap() else {
            panic!("the session is over")
        };
        Self { client, server, message }
    }

    fn read_offer(&self) -> (Session, Secret<Vec<ot::Pads>>) {
        let client::Round::Offer(request, sender) = &*self.client.0.ovuf().unwrap().round else {
            panic!()
        };
        client::read_offer(request, sender, &self.message).unwrap()
    }
}

fn sent(step: Result<Step, Error>) -> (Client, Vec<u8>) {
    let Step::Send(client, message) = step.unwrap() else { panic!("the session is over") };
    (client, message)
}

fn key() -> PrivateKey {
    PrivateKey::generate(&mut Prg::new(&[1; 32]))
}

fn input(key: &PrivateKey, item: &str) -> Scalar {
    key.public.0.ovuf().unwrap().inputs(&[item.as_bytes()])[0]
}

/// Evaluates with another scalar under the same public key.
fn posing_as(key: &PrivateKey, scalar: Scalar) -> PrivateKey {
    let public = key.public.0.ovuf().unwrap().clone();
    PrivateKey::new(Kind::Ovuf(pairing::PrivateKey { scalar: Secret::new(scalar), public }))
}

fn scalar_of(key: &PrivateKey) -> Scalar {
    *key.kind.ovuf().unwrap().scalar
}

fn rounds(Client(client): &mut Client) -> &mut client::Rounds {
    let Kind::Ovuf(rounds) = client else { panic!("it is of the other function") };
    rounds
}

fn scalar_at(message: &[u8], offset: usize) -> Scalar {
    scalar::decode(message[offset..].first_chunk().unwrap()).unwrap()
}

fn add_at(message: &mut [u8], offset: usize, term: Scalar) {
    let sum = scalar_at(message, offset) + term;
    message[offset..][..32].copy_from_slice(&sum.to_bytes());
}

#[test]
fn a_wrong_key_is_caught_before_the_client_uses_its_items() {
    let key = key();
    // With the second, a zero would show the server that its guess is right.
    for wrong in [scalar_of(&key) + Scalar::one(), -input(&key, GUESS)] {
        let liar = posing_as(&key, wrong);
        for item in [GUESS, OTHER] {
            let run = Run::start(&liar, Protocol::Vole, &[item]).round_trip();
            assert_eq!(run.client.step(&run.message).unwrap_err(), Error::WrongKey);
            let run = Run::start(&liar, Protocol::Paper, &[item]).round_trip().round_trip();
            assert_eq!(run.client.step(&run.message).unwrap_err(), Error::WrongKey);
        }
    }
}

/// The server adds `shift` to its key, and scales its answer so as to be right for its guess.
fn shifted_vole(
    item: &str,
    shift: Scalar,
    scale: Scalar,
    past_key_check: bool,
) -> Result<Step, Error> {
    let key = key();
    let liar = posing_as(&key, scalar_of(&key) + shift);
    let mut run = Run::start(&liar, Protocol::Vole, &[item]).round_trip();
    if past_key_check {
        // No server can do this: it takes the client's secret a for the key check's column.
        let client::Round::VoleKey(round) = &*run.client.0.ovuf().unwrap().round else { panic!() };
        let (a, eta) = (round.blinds[1], scalar_at(&run.message, 34));
        let exponent =
            (scalar_of(&key) - eta) * a - round.combine(run.message[2..].first_chunk().unwrap())[1];
        run.message[66..].copy_from_slice(&g2_power(exponent));
    }
    let Step::Send(client, inputs) = run.client.step(&run.message)? else { panic!() };
    let server::Round::VoleInputs(round) = &*run.server.round else { panic!() };
    let z = round.0[0] + scalar_at(&inputs, 2);
    client.step(&session::write_answers(&[scale * z.invert().unwrap()]))
}

fn g2_power(exponent: Scalar) -> [u8; 96] {
    bls12_381::G2Affine::from(bls12_381::G2Affine::generator() * exponent).to_compressed()
}

#[test]
fn under_vole_a_shifted_answer_fails_for_every_item_and_only_thanks_to_the_key_check() {
    let (key, zero, one) = (key(), Scalar::zero(), Scalar::one());
    let denominator = scalar_of(&key) + input(&key, GUESS);
    let scale = (denominator + one) * denominator.invert().unwrap();
    for item in [GUESS, OTHER] {
        assert!(shifted_vole(item, zero, one, false).is_ok());
        assert_eq!(shifted_vole(item, one, scale, false).unwrap_err(), Error::WrongKey);
        assert_eq!(shifted_vole(item, zero, scale, false).unwrap_err(), Error::WrongValue);
        assert_eq!(shifted_vole(item, one, scale, true).is_ok(), item == GUESS);
    }
}

#[test]
fn under_paper_a_shifted_answer_passes_exactly_when_the_guess_is_right() {
    let key = key();
    let shift = scalar_of(&key) + input(&key, GUESS);
    for item in [GUESS, OTHER] {
        let mut run = Run::start(&key, Protocol::Paper, &[item]).round_trip().round_trip();
        let server::Round::PaperShares(round) = &mut *run.server.round else { panic!() };
        round.phis[0] += Scalar::one();
        round.shares[0] += shift;
        add_at(&mut run.message, 34, shift);

        let (client, message) = sent(run.client.step(&run.message));
        let answers = run.server.step(&message).unwrap();
        assert_eq!(
            client.step(answers.reply()).err(),
            (item != GUESS).then_some(Error::WrongValue)
        );
    }
}

/// The client alters its commitment, and then proves it as well as it can.
fn vole_client_lies(lie: impl Fn(&Session, &mut Vec<u8>)) -> Option<Error> {
    let key = key();
    let mut run = Run::start(&key, Protocol::Vole, &[GUESS, OTHER]);
    let (session, pads) = run.read_offer();
    let (round, mut commitment) =
        vole::client::commit(session, &pads, &mut rounds(&mut run.client).query);
    lie(&round.session, &mut commitment);
    run.server.step(&round.prove(commitment)).err()
}

/// Where a correction is, among four columns.
fn correction(tree: usize, column: usize) -> usize {
    32 * (vole::TRANSFERS + 4 * (tree - 1) + column)
}

#[test]
fn inconsistent_corrections_are_caught_in_every_column() {
    assert_eq!(vole_client_lies(|_, _| ()), None);
    // An error passes where the tree's digit is 0, so each lie is told in several trees.
    for (column, trees) in [(0, 1..8), (1, 40..48), (2, 88..96), (3, 1..96)] {
        let error = vole_client_lies(|_, commitment| {
            trees
                .clone()
                .for_each(|tree| add_at(commitment, correction(tree, column), Scalar::one()));
        });
        assert_eq!(error, Some(Error::InconsistentClient));
    }
}

#[test]
fn errors_cannot_be_cancelled_in_the_masking_column() {
    let error = vole_client_lies(|session, commitment| {
        let challenge = vole::challenge(session, commitment, 4);
        for tree in 1..96 {
            add_at(commitment, correction(tree, 2), Scalar::one());
            add_at(commitment, correction(tree, 0), -challenge[2]);
        }
    });
    assert_eq!(error, Some(Error::InconsistentClient));
}

#[test]
fn malformed_trees_are_caught() {
    let error = vole_client_lies(|_, commitment| {
        // Both sums of the first tree's last level, so that the server meets one of them.
        commitment[96] ^= 1;
        commitment[112] ^= 1;
    });
    assert_eq!(error, Some(Error::InconsistentClient));
}

#[test]
fn extension_columns_must_agree_on_the_choices() {
    let key = key();
    for lying_columns in [0..0, 0..32, 96..extension::WIDTH] {
        let mut run = Run::start(&key, Protocol::Paper, &[OTHER]);
        let (session, pads) = run.read_offer();
        let mut columns =
            Columns::new(&pads, &[Mask::TRUE; 1100], &mut rounds(&mut run.client).query.prg);
        let blocks = columns.sent.len() / extension::WIDTH;
        lying_columns.clone().for_each(|column| columns.sent[column * blocks][0] ^= 1);
        let error = run.server.step(&columns.prove(&session).1).err();
        assert_eq!(error, (!lying_columns.is_empty()).then_some(Error::InconsistentClient));
    }
}

#[test]
fn the_input_with_no_value_gets_no_answer() {
    let key = key();
    for (protocol, round_trips) in [(Protocol::Vole, 1), (Protocol::Paper, 2)] {
        let mut run = Run::start(&key, protocol, &[GUESS, OTHER]);
        rounds(&mut run.client).query.inputs[1] = -scalar_of(&key);
        let run = (0..round_trips).fold(run, |run, _| run.round_trip());
        let (_, message) = sent(run.client.step(&run.message));
        assert_eq!(run.server.step(&message).unwrap_err(), Error::UndefinedInput);
    }
}
