//! The client's side of one exchange.

use alloc::vec::Vec;
use core::fmt;

use tacita_core::codec::Writer;
use tacita_core::ct::Mask;
use tacita_core::rand_core::CryptoRng;
use tacita_core::{Buffer, Prg};

use crate::key::Key;
use crate::ring::D;
use crate::wire::{self, ANSWER_ENTRY, QUERY_ENTRY};
use crate::{Error, Shape, Table};

/// A client that has asked for some rows, and waits for the answer. [The crate](crate) has an example.
#[must_use]
pub struct Query {
    table: Table,
    /// The secret and the vector u for each row.
    keys: Vec<Key>,
    vectors: Vec<Vec<i64>>,
    prg: Prg,
}

impl Query {
    /// Asks for these rows, in a time that does not depend on them. Returns the message for the server.
    ///
    /// If the answer is lost, make a new query. A row that is there twice costs as much as two.
    ///
    /// # Errors
    /// [`Error::BadBatch`] for no rows or more than [`Shape::max_batch`], or [`Error::BadRow`].
    pub fn new(
        table: &Table,
        rows: &[usize],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Vec<u8>), Error> {
        Self::seeded(table, rows, Prg::from_rng(rng))
    }

    fn seeded(table: &Table, rows: &[usize], mut prg: Prg) -> Result<(Self, Vec<u8>), Error> {
        let shape = table.shape();
        let count = u8::try_from(rows.len()).ok();
        let count = count.filter(|_| (1..=shape.max_batch()).contains(&rows.len()));
        let count = count.ok_or(Error::BadBatch)?;
        let beyond = rows.iter().fold(0, |bits, row| bits | row) >> shape.row_bits();
        // A row that the table lacks is the caller's mistake, and is never sent.
        if !Mask::equal(&[beyond as u64], &[0]).declassify() {
            return Err(Error::BadRow);
        }
        let (keys, vectors): (_, Vec<_>) =
            rows.iter().map(|&row| Key::ask(table.polynomials(), row, &mut prg)).unzip();
        let mut message = Writer::new(wire::QUERY);
        message.bytes(table.id()).bytes(&[count]);
        for &entry in vectors.iter().flatten() {
            message.bytes(&wire::from_signed::<QUERY_ENTRY>(entry.into()));
        }
        Ok((Self { table: table.clone(), keys, vectors, prg }, message.finish()))
    }

    /// The length of the server's answer. Check it before reading one into memory.
    #[must_use]
    pub fn answer_len(&self) -> usize {
        self.table.shape().answer_len(self.keys.len())
    }

    /// Checks the server's answer, and only then decrypts it. Each row has [`Shape::row_len`] bytes.
    ///
    /// # Security
    /// This is the only verdict that is safe. Nothing that the server can see may depend on what a row holds.
    ///
    /// # Errors
    /// [`Error::Malformed`] or [`Error::WrongAnswer`]. Both follow from what the server knows already.
    pub fn finish(mut self, answer: &[u8]) -> Result<Vec<Buffer>, Error> {
        let shape = self.table.shape();
        let entries = wire::read(answer, wire::ANSWER, |reader| {
            Ok(reader.arrays::<ANSWER_ENTRY>(self.keys.len() * shape.columns())?)
        })?;
        let products: Vec<Vec<_>> = entries
            .chunks(shape.columns())
            .map(|v| v.iter().map(wire::to_signed).collect())
            .collect();
        if !self.table.explains(&self.vectors, &products, &mut self.prg) {
            return Err(Error::WrongAnswer);
        }
        let decrypt = |(key, v): (&Key, &Vec<i128>)| {
            let mut row = Buffer::zeros(shape.row_len());
            let blocks = row.chunks_mut(Shape::BLOCK_LEN).zip(v.chunks(D));
            for ((bytes, v), masks) in blocks.zip(self.table.masks()) {
                key.decrypt(masks, v, bytes);
            }
            row
        };
        Ok(self.keys.iter().zip(&products).map(decrypt).collect())
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Query(..)")
    }
}
