//! One query, from its texts to its answers.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;
use core::{fmt, mem};

use ovuf::{Client, Function, Protocol, Step, Value};
use tacita_core::Prg;
use tacita_core::rand_core::CryptoRng;

use super::opening::{Exchange, Opening};
use super::retrieve::{Asked, Retriever};
use super::version::ensure_fresh;
use crate::answers::{Answers, Found};
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Query, Questions};
use crate::set::Set;
use crate::wire;

/// Under the VOPRF, each item's evidence holds its whole batch.
const EVIDENCE_BATCH: usize = 32;

/// One query in one version of a set. [The module](super) shows how to drive it.
///
/// Its items go to the query server in batches, each in a session of its own. Any replica can answer any
/// session, but must see all of it. Then come the rows of any [tables](super::Version::retrieving), in batches too.
pub struct Lookup {
    set: Set,
    questions: Questions,
    /// Of the items that have been answered. Those of padding are dropped.
    values: Vec<Value>,
    /// The places of the items and the padding that have not been.
    unanswered: Range<usize>,
    protocol: Protocol,
    rows: Retriever,
    state: State,
    prg: Prg,
}

enum State {
    BetweenSessions,
    InSession(Client),
    Retrieving(Box<Asked>),
    /// A server that has cheated gets no second try at the same items.
    Failed(ErrorKind),
}

