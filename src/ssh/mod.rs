//! `tacita ssh`.

pub(crate) mod agent;
pub(crate) mod check;
mod identities;
pub(crate) mod login;
pub(crate) mod setup;
