//! What a connection does with each record that it receives.

use tacita_core::Buffer;

use super::{Connection, End, State};
use crate::record::{Content, Incoming, Record};
use crate::wipe::scrubbed;
use crate::wire::{Kind, Message};
use crate::{Alert, Error};

/// So many records in a row may be empty.
const MAX_EMPTY_RECORDS: u8 = 32;
/// So many `user_canceled` alerts are ignored.
const MAX_CANCELLATIONS: u8 = 4;

impl Connection<'_> {
    /// Takes from `input` until it ends, or there is data to read.
    pub(super) fn take_records(&mut self, input: &mut &[u8]) -> Result<(), Error> {
        while let Some(record) = self.next_record(input)? {
            if let Record::Whole { content: Content::Data | Content::Alert, .. } = record {
                self.handle(&record)?;
                continue;
            }
            // Keys are about to be made. One wipe serves the rest of the flight too.
            return scrubbed(|| {
                self.handle(&record)?;
                while let Some(record) = self.next_record(input)? {
                    self.handle(&record)?;
                }
                Ok(())
            });
        }
        Ok(())
    }

    fn next_record(&mut self, input: &mut &[u8]) -> Result<Option<Record>, Error> {
        if self.is_peer_closed() {
            // Whatever follows `close_notify` is ignored (RFC 8446, Section 6.1).
            *input = &[];
        }
        if input.is_empty() || !self.state.unread.is_empty() {
            return Ok(None);
        }
        self.state.channel.incoming.take(input)
    }

    fn handle(&mut self, record: &Record) -> Result<(), Error> {
        let (content, len, wire_len) = match (record, &mut self.handshake) {
            (&Record::Whole { content, len, wire_len }, _) => (content, len, wire_len),
            (&Record::Unopened { wire_len }, Some(handshake)) => {
                handshake.handle_unopened(&mut self.state.channel, wire_len)?;
                self.state.channel.outgoing.end_flight(1);
                return Ok(());
            }
            (Record::Unopened { .. }, None) => return Err(Incoming::BAD_MAC),
        };
        let state = &mut *self.state;
        state.empty_records = if len == 0 { state.empty_records + 1 } else { 0 };
        // Only data may be empty, and nothing may come between the parts of a message (RFC 8446, Section 5.1).
        let is_sound = (len > 0
            || (content == Content::Data && state.empty_records <= MAX_EMPTY_RECORDS))
            && (content == Content::Handshake || state.reassembly.is_empty());
        Alert::UNEXPECTED_MESSAGE.unless(is_sound, "a record is empty, or interrupts a message")?;

        // The handlers need all of the connection, so the record is taken out of it meanwhile.
        let mut body = Buffer::default();
        state.channel.incoming.swap_body(&mut body);
        let data = body.split_at(len).0;
        let result = match content {
            Content::Handshake => self.handle_messages(data),
            Content::Alert => self.handle_alert(data),
            Content::Data => self.handle_data(data, wire_len),
        };
        self.state.channel.incoming.swap_body(&mut body);
        result
    }

    /// Handles each message that this record completes. One that changes the key must end the record, or what
    /// follows it would pass as protected by the new key.
    fn handle_messages(&mut self, mut data: &[u8]) -> Result<(), Error> {
        while !data.is_empty()
            && let Some(whole) =
                self.state.reassembly.take(&mut data, self.state.channel.max_certificate_len)?
        {
            let message = whole.message();
            // A Finished is checked first, since handling it releases the peer's identity.
            let ends_key = message.kind == Kind::Finished;
            let generation = self.state.channel.incoming.generation;
            Alert::UNEXPECTED_MESSAGE
                .unless(data.is_empty() || !ends_key, "a record goes on past a change of key")?;
            self.handle_message(message)?;
            let kept_key = generation == self.state.channel.incoming.generation;
            Alert::UNEXPECTED_MESSAGE
                .unless(data.is_empty() || kept_key, "a record goes on past a change of key")?;
        }
        Ok(())
    }

    fn handle_message(&mut self, message: Message<'_>) -> Result<(), Error> {
        let State { channel, write_end, .. } = &mut *self.state;
        if let Some(handshake) = &mut self.handshake {
            if handshake.handle(channel, message)? {
                self.handshake = None;
            }
            channel.outgoing.end_flight(1);
            return Ok(());
        }
        match (message.kind, message.body) {
            // The body says whether the peer asks for our key to change too.
            (Kind::KeyUpdate, [1]) if *write_end == End::Open => *write_end = End::OwesUpdate,
            (Kind::KeyUpdate, [0 | 1]) => {}
            (Kind::KeyUpdate, _) => {
                return Err(Alert::ILLEGAL_PARAMETER.because("a KeyUpdate is invalid"));
            }
            _ => return Err(Error::OUT_OF_ORDER),
        }
        channel.incoming.update_key();
        Ok(())
    }

    fn handle_alert(&mut self, data: &[u8]) -> Result<(), Error> {
        let &[_level, number] = data else {
            return Err(Alert::DECODE_ERROR.because("an alert is malformed"));
        };
        match Alert(number) {
            // During a handshake this could be forged, so there it is an error like any other.
            Alert::CLOSE_NOTIFY if self.handshake.is_none() => self.state.read_end = End::Closed,
            Alert::USER_CANCELED if self.state.cancellations < MAX_CANCELLATIONS => {
                self.state.cancellations += 1;
            }
            alert => return Err(Error::PeerAlert(alert)),
        }
        Ok(())
    }

    fn handle_data(&mut self, data: &[u8], wire_len: usize) -> Result<(), Error> {
        let State { channel, unread, early_data, .. } = &mut *self.state;
        match &self.handshake {
            None => *unread = 0..data.len(),
            Some(handshake) if handshake.reads_early_data() => {
                Alert::UNEXPECTED_MESSAGE
                    .unless(wire_len <= channel.early_room, "there is too much early data")?;
                // Sized for all that may come, so that it never moves.
                early_data.reserve_exact(channel.early_room);
                early_data.extend_from_slice(data);
                channel.early_room -= wire_len;
            }
            Some(_) => return Err(Error::OUT_OF_ORDER),
        }
        Ok(())
    }
}
