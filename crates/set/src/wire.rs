//! What HTTP carries around the protocol's own messages.

use alloc::format;
use alloc::string::String;

use base64ct::{Base64UrlUnpadded, Encoding};
use ovuf::{Protocol, Request};

/// Where sessions start, below the server's URL.
pub(crate) const SESSION_PATH: &str = "/v1/session";
/// Where a request under the VOPRF goes.
pub(crate) const VOPRF_PATH: &str = "/v1/voprf";
/// With a table's id after it, where a request for rows goes.
pub(crate) const ROWS_PATH: &str = "/v1/rows/";
/// After a table's id, the same place among a set's files.
pub(crate) const ROWS_ENDING: &str = "rows";
/// Holds the number of the share that a worker has answered from.
pub(crate) const SHARE_HEADER: &str = "tacita-share";
/// Under the VOPRF, so many items take well under a millisecond.
pub(crate) const QUICK_ITEMS: usize = 2;
/// The most bytes in a token.
pub const MAX_TOKEN_LEN: usize = 1024;
/// No opening is longer.
pub(crate) const MAX_OPENING_LEN: usize = 1024;
/// No more of a refusal's body is read.
pub(crate) const MAX_REFUSAL_LEN: usize = 1 << 12;
/// Holds a refusal's code.
pub(crate) const REFUSAL_HEADER: &str = "tacita-refusal";

/// What a client asks for when it opens a session.
pub(crate) struct Wish {
    pub(crate) request: Request,
    /// The items in this batch and all later ones, so that a query over its quota spends none of it.
    pub(crate) planned: u64,
}

/// The most items in one session. Its longest message has under 13 MB.
pub(crate) fn batch_size(protocol: Protocol) -> usize {
    protocol.max_items() / 4
}

impl Wish {
    /// As the query of a URL. None of its characters needs escaping.
    pub(crate) fn encode(request: &[u8], planned: u64) -> String {
        format!("request={}&planned={planned}", Base64UrlUnpadded::encode_string(request))
    }

    /// Passes over other parameters, which a gateway may add.
    pub(crate) fn parse(opening: &str) -> Option<Self> {
        if opening.len() > MAX_OPENING_LEN {
            return None;
        }
        let request = Base64UrlUnpadded::decode_vec(parameter(opening, "request=")?).ok()?;
        Self::new(&request, Some(parameter(opening, "planned=")?))
    }

    /// For a request that came as a body. Unless the query says otherwise, no batch follows it.
    pub(crate) fn posted(request: &[u8], query: &str) -> Option<Self> {
        Self::new(request, parameter(query, "planned="))
    }

    fn new(request: &[u8], planned: Option<&str>) -> Option<Self> {
        let request = Request::from_bytes(request).ok()?;
        let items = request.items() as u64;
        let planned =
            planned.map_or(Ok(items), str::parse).ok().filter(|&planned| planned >= items)?;
        Some(Self { request, planned })
    }
}

/// What follows `start` in a URL's query, if it is there just once.
pub(crate) fn parameter<'a>(query: &'a str, start: &str) -> Option<&'a str> {
    let mut values = query.split('&').filter_map(|pair| pair.strip_prefix(start));
    values.next().filter(|_| values.next().is_none())
}
