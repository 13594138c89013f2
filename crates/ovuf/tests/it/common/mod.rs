//! A publisher, and sessions whose messages a test can change.

#![allow(dead_code, reason = "each test file uses its own part")]

use ovuf::set::{Change, Contents, Files, Manifest, Parameters, Rules, SigningKey};
use ovuf::{Client, Error, PrivateKey, Protocol, Request, Server, ServerStep, Step, Value};
use tacita_core::Prg;

pub(crate) const PROTOCOLS: [Protocol; 2] = [Protocol::Vole, Protocol::Paper];

pub(crate) struct Publisher {
    pub(crate) key: PrivateKey,
    pub(crate) signer: SigningKey,
    pub(crate) set: Contents,
    pub(crate) files: Files,
    pub(crate) last: Option<Manifest>,
}

impl Publisher {
    pub(crate) fn new(seed: u8) -> Self {
        Self::with(seed, Rules::default(), 1 << 15, 40)
    }

    pub(crate) fn with(seed: u8, rules: Rules, capacity: u64, false_positive_bits: u8) -> Self {
        let rng = &mut Prg::new(&[seed; 32]);
        let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));
        let parameters = Parameters::new(capacity, false_positive_bits).unwrap();
        let set = Contents::new("test", key.public_key(), rules, parameters).unwrap();
        Self { key, signer, set, files: Files::new(), last: None }
    }

    pub(crate) fn publish(&mut self, change: Change, items: &[impl AsRef<[u8]>]) -> Manifest {
        self.set.apply(change, self.key.tags(items), &mut self.files).unwrap();
        let manifest =
            Manifest::sign(&self.set, 100..200, self.last.as_ref(), &self.signer).unwrap();
        self.files.insert(manifest.archive_name(), manifest.as_bytes().into());
        self.last.insert(manifest).clone()
    }
}

/// Runs a session. `wire` gets each message after its number; the server's are the odd ones.
pub(crate) fn session(
    key: &PrivateKey,
    protocol: Protocol,
    items: &[impl AsRef<[u8]>],
    mut wire: impl FnMut(usize, &mut Vec<u8>),
) -> Result<Vec<Value>, Error> {
    let (rng, mut numbers) = (&mut Prg::new(&[9; 32]), 0..);
    let mut carry = |mut message| {
        wire(numbers.next().unwrap(), &mut message);
        message
    };
    let (mut client, request) = Client::start(key.public_key(), protocol, items, rng)?;
    let (server, offer) = Server::start(key, &Request::from_bytes(&carry(request))?, rng)?;
    let mut turn = ServerStep::Send(server, offer);
    loop {
        match (client.step(&carry(turn.reply().into()))?, turn) {
            (Step::Send(next, message), ServerStep::Send(server, _)) => {
                (client, turn) = (next, server.step(&carry(message))?);
            }
            (Step::Done(values), ServerStep::Done(_)) => return Ok(values),
            _ => unreachable!("both sides end together"),
        }
    }
}

pub(crate) fn numbers(range: std::ops::Range<u32>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}
