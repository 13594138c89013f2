//! Two clients over the [machine](crate::machine), which bring the files, sockets, clock and randomness.

mod accept;
mod asynchronous;
mod blocking;
mod builder;
mod cache;
mod endpoint;
mod fetcher;
mod local;
mod network;
mod origin;
mod poster;
mod proxy;
mod remote;
mod retrieval;
mod retry;
mod runtime;
mod settings;
mod stock;
#[cfg(feature = "tls")]
mod tls;
mod trip;
mod web;

pub use asynchronous::AsyncClient;
pub use blocking::Client;
pub use builder::ClientBuilder;
#[cfg(feature = "server")]
pub(crate) use {
    endpoint::Endpoint,
    network::Network,
    poster::{Poster, Trace},
    retry::Failure,
};
