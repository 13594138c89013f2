//! Both sides of a login in one process. Only encoded messages pass between them.

use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::{Value, json};
use tacita_core::Prg;
use tacita_ssh_auth::rand_core::CryptoRng;
use tacita_ssh_auth::{
    Challenge, Ciphertext, Client, Hello, Keyring, KeyringError, Padding, PrivateKey, Proof,
    PublicKey, Request, Server, SharedSecret,
};

use crate::output;

const CONTEXT: &[u8] = b"tacita: both sides in one process";

/// What each side learned.
pub(crate) struct Login {
    /// The server's verdict.
    pub(crate) authorized: bool,
    pub(crate) client_set_size: usize,
    /// The client's result, as positions among its keys.
    pub(crate) matches: Vec<usize>,
    pub(crate) server_set_size: usize,
    pub(crate) bytes_to_client: usize,
    pub(crate) bytes_to_server: usize,
    pub(crate) time: Duration,
}

impl Login {
    pub(crate) fn run(
        authorized: &[PublicKey],
        padding: Padding,
        keys: &[PrivateKey],
        rng: &mut Prg,
    ) -> Result<Self> {
        let progress = output::progress("Exchanging messages", 4);
        let send = |message: Vec<u8>| {
            progress.inc(1);
            message
        };
        progress.tick();
        let start = Instant::now();

        let (server, hello) = Server::start(authorized, padding, rng)?;
        let hello = send(hello.to_bytes());

        let (client, request) =
            Client::start(&OnAllThreads(keys), CONTEXT, &Hello::from_bytes(&hello)?, rng)?;
        let request = send(request.to_bytes());

        let received = Request::from_bytes(&request)?;
        let (verifier, challenge) = server.challenge(CONTEXT, &received, rng)?;
        let challenge = send(challenge.to_bytes());

        let outcome = client.finish(&Challenge::from_bytes(&challenge)?);
        let (matches, server_set_size) = (outcome.matches(), outcome.padded_set_size());
        let proof = send(outcome.prove().to_bytes());

        Ok(Self {
            authorized: verifier.verify(&Proof::from_bytes(&proof)?).is_some(),
            client_set_size: received.padded_set_size(),
            matches,
            server_set_size,
            bytes_to_client: hello.len() + challenge.len(),
            bytes_to_server: request.len() + proof.len(),
            time: start.elapsed(),
        })
    }

    pub(crate) fn cost(&self) -> String {
        let (down, up) = (self.bytes_to_client, self.bytes_to_server);
        format!("{down} bytes to the client, {up} to the server, {:.1} ms", self.milliseconds())
    }

    /// `describe` turns a position among the client's keys into that key's object.
    pub(crate) fn to_json(&self, describe: impl Fn(usize) -> Value) -> Value {
        json!({
            "authorized": self.authorized,
            "matches": self.matches.iter().map(|&index| describe(index)).collect::<Value>(),
            "client_set_size": self.client_set_size,
            "server_set_size": self.server_set_size,
            "bytes_to_client": self.bytes_to_client,
            "bytes_to_server": self.bytes_to_server,
            "milliseconds": self.milliseconds(),
        })
    }

    fn milliseconds(&self) -> f64 {
        self.time.as_secs_f64() * 1000.0
    }
}

pub(crate) fn key_to_json(key: &PublicKey) -> Value {
    json!({ "fingerprint": key.fingerprint(), "type": key.key_type().to_string(), "bits": key.bits() })
}

/// An RSA key takes milliseconds, so a client with many gains from every core.
struct OnAllThreads<'a>(&'a [PrivateKey]);

impl Keyring for OnAllThreads<'_> {
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
        let mut rngs: Vec<_> = self.0.iter().map(|_| Prg::from_rng(rng)).collect();
        let keys = self.0.par_iter().zip(&mut rngs);
        keys.map(|(key, rng)| Ok(key.decapsulate(ciphertext, context, rng)?)).collect()
    }
}
