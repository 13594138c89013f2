//! Records on their way in. One at a time is gathered, and decrypted in place, unless it came whole.

use alloc::vec::Vec;
use core::mem;

use tacita_core::{Buffer, ct};

use super::cipher::Cipher;
use super::{Content, HEADER_LEN, MAX_INNER_LEN, TAG_LEN, VERSION};
use crate::key_log::KeyLog;
use crate::key_schedule::TrafficSecret;
use crate::{Alert, Error};

/// The keys for reading, and the one record that is being read.
pub(crate) struct Incoming {
    /// As much of the record's header as has come.
    header: Vec<u8>,
    /// It only grows, and holds the last record until the next begins.
    body: Buffer,
    /// How much of the body has come.
    filled: usize,
    /// The keys that the next record may be under. There are several only while a server with several long-term
    /// keys does not know which the client means. The first that opens a record is the only one kept.
    ciphers: Vec<Cipher>,
    /// Whether no record has opened under these keys yet.
    is_untried: bool,
    /// Which of the keys opened one.
    pub(crate) chosen: usize,
    /// Counts the changes of key.
    pub(crate) generation: u64,
    /// Whether a record has opened under any key. From then on, an alert in the clear is a forgery.
    has_opened_any: bool,
    /// Our record size limit.
    pub(crate) limit: usize,
    pub(crate) log: KeyLog,
}

pub(crate) enum Record {
    /// With so many bytes of content, after so many on the wire.
    Whole { content: Content, len: usize, wire_len: usize },
    /// The first under these keys did not open. The handshake may have expected that.
    Unopened { wire_len: usize },
}

impl Incoming {
    pub(crate) const BAD_MAC: Error = Alert::BAD_RECORD_MAC
        .because("a record does not decrypt: it was changed, or one side has the wrong key");

    pub(crate) fn new() -> Self {
        Self {
            header: Vec::with_capacity(HEADER_LEN),
            body: Buffer::default(),
            filled: 0,
            ciphers: Vec::new(),
            is_untried: false,
            chosen: 0,
            generation: 0,
            has_opened_any: false,
            limit: MAX_INNER_LEN,
            log: KeyLog::default(),
        }
    }

    /// Moves on to the key of a new stage.
    #[inline(never)]
    pub(crate) fn set_key(&mut self, traffic: TrafficSecret) {
        self.forget_keys();
        self.add_candidate(traffic);
    }

    /// Ends the present keys. Until [`add_candidate`](Self::add_candidate), no protected record is taken.
    #[inline(never)]
    pub(crate) fn forget_keys(&mut self) {
        self.ciphers.clear();
        self.is_untried = true;
        self.generation += 1;
    }

    /// Adds a key that the next record may be under. [`chosen`](Self::chosen) then tells which it was.
    pub(crate) fn add_candidate(&mut self, traffic: TrafficSecret) {
        self.log.record(&traffic);
        self.ciphers.push(Cipher::new(traffic));
    }

    /// Follows the peer's `KeyUpdate`.
    pub(crate) fn update_key(&mut self) {
        if let Some(cipher) = self.ciphers.pop() {
            self.set_key(cipher.traffic.updated());
        }
    }

    /// The last record's content, and whatever follows it.
    pub(crate) fn body(&self) -> &[u8] {
        &self.body
    }

    /// Wipes and frees the body, unless part of a record is in it.
    pub(crate) fn release(&mut self) {
        if self.filled == 0 {
            self.body = Buffer::default();
        }
    }

    /// Lends the body to a handler that may change the keys.
    pub(crate) fn swap_body(&mut self, other: &mut Buffer) {
        mem::swap(&mut self.body, other);
    }

