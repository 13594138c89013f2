//! Answering for one table.

use alloc::vec;
use alloc::vec::Vec;

use ovuf::set::Source;
use tacita_core::Prg;
use tacita_core::rand_core::CryptoRng;
use tacita_pir::{Audit, Block, Request};

use super::blocks::{Blocks, Read};
use super::offer::Offer;
use crate::error::{Error, ErrorKind, Result};
use crate::share::Share;

/// A table's blocks, in memory. It holds no secret, so any mirror of a set can have one.
#[derive(Debug)]
pub struct Responder {
    pub(crate) offer: Offer,
    pub(crate) blocks: Vec<Block>,
}

impl Responder {
    /// Builds the blocks from the segment's files, and audits the table's file against them.
    ///
    /// # Errors
    /// [`ErrorKind::Table`] if the table was made from other data, [`ErrorKind::Set`], or the source's.
    pub fn load(
        offer: &Offer,
        files: &(impl Source<Error: Into<Error>> + Sync),
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Self> {
        let read = |file: &str, offset, buffer: &mut [u8]| {
            files.read(file, offset, buffer).map_err(Into::into)
        };
        Self::load_share(offer, Share::ALL, &read, &mut Prg::from_rng(rng))
    }

    /// From only some of the blocks, just their masks can be audited.
    pub(crate) fn load_share(
        offer: &Offer,
        share: Share,
        read: &Read<'_>,
        prg: &mut Prg,
    ) -> Result<Self> {
        let ((name, _), mut file) = (offer.file(), vec![0; offer.shape.table_len()]);
        for (part, offset) in file.chunks_mut(1 << 18).zip((0..).step_by(1 << 18)) {
            read(&name, offset, part)?;
        }
        let mut audit = Audit::new(&offer.read(&file)?, prg);
        let source = Blocks::new(&offer.segment, offer.shape, read)?;
        let blocks: Vec<_> = source.build(share.of(offer.shape.blocks()))?.collect();
        blocks.iter().try_for_each(|block| audit.add(block))?;
        if blocks.len() == offer.shape.blocks() {
            audit.finish()?;
        }
        Ok(Self { offer: offer.clone(), blocks })
    }

    /// The reply to the request of an [`Opening`](crate::machine::Opening) for this table.
    ///
    /// # Errors
    /// [`ErrorKind::TurnedAway`] if it is no such request.
    pub fn answer(&self, message: &[u8]) -> Result<Vec<u8>> {
        self.answer_to(&self.read(message)?)
    }

    pub(crate) fn answer_to(&self, request: &Request) -> Result<Vec<u8>> {
        request.answer(&self.blocks).map_err(bad_request)
    }

    pub(crate) fn read(&self, message: &[u8]) -> Result<Request> {
        Request::from_bytes(self.offer.shape, self.offer.id(), message).map_err(bad_request)
    }
}

fn bad_request(cause: tacita_pir::Error) -> Error {
    Error::caused(ErrorKind::TurnedAway(crate::Refusal::BadRequest), cause)
}
