//! Oblivious transfer of random pads. The client is the sender of the base transfers.

mod base;
pub(crate) mod extension;

pub(crate) use base::{Pads, Receiver, Sender, SenderKey};
