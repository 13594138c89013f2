//! Giving a set's large segments their tables, on this machine or from the parts that others have made.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ovuf::set::{Contents, Segment};
use tacita_pir::{Draft, Table};
use tacita_system::files::{self, Readers};

use crate::directory::{self, Directory};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Event, Observer, Task};
use crate::set::split_file_name;
use crate::share::Share;
use crate::system;
use crate::tables::{self, Blocks, Offer};

const EXTENSION: &str = "blocks";

/// Where new tables come from.
#[derive(Clone, Debug, Default)]
pub(super) enum Tables {
    #[default]
    Here,
    /// These files and directories, for the segments that they have parts of.
    Parts(Vec<PathBuf>),
    Nowhere,
}

pub(super) struct Tabulator<'a> {
    pub(super) files: &'a Directory,
    pub(super) observer: &'a Observer,
}

/// Prepares one machine's share of each table that the set in the directory `set` lacks. Returns the files that
/// it has written into `out`, for [`Publisher::tables_from`](super::Publisher::tables_from).
///
/// It needs no key. A table has a block for each 4 KiB of a row, so a small one leaves some shares no file.
///
/// # Errors
/// [`ErrorKind::NoSet`], [`ErrorKind::Setting`] if it lacks no table, or if a file cannot be read or written.
pub fn prepare_tables(
    set: impl AsRef<Path>,
    share: Share,
    out: impl AsRef<Path>,
    on_event: impl Fn(Event<'_>) + Send + Sync + 'static,
) -> Result<Vec<PathBuf>> {
    let (files, observer) = (&Directory::new(set.as_ref()), &Observer::new(Arc::new(on_event)));
    Tabulator { files, observer }.write_parts(share, out.as_ref())
}

impl Tabulator<'_> {
    /// The same set with its tables. One that is there already, or in the version before, is kept if it is whole.
    pub(super) fn complete(
        &self,
        set: &Contents,
        before: Option<&Contents>,
        from: &Tables,
    ) -> Result<Contents> {
        let mut parts = match from {
            Tables::Parts(places) => directory::files_at(places, EXTENSION)?,
            _ => Vec::new(),
        };
        let is_of_the_set =
            |path: &PathBuf| set.segments().iter().any(|segment| is_part_of(path, segment));
        if matches!(from, Tables::Parts(_)) && !parts.iter().any(is_of_the_set) {
            return Err(Error::setting(
                "none of the parts was prepared for a segment of this version",
            ));
        }
        let known: Vec<_> = [set].into_iter().chain(before).flat_map(Offer::all).collect();
        let mut segments = Vec::new();
        for segment in set.segments() {
            let own: Vec<_> = parts.extract_if(.., |path| is_part_of(path, segment)).collect();
            let offer = known.iter().find(|offer| offer.segment.data_file() == segment.data_file());
            segments.push(match offer {
                Some(offer) if self.is_whole(offer) => {
                    segment.with_table(offer.shape.blocks(), *offer.id())?
                }
                _ if !own.is_empty() => self.join(segment, &own)?,
                _ if matches!(from, Tables::Nowhere) && segment.table().is_none() => {
                    segment.clone()
                }
                _ => match self.draft(segment, Share::ALL)? {
                    Some(draft) => self.store(tables::finish(segment, draft)?)?,
                    None => segment.clone(),
                },
            });
        }
        let mut set = set.clone();
        set.clear();
        set.append(&segments)?;
        Ok(set)
    }

    fn write_parts(&self, share: Share, out: &Path) -> Result<Vec<PathBuf>> {
        let set = directory::read_contents(self.files.path())?;
        let lacks_one = |segment: &&Segment| segment.rows().is_some() && segment.table().is_none();
        let lacking: Vec<_> = set.segments().iter().filter(lacks_one).collect();
        if lacking.is_empty() {
            return Err(Error::setting("it lacks no table").at(self.files.path().display()));
        }
        files::create_directory(out)?;
        let mut written = Vec::new();
        for segment in lacking {
            let draft =
                self.draft(segment, share)?.filter(|d| !share.of(d.shape().blocks()).is_empty());
            let Some(draft) = draft else { continue };
            let ending = format!("{}-of-{}.{EXTENSION}", share.index, share.count);
            let path = out.join(segment.data_file().0).with_extension(ending);
            files::replace(&path, &draft.to_bytes(), Readers::Anyone)?;
            written.push(path);
        }
        Ok(written)
    }

    fn draft(&self, segment: &Segment, share: Share) -> Result<Option<Draft>> {
        let files = self.files.reader();
        let read = |file: &str, offset, buffer: &mut [u8]| {
            self.observer.go_on().and_then(|()| files(file, offset, buffer))
        };
        let Some(blocks) = Blocks::measure(segment, &read)? else { return Ok(None) };
        let total = share.of(blocks.shape.blocks()).len() as u64;
        let progress = self.observer.begin(Task::Prepare, 0, Some(total));
        blocks.draft(share, &|done| progress.reach(done)).map(Some)
    }

    /// Parts have no checksum. The audit finds more than one would, and nothing is signed that it refuses.
    fn join(&self, segment: &Segment, paths: &[PathBuf]) -> Result<Segment> {
        let mut whole = None::<Draft>;
        for path in paths {
            let part = Draft::from_bytes(&files::read(path, Draft::MAX_LEN)?);
            let joined = part
                .and_then(|part| whole.get_or_insert_with(|| Draft::new(part.shape())).join(part));
            joined.map_err(|error| Error::malformed(error).at(path.display()))?;
        }
        let unfit = |error| {
            Error::malformed(error).at("the parts do not make a table, so prepare them again")
        };
        let (segment, file) =
            tables::finish(segment, whole.ok_or(ErrorKind::OutOfTurn)?).map_err(unfit)?;
        let offer = Offer::of(&segment).ok_or(ErrorKind::OutOfTurn)?;
        let progress = self.observer.begin(Task::Audit, 0, Some(offer.shape.blocks() as u64));
        let (table, read, prg) = (offer.read(&file)?, self.files.reader(), &mut system::rng()?);
        let blocks = Blocks::new(&segment, offer.shape, &read).map_err(unfit)?;
        blocks.audit(&table, prg, &|done| progress.reach(done)).map_err(unfit)?;
        self.store((segment.clone(), file))
    }

    fn store(&self, (segment, file): (Segment, Vec<u8>)) -> Result<Segment> {
        let (name, _) = Offer::of(&segment).ok_or(ErrorKind::OutOfTurn)?.file();
        files::replace(&self.files.path().join(name), &file, Readers::Anyone)?;
        Ok(segment)
    }

    fn is_whole(&self, offer: &Offer) -> bool {
        let file = files::read(&self.files.path().join(offer.file().0), offer.shape.table_len());
        file.is_ok_and(|file| Table::id_of(&file) == *offer.id())
    }
}

fn is_part_of(path: &Path, segment: &Segment) -> bool {
    let name = path.file_name().and_then(|name| split_file_name(name.to_str()?));
    name.is_some_and(|(id, _)| segment.data_file().0.starts_with(id))
}
