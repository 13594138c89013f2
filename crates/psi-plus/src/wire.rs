//! The four messages of Figure 8: A, P, (h, K) and s′.

use alloc::vec::Vec;
use core::fmt;

use tacita_core::codec::{Header, Reader, Writer};
use tacita_core::ct::{self, Block};

use crate::key_agreement::SenderMessage;

use crate::{Error, MAX_RECEIVER_ITEMS, MAX_SENDER_ITEMS};

const OFFER: Header = Header { kind: 0x20, version: 1 };
const REQUEST: Header = Header { kind: 0x21, version: 1 };
const TABLE: Header = Header { kind: 0x22, version: 1 };
const PROOF: Header = Header { kind: 0x23, version: 1 };

/// 128 bits: a tag, a pad, or the secret s.
pub(crate) type Half = [u64; 2];

/// The first message, from the sender: a point on curve25519 and one on its twist. 66 bytes.
#[derive(Clone, Debug)]
pub struct Offer(pub(crate) SenderMessage);

/// The second message, from the receiver: a polynomial. 6 bytes, and 32 per padded item.
#[derive(Clone, Debug)]
pub struct Request {
    /// Constant term first.
    pub(crate) coefficients: Vec<Block>,
}

/// The third message, from the sender: its secret, hidden once under each item. 38 bytes, and 32
/// per padded item.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) commitment: Block,
    /// A tag and the padded secret, in strictly rising order of tag.
    pub(crate) entries: Vec<Block>,
}

/// The last message, from the receiver: the sender's secret, or zero. 18 bytes.
#[derive(Clone)]
pub struct Proof(pub(crate) Half);

impl Offer {
    /// Decodes an offer.
    ///
    /// # Errors
    /// [`Error::Malformed`] or [`Error::InvalidPoint`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Reader::exact(bytes, |r| {
            r.header(OFFER)?;
            SenderMessage::new(*r.array()?, *r.array()?).map(Self).ok_or(Error::InvalidPoint)
        })
    }

    /// Encodes the offer.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        Writer::new(OFFER).bytes(&self.0.curve).bytes(&self.0.twist).finish()
    }
}

impl Request {
    /// Decodes a request of at most `max_items`, and never more than [`MAX_RECEIVER_ITEMS`].
    ///
    /// # Errors
    /// [`Error::Malformed`].
    pub fn from_bytes(bytes: &[u8], max_items: usize) -> Result<Self, Error> {
        Reader::exact(bytes, |r| {
            r.header(REQUEST)?;
            Ok(Self { coefficients: read_blocks(r, max_items.min(MAX_RECEIVER_ITEMS))? })
        })
    }

    /// A request that matches nothing, of the size that `encoded_len` bytes would hold.
    ///
    /// A sender that must not show whether a request was malformed can answer this one in its place,
    /// with the same work. The limits are those of [`Self::from_bytes`].
    #[must_use]
    pub fn stand_in(encoded_len: usize, max_items: usize) -> Self {
        let count = (encoded_len / 32).min(max_items).min(MAX_RECEIVER_ITEMS);
        Self { coefficients: alloc::vec![[0; 4]; count] }
    }

    /// Encodes the request.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        write_blocks(&mut Writer::new(REQUEST), &self.coefficients)
    }

    /// The padded size of the receiver's set. One that cheats can fit somewhat more items, as the
    /// [crate's documentation](crate) says.
    #[must_use]
    pub fn padded_set_size(&self) -> usize {
        self.coefficients.len()
    }
}

impl Table {
    /// Decodes a table of at most `max_items`, and never more than [`MAX_SENDER_ITEMS`].
    ///
    /// # Errors
    /// [`Error::Malformed`] or [`Error::UnsortedTable`].
    pub fn from_bytes(bytes: &[u8], max_items: usize) -> Result<Self, Error> {
        Reader::exact(bytes, |r| {
            r.header(TABLE)?;
            let commitment = ct::to_block(r.array()?);
            let entries = read_blocks(r, max_items.min(MAX_SENDER_ITEMS))?;
            if !entries.is_sorted_by(|a, b| a[..2] < b[..2]) {
                return Err(Error::UnsortedTable);
            }
            Ok(Self { commitment, entries })
        })
    }

    /// Encodes the table.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        write_blocks(Writer::new(TABLE).bytes(&ct::to_bytes(&self.commitment)), &self.entries)
    }

    /// The padded size of the sender's set.
    #[must_use]
    pub fn padded_set_size(&self) -> usize {
        self.entries.len()
    }
}

impl Proof {
    /// Decodes a proof.
    ///
    /// # Errors
    /// [`Error::Malformed`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Reader::exact(bytes, |r| {
            r.header(PROOF)?;
            Ok(Self([*r.array()?, *r.array()?].map(u64::from_be_bytes)))
        })
    }

    /// Encodes the proof.
    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        Writer::new(PROOF).bytes(self.0.map(u64::to_be_bytes).as_flattened()).finish()
    }
}

// Whoever holds a proof can finish the run, so it stays out of logs.
impl fmt::Debug for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Proof(..)")
    }
}

fn read_blocks(reader: &mut Reader<'_>, limit: usize) -> Result<Vec<Block>, Error> {
    let count = reader.count(limit)?;
    Ok(reader.arrays(count)?.iter().map(ct::to_block).collect())
}

fn write_blocks(writer: &mut Writer, blocks: &[Block]) -> Vec<u8> {
    writer.count(blocks.len());
    for block in blocks {
        writer.bytes(&ct::to_bytes(block));
    }
    writer.finish()
}
