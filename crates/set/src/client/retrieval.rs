//! Finding the server that retrieves a table's rows: the query server, or else the set's own host.

use std::collections::HashMap;
use std::io;
use std::sync::Mutex;

use base16ct::lower::encode_string as hex;
use url::Url;

use super::poster::{Poster, Trace};
use super::retry::{Failure, Tries, cause_of};
use crate::error::{Error, ErrorKind, Result};
use crate::refusal::Refusal;
use crate::system::lock;
use crate::wire::{ROWS_ENDING, ROWS_PATH};

/// So many tables' places are remembered.
const MAX_KNOWN: usize = 256;

pub(super) struct Hosts {
    pub(super) server: Poster,
    /// It never gets the token.
    mirror: Option<Poster>,
    known: Mutex<HashMap<[u8; 32], Place>>,
}

/// Where a table was found.
struct Place {
    is_mirror: bool,
    /// The next lookup will look for it afresh. Those under way still go here.
    is_in_doubt: bool,
}

impl Hosts {
    pub(super) fn new(server: Poster, mirror: Option<Poster>) -> Self {
        Self { server, mirror, known: Mutex::default() }
    }

    /// Whether either has this table. It is asked before the table is downloaded or any quota is spent.
    pub(super) async fn find(&self, id: &[u8; 32]) -> Result<bool> {
        if lock(&self.known).get(id).is_some_and(|place| !place.is_in_doubt) {
            return Ok(true);
        }
        for is_mirror in [false, true] {
            let Some((poster, url)) = self.place(id, is_mirror) else { continue };
            match probe(poster, &url, id).await {
                Ok(true) => {
                    let mut known = lock(&self.known);
                    if known.len() == MAX_KNOWN {
                        known.clear();
                    }
                    known.insert(*id, Place { is_mirror, is_in_doubt: false });
                    return Ok(true);
                }
                // A query server that fails would fail the lookup anyway. A static host may say anything.
                Err(error) if !is_mirror && would_fail_a_query(error.kind()) => return Err(error),
                _ => {}
            }
        }
        Ok(false)
    }

    /// Where requests for this table's rows go.
    pub(super) fn of(&self, id: &[u8; 32]) -> Result<(&Poster, Url)> {
        Ok(self.place(id, self.is_at_mirror(id)).ok_or(ErrorKind::OutOfTurn)?)
    }

    pub(super) fn is_at_mirror(&self, id: &[u8; 32]) -> bool {
        lock(&self.known).get(id).is_some_and(|place| place.is_mirror)
    }

    pub(super) fn doubt(&self, id: &[u8; 32]) {
        lock(&self.known).entry(*id).and_modify(|place| place.is_in_doubt = true);
    }

    pub(super) fn hang_up(&self) {
        self.mirror.iter().chain([&self.server]).for_each(Poster::hang_up);
    }

    fn place(&self, id: &[u8; 32], is_mirror: bool) -> Option<(&Poster, Url)> {
        let (poster, path) = if is_mirror {
            (self.mirror.as_ref()?, format!("/{}.{ROWS_ENDING}", hex(id)))
        } else {
            (&self.server, format!("{ROWS_PATH}{}", hex(id)))
        };
        Some((poster, poster.url(&path, "")))
    }
}

/// A server that has the table says its id, which no host would say by chance.
async fn probe(poster: &Poster, url: &Url, id: &[u8; 32]) -> Result<bool> {
    let (expected, mut tries) = (hex(id) + "\n", Tries::new(poster.endpoint.network.timeout));
    loop {
        let trace = &mut Trace::default();
        match poster.exchange(url, None, expected.len(), trace).await {
            Ok(response) => return Ok(*response.body() == expected),
            Err(Failure::Passing(error))
                if trace.was_idle && *error.kind() == ErrorKind::Connection => {}
            Err(failure) => match tries.wait_after(failure) {
                Ok(wait) => tokio::time::sleep(wait).await,
                // A proxy that has no route for this path may say 503, or hang up.
                Err(error) if trace.was_sent && is_broken_off(&error) => return Ok(false),
                Err(error) => return Err(error),
            },
        }
    }
}

fn is_broken_off(error: &Error) -> bool {
    *error.kind() == ErrorKind::Connection && cause_of(error) != Some(io::ErrorKind::TimedOut)
}

/// Any other failure may be that of a proxy which does not pass this path on.
fn would_fail_a_query(kind: &ErrorKind) -> bool {
    use Refusal::{NoToken, UnknownToken};
    !matches!(kind, ErrorKind::NotAServer | ErrorKind::Refused(_))
        || matches!(kind, ErrorKind::Refused(NoToken | UnknownToken))
}
