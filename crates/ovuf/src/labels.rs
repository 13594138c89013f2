//! Every label that this crate hashes.

use tacita_core::Label;

pub(crate) const PROTOCOL: Label = Label::new("tacita/ovuf/v1");

pub(crate) const KEY: Label = Label::new("key");
pub(crate) const KEY_ID: Label = Label::new("key id");
pub(crate) const ITEM: Label = Label::new("item");
pub(crate) const INPUT: Label = Label::new("input");
pub(crate) const VALUE: Label = Label::new("value");
pub(crate) const TAG: Label = Label::new("tag");
pub(crate) const LOW: Label = Label::new("low");
pub(crate) const HIGH: Label = Label::new("high");
pub(crate) const LABEL: Label = Label::new("label");
pub(crate) const LABEL_KEY: Label = Label::new("label key");
pub(crate) const LABEL_NONCE: Label = Label::new("label nonce");

pub(crate) const VOPRF_SEED: Label = Label::new("voprf seed");
pub(crate) const VOPRF_INPUT: Label = Label::new("voprf input");
/// The `info` of the RFC's `DeriveKeyPair`.
pub(crate) const VOPRF_KEY_INFO: &[u8] = b"tacita/ovuf/v1";

pub(crate) const REQUEST: Label = Label::new("request");
pub(crate) const NONCE: Label = Label::new("nonce");
pub(crate) const OFFER: Label = Label::new("offer");
pub(crate) const AT: Label = Label::new("at");

pub(crate) const OT_POINT: Label = Label::new("ot point");
pub(crate) const OT_PAD: Label = Label::new("ot pad");
pub(crate) const ROW: Label = Label::new("row");
pub(crate) const COLUMNS: Label = Label::new("columns");

pub(crate) const NODE: Label = Label::new("node");
pub(crate) const CHILDREN: Label = Label::new("children");
pub(crate) const COUNTER: Label = Label::new("counter");
pub(crate) const CORRECTIONS: Label = Label::new("corrections");
pub(crate) const CHALLENGE: Label = Label::new("challenge");
pub(crate) const SEED: Label = Label::new("seed");
pub(crate) const GADGET: Label = Label::new("gadget");
pub(crate) const SHARE: Label = Label::new("share");
pub(crate) const KEY_CHECK: Label = Label::new("key check");

pub(crate) const SIGNER: Label = Label::new("signer");
pub(crate) const MANIFEST: Label = Label::new("manifest");
pub(crate) const SEGMENT: Label = Label::new("segment");
pub(crate) const BUCKET: Label = Label::new("bucket");
pub(crate) const LEAF: Label = Label::new("leaf");
pub(crate) const PARENT: Label = Label::new("parent");
pub(crate) const ID: Label = Label::new("id");
