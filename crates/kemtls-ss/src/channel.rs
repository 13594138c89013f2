//! What a handshake works on, and leaves behind for the connection.

use alloc::vec::Vec;

use crate::key_log::KeyLog;
use crate::key_schedule::{KeySchedule, TrafficSecret};
use crate::record::{Incoming, Outgoing};
use crate::wire::Message;
use crate::{Error, KnownServer, Mode, Peer};

/// The record layer in both directions, and what the handshake has settled so far.
pub(crate) struct Channel {
    pub(crate) incoming: Incoming,
    pub(crate) outgoing: Outgoing,
    pub(crate) max_certificate_len: usize,
    pub(crate) mode: Option<Mode>,
    /// What ALPN chose.
    pub(crate) protocol: Option<Vec<u8>>,
    /// Whether data may be written before the peer's Finished.
    pub(crate) may_write_early: bool,

    /// How many wire bytes of early data may still be written, or read.
    pub(crate) early_room: usize,
    pub(crate) early_data_accepted: bool,

    /// These three are set only once the peer's Finished has been verified.
    pub(crate) peer: Option<Peer>,
    pub(crate) exporter: Option<TrafficSecret>,
    pub(crate) known_server: Option<KnownServer>,
}

/// One side's handshake, while it lasts.
pub(crate) trait Handshake: Send + Sync {
    /// Takes the next message. Returns whether the handshake is over.
    fn handle(&mut self, channel: &mut Channel, message: Message<'_>) -> Result<bool, Error>;

    /// Decides about a record that the new keys did not open. Only a server has reason to go on: the record may
    /// be of a first flight that it cannot read, or early data that it refused.
    fn handle_unopened(&mut self, _: &mut Channel, _wire_len: usize) -> Result<(), Error> {
        Err(Incoming::BAD_MAC)
    }

    /// Why the peer is not trusted, if it has yet to be told.
    fn refusal(&self) -> Option<Error> {
        None
    }

    /// Whether early data is due from the peer.
    fn reads_early_data(&self) -> bool {
        false
    }
}

impl Channel {
    pub(crate) fn new(max_certificate_len: usize) -> Self {
        Self {
            incoming: Incoming::new(),
            outgoing: Outgoing::new(),
            max_certificate_len,
            mode: None,
            protocol: None,
            may_write_early: false,
            early_room: 0,
            early_data_accepted: false,
            peer: None,
            exporter: None,
            known_server: None,
        }
    }

    pub(crate) fn log_keys(&mut self, log: &KeyLog, client_random: [u8; 32]) {
        self.incoming.log = log.for_hello(client_random);
        self.outgoing.log = self.incoming.log.clone();
    }

    /// Queues a message, and adds it to the transcript.
    pub(crate) fn send(&mut self, schedule: &mut KeySchedule, message: &[u8]) {
        schedule.add_message(message);
        self.outgoing.queue(message);
    }

    pub(crate) fn send_finished(&mut self, schedule: &mut KeySchedule, label: &[u8]) {
        let finished = schedule.finished(label);
        self.send(schedule, &finished);
    }
}
