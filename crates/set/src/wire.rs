//! What HTTP carries around the protocol's own messages.

use alloc::format;
use alloc::string::String;

use base64ct::{Base64UrlUnpadded, Encoding};
use ovuf::{Protocol, Request};

/// Where sessions start, below the server's URL.
pub const SESSION_PATH: &str = "/v1/session";
/// The most bytes in a token.
pub const MAX_TOKEN_LEN: usize = 1024;
/// No opening is longer.
pub(crate) const MAX_OPENING_LEN: usize = 1024;
/// Holds a refusal's code.
pub(crate) const REFUSAL_HEADER: &str = "tacita-refusal";

/// What a client asks for when it opens a session.
pub(crate) struct Wish {
    pub(crate) request: Request,
    /// The items in this batch and all later ones, so that a query over its quota spends none of it.
    pub(crate) planned: u64,
}

/// The most items in one session. Either way its longest message has under 13 MB.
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
        let only = |name: &str| {
            let mut values = opening.split('&').filter_map(|pair| pair.strip_prefix(name));
            values.next().filter(|_| values.next().is_none())
        };
        if opening.len() > MAX_OPENING_LEN {
            return None;
        }
        let request = Base64UrlUnpadded::decode_vec(only("request=")?).ok()?;
        let (request, planned) = (Request::from_bytes(&request).ok()?, only("planned=")?);
        let planned = planned.parse().ok().filter(|&planned| planned >= request.items() as u64)?;
        Some(Self { request, planned })
    }
}
