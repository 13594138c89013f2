//! One machine's share of a set: a description, the entries, and a checksum.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use ovuf::set::{Entry, Parameters, Rules};
use ovuf::{PublicKey, Tag};
use tacita_core::codec::{Header, Reader, Writer};
use tacita_system::files::{self, Draft, Readers, cannot_read, ensure_absent};

use super::sorter::{self, Sorted, Sorter, TAG_LEN};
use crate::error::{Difference, Error, ErrorKind, Result};
use crate::share::Share;
use crate::{directory, labels};

const HEADER: Header = Header { kind: 0x68, version: 2 };
/// Of version 1, which lacks the length of labels at its end.
const DESCRIPTION_LEN: usize = 148;
/// The checksum absorbs so many tags at a time.
const BLOCK_LEN: usize = 1 << 12;

/// A shard that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShardFile {
    /// Where it is.
    pub path: PathBuf,
    /// How many distinct items it has.
    pub items: u64,
}

/// Shards that make up one whole set.
pub(super) struct Shards {
    /// All have its key, rules and parameters.
    pub(super) first: Shard,
    pub(super) first_path: PathBuf,
    pub(super) paths: Vec<PathBuf>,
}

/// What a shard's file says before its tags.
pub(super) struct Shard {
    pub(super) key: PublicKey,
    pub(super) rules: Rules,
    pub(super) parameters: Parameters,
    pub(super) share: Share,
    /// The fingerprint of all the items, of which this is a share.
    pub(super) input: Tag,
}

impl Shard {
    pub(super) fn write(&self, tags: &Sorted, directory: &Path) -> Result<ShardFile> {
        let total = sorter::count(tags.iter())?;
        let (mut draft, mut checksum) = (
            Draft::marked(directory, &file_name(self.share), Readers::Anyone)?,
            labels::transcript(),
        );
        let (mut block, mut tags) = (self.encode(total), tags.iter());
        while !block.is_empty() {
            checksum.absorb(labels::SHARD, &block);
            draft.write(&block)?;
            block.clear();
            for entry in tags.by_ref().take(BLOCK_LEN) {
                sorter::write_entry(&mut block, &entry?)?;
            }
        }
        let checksum = checksum.digest(labels::ID);
        draft.write(&checksum)?;
        let path = directory.join(file_name(self.share));
        // Nothing would show that one of several whole parts had gone missing.
        if self.share == Share::ALL && !ends_with(&path, &checksum).unwrap_or(false) {
            ensure_absent(&path)?;
        }
        draft.replace(&path)?;
        Ok(ShardFile { path, items: total })
    }

    fn difference(&self, other: &Self) -> Option<Difference> {
        let differences = [
            (self.key.function() != other.key.function(), Difference::Function),
            (self.key != other.key, Difference::Key),
            (self.rules != other.rules, Difference::Rules),
            (self.parameters.label_len() != other.parameters.label_len(), Difference::Labels),
            (self.parameters != other.parameters, Difference::Parameters),
            (self.share.count != other.share.count, Difference::Count),
            (self.input != other.input, Difference::Input),
        ];
        differences.into_iter().find_map(|(differs, difference)| differs.then_some(difference))
    }

    fn encode(&self, total: u64) -> Vec<u8> {
        let mut writer = Writer::new(HEADER);
        writer.bytes(&self.key.to_bytes());
        writer.bytes(&[self.rules.to_byte(), self.parameters.false_positive_bits()]);
        writer.u64(self.parameters.capacity()).u64(self.share.index).u64(self.share.count);
        let [.., high, low] = self.parameters.label_len().to_be_bytes();
        writer.bytes(&self.input.to_bytes()).u64(total).bytes(&[high, low]).finish()
    }

