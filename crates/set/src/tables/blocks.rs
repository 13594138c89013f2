//! From a segment's files to the blocks of its table, on all threads and in bounded memory.

use alloc::vec::Vec;
use core::ops::Range;

use ovuf::set::{Rows, Segment, Source};
use tacita_core::Prg;
use tacita_kernels::spread;
use tacita_pir::{Audit, Block, Cells, Draft, Shape, Table};

use crate::error::{Error, Result};
use crate::share::Share;

/// Each pass over the segment fills as many blocks as fit in this, and at least one.
const MEMORY: usize = 208 << 20;
/// About so many bytes of rows are read at once.
const WAVE_LEN: usize = 8 << 20;

/// [`Source::read`], for any source.
pub(crate) type Read<'a> = dyn Fn(&str, u64, &mut [u8]) -> Result<()> + Sync + 'a;

pub(crate) struct Blocks<'a> {
    rows: Rows<'a>,
    pub(crate) shape: Shape,
    files: Files<'a>,
}

struct Files<'a>(&'a Read<'a>);

impl<'a> Blocks<'a> {
    /// For a table whose shape is known.
    pub(crate) fn new(segment: &'a Segment, shape: Shape, read: &'a Read<'a>) -> Result<Self> {
        let rows = segment.rows().filter(|rows| rows.bits() == shape.row_bits());
        Ok(Self { rows: rows.ok_or(tacita_pir::Error::OtherTable)?, shape, files: Files(read) })
    }

    /// Reads the segment to find its longest row. `None` if it can have no table.
    pub(crate) fn measure(segment: &'a Segment, read: &'a Read<'a>) -> Result<Option<Self>> {
        let Some(rows) = segment.rows() else { return Ok(None) };
        let files = Files(read);
        let longest = |group| rows.read(group, &files).map(|rows| rows.iter().map(Vec::len).max());
        let mut len = 0;
        for longest in spread::map(0..rows.groups(), longest) {
            len = len.max(longest?.unwrap_or(0));
        }
        let shape = Shape::new(rows.bits(), len.div_ceil(Shape::BLOCK_LEN));
        Ok(shape.ok().filter(|shape| shape.blocks() <= rows.max_blocks()).map(|shape| Self {
            rows,
            shape,
            files,
        }))
    }

    /// Commits to one share of the blocks. `progress` hears how many of them are done.
    pub(crate) fn draft(&self, share: Share, progress: &dyn Fn(u64)) -> Result<Draft> {
        let mut draft = Draft::new(self.shape);
        self.each(share.of(self.shape.blocks()), &mut |block| draft.add(block), progress)?;
        Ok(draft)
    }

    /// Confirms that the table was made from the segment.
    pub(crate) fn audit(&self, table: &Table, prg: &mut Prg, progress: &dyn Fn(u64)) -> Result<()> {
        let mut audit = Audit::new(table, prg);
        self.each(0..self.shape.blocks(), &mut |block| audit.add(block), progress)?;
        Ok(audit.finish()?)
    }

    /// These blocks, from one pass over the segment. Each is prepared as it is taken.
    pub(crate) fn build(&self, numbers: Range<usize>) -> Result<impl Iterator<Item = Block>> {
        let cells = spread::map(numbers, |number| Cells::new(self.shape, number));
        let mut cells = cells.into_iter().collect::<Result<Vec<_>, _>>()?;
        let groups = if cells.is_empty() { 0 } else { self.rows.groups() };
        let rows_each = self.shape.rows() / self.rows.groups();
        let wave = WAVE_LEN.div_ceil(rows_each * self.shape.row_len());
        for first in (0..groups).step_by(wave) {
            let mut rows = Vec::new();
            for group in spread::map((first..groups).take(wave), |g| self.rows.read(g, &self.files))
            {
                rows.append(&mut group?);
            }
            let fill = |cells: &mut Cells| {
                (first * rows_each..)
                    .zip(&rows)
                    .try_for_each(|(row, bytes)| cells.set_row(row, bytes))
            };
            spread::map(&mut cells, fill).into_iter().collect::<Result<(), _>>()?;
        }
        Ok(cells.into_iter().map(Cells::prepare))
    }

    fn each(
        &self,
        numbers: Range<usize>,
        visit: &mut dyn FnMut(&Block) -> Result<(), tacita_pir::Error>,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let at_once = (MEMORY / self.shape.block_memory()).max(1);
        for first in numbers.clone().step_by(at_once) {
            for block in self.build(first..numbers.end.min(first + at_once))? {
                visit(&block)?;
                progress((block.number() + 1 - numbers.start) as u64);
            }
        }
        Ok(())
    }
}

impl Source for Files<'_> {
    type Error = Error;

    fn read(&self, file: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.0(file, offset, buffer)
    }
}
