//! The client's answers. The exchange runs once, and any prompt outside it ends the connection.

use std::mem;
use std::time::{Duration, Instant};
use std::vec::IntoIter;

use base64ct::{Base64, Encoding};
use tacita_ssh_auth::{Challenge, Client, Hello, Keyring};

use super::failure::{Failure, Objection};
use crate::carrier::{self, Answer, Prompt};
use crate::scope::Scope;
use crate::{Error, system};

/// Time for 16 RSA keys, the slowest kind. The portable code needs longer than AWS-LC.
const DEFAULT_DELAY: Duration =
    Duration::from_millis(if cfg!(feature = "aws-lc") { 64 } else { 200 });

/// A longer hello adds to the delay in steps, each this fraction of it: by default, a millisecond or more.
const DELAY_STEPS: u32 = 64;

/// The server picks the hello's length, and each RSA key reads all of it. This much costs 16 such keys
/// well under a millisecond.
const BYTES_PER_DELAY_STEP: usize = 50_000;

/// One key more or less can double or halve a padded size, but never more.
const SHARP_FACTOR: usize = 4;

/// What the user accepts.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) min_set_size: usize,
    pub(crate) max_set_size: usize,
    /// For each 16 keys.
    pub(crate) delay: Duration,
}

pub(crate) struct Exchange<'a, K: ?Sized> {
    keys: &'a K,
    user: &'a str,
    scope: Option<&'a Scope>,
    one_time_key: [u8; 32],
    limits: Limits,
    state: State,
    /// The pieces so far of the server's message.
    message: Vec<u8>,
    /// The size of the set that the user last accepted from this account.
    pub(crate) usual_set_size: Option<usize>,
    pub(crate) traffic: Traffic,
}

#[derive(Default)]
pub(crate) struct Traffic {
    pub(crate) prompts: usize,
    pub(crate) received: usize,
    pub(crate) sent: usize,
    /// Whether the keys took longer than the delay.
    pub(crate) was_late: bool,
}

/// What the client learned.
pub(crate) struct Verdict {
    pub(crate) matches: Vec<usize>,
    pub(crate) set_size: usize,
    /// Why the client did not prove that it holds a key, if it did not.
    pub(crate) refusal: Option<Objection>,
}

enum State {
    AwaitingGreeting,
    AwaitingHello,
    /// With the pieces of our answer that have yet to be asked for.
    AwaitingChallenge(Client, IntoIter<String>),
    Finished(Verdict),
    Failed,
}

impl Default for Limits {
    fn default() -> Self {
        Self { min_set_size: 0, max_set_size: usize::MAX, delay: DEFAULT_DELAY }
    }
}

impl Limits {
    /// Why a set of this size is not accepted. A sharp change may be a server that is narrowing the user down,
    /// or testing for many keys. It passes only if the user named that very size, since a standing bound
    /// says nothing of this change.
    pub(super) fn objection(self, size: usize, usual: Option<usize>) -> Option<Objection> {
        let Self { min_set_size: min, max_set_size: max, .. } = self;
        if size < min {
            return Some(Objection::TooSmall { size, min });
        }
        if size > max {
            return Some(Objection::TooLarge { size, max });
        }
        let usual = usual.filter(|&usual| is_sharp_change(usual, size))?;
        let (bound, option, variable) = if size < usual {
            (min, "--min-set-size", "TACITA_MIN_SET_SIZE")
        } else {
            (max, "--max-set-size", "TACITA_MAX_SET_SIZE")
        };
        (bound != size).then_some(Objection::Changed { usual, size, option, variable })
    }
}

pub(crate) fn is_sharp_change(before: usize, after: usize) -> bool {
    before.max(after) >= before.min(after).saturating_mul(SHARP_FACTOR)
}

impl<'a, K: Keyring + ?Sized> Exchange<'a, K> {
    pub(crate) fn new(
        keys: &'a K,
        user: &'a str,
        scope: Option<&'a Scope>,
        one_time_key: [u8; 32],
        limits: Limits,
    ) -> Self {
        Self {
            keys,
            user,
            scope,
            one_time_key,
            limits,
            state: State::AwaitingGreeting,
            message: Vec::new(),
            usual_set_size: None,
            traffic: Traffic::default(),
        }
    }

    pub(crate) fn verdict(&self) -> Option<&Verdict> {
        if let State::Finished(verdict) = &self.state { Some(verdict) } else { None }
    }

