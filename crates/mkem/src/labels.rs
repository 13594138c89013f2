//! Every label that this crate hashes.

use tacita_core::Label;

pub(crate) const PROTOCOL: Label = Label::new("tacita/mkem/v1");

pub(crate) const PUBLIC_KEY: Label = Label::new("public key");
pub(crate) const RAW_SECRET: Label = Label::new("raw secret");
pub(crate) const KEY_SECRET: Label = Label::new("key secret");
pub(crate) const CIPHERTEXT: Label = Label::new("ciphertext");
pub(crate) const CONTEXT: Label = Label::new("context");
pub(crate) const SHARED_SECRET: Label = Label::new("shared secret");

pub(crate) const SEED: Label = Label::new("seed");
pub(crate) const RSA_COINS: Label = Label::new("rsa coins");
pub(crate) const SALT: Label = Label::new("salt");
pub(crate) const NAME: Label = Label::new("name");
pub(crate) const BANDS: Label = Label::new("bands");
