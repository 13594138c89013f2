//! A set's key, rules and parameters. A new version keeps each unless the user asks for another.

use anyhow::{Context, Result, ensure};
use ovuf::set::{Contents, Parameters, Rules};
use ovuf::{PrivateKey, PublicKey};

use super::shard::Shard;
use super::sorter::{self, Sorted};
use crate::args::set::Destination;

const FALSE_POSITIVE_BITS: u8 = 40;

pub(super) struct Settings<'a> {
    pub(super) args: &'a Destination,
    /// The set that is there already.
    pub(super) old: Option<&'a Contents>,
}

impl Settings<'_> {
    /// The last key of a ring may be from a `rotate` that never finished, and that no server has.
    pub(super) fn key<'k>(&self, ring: &'k [PrivateKey]) -> Result<&'k PrivateKey> {
        match self.old.filter(|_| !self.args.new_key) {
            Some(old) => key_for(ring, old.key()).with_context(|| {
                format!("{}: give --new-key to move it to another key", self.args.out.display())
            }),
            None => ring.last().context("there is no key"),
        }
    }

    pub(super) fn rules(&self) -> Result<Rules> {
        let given = &self.args.normalize;
        let rules: Vec<_> = given.iter().copied().flatten().collect();
        ensure!(rules.is_empty() || rules.len() == given.len(), "--normalize none stands alone");
        Ok(self.old.filter(|_| given.is_empty()).map_or(Rules::new(&rules)?, Contents::rules))
    }

    pub(super) fn false_positive_bits(&self) -> u8 {
        let old = self.old.map(|old| old.parameters().false_positive_bits());
        self.args.false_positive_bits.or(old).unwrap_or(FALSE_POSITIVE_BITS)
    }

    /// Shards are made without the set, so they cannot keep its settings by themselves.
    pub(super) fn ensure_kept_by(&self, shard: &Shard) -> Result<()> {
        let Self { args, old } = self;
        let bits = shard.parameters.false_positive_bits();
        let differences = [
            (
                (old.is_some() || !args.normalize.is_empty()) && self.rules()? != shard.rules,
                "other rules",
                "their --normalize",
            ),
            (
                (old.is_some() || args.false_positive_bits.is_some())
                    && self.false_positive_bits() != bits,
                "another rate of false positives",
                "their --false-positive-bits",
            ),
            (
                !args.new_key && old.is_some_and(|old| *old.key() != shard.key),
                "another key",
                "--new-key",
            ),
        ];
        for (differs, what, flag) in differences {
            ensure!(
                !differs,
                "{}: the shards have {what} than the set: make them again or, if that is meant, give \
                 `merge` {flag}",
                args.out.display()
            );
        }
        Ok(())
    }
}

/// Without a capacity, there is room for twice the tags, or for as many as before if that is more.
pub(super) fn parameters(
    capacity: Option<u64>,
    false_positive_bits: u8,
    old: Option<&Contents>,
    tags: &Sorted,
) -> Result<Parameters> {
    let least = old.map_or(1, |old| old.parameters().capacity());
    let roomy =
        || anyhow::Ok((2 * sorter::count(tags.iter())?).clamp(least, Parameters::MAX_CAPACITY));
    Ok(Parameters::new(capacity.map_or_else(roomy, Ok)?, false_positive_bits)?)
}

pub(super) fn key_for<'a>(ring: &'a [PrivateKey], public: &PublicKey) -> Result<&'a PrivateKey> {
    (ring.iter().find(|key| key.public_key() == public))
        .context("it was made with a key that is not in the file given as --key")
}
