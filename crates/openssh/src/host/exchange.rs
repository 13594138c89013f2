//! The server's prompts. They have the same number, sizes and timing whatever the answers hold.

use std::panic::resume_unwind;
use std::thread;
use std::time::{Duration, Instant};

use mkem::PublicKey;
use tacita_ssh_auth::{Opening, Padding, Proof};

use super::Client;
use super::config::Config;
use super::refusal::Refusal;
use crate::carrier::{self, Answer, MAX_ANSWER_PIECES, Prompt};
use crate::error::Context;
use crate::scope::Scope;
use crate::{Error, system};

/// For finding the user, reading the files and the work that every login has.
const BASE_DELAY: Duration = Duration::from_millis(20);
/// For each key of the padded set, before the hello: reading it and, if it is RSA's, encrypting to it. One of 4096
/// bits takes about 0.11 ms.
const RSA_DELAY: Duration = Duration::from_micros(150);
/// And after the hello, if it is on a curve. P-521, the slowest, takes about 0.3 ms.
const CURVE_DELAY: Duration = Duration::from_micros(400);
/// For that work to get its turn on a busy host.
const THREAD_DELAY: Duration = Duration::from_millis(10);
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
    let (opening, hello) = Opening::new(set.keys, padding, rng)
        .or_else(|error| {
            client.log(error);
            Opening::new(&[], padding, rng)
        })
        .map_err(Error::Protocol)?;
    let (hello, [before, after]) =
        (hello.to_bytes(), delays(config, opening.padded_set_size(), set.lookup_time));
    let was_prompt = system::hold(set.start, before);

    // The client holds its own answer for a while, which is time enough for our work on the curves.
    let hello_time = Instant::now();
    let (text, (server, was_quick)) = thread::scope(|scope| {
        let work = thread::Builder::new()
            .spawn_scoped(scope, || (opening.finish(), system::hold(hello_time, after)));
        let work = work.context("cannot start a thread")?;
        let text = read_answer(client, &hello)?;
        Ok::<_, Refusal>((text, work.join().unwrap_or_else(|panic| resume_unwind(panic))))
    })?;
    let server = server.map_err(Error::Protocol)?;
    if !(was_prompt && was_quick) {
        client.log("a prompt was late, which hints at the user's keys: raise delay=");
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

/// How long the hello waits, and how long after it the challenge comes at the soonest.
pub(crate) fn delays(
    config: &Config,
    padded_set_size: usize,
    lookup_time: Duration,
) -> [Duration; 2] {
    let keys = u32::try_from(padded_set_size).unwrap_or(u32::MAX);
    let for_command = config.keys_command.as_ref().map_or(Duration::ZERO, |_| COMMAND_DELAY);
    let usual = [
        BASE_DELAY + for_command + (RSA_DELAY + lookup_time) * keys,
        THREAD_DELAY + CURVE_DELAY * keys,
    ];
    config.delay.map_or(usual, |delay| [delay; 2])
}

fn read_answer(client: &mut Client<'_>, hello: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut text = send(client, hello)?;
    let mut is_followed = carrier::is_followed(&text);
    for _ in 1..MAX_ANSWER_PIECES {
        if is_followed {
            let piece = ask(client, &Prompt::More)?;
            is_followed = carrier::is_followed(&piece);
            text.extend(piece);
        }
    }
    Ok(text)
}

/// Returns the answer to the message's last piece.
fn send(client: &mut Client<'_>, message: &[u8]) -> Result<Vec<u8>, Refusal> {
    Prompt::split(message).try_fold(Vec::new(), |_, prompt| ask(client, &prompt))
}

fn ask(client: &mut Client<'_>, prompt: &Prompt) -> Result<Vec<u8>, Refusal> {
    client.conversation.ask(&prompt.to_text()).ok_or(Refusal::NoAnswer)
}
