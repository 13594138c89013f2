//! Every label that this crate hashes.

use tacita_core::Label;

pub(crate) const PROTOCOL: Label = Label::new("tacita/ssh-auth/v1");

pub(crate) const HELLO: Label = Label::new("hello");
pub(crate) const CONTEXT: Label = Label::new("context");
pub(crate) const SESSION: Label = Label::new("session");
