//! The commands that write a set.

mod encode;
mod settings;
pub(super) mod shard;
mod sorter;
mod store;
mod update;

use anyhow::{Context, Result, ensure};
use ovuf::set::{Change, Contents, Parameters, Rules};
use ovuf::{PrivateKey, PublicKey};
use tacita_core::Prg;

use self::encode::encode;
use self::settings::{Settings, key_for, parameters};
use self::shard::Shard;
use self::sorter::{Sorted, Sorter};
use self::store::Store;
pub(super) use self::update::update;
use super::items::{Limits, Purpose, Texts};
use super::keys::{self, OpenRing};
use crate::args::set::{Destination, Merge, Publish, Rotate, Share};
use crate::input;
use crate::output::{Report, count, note};

pub(super) fn publish(args: &Publish) -> Result<Report> {
    let (items, destination @ Destination { key, out, .. }) = (&args.items, &args.destination);
    input::ensure_one_stdin([key, &items.path].into_iter())?;
    let ring = keys::ring(key)?;
    let texts = &mut Texts::open(&items.path, &items.format, Limits::NONE)?;
    let store = match args.shard {
        Some(share) => shard::prepare(out, share).map(|()| None)?,
        None => Some(Store::create(destination)?),
    };
    let settings = Settings { args: destination, old: store.as_ref().and_then(Store::current) };
    let (key, rules) = (settings.key(&ring)?, settings.rules()?);
    if rules.hashes() && rules.rules().count() > 1 {
        note("clients will apply the other rules before they hash; the hex may have any case");
    }

    let (share, mut sorter) = (args.shard.unwrap_or(Share::ALL), Sorter::new(out));
    let input = encode(texts, rules, Purpose::List, share, key, &mut sorter)?;
    texts.ensure_items(share == Share::ALL)?;
    let tags = sorter.finish();
    let parameters =
        parameters(args.capacity, settings.false_positive_bits(), settings.old, &tags)?;
    let Some(store) = store else {
        let key = key.public_key().clone();
        return Shard { key, rules, parameters, share, input }.write(&tags, out);
    };
    let set = whole_set(&store, key.public_key(), rules, parameters, &tags)?;
    store.commit(&set)
}

pub(super) fn merge(args: &Merge) -> Result<Report> {
    let ring = keys::ring(&args.destination.key)?;
    let (shard, paths) = shard::find_all(&args.shards)?;
    key_for(&ring, &shard.key).with_context(|| paths[0].display().to_string())?;

    let store = Store::create(&args.destination)?;
    Settings { args: &args.destination, old: store.current() }.ensure_kept_by(&shard)?;
    let mut sorter = Sorter::new(&args.destination.out);
    paths.iter().try_for_each(|path| shard::read_tags(path, &mut sorter))?;
    note(format!("merging {}", count(paths.len(), "shard")));
    let set = whole_set(&store, &shard.key, shard.rules, shard.parameters, &sorter.finish())?;
    store.commit(&set)
}

pub(super) fn rotate(args: &Rotate, rng: &mut Prg) -> Result<Report> {
    let (key, mut sorter) = (PrivateKey::generate(rng), Sorter::new(&args.existing.set));
    let key_file = OpenRing::new(&args.existing.key, &key)?;
    let (store, old) = Store::open(&args.existing)?;
    let texts = &mut Texts::open(&args.items.path, &args.items.format, Limits::NONE)?;
    encode(texts, old.rules(), Purpose::List, Share::ALL, &key, &mut sorter)?;
    texts.ensure_items(true)?;

    let tags = sorter.finish();
    let parameters =
        parameters(args.capacity, old.parameters().false_positive_bits(), Some(&old), &tags)?;
    let set = whole_set(&store, key.public_key(), old.rules(), parameters, &tags)?;
    // The ring comes first, so that no set ever names a key that is lost.
    key_file.append(&key)?;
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
    ensure!(tags.iter().next().is_some(), "there are no items, so nothing is published");
    let mut set = Contents::new(store.name(), key, rules, parameters)?;
    set.append(store.write(Change::Add, parameters, || tags.shortened(parameters))?.as_slice())?;
    Ok(set)
}
