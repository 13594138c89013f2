//! Every label that this crate hashes.

use tacita_core::Label;

pub(crate) const PROTOCOL: Label = Label::new("tacita/pir/v1");

pub(crate) const AT: Label = Label::new("at");
pub(crate) const A: Label = Label::new("a");
pub(crate) const W: Label = Label::new("w");
pub(crate) const GENERATOR: Label = Label::new("generator");
pub(crate) const LOW: Label = Label::new("low");
pub(crate) const HIGH: Label = Label::new("high");
pub(crate) const TABLE: Label = Label::new("table");
pub(crate) const ID: Label = Label::new("id");
