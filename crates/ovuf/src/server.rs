//! The server's side of a session, under any protocol.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::codec::Writer;
use tacita_core::ct::Mask;
use tacita_core::rand_core::CryptoRng;
use tacita_core::{Prg, Secret};

use crate::scalar::Scalar;
use crate::session::{Offered, Session};
use crate::{Error, PrivateKey, Protocol, Request, ot, paper, vole, wire};

/// A server in the middle of a session. It needs the key, and not the set.
///
/// It holds a copy of the key, which is wiped when the session ends. So it can move to another thread or
/// task, and outlive the [`PrivateKey`].
///
/// ```
/// use ovuf::{Request, Server, ServerStep};
/// # use ovuf::{Client, PrivateKey, Protocol, Step};
/// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
/// # let (key, quota) = (PrivateKey::generate(rng), 100);
/// # let (client, first_message) = Client::start(key.public_key(), Protocol::Vole, ["oak"], rng)?;
/// # let mut client = Some(client);
/// # let mut ask_client = |reply: &[u8]| -> Result<Vec<u8>, ovuf::Error> {
/// #     let Step::Send(next, message) = client.take().unwrap().step(reply)? else { panic!() };
/// #     client = Some(next);
/// #     Ok(message)
/// # };
///
/// // The client chooses the protocol and the number of items, so look at both before doing any work.
/// let request = Request::from_bytes(&first_message)?;
/// assert!(request.protocol() == Protocol::Vole && request.items() <= quota);
///
/// let (mut server, mut reply) = Server::start(&key, &request, rng)?;
/// let last_reply = loop {
///     match server.step(&ask_client(&reply)?)? {
///         ServerStep::Send(next, bytes) => (server, reply) = (next, bytes),
///         ServerStep::Done(answers) => break answers,
///     }
/// };
/// # assert!(matches!(client.unwrap().step(&last_reply)?, Step::Done(_)));
/// # Ok::<(), ovuf::Error>(())
/// ```
pub struct Server {
    // Boxed, so that a server can move without leaving copies.
    key: Box<Secret<Scalar>>,
    pub(crate) round: Box<Round>,
}

/// What follows a message from the client.
#[derive(Debug)]
#[must_use]
pub enum ServerStep {
    /// Send these bytes, and give the client's next message to this server.
    Send(Server, Vec<u8>),
    /// Send these bytes, which are the answers. The session is over.
    Done(Vec<u8>),
}

/// The message that the server waits for.
pub(crate) enum Round {
    VoleCorrections(Offered),
    VoleInputs(vole::server::AwaitInputs),
    PaperColumns(Offered),
    PaperGadgets(paper::server::AwaitGadgets),
    PaperShares(paper::server::AwaitShares),
}

impl Server {
    /// Starts a session, and returns the reply to the request.
    ///
    /// # Security
    /// The client will learn whether [`Request::items`] items of its choice are in any set under this key,
    /// now or later. Decide first whether it may.
    ///
    /// # Errors
    /// [`Error::OtherKey`] if the request is not for this key, or [`Error::OtherFunction`] if it is
    /// one to [`answer`](Self::answer) at once.
    pub fn start(
        key: &PrivateKey,
        request: &Request,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Vec<u8>), Error> {
        Self::start_from(key, request, Prg::from_rng(rng))
    }

    /// The one reply to a request under [`Protocol::Voprf`], which leaves no state.
    ///
    /// ```
    /// use ovuf::{Client, Function, PrivateKey, Protocol, Request, Server, Step};
    /// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
    ///
    /// let key = PrivateKey::generate(rng).for_function(Function::Voprf)?;
    /// let (client, request) = Client::start(key.public_key(), Protocol::Voprf, ["oak"], rng)?;
    /// let answer = Server::answer(&key, &Request::from_bytes(&request)?, rng)?;
    /// let Step::Done(values) = client.step(&answer)? else { unreachable!("there is one round") };
    /// assert_eq!((values[0].tag(), request.len() + answer.len()), (key.tags(["oak"])[0], 169));
    /// # Ok::<(), ovuf::Error>(())
    /// ```
    ///
    /// # Security
    /// As for [`start`](Self::start).
    ///
    /// # Errors
    /// [`Error::OtherKey`], or [`Error::OtherFunction`] under any other protocol.
    pub fn answer(
        key: &PrivateKey,
        request: &Request,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Vec<u8>, Error> {
        if !request.is_for(&key.public) {
            return Err(Error::OtherKey);
        }
        Ok(key.kind.voprf()?.answer(request.body.voprf()?, &mut Prg::from_rng(rng)))
    }

    fn start_from(
        key: &PrivateKey,
        request: &Request,
        mut prg: Prg,
    ) -> Result<(Self, Vec<u8>), Error> {
        if !request.is_for(&key.public) {
            return Err(Error::OtherKey);
        }
        let (count, round): (_, fn(_) -> _) = match request.protocol {
            Protocol::Vole => (vole::TRANSFERS, Round::VoleCorrections),
            Protocol::Paper => (ot::extension::WIDTH, Round::PaperColumns),
            Protocol::Voprf => return Err(Error::OtherFunction),
        };
        let (key, (_, ot_key)) = (key.kind.ovuf()?, request.body.ovuf()?);
        let nonce = prg.bytes();
        let choices: Secret<Vec<_>> =
            (0..count).map(|_| Mask::from_bit(u64::from_le_bytes(prg.bytes()))).collect();

        let early = Session::before_offer(&request.to_bytes(), &nonce);
        let (receiver, pairs) = ot::Receiver::choose(ot_key, &choices, &early, &mut prg);
        let offer = Writer::new(wire::OFFER)
            .bytes(&nonce)
            .bytes(pairs.as_flattened().as_flattened())
            .finish();
        let session = early.with_offer(&offer);
        let pads = receiver.pads(&choices, &session);
        let offered = Offered { session, items: request.items, choices, pads, prg };
        Ok((Self { key: Box::new(key.scalar.clone()), round: Box::new(round(offered)) }, offer))
    }

    /// Takes the client's next message.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::InconsistentClient`] or [`Error::UndefinedInput`] if the client
    /// cheats. The session is then over.
    pub fn step(self, message: &[u8]) -> Result<ServerStep, Error> {
        let Self { key, mut round } = self;
        let (round, reply) = match &mut *round {
            Round::VoleCorrections(offered) => vole::server::start(offered, message, &key)
                .map(|(next, reply)| (Round::VoleInputs(next), reply))?,
            Round::PaperColumns(offered) => paper::server::start(offered, message, &key)
                .map(|(next, reply)| (Round::PaperGadgets(next), reply))?,
            Round::PaperGadgets(round) => {
                round.read(message, &key).map(|(next, reply)| (Round::PaperShares(next), reply))?
            }
            Round::VoleInputs(round) => return round.read(message).map(ServerStep::Done),
            Round::PaperShares(round) => return round.read(message).map(ServerStep::Done),
        };
        Ok(ServerStep::Send(Self { key, round: Box::new(round) }, reply))
    }
}

impl ServerStep {
    /// The bytes to send, whether or not the session goes on.
    #[must_use]
    pub fn reply(&self) -> &[u8] {
        let (Self::Send(_, reply) | Self::Done(reply)) = self;
        reply
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Server(..)")
    }
}
