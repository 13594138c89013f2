//! Writing a set as a directory of static files, and each later version of it.

mod changes;
mod encode;
mod settings;
pub(crate) mod shard;
mod sorter;
mod spool;
mod store;
mod tabulate;
mod texts;
mod update;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ovuf::set::{Contents, Manifest, Rules};
use ovuf::{Function, PrivateKey};

use self::encode::{Encoder, Input};
use self::settings::Settings;
pub use self::shard::ShardFile;
use self::shard::{Shard, Shards};
use self::sorter::{Sorted, Sorter};
use self::store::Store;
use self::tabulate::Tables;
pub use self::tabulate::prepare_tables;
pub use self::texts::{Fallible, Labelled, Texts};
pub use self::update::{Update, Updated};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, Observer};
use crate::keys::{KeyRing, OpenRing};
use crate::purpose::{Purpose, Region};
pub use crate::share::Share;
use crate::system;

/// Writes versions of one set into its directory, which any static web server can then host.
///
/// It streams its texts on rayon's threads, in about 400 MB of memory and 16 bytes of temporary space for
/// each item, and more for labels. If it fails or is killed, the earlier version stays whole. Two writers take turns.
///
/// A new version keeps each setting of the last unless it is given another. An [update](Self::update)
/// heeds only [`expires_after`](Self::expires_after), [`region`](Self::region) and where tables come from.
///
/// # Security
/// Keep the directory, and never restore an older copy: to a client, a set that goes back is cheating.
///
/// ```
/// use tacita_set::publisher::Publisher;
/// use tacita_set::{Rule, Rules};
///
/// # let home = tempfile::tempdir()?;
/// # let directory = home.path().join("trees");
/// # let key_file = tacita_set::keys::generate(home.path().join("key"))?.ring;
/// let trees = Publisher::new(key_file, directory).rules(Rules::new(&[Rule::Lowercase])?);
/// assert_eq!(trees.publish(["Ash", "Elm"].iter())?.epoch(), 1);
///
/// let updated = trees.update()?.add(["ash", "oak"].iter())?.remove(["ELM"].iter())?.commit()?;
/// assert_eq!((updated.manifest.epoch(), updated.added, updated.removed), (2, 1, 1));
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Publisher {
    key_file: PathBuf,
    directory: PathBuf,
    ring: Option<KeyRing>,
    settings: Settings,
    observer: Observer,
}

impl Publisher {
    /// `key_file` is the first of [the three](crate::keys::generate), and is read for each version. Except
    /// for a [shard](Self::shard), the signing key must be beside it.
    pub fn new(key_file: impl Into<PathBuf>, directory: impl Into<PathBuf>) -> Self {
        Self {
            key_file: key_file.into(),
            directory: directory.into(),
            ring: None,
            settings: Settings::default(),
            observer: Observer::default(),
        }
    }

    /// Uses these keys in place of those in the key file, for a caller that keeps them elsewhere. It
    /// cannot then [rotate](Self::rotate), which adds a key to the file.
    pub fn ring(self, ring: KeyRing) -> Self {
        Self { ring: Some(ring), ..self }
    }

    /// What tells this set from the publisher's others. At first it is the directory's name.
    pub fn name(mut self, name: &str) -> Self {
        self.settings.name = Some(name.into());
        self
    }

    /// How a text becomes an item, for the publisher and its clients alike. At first, as it is.
    pub fn rules(mut self, rules: Rules) -> Self {
        self.settings.rules = Some(rules);
        self
    }

    /// The most items that updates can bring the set to. Unless it is given, it grows to twice the items.
    pub fn capacity(mut self, items: u64) -> Self {
        self.settings.capacity = Some(items);
        self
    }

    /// An item that is not listed is found with a chance of 2^-`bits`. At first, 40.
    pub fn false_positive_bits(mut self, bits: u8) -> Self {
        self.settings.false_positive_bits = Some(bits);
        self
    }

    /// What turns items into tags. At first, the paper's. A set that is there takes another only from
    /// [`rotate`](Self::rotate), or with the [newest key](Self::newest_key).
    pub fn function(mut self, function: Function) -> Self {
        self.settings.function = Some(function);
        self
    }

