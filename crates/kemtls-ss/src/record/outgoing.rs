//! Records on their way out.

use alloc::vec::Vec;

use tacita_core::Buffer;

use super::cipher::Cipher;
use super::{Content, MAX_INNER_LEN, TAG_LEN, VERSION};
use crate::key_log::KeyLog;
use crate::key_schedule::TrafficSecret;
use crate::wire;

/// The key for writing, and the records that wait to be sent.
pub(crate) struct Outgoing {
    bytes: Vec<u8>,
    /// How many of the bytes have been sent already.
    sent: usize,
    cipher: Option<Cipher>,
    /// Handshake messages that will share records, until the key changes or the flight ends.
    flight: Buffer,
    /// The peer's record size limit.
    pub(crate) limit: usize,
    pub(crate) log: KeyLog,
}

impl Outgoing {
    pub(crate) fn new() -> Self {
        Self {
            bytes: Vec::new(),
            sent: 0,
            cipher: None,
            flight: Buffer::default(),
            limit: MAX_INNER_LEN,
            log: KeyLog::default(),
        }
    }

    pub(crate) fn pending(&self) -> &[u8] {
        self.bytes.split_at(self.sent).1
    }

    pub(crate) fn consume(&mut self, len: usize) {
        self.sent += len.min(self.pending().len());
        // The rest is moved up only once it is the smaller part, so that sending in small pieces stays linear.
        if self.sent > self.pending().len() {
            self.bytes.drain(..self.sent);
            self.sent = 0;
        }
    }

    /// Makes room at once for the records of so much data.
    pub(crate) fn reserve(&mut self, len: usize) {
        self.bytes.reserve(len + len.div_ceil(self.room()) * super::RECORD_OVERHEAD);
    }

    /// Frees the buffer, unless something in it waits to be sent.
    pub(crate) fn release(&mut self) {
        if self.pending().is_empty() {
            (self.bytes, self.sent) = (Vec::new(), 0);
        }
    }

    pub(crate) fn has_key(&self) -> bool {
        self.cipher.is_some()
    }

    pub(crate) fn records_under_key(&self) -> u64 {
        self.cipher.as_ref().map_or(0, |cipher| cipher.sequence)
    }

    /// Moves on to the key of a new stage. Messages that are queued still go under the old one.
    pub(crate) fn set_key(&mut self, traffic: TrafficSecret) {
        self.end_flight(1);
        self.log.record(&traffic);
        self.cipher = Some(Cipher::new(traffic));
    }

    pub(crate) fn update_key(&mut self) {
        if let Some(next) = self.cipher.as_ref().map(|cipher| cipher.traffic.updated()) {
            self.set_key(next);
        }
    }

    pub(crate) fn forget_key(&mut self) {
        self.cipher = None;
    }

    pub(crate) fn queue(&mut self, message: &[u8]) {
        // A new buffer, so that the old one is wiped. A flight has only a few messages.
        self.flight = [&self.flight, message].concat().into();
    }

    /// Writes the queued messages, padded to a multiple of `block` bytes. The sizes of the records depend
    /// only on the padded length.
    pub(crate) fn end_flight(&mut self, block: usize) {
        let flight = core::mem::take(&mut self.flight);
        let (mut rest, mut padded) = (&flight[..], flight.len().next_multiple_of(block));
        while padded > 0 {
            let len = padded.min(self.room());
            padded -= len;
            // A handshake record may not be all padding, so a byte of content is held back for each later one.
            let own = rest.len().saturating_sub(padded.div_ceil(self.room())).clamp(1, len);
            let Some(content) = rest.split_off(..own) else { break };
            self.write(Content::Handshake, content, len - own);
        }
    }

    /// The most data in one record.
    pub(crate) fn room(&self) -> usize {
        self.limit - 1
    }

    /// Writes one record.
    pub(crate) fn write(&mut self, content: Content, data: &[u8], padding: usize) {
        let header = |content: Content, len| {
            let [high, low] = wire::length(len);
            [content as u8, VERSION[0], VERSION[1], high, low]
        };
        let Some(cipher) = &mut self.cipher else {
            self.bytes.reserve(super::HEADER_LEN + data.len());
            self.bytes.extend(header(content, data.len()));
            return self.bytes.extend_from_slice(data);
        };
        let header = header(Content::Data, data.len() + 1 + padding + TAG_LEN);
        // So that the buffer cannot move while it holds plaintext.
        self.bytes.reserve(super::RECORD_OVERHEAD + data.len() + padding);
        self.bytes.extend(header);
        let mut padded = Vec::new();
        let trailer: &[u8] = if padding == 0 {
            &[content as u8]
        } else {
            padded.push(content as u8);
            padded.resize(1 + padding, 0);
            &padded
        };
        cipher.seal(header, data, trailer, &mut self.bytes);
    }
}
