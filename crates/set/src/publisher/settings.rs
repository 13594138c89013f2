//! A set's key, rules and parameters. A new version keeps each unless the publisher asks for another.

use std::time::Duration;

use ovuf::set::{Contents, Parameters, Rules};
use ovuf::{Function, PrivateKey};

use super::encode::LabelLen;
use super::shard::Shard;
use super::sorter::{self, Sorted};
use super::tabulate::Tables;
use crate::error::{Difference, Error, ErrorKind, Result};
use crate::keys::KeyRing;
use crate::purpose::Region;

const FALSE_POSITIVE_BITS: u8 = 40;

/// What the publisher has asked for. In each method, `old` is the set that is there already.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) name: Option<String>,
    pub(super) lifetime: Option<Duration>,
    pub(super) rules: Option<Rules>,
    pub(super) false_positive_bits: Option<u8>,
    pub(super) capacity: Option<u64>,
    pub(super) newest_key: bool,
    pub(super) function: Option<Function>,
    pub(super) label_len: Option<usize>,
    pub(super) region: Option<Region>,
    pub(super) tables: Tables,
}

impl Settings {
    /// The last key of a ring may be from a rotation that never finished, and that no server has.
    pub(super) fn key(&self, ring: &KeyRing, old: Option<&Contents>) -> Result<PrivateKey> {
        let function = self.function(old).unwrap_or_default();
        match old.filter(|_| !self.newest_key) {
            Some(old) if old.key().function() != function => Err(ErrorKind::OtherFunction.into()),
            Some(old) => ring.key_for(old.key()),
            None => ring.newest(function),
        }
    }

    pub(super) fn function(&self, old: Option<&Contents>) -> Option<Function> {
        self.function.or(old.map(|old| old.key().function()))
    }

    pub(super) fn label_len(&self, old: Option<&Contents>) -> Result<LabelLen> {
        Ok(match self.label_len {
            Some(len) if len > Parameters::MAX_LABEL_LEN => {
                return Err(Error::setting(format!(
                    "a label has at most {} bytes",
                    Parameters::MAX_LABEL_LEN
                )));
            }
            Some(len) => LabelLen::Exactly(len),
            None => LabelLen::AtLeast(old.map_or(0, |old| old.parameters().label_len())),
        })
    }

    pub(super) fn rules(&self, old: Option<&Contents>) -> Option<Rules> {
        self.rules.or(old.map(Contents::rules))
    }

    /// Without a capacity, there is room for twice the tags, or for as many as before if that is more.
    pub(super) fn parameters(
        &self,
        old: Option<&Contents>,
        tags: &Sorted,
        label_len: usize,
    ) -> Result<Parameters> {
        let capacity = if let Some(capacity) = self.capacity {
            capacity
        } else {
            let least = old.map_or(1, |old| old.parameters().capacity());
            (2 * sorter::count(tags.iter())?).clamp(least, Parameters::MAX_CAPACITY)
        };
        let bits = self.false_positive_bits(old).unwrap_or(FALSE_POSITIVE_BITS);
        Ok(Parameters::new(capacity, bits)?.with_labels(label_len)?)
    }

    /// Shards are made without the set, so they cannot keep its settings by themselves.
    pub(super) fn changed_by(&self, shard: &Shard, old: Option<&Contents>) -> Option<Difference> {
        let bits = shard.parameters.false_positive_bits();
        let (label_len, had_labels) =
            (shard.parameters.label_len(), old.is_some_and(|old| old.parameters().label_len() > 0));
        if self.function(old).is_some_and(|function| function != shard.key.function()) {
            Some(Difference::Function)
        } else if self.label_len.map_or(had_labels && label_len == 0, |wanted| wanted != label_len)
        {
            Some(Difference::Labels)
        } else if self.rules(old).is_some_and(|rules| rules != shard.rules) {
            Some(Difference::Rules)
        } else if self.false_positive_bits(old).is_some_and(|wanted| wanted != bits) {
            Some(Difference::Parameters)
        } else if !self.newest_key && old.is_some_and(|old| *old.key() != shard.key) {
            Some(Difference::Key)
        } else {
            None
        }
    }

    fn false_positive_bits(&self, old: Option<&Contents>) -> Option<u8> {
        self.false_positive_bits.or(old.map(|old| old.parameters().false_positive_bits()))
    }
}
