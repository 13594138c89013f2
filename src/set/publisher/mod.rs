//! The commands that write a set.

mod encode;
pub(super) mod shard;
mod sorter;
mod store;
mod update;

use anyhow::{Context, Result, ensure};
use ovuf::set::{Change, Contents, Parameters, Rules};
use ovuf::{PrivateKey, PublicKey};
use tacita_core::Prg;

use self::encode::encode;
use self::shard::Shard;
use self::sorter::{Sorted, Sorter};
use self::store::Store;
pub(super) use self::update::update;
use super::items::Texts;
use super::keys;
use crate::args::set::{Destination, Merge, Publish, Rotate, Share};
use crate::output::{Report, count, note};
use crate::{files, input};

pub(super) fn publish(args: &Publish) -> Result<Report> {
    let Destination { key, out, .. } = &args.destination;
    input::ensure_one_stdin([key, &args.items.path].into_iter())?;
    let (key, rules) = (keys::newest(key)?, Rules::new(&args.normalize)?);
    if rules.hashes() && rules.rules().count() > 1 {
        note(
            "warning: clients will apply the other rules before they hash; the hex may have any case",
        );
    }
    let texts = Texts::open(&args.items.path, args.items.column.as_deref())?;
    let mut sorter = Sorter::new(out);
    let parameters = |tags: &Sorted| {
        let capacity = args.capacity.map_or_else(|| roomy_capacity(tags), Ok)?;
        anyhow::Ok(Parameters::new(capacity, args.false_positive_bits)?)
    };

    if let Some(share) = args.shard {
        files::create_directory(out)?;
        let input = encode(texts, rules, share, &key, &mut sorter)?;
        let tags = sorter.finish();
        let (key, parameters) = (key.public_key().clone(), parameters(&tags)?);
        return Shard { key, rules, parameters, share, input }.write(&tags, out);
    }
    let store = Store::create(&args.destination)?;
    encode(texts, rules, Share::ALL, &key, &mut sorter)?;
    let tags = sorter.finish();
    let set = whole_set(&store, key.public_key(), rules, parameters(&tags)?, &tags)?;
    store.commit(&set)
}

pub(super) fn merge(args: &Merge) -> Result<Report> {
    let ring = keys::ring(&args.destination.key)?;
    let (shard, paths) = shard::find_all(&args.shards)?;
    key_for(&ring, &shard.key).with_context(|| paths[0].display().to_string())?;

    let store = Store::create(&args.destination)?;
    let mut sorter = Sorter::new(&args.destination.out);
    paths.iter().try_for_each(|path| shard::read_tags(path, &mut sorter))?;
    note(format!("merging {}", count(paths.len(), "shard")));
    let set = whole_set(&store, &shard.key, shard.rules, shard.parameters, &sorter.finish())?;
    store.commit(&set)
}

pub(super) fn rotate(args: &Rotate, rng: &mut Prg) -> Result<Report> {
    // Fail now, and not after the work, if the new key would have no ring to join.
    keys::ring(&args.existing.key)?;
    let (store, old) = Store::open(&args.existing)?;
    let texts = Texts::open(&args.items.path, args.items.column.as_deref())?;
    let (key, mut sorter) = (PrivateKey::generate(rng), Sorter::new(&args.existing.set));
    encode(texts, old.rules, Share::ALL, &key, &mut sorter)?;

    let tags = sorter.finish();
    let capacity = match args.capacity {
        Some(capacity) => capacity,
        None => roomy_capacity(&tags)?.max(old.parameters.capacity()),
    };
    let parameters = Parameters::new(capacity, old.parameters.false_positive_bits())?;
    let set = whole_set(&store, key.public_key(), old.rules, parameters, &tags)?;
    // The ring comes first, so that no set ever names a key that is lost.
    keys::append(&args.existing.key, &key)?;
    let report = store.commit(&set)?;
    note(format!(
        "the new key is the last line of {}: copy the file to each query server, and delete the old \
         line once no set uses it",
        args.existing.key.display()
    ));
    Ok(report)
}

fn whole_set(
    store: &Store,
    key: &PublicKey,
    rules: Rules,
    parameters: Parameters,
    tags: &Sorted,
) -> Result<Contents> {
    if let Some(old) = store.current() {
        ensure!(
            old.segments.is_empty() || tags.iter().next().is_some(),
            "there are no items, so the set is left as it is: `set update --remove` can empty it"
        );
        if old.rules != rules
            || old.parameters.false_positive_bits() != parameters.false_positive_bits()
        {
            note("warning: the set had other --normalize rules or --false-positive-bits until now");
        }
    }
    let mut set = Contents::new(store.name(), key, rules, parameters);
    set.segments.extend(store.write(Change::Add, parameters, || tags.shortened(parameters))?);
    Ok(set)
}

fn roomy_capacity(tags: &Sorted) -> Result<u64> {
    Ok((2 * sorter::count(tags.iter())?).clamp(1, Parameters::MAX_CAPACITY))
}

fn key_for<'a>(ring: &'a [PrivateKey], public: &PublicKey) -> Result<&'a PrivateKey> {
    (ring.iter().find(|key| key.public_key() == public))
        .context("it was made with a key that is not in the file given as --key")
}
