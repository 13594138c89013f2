//! Confirming that a table was made from some rows, in far less time than it takes to make it.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::{fmt, slice};

use tacita_core::Prg;
use tacita_core::rand_core::CryptoRng;

use crate::{Block, Error, Table, key, request};

/// A wrong commitment passes each random query with a chance of 2^-48.
const QUERIES: usize = 2;

/// Compares a table with blocks that the auditor has built from the rows itself, one at a time.
///
/// ```no_run
/// # fn audit(table: &tacita_pir::Table, rows: &[Vec<u8>]) -> Result<(), tacita_pir::Error> {
/// # let rng = &mut tacita_pir::rand_core::UnwrapErr(getrandom::SysRng);
/// let mut audit = tacita_pir::Audit::new(table, rng);
/// for block in tacita_pir::Block::all(table.shape(), rows)? {
///     audit.add(&block)?;
/// }
/// audit.finish()
/// # }
/// ```
#[must_use = "the commitments are checked only by `finish`"]
pub struct Audit {
    table: Table,
    vectors: Vec<Vec<i64>>,
    /// Their products with each block so far.
    products: BTreeMap<usize, Vec<Vec<i128>>>,
    prg: Prg,
}

impl Audit {
    /// Draws queries that the table's maker could not foresee.
    pub fn new(table: &Table, rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        Self::seeded(table, Prg::from_rng(rng))
    }

    fn seeded(table: &Table, mut prg: Prg) -> Self {
        let vector = |_| {
            (0..table.shape().height()).map(|_| i64::from_le_bytes(prg.bytes()) >> 16).collect()
        };
        let vectors = (0..QUERIES).map(vector).collect();
        Self { table: table.clone(), vectors, products: BTreeMap::new(), prg }
    }

    /// Compares a block's masks, and answers the queries from it.
    ///
    /// # Errors
    /// [`Error::WrongTable`], or [`Error::OtherTable`] if it has another shape.
    pub fn add(&mut self, block: &Block) -> Result<(), Error> {
        if block.shape != self.table.shape() {
            return Err(Error::OtherTable);
        }
        if self.table.masks().get(block.number) != Some(&key::expand_masks(&block.masks)) {
            return Err(Error::WrongTable);
        }
        self.products
            .insert(block.number, request::products(&self.vectors, slice::from_ref(block)));
        Ok(())
    }

    /// Checks the answers as a client would. A wrong table passes with a chance of 2^-96.
    ///
    /// # Errors
    /// [`Error::WrongTable`] or [`Error::MissingBlock`].
    pub fn finish(mut self) -> Result<(), Error> {
        let mut answers = [const { Vec::new() }; QUERIES];
        for number in 0..self.table.shape().blocks() {
            let parts = self.products.remove(&number).ok_or(Error::MissingBlock(number))?;
            answers.iter_mut().zip(parts).for_each(|(v, part)| v.extend(part));
        }
        let is_right = self.table.explains(&self.vectors, &answers, &mut self.prg);
        is_right.then_some(()).ok_or(Error::WrongTable)
    }
}

impl fmt::Debug for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Audit(..)")
    }
}
