//! A second key schedule and record layer, written straight from the specification, for ML-KEM-512.
//!
//! It sits on the wire with every private key, so it can read each record, name the key that opened it, and
//! seal something else in its place.

use aes_gcm::{AeadInOut, Aes128Gcm, Aes256Gcm, KeyInit};
use chacha20poly1305::ChaCha20Poly1305;
use kemtls_ss::Suite;
use ml_kem::{Decapsulate, DecapsulationKey, KeyExport, MlKem512};
use sha2::{Digest, Sha256, Sha384};

use super::{CLIENT, CLIENT_SEED, SERVER_SEED, records};

/// Where a hello's extensions start, with one suite.
const CLIENT_EXTENSIONS: usize = 47;
const SERVER_EXTENSIONS: usize = 44;

/// A record's inner type and its content.
pub type Content = (u8, Vec<u8>);

/// A name, a secret, and the next sequence numbers coming in and going out.
type Key = (String, Vec<u8>, [u64; 2]);

pub struct Observer {
    suite: Suite,
    ephemeral: [u8; 64],
    /// Stands in for the secret of the period's key.
    pub period_secret: Option<Vec<u8>>,
    /// 1, 2 or 3, as in the server's hello. Until that comes it is 1.
    mode: u8,
    /// Whether the client waits for the server's proof, and whether that is the server's next message.
    is_anonymous: bool,
    awaits_proof: bool,
    /// The secret of a ciphertext for the server's long-term key in the hello.
    long_term: Option<Vec<u8>>,
    opening: Vec<u8>,
    transcript: Vec<u8>,
    secret: Vec<u8>,
    keys: [Vec<Key>; 2],
    pub exporter: Vec<u8>,
    /// Such as `CHTS:CC`, for each record.
    pub log: Vec<String>,
    pub client_certificate: Option<Vec<u8>>,
}

pub fn messages(mut content: &[u8]) -> Vec<Vec<u8>> {
    let next = || {
        let len = 4 + usize::from(u16::from_be_bytes([*content.get(2)?, content[3]]));
        content.split_off(..len).map(Vec::from)
    };
    std::iter::from_fn(next).collect()
}

pub fn extension(hello: &[u8], number: u16) -> Option<&[u8]> {
    let mut rest = &hello[if hello[0] == 1 { CLIENT_EXTENSIONS } else { SERVER_EXTENSIONS }..];
    while let [a, b, c, d, tail @ ..] = rest {
        let body;
        (body, rest) = tail.split_at(u16::from_be_bytes([*c, *d]).into());
        if [*a, *b] == number.to_be_bytes() {
            return Some(body);
        }
    }
    None
}

pub fn decapsulate(seed: [u8; 64], ends_in_ciphertext: &[u8]) -> Vec<u8> {
    let ciphertext = ends_in_ciphertext.last_chunk::<768>().unwrap();
    DecapsulationKey::<MlKem512>::from_seed(seed.into()).decapsulate(ciphertext.into()).to_vec()
}

impl Observer {
    pub fn new(suite: Suite, ephemeral: [u8; 64]) -> Self {
        Self {
            suite,
            ephemeral,
            period_secret: None,
            mode: 1,
            is_anonymous: false,
            awaits_proof: false,
            long_term: None,
            opening: Vec::new(),
            transcript: Vec::new(),
            secret: Vec::new(),
            keys: Default::default(),
            exporter: Vec::new(),
            log: Vec::new(),
            client_certificate: None,
        }
    }

    pub fn watch(&mut self, side: usize, flight: &[u8]) -> Vec<u8> {
        self.rewrite(side, flight, |_, content| vec![content])
    }

    /// Replaces each record with those that `change` makes of its log entry and its content.
    pub fn rewrite(
        &mut self,
        side: usize,
        flight: &[u8],
        mut change: impl FnMut(&str, Content) -> Vec<Content>,
    ) -> Vec<u8> {
        let mut output = Vec::new();
        for record in records(flight) {
            let opened = match record[0] {
                23 => self.open(side, &record).map(|(key, content)| (Some(key), content)),
                outer => Some((None, (outer, record[5..].to_vec()))),
            };
            let Some((key, content)) = opened else {
                self.log.push("?".into());
                output.extend(record);
                continue;
            };
            let names: Vec<_> = match content.0 {
                22 => {
                    messages(&content.1).iter().map(|message| self.follow(side, message)).collect()
                }
                21 => vec!["alert"],
                _ => vec!["data"],
            };
            let entry =
                format!("{}:{}", key.map_or("", |key| &self.keys[side][key].0), names.join(","));
            for (kind, content) in change(&entry, content) {
                output.extend(self.seal(side, key, kind, content));
            }
            self.log.push(entry);
        }
        output
    }

    pub fn export(&self, label: &str, context: &[u8], len: usize) -> Vec<u8> {
        let secret = self.expand(&self.exporter, label, &self.hash(b""), self.hash(b"").len());
        self.expand(&secret, "exporter", &self.hash(context), len)
    }