    /// The description, how many entries follow it, and its bytes.
    fn decode(file: &mut impl Read) -> Result<(Self, u64, Vec<u8>)> {
        let (mut bytes, mut label_len) = ([0; DESCRIPTION_LEN], [0; 2]);
        file.read_exact(&mut bytes)?;
        let (header, more) = match bytes {
            [_, 1, ..] => (Header { version: 1, ..HEADER }, &mut [][..]),
            _ => (HEADER, &mut label_len[..]),
        };
        file.read_exact(more)?;
        let description = [&bytes[..], more].concat();
        Reader::exact(&bytes, |reader| {
            reader.header(header)?;
            let (key, &[rules, bits]) = (PublicKey::from_bytes(reader.array()?)?, reader.array()?);
            let (rules, label_len) =
                (Rules::from_byte(rules)?, u16::from_be_bytes(label_len).into());
            let parameters = Parameters::new(reader.u64()?, bits)?.with_labels(label_len)?;
            let share = Share::new(reader.u64()?, reader.u64()?);
            let share = share.ok_or_else(|| Error::malformed("its number is invalid"))?;
            let input = Tag::from_bytes(*reader.array()?);
            Ok((Self { key, rules, parameters, share, input }, reader.u64()?, description))
        })
    }
}

/// Makes room for a shard. Other machines may be writing theirs there, under locks that we cannot see.
pub(super) fn prepare(directory: &Path, share: Share) -> Result<()> {
    files::create_directory(directory)?;
    files::sweep_drafts(directory, &file_name(share));
    Ok(())
}

/// The shards at or in `places`, if they make up one whole set.
pub(super) fn find_all(places: &[&Path]) -> Result<Shards> {
    let mut paths = Vec::new();
    for place in places {
        let found = directory::files_at(&[place], "shard")?;
        if found.is_empty() {
            return Err(Error::from(ErrorKind::NoShards).at(place.display()));
        }
        paths.extend(found);
    }
    let describe = |path: &Path| {
        let mut file = File::open(path).map_err(cannot_read(path))?;
        Shard::decode(&mut file).map(|(shard, ..)| shard).map_err(damaged(path))
    };
    let first_path = paths.first().ok_or(ErrorKind::NoShards)?.clone();
    let (first, mut numbers) = (describe(&first_path)?, BTreeMap::new());
    for path in &paths {
        let (shard, this, that) = (describe(path)?, path.display(), first_path.display());
        if let Some(difference) = shard.difference(&first) {
            let error = Error::from(ErrorKind::ShardsDiffer(difference));
            return Err(error.at(format_args!("{this}: it does not go with {that}")));
        }
        if let Some(twin) =
            numbers.insert(shard.share.index, path).filter(|_| first.share != Share::ALL)
        {
            let error = Error::setting(format!("it is the same shard as {}", twin.display()));
            return Err(error.at(this));
        }
    }
    let count = first.share.count;
    Err(Error::setting(match (0..count).find(|index| !numbers.contains_key(index)) {
        Some(0) => format!("shard 0/{count}, which is also {count}/{count}, is missing"),
        Some(index) => format!("shard {index}/{count} is missing"),
        None => return Ok(Shards { first, first_path, paths }),
    }))
}

pub(super) fn read_entries(path: &Path, sorter: &mut Sorter) -> Result<()> {
    let file = File::open(path).map_err(cannot_read(path))?;
    read(file, |entry| sorter.push(entry)).map_err(damaged(path))
}

pub(crate) fn read(mut file: impl Read, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
    let (shard, total, description) = Shard::decode(&mut file)?;
    let (mut checksum, each) = (labels::transcript(), TAG_LEN + shard.parameters.sealed_len());
    checksum.absorb(labels::SHARD, &description);
    for start in (0..total).step_by(BLOCK_LEN) {
        let mut block = vec![0; each * (start..total).take(BLOCK_LEN).count()];
        file.read_exact(&mut block)?;
        checksum.absorb(labels::SHARD, &block);
        block.chunks(each).filter_map(sorter::read_entry).try_for_each(&mut visit)?;
    }
    let mut end = Vec::new();
    io::copy(&mut file.take(33), &mut end)?;
    if end != checksum.digest(labels::ID) {
        return Err(Error::malformed("its checksum is wrong"));
    }
    Ok(())
}

fn file_name(share: Share) -> String {
    format!("{}-of-{}.shard", share.index, share.count)
}

fn ends_with(path: &Path, checksum: &[u8; 32]) -> io::Result<bool> {
    let (mut file, mut end) = (File::open(path)?, [0; 32]);
    file.seek(SeekFrom::End(-32))?;
    file.read_exact(&mut end).map(|()| end == *checksum)
}

fn damaged(path: &Path) -> impl FnOnce(Error) -> Error {
    |error| error.at("cannot use it as a shard, so make it again").at(path.display())
}
