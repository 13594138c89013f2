//! `tacita ssh`.

pub(crate) mod check;
mod identities;
pub(crate) mod login;
