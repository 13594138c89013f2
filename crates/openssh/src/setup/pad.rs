//! The `pad=` under which all accounts look alike, and what it costs.

use std::time::Duration;

use tacita_ssh_auth::{MAX_AUTHORIZED_KEYS, Padding, Request, Server};

use crate::carrier::Prompt;
use crate::host::config::{Config, DEFAULT_PAD};
use crate::host::exchange;
use crate::{Error, Selection, SkipReason, system};

/// `pad=` keeps room for RSA keys of this size. A larger key takes the room of several.
const ROOM_BITS: usize = 4096;

/// How many places an account's keys can take, from any address.
pub(super) fn places(selection: &Selection) -> usize {
    // Where `from=` shuts the selected keys out, another class takes part.
    let others = (selection.skipped().iter()).filter(|line| {
        selection.depends_on_origin() && matches!(line.reason, SkipReason::OtherOptions { .. })
    });
    selection.keys().iter().map(|key| key.bits().div_ceil(ROOM_BITS)).sum::<usize>()
        + others.count()
}

/// The number of keys is rounded up to a power of two anyway.
pub(super) fn hiding(places: usize) -> usize {
    places.clamp(DEFAULT_PAD, MAX_AUTHORIZED_KEYS).next_power_of_two()
}

/// What each attempt to log in costs the server under this padding, found by making its prompts.
pub(super) fn cost(config: &Config) -> Result<String, Error> {
    let rng = &mut system::rng()?;
    let (server, hello) = Server::start(&[], Padding::at_least(config.pad), rng)?;
    let delay =
        exchange::delays(config, server.padded_set_size(), Duration::ZERO).iter().sum::<Duration>();
    let (_, challenge) = server.challenge(b"", &Request::stand_in(0), rng)?;

    let messages = [hello.to_bytes(), challenge.to_bytes()];
    let pieces = messages.iter().flat_map(|message| Prompt::split(message));
    let prompts: Vec<_> = [Prompt::Greeting].into_iter().chain(pieces).collect();
    let bytes: usize = prompts.iter().map(|prompt| prompt.to_text().len()).sum();
    Ok(format!(
        "{} kB in {} prompts, and waits of up to {} ms",
        bytes.div_ceil(1000),
        prompts.len(),
        delay.as_millis()
    ))
}
