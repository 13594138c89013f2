//! The server's side of one exchange. It holds no secret.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::codec::Writer;
use tacita_kernels::spread;

use crate::backend::{self, Limbs, WIDTH};
use crate::ring::D;
use crate::wire::{self, ANSWER_ENTRY, QUERY_ENTRY};
use crate::{Block, DecodeError, Error, Shape};

/// A client's message, as a server reads it. [The crate](crate) has an example.
pub struct Request {
    shape: Shape,
    /// u for each row.
    vectors: Vec<Vec<i64>>,
}

impl Request {
    /// Reads the message that [`Query::new`](crate::Query::new) made for the table with this shape and id.
    ///
    /// # Errors
    /// [`Error::OtherTable`], [`Error::BadBatch`] or [`Error::Malformed`].
    #[expect(clippy::cast_possible_truncation, reason = "an entry has six bytes")]
    pub fn from_bytes(shape: Shape, id: &[u8; 32], message: &[u8]) -> Result<Self, Error> {
        wire::read(message, wire::QUERY, |reader| {
            if reader.array()? != id {
                return Err(Error::OtherTable);
            }
            let count = usize::from(u8::from_be_bytes(*reader.array()?));
            if !(1..=shape.max_batch()).contains(&count) {
                return Err(Error::BadBatch);
            }
            let vectors =
                reader.arrays::<QUERY_ENTRY>(count * shape.height())?.chunks(shape.height());
            let decode = |u: &[_]| u.iter().map(|entry| wire::to_signed(entry) as i64).collect();
            Ok(Self { shape, vectors: vectors.map(decode).collect() })
        })
    }

    /// How many rows it asks for. Each costs a pass over the blocks.
    #[must_use]
    pub fn rows(&self) -> usize {
        self.vectors.len()
    }

    /// The answer from all of a table's blocks, in order. From only some, it is a part to [`join`](Self::join).
    ///
    /// # Errors
    /// [`Error::OtherTable`] if a block has another shape, or [`Error::CraftedQuery`].
    pub fn answer(&self, blocks: &[Block]) -> Result<Vec<u8>, Error> {
        if blocks.iter().any(|block| block.shape != self.shape) {
            return Err(Error::OtherTable);
        }
        let mut answer = Writer::new(wire::ANSWER);
        for &entry in products(&self.vectors, blocks).iter().flatten() {
            let bytes = wire::from_signed::<ANSWER_ENTRY>(entry);
            if wire::to_signed(&bytes) != entry {
                return Err(Error::CraftedQuery);
            }
            answer.bytes(&bytes);
        }
        Ok(answer.finish())
    }

    /// The answer, from the parts that several machines gave, in the order of their blocks.
    ///
    /// # Errors
    /// [`Error::Malformed`] if they do not add up to one.
    pub fn join(&self, parts: &[impl AsRef<[u8]>]) -> Result<Vec<u8>, Error> {
        let mut products = vec![Vec::new(); self.rows()];
        for part in parts {
            wire::read(part.as_ref(), wire::ANSWER, |reader| {
                let block = D * ANSWER_ENTRY;
                let len = part.as_ref().len() / (self.rows() * block) * block;
                products
                    .iter_mut()
                    .try_for_each(|v| reader.bytes(len).map(|bytes| v.extend(bytes)))?;
                Ok(())
            })?;
        }
        let answer = Writer::new(wire::ANSWER).bytes(&products.concat()).finish();
        let is_whole = answer.len() == self.shape.answer_len(self.rows());
        is_whole.then_some(answer).ok_or(DecodeError::InvalidField("number of blocks").into())
    }
}

/// u·M over the integers, for each u. All of them pass over a strip while it is in the cache.
pub(crate) fn products(vectors: &[Vec<i64>], blocks: &[Block]) -> Vec<Vec<i128>> {
    let limbs: Vec<Vec<Limbs>> =
        vectors.iter().map(|u| u.as_chunks().0.iter().map(Limbs::new).collect()).collect();
    let strips = spread::map(blocks.iter().flat_map(Block::strips), |strip| -> Vec<_> {
        let product = |u: &Vec<Limbs>| {
            let (choice, key) = u.split_at(strip.cells.len());
            let mut sums = backend::product(strip.cells, choice);
            let [low, high] = strip.key.map(|plane| backend::product(plane, key));
            for (sum, (low, high)) in sums.iter_mut().zip(low.into_iter().zip(high)) {
                *sum += low + (high << 16);
            }
            sums
        };
        limbs.iter().map(product).collect()
    });
    let mut products = vec![Vec::with_capacity(strips.len() * WIDTH); vectors.len()];
    for strip in strips {
        products.iter_mut().zip(strip).for_each(|(v, sums)| v.extend(sums));
    }
    products
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("rows", &self.rows()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_that_follows_the_signs_of_a_column_is_refused() {
        let (shape, prg) = (Shape::new(11, 1).unwrap(), &mut tacita_core::Prg::new(&[1; 32]));
        let blocks = Block::all(shape, &[prg.bytes::<4096>()]).unwrap();
        // Entries of twice the limit stand in for a taller table.
        let largest = |row| i64::from(blocks[0].entry(row, 0).signum()) << 48;
        let request = Request { shape, vectors: vec![(0..shape.height()).map(largest).collect()] };
        assert_eq!(request.answer(&blocks), Err(Error::CraftedQuery));
    }
}