    /// Pads each [label](Labelled) to so many bytes, and refuses a longer one. With 0, the set has none.
    ///
    /// Unless it is given, it grows to the next multiple of 16 that holds the longest. Finding that takes
    /// temporary space for all items and labels.
    pub fn label_len(mut self, bytes: usize) -> Self {
        self.settings.label_len = Some(bytes);
        self
    }

    /// Under the rule for phone numbers, reads those with no calling code as this country's. The set does not
    /// record it.
    pub fn region(mut self, region: Region) -> Self {
        self.settings.region = Some(region);
        self
    }

    /// Prepares no new table for this version, so its clients must download. The next version prepares them.
    pub fn without_tables(mut self) -> Self {
        self.settings.tables = Tables::Nowhere;
        self
    }

    /// Joins new tables from the parts in these files or directories, which [`prepare_tables`] wrote, and
    /// audits them.
    pub fn tables_from(mut self, parts: &[impl AsRef<Path>]) -> Self {
        self.settings.tables =
            Tables::Parts(parts.iter().map(|path| path.as_ref().into()).collect());
        self
    }

    /// For how long clients accept a version. At first, 90 days, and at least a second.
    pub fn expires_after(mut self, lifetime: Duration) -> Self {
        self.settings.lifetime = Some(lifetime);
        self
    }

    /// Moves the set to the ring's last key, or to that of its shards. Query servers need it first.
    pub fn newest_key(mut self) -> Self {
        self.settings.newest_key = true;
        self
    }

    /// Tells `handler` how the work is going.
    pub fn on_event(mut self, handler: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.observer.handler = Some(Arc::new(handler));
        self
    }

    /// Once the texts are read, calls `go_on` every few seconds, and last before the new version takes effect.
    /// If it fails, the work ends with that error and the earlier version stays.
    pub fn run_while(mut self, go_on: impl Fn() -> Result<()> + Send + Sync + 'static) -> Self {
        self.observer.go_on = Some(Arc::new(go_on));
        self
    }

    /// Publishes a version that holds just these texts' items.
    ///
    /// # Errors
    /// [`ErrorKind::Text`] if the rules refuse a text, [`ErrorKind::NoItems`], [`ErrorKind::OverCapacity`],
    /// [`ErrorKind::KeyMissing`], those of `texts`, or if a file cannot be read or written.
    pub fn publish(&self, mut texts: impl Texts) -> Result<Manifest> {
        self.publish_from(&mut texts)
    }

    /// Starts a version that differs from the last by a few items. Clients will download only those.
    ///
    /// # Errors
    /// [`ErrorKind::NoSet`], [`ErrorKind::KeyMissing`], or if any of the set's files is missing or damaged.
    pub fn update(&self) -> Result<Update> {
        let (ring, (store, set)) = (self.read_ring()?, self.open()?);
        Update::new(store, set, &ring, self.settings.region)
    }

    /// Publishes the set again under a new key, which it adds to the key file. Answers under the old key
    /// say nothing about this version. Clients keep their public key.
    ///
    /// Query servers need the new file before clients get the new manifest.
    ///
    /// # Errors
    /// [`ErrorKind::NoSet`], if the key file cannot take another line, or as for [`publish`](Self::publish).
    pub fn rotate(&self, mut texts: impl Texts) -> Result<Manifest> {
        self.rotate_from(&mut texts)
    }

    /// Encodes one share of the texts into a file in the directory, for [`merge`](Self::merge). Give each
    /// machine the same texts and settings, and a [capacity](Self::capacity). The ring's last key is used.
    ///
    /// # Errors
    /// [`ErrorKind::Setting`] without a capacity, or as for [`publish`](Self::publish).
    pub fn shard(&self, share: Share, mut texts: impl Texts) -> Result<ShardFile> {
        self.shard_from(share, &mut texts)
    }

