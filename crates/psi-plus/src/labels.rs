//! Every label that this crate hashes.

use tacita_core::Label;

pub(crate) const PROTOCOL: Label = Label::new("tacita/psi-plus/v1");

pub(crate) const CONTEXT: Label = Label::new("context");
pub(crate) const OFFER: Label = Label::new("offer");
pub(crate) const ITEM: Label = Label::new("item");
pub(crate) const ID: Label = Label::new("id");
pub(crate) const CIPHER_KEY: Label = Label::new("cipher key");
pub(crate) const SHARED_KEY: Label = Label::new("shared key");
pub(crate) const ENTRY: Label = Label::new("entry");
pub(crate) const PROOF: Label = Label::new("proof");
pub(crate) const COMMITMENT: Label = Label::new("commitment");
