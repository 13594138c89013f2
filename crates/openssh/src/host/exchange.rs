//! The server's prompts. They have the same number, sizes and timing whatever the answers hold.

use std::time::{Duration, Instant};

use mkem::PublicKey;
use tacita_ssh_auth::{Padding, Proof, Server};

use super::Client;
use super::config::Config;
use super::refusal::Refusal;
use crate::carrier::{self, Answer, MAX_ANSWER_PIECES, Prompt};
use crate::{Error, system};

/// For finding the user, reading the files and the work that every login has.
const BASE_DELAY: Duration = Duration::from_millis(20);
/// For each key of the padded set. P-521, the slowest in common use, takes about 0.3 ms.
const KEY_DELAY: Duration = Duration::from_micros(400);

/// The client's one-time key, once it has proved that it holds one of `keys`. Work for this user began at
/// `start`, and took up to `lookup_time` a key for revocation.
pub(super) fn run(
    client: &mut Client<'_>,
    config: &Config,
    host_keys: &[[u8; 32]],
    keys: &[PublicKey],
    start: Instant,
    lookup_time: Duration,
) -> Result<[u8; 32], Refusal> {
    let (rng, padding) = (&mut system::rng()?, Padding::at_least(config.pad));
    let (server, hello) = Server::start(keys, padding, rng)
        .or_else(|error| {
            client.log(error);
            Server::start(&[], padding, rng)
        })
        .map_err(Error::Protocol)?;
    let hello = hello.to_bytes();

    if !system::hold(
        start,
        config.delay.unwrap_or(default_delay(server.padded_set_size(), lookup_time)),
    ) {
        client.log("the first prompt was late, which hints at the user's keys: raise delay=");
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
        Ok(answer) if host_keys.contains(&answer.host_key) => (answer, None),
        Ok(_) => (Answer::stand_in(&text), Some(Refusal::OtherHostKey)),
        Err(_) => (Answer::stand_in(&text), Some(Refusal::Junk)),
    };
    let context = carrier::context(client.user, &answer.host_key, &answer.one_time_key);
    let (verifier, challenge) =
        server.challenge(&context, &answer.request, rng).map_err(Error::Protocol)?;

    let proof = carrier::decode(&send(client, &challenge.to_bytes())?).ok();
    let proof = proof.and_then(|bytes| Proof::from_bytes(&bytes).ok());
    match (fault, proof.and_then(|proof| verifier.verify(&proof))) {
        (None, Some(_)) => Ok(answer.one_time_key),
        (fault, _) => Err(fault.unwrap_or(Refusal::NoProof)),
    }
}

/// How long the first prompt waits.
pub(crate) fn default_delay(padded_set_size: usize, lookup_time: Duration) -> Duration {
    BASE_DELAY + (KEY_DELAY + lookup_time) * u32::try_from(padded_set_size).unwrap_or(u32::MAX)
}

/// Returns the answer to the message's last piece.
fn send(client: &mut Client<'_>, message: &[u8]) -> Result<Vec<u8>, Refusal> {
    Prompt::split(message).try_fold(Vec::new(), |_, prompt| ask(client, &prompt))
}

fn ask(client: &mut Client<'_>, prompt: &Prompt) -> Result<Vec<u8>, Refusal> {
    client.conversation.ask(&prompt.to_text()).ok_or(Refusal::NoAnswer)
}
