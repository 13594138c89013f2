//! The server's prompts. They have the same number, sizes and timing whatever the answers hold.

use std::time::{Duration, Instant};

use mkem::PublicKey;
use tacita_ssh_auth::{Padding, Proof, Server};

use super::Client;
use super::config::Config;
use super::refusal::Refusal;
use crate::carrier::{self, Answer, MAX_ANSWER_PIECES, Prompt};
use crate::scope::Scope;
use crate::{Error, system};

/// For finding the user, reading the files and the work that every login has.
const BASE_DELAY: Duration = Duration::from_millis(20);
/// For each key of the padded set. P-521, the slowest in common use, takes about 0.3 ms.
const KEY_DELAY: Duration = Duration::from_micros(400);

/// For a program that prints keys: an interpreter's start, and a query.
const COMMAND_DELAY: Duration = Duration::from_millis(100);

/// Tells a person with plain ssh what to use, and asks our own client for its scope.
///
/// The inner error is for junk, with which the exchange must go on.
pub(super) fn greet(client: &mut Client<'_>) -> Result<Result<Option<Scope>, Refusal>, Refusal> {
    let answer = ask(client, &Prompt::Greeting)?;
    if answer.len() != carrier::SCOPE_ANSWER_LEN {
        return Err(Refusal::OtherClient);
    }
    Ok(carrier::read_scope(&answer).or(Err(Refusal::Junk)))
}

/// The keys that an exchange runs over.
pub(super) struct Set<'a> {
    pub(super) keys: &'a [PublicKey],
    /// Whether they only lend the exchange their sizes and their time, so that none may match.
    pub(super) is_decoy: bool,
    /// When the work of finding them began.
    pub(super) start: Instant,
    /// The most that each has taken for revocation.
    pub(super) lookup_time: Duration,
}

/// The client's one-time key, once it has proved that it holds one of the keys.
pub(super) fn run(
    client: &mut Client<'_>,
    config: &Config,
    host_keys: &[[u8; 32]],
    set: &Set<'_>,
) -> Result<[u8; 32], Refusal> {
    let (rng, padding) = (&mut system::rng()?, Padding::at_least(config.pad));
    let (server, hello) = Server::start(set.keys, padding, rng)
        .or_else(|error| {
            client.log(error);
            Server::start(&[], padding, rng)
        })
        .map_err(Error::Protocol)?;
    let hello = hello.to_bytes();

    if !system::hold(set.start, delay(config, server.padded_set_size(), set.lookup_time)) {
        client.log("the exchange began late, which hints at the user's keys: raise delay=");
    }
    let mut text = send(client, &hello)?;
    let mut is_followed = carrier::is_followed(&text);
    for _ in 1..MAX_ANSWER_PIECES {
        if is_followed {
            let piece = ask(client, &Prompt::More)?;
            is_followed = carrier::is_followed(&piece);
            text.extend(piece);
        }
    }

    // A relay's client names the relay's key. Like junk, that gets a challenge that nothing answers.
    let (answer, fault) = match Answer::from_text(&text) {
        Ok(_) if set.is_decoy => (Answer::stand_in(&text), Some(Refusal::NoProof)),
        Ok(answer) if host_keys.contains(&answer.host_key) => (answer, None),
        Ok(_) => (Answer::stand_in(&text), Some(Refusal::OtherHostKey)),
        Err(_) => (Answer::stand_in(&text), Some(Refusal::Junk)),
    };
    let context = carrier::context(
        client.user,
        client.scope.as_ref(),
        &answer.host_key,
        &answer.one_time_key,
    );
    let (verifier, challenge) =
        server.challenge(&context, &answer.request, rng).map_err(Error::Protocol)?;

    let proof = carrier::decode(&send(client, &challenge.to_bytes())?).ok();
    let proof = proof.and_then(|bytes| Proof::from_bytes(&bytes).ok());
    match (fault, proof.and_then(|proof| verifier.verify(&proof))) {
        (None, Some(_)) => Ok(answer.one_time_key),
        (fault, _) => Err(fault.unwrap_or(Refusal::NoProof)),
    }
}

/// How long the exchange's first prompt waits.
pub(crate) fn delay(config: &Config, padded_set_size: usize, lookup_time: Duration) -> Duration {
    let for_keys = (KEY_DELAY + lookup_time) * u32::try_from(padded_set_size).unwrap_or(u32::MAX);
    let for_command = config.keys_command.as_ref().map_or(Duration::ZERO, |_| COMMAND_DELAY);
    config.delay.unwrap_or(BASE_DELAY + for_keys + for_command)
}

/// Returns the answer to the message's last piece.
fn send(client: &mut Client<'_>, message: &[u8]) -> Result<Vec<u8>, Refusal> {
    Prompt::split(message).try_fold(Vec::new(), |_, prompt| ask(client, &prompt))
}

fn ask(client: &mut Client<'_>, prompt: &Prompt) -> Result<Vec<u8>, Refusal> {
    client.conversation.ask(&prompt.to_text()).ok_or(Refusal::NoAnswer)
}
