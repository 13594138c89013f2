//! The client's side of a session, under any protocol. A session realises Figure 2 of the paper.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::rand_core::CryptoRng;
use tacita_core::{Prg, Secret};

use crate::backend::G1;
use crate::key::{Kind, as_slices};
use crate::session::{Query, Session};
use crate::{Error, Protocol, PublicKey, Request, Value, ot, paper, vole, voprf, wire};

/// A client in the middle of a session. It learns the function's value on its items, and the server
/// learns how many there are.
///
/// ```
/// use ovuf::{Client, Protocol, Step};
/// # use ovuf::{PrivateKey, Request, Server, ServerStep};
/// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
/// # let (key, mut server) = (PrivateKey::generate(rng), None::<Server>);
/// # let public_key = key.public_key();
///
/// let (mut client, mut message) = Client::start(public_key, Protocol::Vole, ["fir", "oak"], rng)?;
/// # let mut ask_server = |message: &[u8]| -> Result<Vec<u8>, ovuf::Error> {
/// #     let (next, reply) = match server.take().map(|server| server.step(message)).transpose()? {
/// #         None => Server::start(&key, &Request::from_bytes(message)?, rng)?,
/// #         Some(ServerStep::Send(next, reply)) => (next, reply),
/// #         Some(ServerStep::Done(answers)) => return Ok(answers),
/// #     };
/// #     server = Some(next);
/// #     Ok(reply)
/// # };
/// let values = loop {
///     match client.step(&ask_server(&message)?)? {
///         Step::Send(next, bytes) => (client, message) = (next, bytes),
///         Step::Done(values) => break values,
///     }
/// };
/// assert_eq!(values[1].tag(), key.tags(["oak"])[0]);
/// # Ok::<(), ovuf::Error>(())
/// ```
pub struct Client(pub(crate) Kind<Rounds, Box<voprf::Blinded>>);

/// A client of the paper's function.
pub(crate) struct Rounds {
    pub(crate) query: Box<Query>,
    pub(crate) round: Box<Round>,
}

/// What follows a message from the server.
#[derive(Debug)]
#[must_use]
pub enum Step {
    /// Send these bytes, and give the reply to this client.
    Send(Client, Vec<u8>),
    /// The verified value of each item, in order.
    Done(Vec<Value>),
}

/// The message that the client waits for.
pub(crate) enum Round {
    Offer(Request, ot::Sender),
    VoleKey(vole::client::AwaitKey),
    VoleAnswers(vole::client::AwaitAnswers),
    PaperCorrections(paper::client::AwaitCorrections),
    PaperShares(paper::client::AwaitShares),
    PaperAnswers(paper::client::AwaitAnswers),
}

impl Client {
    /// Starts a session, and returns its first message.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] if there are no items, or more than [`Protocol::max_items`].
    /// [`Error::OtherFunction`] if the protocol is not for this key's function.
    pub fn start<'a, T: AsRef<[u8]> + ?Sized + 'a>(
        key: &PublicKey,
        protocol: Protocol,
        items: impl IntoIterator<Item = &'a T>,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Vec<u8>), Error> {
        Self::start_from(key, protocol, &as_slices(items), Prg::from_rng(rng))
    }

    fn start_from(
        key: &PublicKey,
        protocol: Protocol,
        items: &[&[u8]],
        mut prg: Prg,
    ) -> Result<(Self, Vec<u8>), Error> {
        protocol.ensure_size(items.len())?;
        let request = |body| Request { protocol, key_id: *key.id(), items: items.len(), body };
        if protocol == Protocol::Voprf {
            let blinded = voprf::Blinded::new(key.0.voprf()?, items, &mut prg);
            let message = request(Kind::Voprf(blinded.elements.clone())).to_bytes();
            return Ok((Self(Kind::Voprf(blinded.into())), message));
        }
        let (key, (sender, ot_key)) = (key.0.ovuf()?, ot::Sender::new(&mut prg));
        let request = request(Kind::Ovuf((prg.bytes(), ot_key)));
        let (message, round) = (request.to_bytes(), Box::new(Round::Offer(request, sender)));
        let query = Box::new(Query { key: key.clone(), inputs: key.inputs(items), prg });
        Ok((Self(Kind::Ovuf(Rounds { query, round })), message))
    }

    /// Takes the server's next message.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::WrongKey`] or [`Error::WrongValue`] if the server cheats. The
    /// session is then over, with no value for any item.
    pub fn step(self, message: &[u8]) -> Result<Step, Error> {
        match self.0 {
            Kind::Ovuf(rounds) => rounds.step(message),
            Kind::Voprf(blinded) => blinded.finish(message).map(Step::Done),
        }
    }

    /// Whether the server's next message is its last, for which a server with quotas charges.
    #[must_use]
    pub fn awaits_answers(&self) -> bool {
        let Kind::Ovuf(Rounds { round, .. }) = &self.0 else { return true };
        matches!(**round, Round::VoleAnswers(_) | Round::PaperAnswers(_))
    }
}

impl Rounds {
    fn step(self, message: &[u8]) -> Result<Step, Error> {
        let Self { mut query, round } = self;
        let (round, reply) = match &*round {
            Round::Offer(request, sender) => {
                let (session, pads) = read_offer(request, sender, message)?;
                match request.protocol {
                    Protocol::Vole => {
                        let (next, reply) = vole::client::start(session, &pads, &mut query);
                        (Round::VoleKey(next), reply)
                    }
                    Protocol::Paper => {
                        let (next, reply) = paper::client::start(session, &pads, &mut query);
                        (Round::PaperCorrections(next), reply)
                    }
                    Protocol::Voprf => return Err(Error::OtherFunction),
                }
            }
            Round::VoleKey(round) => round
                .read(message, &query)
                .map(|(next, reply)| (Round::VoleAnswers(next), reply))?,
            Round::PaperCorrections(round) => {
                round.read(message).map(|(next, reply)| (Round::PaperShares(next), reply))?
            }
            Round::PaperShares(round) => round
                .read(message, &query)
                .map(|(next, reply)| (Round::PaperAnswers(next), reply))?,
            Round::VoleAnswers(round) => return finish(&mut query, &round.read(message)?),
            Round::PaperAnswers(round) => return finish(&mut query, &round.read(message)?),
        };
        Ok(Step::Send(Client(Kind::Ovuf(Self { query, round: Box::new(round) })), reply))
    }
}

/// Figure 7, step 6, which ends `vole` too: the values count only if all of them verify.
fn finish(query: &mut Query, claims: &[G1]) -> Result<Step, Error> {
    query.key.verify_points(&query.inputs, claims, &mut query.prg).map(Step::Done)
}

pub(crate) fn read_offer(
    request: &Request,
    sender: &ot::Sender,
    offer: &[u8],
) -> Result<(Session, Secret<Vec<ot::Pads>>), Error> {
    let count = match request.protocol {
        Protocol::Vole => vole::TRANSFERS,
        Protocol::Paper => ot::extension::WIDTH,
        Protocol::Voprf => return Err(Error::OtherFunction),
    };
    let (nonce, points) =
        wire::read(offer, wire::OFFER, |reader| Ok((reader.array()?, reader.arrays(2 * count)?)))?;
    let early = Session::before_offer(&request.to_bytes(), nonce);
    let session = early.clone().with_offer(offer);
    let pads = sender.pads(points.as_chunks().0, &early, &session)?;
    Ok((session, pads))
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Client(..)")
    }
}