    /// Takes from `input` up to the end of a record.
    pub(crate) fn take(&mut self, input: &mut &[u8]) -> Result<Option<Record>, Error> {
        let mut next = |len: usize| input.split_off(..len.min(input.len())).unwrap_or_default();
        self.header.extend(next(HEADER_LEN - self.header.len()));
        let Some(&header) = self.header.as_array() else { return Ok(None) };
        let (outer, len) = self.check(header)?;
        if self.body.len() < len {
            // A new buffer, so that the old one is wiped. Doubling keeps that rare.
            self.body = Buffer::from(
                alloc::vec![0; (2 * self.body.len()).min(self.limit + TAG_LEN).max(len)],
            );
        }
        let part = next(len - self.filled);
        // A protected record that came in one piece is decrypted from where it lies, which saves a copy.
        if outer == Content::Data && part.len() == len {
            self.header.clear();
            return self.open(header, len, Some(part)).map(Some);
        }
        self.body.split_at_mut(self.filled).1.split_at_mut(part.len()).0.copy_from_slice(part);
        self.filled += part.len();
        if self.filled < len {
            return Ok(None);
        }
        self.header.clear();
        self.filled = 0;
        if outer == Content::Data {
            self.open(header, len, None).map(Some)
        } else {
            Ok(Some(Record::Whole { content: outer, len, wire_len: HEADER_LEN + len }))
        }
    }

    /// Checks a header against the state of the keys, and returns the record's outer type and its length.
    fn check(
        &self,
        [content, major, minor, high, low]: [u8; HEADER_LEN],
    ) -> Result<(Content, usize), Error> {
        let content = Content::from_byte(content).filter(|&content| match content {
            Content::Handshake => self.ciphers.is_empty(),
            Content::Data => !self.ciphers.is_empty(),
            Content::Alert => !self.has_opened_any,
        });
        let content = content.ok_or(
            Alert::UNEXPECTED_MESSAGE.because("a record is of the wrong type: is the peer KEMTLS?"),
        )?;
        Alert::PROTOCOL_VERSION.unless(
            [major, minor] == VERSION,
            "a record has another version: is the peer KEMTLS?",
        )?;
        let len = usize::from(u16::from_be_bytes([high, low]));
        let limit = if content == Content::Data {
            self.limit + TAG_LEN
        } else {
            self.limit.min(MAX_INNER_LEN - 1)
        };
        Alert::RECORD_OVERFLOW.unless(len <= limit, "a record is too long").map(|()| (content, len))
    }

    /// Decrypts into the body, from `sealed` or else from the body itself.
    fn open(
        &mut self,
        header: [u8; HEADER_LEN],
        len: usize,
        sealed: Option<&[u8]>,
    ) -> Result<Record, Error> {
        let (wire_len, body) = (HEADER_LEN + len, self.body.split_at_mut(len).0);
        // A failed attempt spoils the body, so several keys need a copy.
        let copy = (sealed.is_none() && self.ciphers.len() > 1).then(|| body.to_vec());
        let (text, tag) = body.split_last_chunk_mut().ok_or(Self::BAD_MAC)?;
        let (source, tag) = match sealed.or(copy.as_deref()).and_then(<[u8]>::split_last_chunk) {
            Some((source, tag)) => (Some(source), tag),
            None => (None, &*tag),
        };
        let opens = |cipher: &mut Cipher| cipher.open(header, source, text, tag);
        let Some(chosen) = self.ciphers.iter_mut().position(opens) else {
            return if self.is_untried {
                Ok(Record::Unopened { wire_len })
            } else {
                Err(Self::BAD_MAC)
            };
        };
        if mem::take(&mut self.is_untried) {
            self.ciphers.swap(0, chosen);
            self.ciphers.truncate(1);
            (self.chosen, self.has_opened_any) = (chosen, true);
        }
        // The true type is the last byte that is not zero (RFC 8446, Section 5.4). The search reads only the
        // padding and the type. What is done with the content shows both anyway.
        let typed = text
            .iter()
            .map(|&byte| ct::declassified(byte))
            .enumerate()
            .rfind(|&(_, byte)| byte != 0);
        let (len, content) = typed
            .and_then(|(len, byte)| Some((len, Content::from_byte(byte)?)))
            .ok_or(Error::OUT_OF_ORDER)?;
        if content != Content::Data {
            // Handshake messages and alerts are parsed. They hold no private key and no shared secret,
            // but they do hold the client's identity, which is hidden on the wire and not from timing.
            ct::declassify(text.split_at_mut(len).0);
        }
        Ok(Record::Whole { content, len, wire_len })
    }
}