    /// Publishes the shards in these files or directories, as the same tags that one run would give.
    /// The set gets their capacity.
    ///
    /// # Errors
    /// [`ErrorKind::ShardsDiffer`], [`ErrorKind::ShardsChangeSet`], if a shard is missing, repeated or
    /// damaged, or as for [`publish`](Self::publish).
    pub fn merge(&self, shards: &[impl AsRef<Path>]) -> Result<Manifest> {
        self.merge_from(&shards.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }

    fn publish_from(&self, texts: &mut dyn Texts) -> Result<Manifest> {
        let (ring, store) = (self.read_ring()?, self.create()?);
        let key = self.settings.key(&ring, store.current());
        let key = key.map_err(|error| error.at(self.directory.display()))?;
        let set = self.write_whole(&store, &key, texts)?;
        store.commit(&set)
    }

    fn rotate_from(&self, texts: &mut dyn Texts) -> Result<Manifest> {
        // The next version would be made from the ring, and so go back to the key that was retired.
        if self.ring.is_some() {
            return Err(Error::setting("a publisher with a ring of its own cannot rotate"));
        }
        let key = PrivateKey::generate(&mut system::rng()?);
        let (key_file, (store, _)) = (OpenRing::new(&self.key_file, &key)?, self.open()?);
        let key = key.for_function(self.settings.function(store.current()).unwrap_or_default())?;
        let set = store.tabulate(&self.write_whole(&store, &key, texts)?)?;
        // The ring comes first, so that no set ever names a key that is lost.
        key_file.append(&self.observer)?;
        store.commit(&set)
    }

    fn shard_from(&self, share: Share, texts: &mut dyn Texts) -> Result<ShardFile> {
        if self.settings.capacity.is_none() {
            return Err(Error::setting("a shard needs the capacity of the whole set"));
        }
        let ring = self.read_ring()?;
        shard::prepare(&self.directory, share)?;
        let (key, rules) =
            (&self.settings.key(&ring, None)?, self.settings.rules.unwrap_or_default());
        let (tags, input) = self.encode(key, rules, None, share, texts)?;
        if input.texts == 0 {
            return Err(ErrorKind::NoItems.into());
        }
        let (parameters, input) =
            (self.settings.parameters(None, &tags, input.label_len)?, input.fingerprint(key)?);
        Shard { key: key.public_key().clone(), rules, parameters, share, input }
            .write(&tags, &self.directory)
    }

    fn merge_from(&self, places: &[&Path]) -> Result<Manifest> {
        let ring = self.read_ring()?;
        let Shards { first, first_path, paths } = shard::find_all(places)?;
        ring.key_for(&first.key).map_err(|error| error.at(first_path.display()))?;

        let store = self.create()?;
        if let Some(difference) = self.settings.changed_by(&first, store.current()) {
            let error = Error::from(ErrorKind::ShardsChangeSet(difference));
            return Err(error.at(self.directory.display()));
        }
        let mut sorter = Sorter::new(&self.directory);
        paths.iter().try_for_each(|path| shard::read_entries(path, &mut sorter))?;
        self.observer.tell(Event::Merging(paths.len()));
        let entries = sorter.finish();
        self.observer.tell_conflicts(entries.conflicts()?);
        let set = store.write_whole(&first.key, first.rules, first.parameters, &entries)?;
        drop(entries);
        store.commit(&set)
    }

    fn write_whole(
        &self,
        store: &Store,
        key: &PrivateKey,
        texts: &mut dyn Texts,
    ) -> Result<Contents> {
        let rules = self.settings.rules(store.current()).unwrap_or_default();
        let (tags, input) = self.encode(key, rules, store.current(), Share::ALL, texts)?;
        let parameters = self.settings.parameters(store.current(), &tags, input.label_len)?;
        store.write_whole(key.public_key(), rules, parameters, &tags)
    }

    fn encode(
        &self,
        key: &PrivateKey,
        rules: Rules,
        old: Option<&Contents>,
        share: Share,
        texts: &mut dyn Texts,
    ) -> Result<(Sorted, Input)> {
        self.observer.tell(Event::Publishing(rules));
        let mut sorter = Sorter::new(&self.directory);
        let (region, directory, observer) =
            (self.settings.region, &*self.directory, &self.observer);
        let encoder =
            Encoder { key, rules, region, purpose: Purpose::List, share, directory, observer };
        let input = encoder.encode(texts, self.settings.label_len(old)?, &mut sorter)?;
        let entries = sorter.finish();
        observer.tell_conflicts(entries.conflicts()?);
        Ok((entries, input))
    }

    fn read_ring(&self) -> Result<KeyRing> {
        self.ring.clone().map_or_else(|| KeyRing::read(&self.key_file), Ok)
    }

    fn create(&self) -> Result<Store> {
        Store::create(&self.directory, &self.key_file, &self.settings, &self.observer)
    }

    fn open(&self) -> Result<(Store, Contents)> {
        Store::open(&self.directory, &self.key_file, &self.settings, &self.observer)
    }
}
