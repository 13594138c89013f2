//! Every label that these commands hash.

use tacita_core::{Label, Transcript};

const PROTOCOL: Label = Label::new("tacita/set/v1");

pub(super) const SALT: Label = Label::new("salt");
pub(super) const ITEM: Label = Label::new("item");
pub(super) const TOKEN: Label = Label::new("token");
pub(super) const SHARD: Label = Label::new("shard");
pub(super) const SIGNER: Label = Label::new("signer");
pub(super) const LOCATION: Label = Label::new("location");
pub(super) const NAME: Label = Label::new("name");
pub(super) const ID: Label = Label::new("id");

pub(super) fn transcript() -> Transcript {
    Transcript::new(PROTOCOL)
}
