//! One machine's share of a set: a description, the tags, and a checksum.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ovuf::set::{Parameters, Rules};
use ovuf::{PublicKey, Tag};
use serde_json::json;
use tacita_core::codec::{Header, Reader, Writer};

use super::sorter::{self, Sorted, Sorter};
use crate::args::set::Share;
use crate::files::{self, Draft, Readers, cannot_read, ensure_absent};
use crate::output::{Report, count, note};
use crate::set::labels;

const HEADER: Header = Header { kind: 0x68, version: 1 };
const DESCRIPTION_LEN: usize = 148;
/// The checksum absorbs so many tags at a time.
const BLOCK_LEN: usize = 1 << 12;

#[derive(PartialEq)]
pub(super) struct Shard {
    pub(super) key: PublicKey,
    pub(super) rules: Rules,
    pub(super) parameters: Parameters,
    pub(super) share: Share,
    /// The fingerprint of all the items, of which this is a share.
    pub(super) input: Tag,
}

impl Shard {
    pub(super) fn write(&self, tags: &Sorted, directory: &Path) -> Result<Report> {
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
            for tag in tags.by_ref().take(BLOCK_LEN) {
                block.extend(tag?.to_bytes());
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
        note(format!("wrote {} to {}", count(total, "item"), path.display()));
        Ok(Report::done(json!({ "shard": path.to_string_lossy(), "items": total })))
    }

    fn encode(&self, total: u64) -> Vec<u8> {
        let mut writer = Writer::new(HEADER);
        writer.bytes(&self.key.to_bytes());
        writer.bytes(&[self.rules.to_byte(), self.parameters.false_positive_bits()]);
        writer.u64(self.parameters.capacity()).u64(self.share.index).u64(self.share.count);
        writer.bytes(&self.input.to_bytes()).u64(total).finish()
    }

    /// The description, and how many tags follow it.
    fn decode(file: &mut impl Read) -> Result<(Self, u64)> {
        let mut bytes = [0; DESCRIPTION_LEN];
        file.read_exact(&mut bytes)?;
        Reader::exact(&bytes, |reader| {
            reader.header(HEADER)?;
            let (key, &[rules, bits]) = (PublicKey::from_bytes(reader.array()?)?, reader.array()?);
            let (rules, parameters) =
                (Rules::from_byte(rules)?, Parameters::new(reader.u64()?, bits)?);
            let share =
                Share::new(reader.u64()?, reader.u64()?).context("its number is invalid")?;
            let input = Tag::from_bytes(*reader.array()?);
            Ok((Self { key, rules, parameters, share, input }, reader.u64()?))
        })
    }
}

/// Makes room for a shard. Other machines may be writing theirs there, under locks that we cannot see.
pub(super) fn prepare(directory: &Path, share: Share) -> Result<()> {
    files::create_directory(directory)?;
    files::sweep_drafts(directory, &file_name(share));
    Ok(())
}

/// The shards at or in `places`, with the first one's description, if they make up one whole set.
pub(super) fn find_all(places: &[PathBuf]) -> Result<(Shard, Vec<PathBuf>)> {
    let mut paths = Vec::new();
    for place in places {
        paths.extend(files_at(place)?);
    }
    let describe = |path: &Path| {
        let mut file = File::open(path).with_context(|| cannot_read(path))?;
        Shard::decode(&mut file).map(|(shard, _)| shard).with_context(|| damaged(path))
    };
    let (first, mut numbers) = (describe(&paths[0])?, BTreeMap::new());
    for path in &paths {
        let (shard, this, that) = (describe(path)?, path.display(), paths[0].display());
        let differences = [
            (shard.key != first.key, "key"),
            (shard.rules != first.rules, "--normalize"),
            (shard.parameters != first.parameters, "--capacity or --false-positive-bits"),
            (shard.share.count != first.share.count, "number of shards"),
            (
                shard.input != first.input,
                "file of items (for files that are split already, use 1/1)",
            ),
        ];
        if let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) {
            bail!("{this}: it does not go with {that}: it was made with another {what}");
        }
        if let Some(twin) =
            numbers.insert(shard.share.index, path).filter(|_| first.share != Share::ALL)
        {
            bail!("{this}: it is the same shard as {}", twin.display());
        }
    }
    match (first.share.count, (0..first.share.count).find(|index| !numbers.contains_key(index))) {
        (count, Some(0)) => bail!("shard 0/{count}, which is also {count}/{count}, is missing"),
        (count, Some(index)) => bail!("shard {index}/{count} is missing"),
        (_, None) => Ok((first, paths)),
    }
}

pub(super) fn read_tags(path: &Path, sorter: &mut Sorter) -> Result<()> {
    let file = File::open(path).with_context(|| cannot_read(path))?;
    read(file, |tag| sorter.push(tag)).with_context(|| damaged(path))
}

pub(crate) fn read(mut file: impl Read, mut visit: impl FnMut(Tag) -> Result<()>) -> Result<()> {
    let (shard, total) = Shard::decode(&mut file)?;
    let mut checksum = labels::transcript();
    checksum.absorb(labels::SHARD, &shard.encode(total));
    for start in (0..total).step_by(BLOCK_LEN) {
        let mut block: Vec<_> = (start..total).take(BLOCK_LEN).map(|_| [0; 16]).collect();
        file.read_exact(block.as_flattened_mut())?;
        checksum.absorb(labels::SHARD, block.as_flattened());
        block.into_iter().map(Tag::from_bytes).try_for_each(&mut visit)?;
    }
    let mut end = Vec::new();
    io::copy(&mut file.take(33), &mut end)?;
    ensure!(end == checksum.digest(labels::ID), "its checksum is wrong");
    Ok(())
}

/// At least one.
fn files_at(place: &Path) -> Result<Vec<PathBuf>> {
    if !place.is_dir() {
        return Ok(vec![place.into()]);
    }
    let entries = fs::read_dir(place).and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.with_context(|| cannot_read(place))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "shard"));
    paths.sort();
    ensure!(
        !paths.is_empty(),
        "{}: it holds no shard: did `publish --shard` finish?",
        place.display()
    );
    Ok(paths)
}

fn file_name(share: Share) -> String {
    format!("{}-of-{}.shard", share.index, share.count)
}

fn ends_with(path: &Path, checksum: &[u8; 32]) -> io::Result<bool> {
    let (mut file, mut end) = (File::open(path)?, [0; 32]);
    file.seek(SeekFrom::End(-32))?;
    file.read_exact(&mut end).map(|()| end == *checksum)
}

fn damaged(path: &Path) -> String {
    format!("{}: cannot use it as a shard, so make it again", path.display())
}
