//! A published set: immutable files of tags, under a signed manifest (Figure 5 of the paper).
//!
//! A publisher turns items into [`Tag`](crate::Tag)s, writes them as a [`Segment`], and signs the
//! [`Contents`] into a [`Manifest`]. An update is one more segment. A client checks the manifest and every
//! segment once, and then looks up the [`Value`](crate::Value)s that its sessions give it.
//!
//! With the sessions, that makes the private set intersection of the paper's Figure 1. The manifest tells
//! clients the function's key, which there is the job of the infrastructure in Figure 4.

mod bucket;
mod characters;
mod contents;
mod evidence;
mod label;
mod manifest;
mod merge;
mod merkle;
mod parameters;
#[cfg(feature = "pkcs8")]
mod pkcs8;
mod row;
mod rules;
mod segment;
mod signer;
mod source;
mod table;
mod writer;

pub use contents::Contents;
/// The signature that [`Manifest::sign_with`] takes, with the `signature` and `pkcs8` crates that go with it.
pub use ed25519_dalek::ed25519;
pub use evidence::{Evidence, Finding};
pub use label::{Entry, Label};
pub use manifest::{Chain, Manifest};
pub use merge::merged;
pub use parameters::Parameters;
pub use row::{Retrieved, Sighting};
pub use rules::{Rule, Rules};
pub use segment::{Change, Segment};
pub use signer::{SigningKey, VerifyingKey};
pub use source::{Files, Source};
pub use table::{Rows, TableInfo};
