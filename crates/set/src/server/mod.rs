//! The query server, as a web service. It needs the publisher's [key ring](crate::keys::KeyRing), and
//! the set only to host it and to retrieve its rows.
//!
//! A [`Server`] holds the settings. It listens by itself, or becomes a [`Service`] for another HTTP server.
//!
//! | Path | Gives |
//! |---|---|
//! | `/v1/session` | A WebSocket that carries one batch of a query |
//! | `/v1/voprf` | The answer to a POST of one batch, for a set of the VOPRF |
//! | `/v1/rows/ID` | The answer to a POST that asks for rows of a set's table |
//! | `/sets/NAME/FILE` | The files of each [set](Server::set) |
//! | `/healthz` | 200, or 503 while answers cannot be counted |

mod access;
mod address;
mod admission;
mod builder;
mod files;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod keys;
mod ledger;
mod link;
mod listen;
mod metrics;
mod origins;
mod posts;
mod reply;
mod rows;
mod service;
mod session;
mod sockets;
mod tables;
mod tokens;
mod turns;
mod upgrade;
mod watched;
#[cfg(feature = "client")]
mod workers;

pub use self::access::Account;
pub use self::address::Addresses;
pub use self::builder::Server;
pub use self::ledger::MAX_ANSWERS;
#[cfg(feature = "valkey")]
pub use self::ledger::Store;
pub use self::reply::Body;
pub use self::service::Service;
pub use self::tokens::Tokens;

/// Boxed, so that it is compiled here and not in each caller.
type Pending<'a, T = ()> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;