impl Lookup {
    /// Applies the set's rules to the query's texts. `now` is in Unix seconds.
    ///
    /// # Errors
    /// [`ErrorKind::Expired`], [`ErrorKind::Text`] if the rules refuse a text, or [`ErrorKind::Setting`]
    /// for too much padding, for digests where the set lists none, or for a protocol of the other function.
    pub fn new(
        set: &Set,
        query: Query,
        now: u64,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Self> {
        Self::seeded(set, query, now, Prg::from_rng(rng))
    }

    fn seeded(set: &Set, query: Query, now: u64, mut prg: Prg) -> Result<Self> {
        let questions = Questions::new(query, set.manifest().contents().rules(), &mut prg)?;
        Self::asking(set, questions, now, prg)
    }

    pub(crate) fn asking(set: &Set, questions: Questions, now: u64, prg: Prg) -> Result<Self> {
        ensure_fresh(set.manifest(), now)?;
        let protocol = match (set.manifest().contents().key().function(), questions.query.protocol)
        {
            (Function::Voprf, Protocol::Vole) => Protocol::Voprf,
            (function, protocol) if protocol.function() == function => protocol,
            _ => return Err(Error::setting("the protocol is not for the set's function")),
        };
        Ok(Self {
            set: set.clone(),
            values: Vec::with_capacity(questions.items.len()),
            unanswered: 0..questions.padded_len(),
            protocol,
            rows: Retriever::new(set, questions.padded_len()),
            questions,
            state: State::BetweenSessions,
            prg,
        })
    }

    /// Starts an exchange for the first batch that has no answers, unless all have.
    ///
    /// If one broke off or was refused, this starts its batch again with fresh randomness.
    ///
    /// # Security
    /// It hashes the items, in a time that depends on their lengths. Call it before you connect.
    ///
    /// # Errors
    /// That of an earlier step, if a server cheated in it.
    pub fn open(&mut self) -> Result<Option<Opening>> {
        self.end_session()?;
        if self.unanswered.is_empty() {
            let Some(exchange) = self.rows.table().map(|table| Exchange::Rows(*table.id())) else {
                return Ok(None);
            };
            let (asked, request) = self.rows.ask(&self.values, &mut self.prg)?;
            self.state = State::Retrieving(asked.into());
            return Ok(Some(Opening { request, exchange, planned: 0, is_last_batch: false }));
        }
        let filler = self.prg.bytes::<32>();
        let item = |place: usize| self.questions.items.get(place).map_or(&filler[..], |item| item);
        let batch: Vec<&[u8]> = self.batch().map(item).collect();
        let (key, protocol) = (self.set.manifest().contents().key(), self.protocol);
        let (client, request) = Client::start(key, protocol, &batch, &mut self.prg)?;
        self.state = State::InSession(client);
        let exchange =
            if protocol == Protocol::Voprf { Exchange::Voprf } else { Exchange::Session };
        let (planned, is_last_batch) =
            (self.unanswered.len() as u64, self.batch() == self.unanswered);
        Ok(Some(Opening { request, exchange, planned, is_last_batch }))
    }

    /// No reply in this exchange is longer. Check it before reading one into memory.
    #[must_use]
    pub fn max_reply_len(&self) -> usize {
        match &self.state {
            State::Retrieving(asked) => asked.query.answer_len(),
            _ => self.protocol.max_message_len(self.batch().len()),
        }
    }

    /// Takes the server's reply. Returns the next message for it, unless the exchange is over.
    ///
    /// # Errors
    /// [`ErrorKind::ServerCheated`] or [`ErrorKind::WrongRows`], which end the lookup and do not depend on the
    /// items, or [`ErrorKind::OutOfTurn`] if no exchange is open.
    pub fn receive(&mut self, reply: &[u8]) -> Result<Option<Vec<u8>>> {
        let next = match self.end_session()? {
            State::InSession(client) => self.step(client, reply),
            State::Retrieving(asked) => {
                self.rows.receive(*asked, reply, self.values.len()).map(|()| None)
            }
            _ => return Err(ErrorKind::OutOfTurn.into()),
        };
        Ok(next.inspect_err(|error| self.state = State::Failed(error.clone()))?)
    }

    fn step(&mut self, client: Client, reply: &[u8]) -> Result<Option<Vec<u8>>, ErrorKind> {
        match client.step(reply).map_err(ErrorKind::ServerCheated)? {
            Step::Send(client, message) => {
                self.state = State::InSession(client);
                Ok(Some(message))
            }
            Step::Done(values) => {
                let missing = self.questions.items.len() - self.values.len();
                self.values.extend(values.into_iter().take(missing));
                self.unanswered.start = self.batch().end;
                Ok(None)
            }
        }
    }

    /// Whether the server's next reply is the session's last. If that is lost, the batch may have been
    /// charged, and asking again may charge it again.
    #[must_use]
    pub fn awaits_answers(&self) -> bool {
        match &self.state {
            State::InSession(client) => client.awaits_answers(),
            state => matches!(state, State::Retrieving(_)),
        }
    }

    /// How many items and rows have been answered, and how many there are. Padding counts in both.
    #[must_use]
    pub fn progress(&self) -> (usize, usize) {
        let (rows, total) = self.rows.progress();
        (self.unanswered.start.saturating_add(rows), self.unanswered.end.saturating_add(total))
    }

    /// The table whose turn it is, once only rows are left to get.
    pub(crate) fn next_table(&self) -> Option<[u8; 32]> {
        self.rows.table().filter(|_| self.unanswered.is_empty()).map(|table| *table.id())
    }

    /// Whether every step of it is over in a moment.
    pub(crate) fn is_quick(&self) -> bool {
        self.protocol == Protocol::Voprf
            && self.progress().1 <= wire::QUICK_ITEMS
            && self.rows.retrieved.is_empty()
            && self.questions.items.iter().all(|item| item.len() <= 1 << 10)
    }

    /// Looks the items up in the set's files, once [`open`](Self::open) has no more exchanges.
    ///
    /// # Security
    /// Its time depends on the items' tags. That is why it waits for the last session: close the
    /// connection first, or leave it idle, so that the server cannot time it.
    ///
    /// # Errors
    /// [`ErrorKind::Set`] if the files have changed since their check, those of their source,
    /// that of an earlier step in which a server cheated, or [`ErrorKind::OutOfTurn`].
    pub fn finish(mut self) -> Result<Answers> {
        let found = self.find()?;
        Ok(self.into_answers(found))
    }

    /// Looks each value's tag up in the set: the client's last step in Figure 5 of the paper.
    pub(crate) fn find(&mut self) -> Result<Found> {
        self.end_session()?;
        if !self.unanswered.is_empty() || self.rows.table().is_some() {
            return Err(ErrorKind::OutOfTurn.into());
        }
        self.set.manifest().contents().look_up(&self.values, &self.rows.retrieved, &self.set.files)
    }

    pub(crate) fn into_answers(self, found: Found) -> Answers {
        Answers::new(self.set, self.questions, self.values, found)
    }

    /// Its values hold in any version with the same key and rules. Returns whether `set` is such.
    pub(crate) fn move_to(&mut self, set: &Set) -> bool {
        let [old, new] = [&self.set, set].map(|set| set.manifest().contents());
        let fits = old.key() == new.key() && old.rules() == new.rules();
        if fits {
            (self.set, self.rows) = (set.clone(), Retriever::new(set, self.questions.padded_len()));
        }
        fits
    }

    fn batch(&self) -> Range<usize> {
        let Range { start, end } = self.unanswered;
        let is_kept = self.protocol == Protocol::Voprf && self.questions.query.is_for_evidence;
        start
            ..end
                .min(start + if is_kept { EVIDENCE_BATCH } else { wire::batch_size(self.protocol) })
    }

    /// Takes the open session's state, so that no round of it can run twice.
    fn end_session(&mut self) -> Result<State> {
        if let State::Failed(error) = &self.state {
            return Err(error.clone().into());
        }
        Ok(mem::replace(&mut self.state, State::BetweenSessions))
    }
}

impl fmt::Debug for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lookup(..)")
    }
}