    /// Whether the prompt comes after our proof and is none of ours, as those of a second factor do.
    pub(crate) fn is_for_the_user(&self, prompt: &str) -> bool {
        self.verdict().is_some_and(|verdict| verdict.refusal.is_none())
            && Prompt::parse(prompt).is_none()
    }

    /// Answers a prompt from the server that has `host_key`. After an error, every prompt is one.
    pub(crate) fn answer(&mut self, prompt: &str, host_key: &[u8; 32]) -> Result<String, Failure> {
        let state = mem::replace(&mut self.state, State::Failed);
        let Some(parsed) = Prompt::parse(prompt) else {
            let start: String = prompt.chars().take(40).collect();
            return Err(Failure::ForeignPrompt(start));
        };
        let (state, answer) = self.step(state, parsed, host_key)?;
        self.state = state;
        self.traffic.prompts += 1;
        self.traffic.received += prompt.len();
        self.traffic.sent += answer.len();
        Ok(answer)
    }

    fn step(
        &mut self,
        state: State,
        prompt: Prompt,
        host_key: &[u8; 32],
    ) -> Result<(State, String), Failure> {
        match (state, prompt) {
            (State::AwaitingGreeting, Prompt::Greeting) => {
                Ok((State::AwaitingHello, carrier::scope_answer(self.scope)))
            }
            (State::AwaitingGreeting, _) if self.scope.is_some() => Err(Failure::NoScopes),
            (State::AwaitingGreeting, prompt) => self.step(State::AwaitingHello, prompt, host_key),
            (State::Finished(_) | State::Failed, _) | (_, Prompt::Greeting) => {
                Err(Failure::SecondExchange)
            }
            (State::AwaitingChallenge(client, mut pieces), prompt) if pieces.len() > 0 => {
                match (prompt, pieces.next()) {
                    (Prompt::More, Some(piece)) => {
                        Ok((State::AwaitingChallenge(client, pieces), piece))
                    }
                    _ => Err(Failure::AnswerCutShort),
                }
            }
            (_, Prompt::More) => Err(Failure::NothingMore),
            (state, Prompt::Piece(piece)) => self.receive(&piece).map(|()| (state, String::new())),
            (State::AwaitingHello, Prompt::Last(piece)) => {
                self.receive(&piece).and_then(|()| self.request(host_key))
            }
            (State::AwaitingChallenge(client, _), Prompt::Last(piece)) => {
                self.receive(&piece).and_then(|()| self.conclude(client))
            }
        }
    }

    fn receive(&mut self, piece: &[u8]) -> Result<(), Failure> {
        if self.message.len() + piece.len() > Hello::MAX_LEN {
            return Err(Failure::MessageTooLong);
        }
        self.message.extend(piece);
        Ok(())
    }

    fn request(&mut self, host_key: &[u8; 32]) -> Result<(State, String), Failure> {
        let (start, message) = (Instant::now(), mem::take(&mut self.message));
        let hello = Hello::from_bytes(&message).map_err(Failure::InvalidHello)?;
        let context = carrier::context(self.user, self.scope, host_key, &self.one_time_key);
        let (client, request) = Client::start(self.keys, &context, &hello, &mut system::rng()?)
            .map_err(Error::Protocol)?;

        // The delay follows from nothing but what the server knows already.
        let steps = request.padded_set_size() / 16
            * (DELAY_STEPS as usize + message.len() / BYTES_PER_DELAY_STEP);
        let delay = self.limits.delay.saturating_mul(u32::try_from(steps).unwrap_or(u32::MAX))
            / DELAY_STEPS;
        let mut pieces = Answer { one_time_key: self.one_time_key, host_key: *host_key, request }
            .to_pieces()
            .into_iter();
        self.traffic.was_late = !system::hold(start, delay);
        let first = pieces.next().unwrap_or_default();
        Ok((State::AwaitingChallenge(client, pieces), first))
    }

    fn conclude(&mut self, client: Client) -> Result<(State, String), Failure> {
        let challenge = Challenge::from_bytes(&self.message).map_err(Failure::InvalidChallenge)?;
        let outcome = client.finish(&challenge);
        let (matches, set_size) = (outcome.matches(), outcome.padded_set_size());

        // A size that the user does not accept is answered as no match is, so the server learns nothing.
        let refusal = self
            .limits
            .objection(set_size, self.usual_set_size)
            .or_else(|| matches.is_empty().then_some(Objection::NoMatch));
        let proof = if refusal.is_some() { outcome.decline() } else { outcome.prove() };
        let verdict = Verdict { matches, set_size, refusal };
        Ok((State::Finished(verdict), Base64::encode_string(&proof.to_bytes())))
    }
}
