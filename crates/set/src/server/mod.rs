//! The query server, as a web service. It needs the publisher's [key ring](crate::keys::KeyRing), and not
//! the set.
//!
//! A [`Server`] holds the settings. It listens by itself, or becomes a [`Service`] for another HTTP server.
//!
//! | Path | Gives |
//! |---|---|
//! | `/v1/session` | A WebSocket that carries one batch of a query |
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
mod reply;
mod service;
mod session;
mod sockets;
mod tokens;
mod turns;
mod upgrade;
mod watched;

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
