//! Every label that this crate hashes.

use tacita_core::{Label, Transcript};

const PROTOCOL: Label = Label::new("tacita/set/v1");

pub(crate) const SALT: Label = Label::new("salt");
pub(crate) const ITEM: Label = Label::new("item");
pub(crate) const LABEL: Label = Label::new("label");
pub(crate) const REGION: Label = Label::new("region");
pub(crate) const TABLE: Label = Label::new("table");
pub(crate) const TOKEN: Label = Label::new("token");
pub(crate) const ACCOUNT: Label = Label::new("account");
pub(crate) const KEY: Label = Label::new("key");
pub(crate) const SHARD: Label = Label::new("shard");
pub(crate) const SIGNER: Label = Label::new("signer");
pub(crate) const LOCATION: Label = Label::new("location");
pub(crate) const NAME: Label = Label::new("name");
pub(crate) const ID: Label = Label::new("id");

pub(crate) fn transcript() -> Transcript {
    Transcript::new(PROTOCOL)
}
