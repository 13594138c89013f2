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
mod proxy;
mod remote;
mod retry;
mod runtime;
mod settings;
#[cfg(feature = "tls")]
mod tls;
mod web;

pub use asynchronous::AsyncClient;
pub use blocking::Client;
pub use builder::ClientBuilder;