    /// Moves the schedule on by one message, and names it.
    fn follow(&mut self, side: usize, message: &[u8]) -> &'static str {
        let (is_full, before) = (self.mode == 3, self.hash(&self.transcript));
        self.transcript.extend(message);
        match (message[0], side == CLIENT) {
            (1, _) => self.client_hello(message),
            (2, _) => self.server_hello(message),
            (30, true) => {
                self.next(&decapsulate([SERVER_SEED; 64], message));
                if is_full {
                    self.derive(&[(0, "CAHTS", "c ahs traffic"), (1, "SAHTS", "s ahs traffic")]);
                } else {
                    self.handshake_keys();
                }
                "CKC"
            }
            (30, false) => {
                self.master(&decapsulate([CLIENT_SEED; 64], message));
                "SKC"
            }
            (11, true) => {
                self.client_certificate = Some(message.into());
                if message.len() == 8 && self.mode != 1 {
                    self.master(&self.zeros());
                }
                "CC"
            }
            (20, false) if std::mem::take(&mut self.awaits_proof) => {
                let key = self.expand(&self.secret, "s verify", b"", before.len());
                assert_eq!(message[4..], self.hmac(&key, &before), "the proof differs");
                "SV"
            }
            (20, is_client) => {
                if is_full && is_client && self.client_certificate.is_none() {
                    self.next(&self.zeros());
                }
                let key = self.expand(
                    &self.secret,
                    if is_client { "c finished" } else { "s finished" },
                    b"",
                    before.len(),
                );
                assert_eq!(message[4..], self.hmac(&key, &before), "a Finished differs");
                if is_client {
                    self.derive(&[(0, "CATS", "c ap traffic")]);
                    return "CF";
                }
                self.derive(&[(1, "SATS", "s ap traffic")]);
                self.exporter = self.derived(&self.secret, "exp master");
                "SF"
            }
            (24, _) => {
                let (name, secret, _) = self.keys[side].last().unwrap().clone();
                let secret = self.expand(&secret, "traffic upd", b"", secret.len());
                self.keys[side].push((name + "'", secret, [0; 2]));
                "KeyUpdate"
            }
            (5, _) => "EOED",
            (8, _) => "EE",
            (11, _) => "SCert",
            (13, _) => {
                self.awaits_proof = self.is_anonymous;
                "CR"
            }
            (33, _) => "SPK",
            (other, _) => panic!("message {other}"),
        }
    }

    fn client_hello(&mut self, message: &[u8]) -> &'static str {
        let intent = extension(message, 0xff60).unwrap()[1];
        self.is_anonymous = intent >= 3;
        if intent % 2 == 1 {
            let key = DecapsulationKey::<MlKem512>::from_seed([SERVER_SEED; 64].into())
                .encapsulation_key()
                .to_bytes();
            self.transcript =
                [&[0xfd, 0, 0, 0x22, 0xfe, 0x20][..], &Sha256::digest(key), message].concat();
        }
        self.opening = self.transcript.clone();
        if let Some((ciphertext, check)) =
            extension(message, 0xff62).and_then(<[u8]>::split_last_chunk::<16>)
        {
            let secret = decapsulate([SERVER_SEED; 64], ciphertext);
            let covered =
                [&self.opening[..38], &message[6..38], &extension(message, 51).unwrap()[6..]]
                    .concat();
            assert_eq!(
                *self.expand(
                    &self.hmac(&self.zeros(), &secret),
                    "key check",
                    &self.hash(&covered),
                    16
                ),
                *check
            );
            self.long_term = Some(secret);
        }
        if let Some(body) = extension(message, 0xff61) {
            let secret =
                self.period_secret.clone().unwrap_or_else(|| decapsulate([body[7]; 64], body));
            self.start_flight(&secret);
        }
        "CH"
    }

    fn server_hello(&mut self, message: &[u8]) -> &'static str {
        self.mode = extension(message, 0xff60).unwrap()[1];
        let secret = decapsulate(self.ephemeral, extension(message, 51).unwrap());
        if self.mode == 1 {
            let bound = self.derived(&self.keys[1][0].1, "s hs bind");
            self.keys[1].push(("SHTS+".into(), bound, [0; 2]));
            self.next(&secret);
            if self.client_certificate.as_ref().unwrap().len() == 8 {
                self.master(&self.zeros());
            }
            return "SH";
        }
        (self.transcript, self.client_certificate) = ([&self.opening, message].concat(), None);
        if self.mode == 2 {
            self.awaits_proof = self.is_anonymous;
            self.start_flight(&secret);
        } else {
            self.secret = self.hmac(&self.zeros(), &self.zeros());
            self.next(&secret);
            self.derive(&[(0, "CHTS", "c hs traffic"), (1, "SHTS", "s hs traffic")]);
        }
        "SH"
    }

    fn start_flight(&mut self, shared: &[u8]) {
        self.secret = self.hmac(&self.zeros(), shared);
        if let Some(long_term) = self.long_term.clone() {
            self.next(&long_term);
            self.handshake_keys();
        } else {
            self.derive(&[(0, "EHTS", "e hs traffic")]);
        }
    }

    fn handshake_keys(&mut self) {
        self.derive(&[
            (1, "SHTS", "s hs traffic"),
            (0, "CHTS", "c hs traffic"),
            (0, "ETS", "c e traffic"),
        ]);
    }

    fn master(&mut self, shared: &[u8]) {
        self.next(shared);
        if self.mode != 3 {
            self.derive(&[(1, "SAHTS", "s ahs traffic"), (0, "CAHTS", "c ahs traffic")]);
        }
    }

    fn next(&mut self, shared: &[u8]) {
        self.secret = self.hmac(
            &self.expand(&self.secret, "derived", &self.hash(b""), self.secret.len()),
            shared,
        );
    }

    fn derive(&mut self, keys: &[(usize, &str, &str)]) {
        for &(side, name, label) in keys {
            let secret = self.derived(&self.secret, label);
            self.keys[side].push((name.into(), secret, [0; 2]));
        }
    }

    fn derived(&self, secret: &[u8], label: &str) -> Vec<u8> {
        self.expand(secret, label, &self.hash(&self.transcript), secret.len())
    }

    /// For at most one hash of output.
    fn expand(&self, secret: &[u8], label: &str, context: &[u8], len: usize) -> Vec<u8> {
        let [out, label_len, context_len] =
            [len, 6 + label.len(), context.len()].map(|len| u8::try_from(len).unwrap());
        let info =
            [&[0, out, label_len][..], b"tls13 ", label.as_bytes(), &[context_len], context, &[1]]
                .concat();
        self.hmac(secret, &info)[..len].into()
    }

    fn hmac(&self, key: &[u8], data: &[u8]) -> Vec<u8> {
        let block = if self.suite == Suite::Aes256Gcm { 128 } else { 64 };
        let padded = |pad: u8| {
            (0..block).map(|index| key.get(index).unwrap_or(&0) ^ pad).collect::<Vec<_>>()
        };
        self.hash(&[padded(0x5c), self.hash(&[&padded(0x36), data].concat())].concat())
    }

    fn hash(&self, data: &[u8]) -> Vec<u8> {
        if self.suite == Suite::Aes256Gcm {
            Sha384::digest(data).to_vec()
        } else {
            Sha256::digest(data).to_vec()
        }
    }

    fn zeros(&self) -> Vec<u8> {
        vec![0; self.hash(b"").len()]
    }

    fn open(&mut self, side: usize, record: &[u8]) -> Option<(usize, Content)> {
        let (key, mut text) =
            self.keys[side].iter().enumerate().find_map(|(key, (_, secret, sequence))| {
                let mut text = record[5..].to_vec();
                self.crypt(secret, sequence[0], &record[..5], &mut text, false)
                    .then_some((key, text))
            })?;
        self.keys[side][key].2[0] += 1;
        text.truncate(text[..text.len() - 16].iter().rposition(|&byte| byte != 0)? + 1);
        Some((key, (text.pop()?, text)))
    }

    fn seal(&mut self, side: usize, key: Option<usize>, kind: u8, mut text: Vec<u8>) -> Vec<u8> {
        let header = |outer, len: usize| {
            [&[outer, 3, 3][..], &u16::try_from(len).unwrap().to_be_bytes()].concat()
        };
        let Some(key) = key else { return [header(kind, text.len()), text].concat() };
        text.extend([kind].into_iter().chain([0; 16]));
        let (header, (_, secret, sequence)) = (header(23, text.len()), &self.keys[side][key]);
        self.crypt(secret, sequence[1], &header, &mut text, true);
        self.keys[side][key].2[1] += 1;
        [header, text].concat()
    }

    /// The text ends in its tag, or in room for one.
    fn crypt(
        &self,
        secret: &[u8],
        sequence: u64,
        header: &[u8],
        text: &mut [u8],
        seals: bool,
    ) -> bool {
        let mut nonce: [u8; 12] = self.expand(secret, "iv", b"", 12).try_into().unwrap();
        nonce[4..]
            .iter_mut()
            .zip(sequence.to_be_bytes())
            .for_each(|(byte, number)| *byte ^= number);
        let (text, tag) = text.split_last_chunk_mut::<16>().unwrap();
        macro_rules! with {
            ($aead:ty, $len:literal) => {{
                let aead = <$aead>::new_from_slice(&self.expand(secret, "key", b"", $len)).unwrap();
                if seals {
                    *tag = aead
                        .encrypt_inout_detached(&nonce.into(), header, text.into())
                        .unwrap()
                        .into();
                    return true;
                }
                aead.decrypt_inout_detached(&nonce.into(), header, text.into(), (&*tag).into())
                    .is_ok()
            }};
        }
        match self.suite {
            Suite::Aes128Gcm => with!(Aes128Gcm, 16),
            Suite::Aes256Gcm => with!(Aes256Gcm, 32),
            _ => with!(ChaCha20Poly1305, 32),
        }
    }
}
