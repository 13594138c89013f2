//! The first message of an exchange, and where it goes.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use base16ct::HexDisplay;

use crate::wire::{ROWS_PATH, SESSION_PATH, VOPRF_PATH, Wish};

/// The start of an exchange with a server.
#[derive(Debug)]
#[must_use]
pub struct Opening {
    pub(super) request: Vec<u8>,
    pub(super) exchange: Exchange,
    /// The items in this batch and in all later ones.
    pub(super) planned: u64,
    pub(crate) is_last_batch: bool,
}

/// What an [`Opening`] starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exchange {
    /// A batch of items under the paper's function, in several rounds.
    ///
    /// Open a WebSocket to the [path](Opening::path), whose query carries the request. Each later message, in
    /// either direction, is one binary message on that socket.
    Session,
    /// A batch of items under the VOPRF. POST the request to the path, and the response's body is the reply.
    Voprf,
    /// Some rows of the table with this id, by POST likewise.
    Rows([u8; 32]),
}

impl Opening {
    /// The first message. Its reply goes to [`Lookup::receive`](super::Lookup::receive).
    #[must_use]
    pub fn request(&self) -> &[u8] {
        &self.request
    }

    /// What it starts.
    #[must_use]
    pub fn exchange(&self) -> Exchange {
        self.exchange
    }

    /// Where `tacita set serve` wants it, below the server's URL. Put any token in `Authorization`.
    ///
    /// Give a response that has a header `Tacita-Refusal` to
    /// [`Refusal::from_response`](crate::Refusal::from_response).
    #[must_use]
    pub fn path(&self) -> String {
        match self.exchange {
            Exchange::Session => SESSION_PATH.into(),
            Exchange::Voprf => VOPRF_PATH.into(),
            Exchange::Rows(id) => format!("{ROWS_PATH}{:x}", HexDisplay(&id)),
        }
    }

    /// The query of that URL, which says how many items are still to come. For rows it is empty.
    #[must_use]
    pub fn query(&self) -> String {
        match self.exchange {
            Exchange::Session => Wish::encode(&self.request, self.planned),
            Exchange::Voprf => format!("planned={}", self.planned),
            Exchange::Rows(_) => String::new(),
        }
    }
}
