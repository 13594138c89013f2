//! One query, from its texts to its answers.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;
use core::{fmt, mem};

use ovuf::{Client, Step, Value};
use tacita_core::rand_core::CryptoRng;
use tacita_core::{Prg, Secret};

use super::version::ensure_fresh;
use crate::answers::Answers;
use crate::error::{ErrorKind, Result};
use crate::query::{Query, Questions};
use crate::set::Set;
use crate::wire::{self, Wish};

/// One query in one version of a set. [The module](super) shows how to drive it.
///
/// Its items go to the query server in batches, each in a session of its own. Any replica can answer any
/// session, but must see all of it.
pub struct Lookup {
    set: Set,
    questions: Questions,
    /// Of the items that have been answered. Those of padding are dropped.
    values: Vec<Value>,
    /// The places of the items and the padding that have not been.
    unanswered: Range<usize>,
    state: State,
    prg: Prg,
}

enum State {
    BetweenSessions,
    InSession(Client),
    /// A server that has cheated gets no second try at the same items.
    Failed(ovuf::Error),
}

/// The start of a session.
#[derive(Debug)]
#[must_use]
pub struct Opening {
    request: Vec<u8>,
    planned: u64,
}

impl Lookup {
    /// Applies the set's rules to the query's texts. `now` is in Unix seconds.
    ///
    /// # Errors
    /// [`ErrorKind::Expired`], [`ErrorKind::Text`] if the rules refuse a text, or [`ErrorKind::Setting`]
    /// for too much padding, or for digests where the set lists none.
    pub fn new(
        set: &Set,
        query: Query,
        now: u64,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Self> {
        Self::seeded(set, query, now, Prg::from_rng(rng))
    }

    fn seeded(set: &Set, query: Query, now: u64, mut prg: Prg) -> Result<Self> {
        ensure_fresh(set.manifest(), now)?;
        let questions = Questions::new(query, set.manifest().contents().rules(), &mut prg)?;
        Ok(Self {
            set: set.clone(),
            values: Vec::with_capacity(questions.items.len()),
            unanswered: 0..questions.items.len().max(questions.query.pad),
            questions,
            state: State::BetweenSessions,
            prg,
        })
    }

    /// Starts a session for the first batch that has no answers, unless all have.
    ///
    /// If a session broke off or was refused, this starts its batch again with fresh randomness.
    ///
    /// # Security
    /// It hashes the items, in a time that depends on their lengths. Call it before you connect.
    ///
    /// # Errors
    /// [`ErrorKind::ServerCheated`] if an earlier step failed so.
    pub fn open(&mut self) -> Result<Option<Opening>> {
        self.end_session()?;
        if self.unanswered.is_empty() {
            return Ok(None);
        }
        let filler = self.prg.bytes::<32>();
        let item = |place: usize| self.questions.items.get(place).map_or(&filler[..], |item| item);
        let batch: Vec<&[u8]> = self.batch().map(item).collect();
        let (key, protocol) = (self.set.manifest().contents().key(), self.questions.query.protocol);
        let (client, request) = Client::start(key, protocol, &batch, &mut self.prg)?;
        self.state = State::InSession(client);
        Ok(Some(Opening { request, planned: self.unanswered.len() as u64 }))
    }

    /// No reply in this session is longer. Check it before reading one into memory.
    #[must_use]
    pub fn max_reply_len(&self) -> usize {
        self.questions.query.protocol.max_message_len(self.batch().len())
    }

    /// Takes the server's reply. Returns the next message for it, unless the session is over.
    ///
    /// # Errors
    /// [`ErrorKind::ServerCheated`], which ends the lookup, or [`ErrorKind::OutOfTurn`] if no session is open.
    pub fn receive(&mut self, reply: &[u8]) -> Result<Option<Vec<u8>>> {
        let client = self.end_session()?.ok_or(ErrorKind::OutOfTurn)?;
        match client.step(reply) {
            Ok(Step::Send(client, message)) => {
                self.state = State::InSession(client);
                Ok(Some(message))
            }
            Ok(Step::Done(values)) => {
                let missing = self.questions.items.len() - self.values.len();
                self.values.extend(values.into_iter().take(missing));
                self.unanswered.start = self.batch().end;
                Ok(None)
            }
            Err(error) => {
                self.state = State::Failed(error);
                Err(ErrorKind::ServerCheated(error).into())
            }
        }
    }

    /// Whether the server's next reply is the session's last. If that is lost, the batch may have been
    /// charged, and asking again may charge it again.
    #[must_use]
    pub fn awaits_answers(&self) -> bool {
        matches!(&self.state, State::InSession(client) if client.awaits_answers())
    }

    /// How many items have been answered, and how many there are. Padding counts in both.
    #[must_use]
    pub fn progress(&self) -> (usize, usize) {
        (self.unanswered.start, self.unanswered.end)
    }

    /// Looks the items up in the set's files, once [`open`](Self::open) has no more sessions.
    ///
    /// # Security
    /// Its time depends on the items' tags. That is why it waits for the last session: close the
    /// connection first, or leave it idle, so that the server cannot time it.
    ///
    /// # Errors
    /// [`ErrorKind::Set`] if the files have changed since their check, those of their source,
    /// [`ErrorKind::ServerCheated`] if an earlier step failed so, or [`ErrorKind::OutOfTurn`].
    pub fn finish(mut self) -> Result<Answers> {
        let found = self.find()?;
        Ok(self.into_answers(found))
    }

    /// Looks each value's tag up in the set: the client's last step in Figure 5 of the paper.
    pub(crate) fn find(&mut self) -> Result<Secret<Vec<bool>>> {
        self.end_session()?;
        if !self.unanswered.is_empty() {
            return Err(ErrorKind::OutOfTurn.into());
        }
        Ok(Secret::new(self.set.manifest().contents().contains(&self.values, &self.set.files)?))
    }

    pub(crate) fn into_answers(self, found: Secret<Vec<bool>>) -> Answers {
        Answers::new(self.set, self.questions, self.values, found)
    }

    /// Its values hold in any version with the same key and rules. Returns whether `set` is such.
    pub(crate) fn move_to(&mut self, set: &Set) -> bool {
        let [old, new] = [&self.set, set].map(|set| set.manifest().contents());
        let fits = old.key() == new.key() && old.rules() == new.rules();
        if fits {
            self.set = set.clone();
        }
        fits
    }

    fn batch(&self) -> Range<usize> {
        let Range { start, end } = self.unanswered;
        start..end.min(start + wire::batch_size(self.questions.query.protocol))
    }

    /// Takes the open session's state, so that no round of it can run twice.
    fn end_session(&mut self) -> Result<Option<Client>> {
        match mem::replace(&mut self.state, State::BetweenSessions) {
            State::BetweenSessions => Ok(None),
            State::InSession(client) => Ok(Some(client)),
            State::Failed(error) => {
                self.state = State::Failed(error);
                Err(ErrorKind::ServerCheated(error).into())
            }
        }
    }
}

impl fmt::Debug for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lookup(..)")
    }
}

impl Opening {
    /// The protocol's first message. Its reply goes to [`Lookup::receive`].
    #[must_use]
    pub fn request(&self) -> &[u8] {
        &self.request
    }

    /// The request as `tacita set serve` wants it, with how many items are still to come.
    ///
    /// Open a WebSocket to [`SESSION_PATH`](super::SESSION_PATH) with this as the URL's query, and any token
    /// in `Authorization`. Each later message, in either direction, is one binary message on that socket.
    /// Give a response that has a header `Tacita-Refusal` to
    /// [`Refusal::from_response`](crate::Refusal::from_response).
    #[must_use]
    pub fn query(&self) -> String {
        Wish::encode(&self.request, self.planned)
    }
}
