//! The kinds of message and file, and the parts that they share.
//!
//! The request fixes the length of every later message, so each is read by the round that expects it.

use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::codec::{Header, Reader, Writer};

use crate::Error;
use crate::scalar::{self, Scalar};

const fn header(kind: u8) -> Header {
    Header { kind, version: 1 }
}

pub(crate) const REQUEST: Header = header(0x50);
pub(crate) const OFFER: Header = header(0x51);
pub(crate) const ANSWERS: Header = header(0x52);

pub(crate) const VOLE_CORRECTIONS: Header = header(0x53);
pub(crate) const VOLE_KEY: Header = header(0x54);
pub(crate) const VOLE_INPUTS: Header = header(0x55);

pub(crate) const PAPER_COLUMNS: Header = header(0x56);
pub(crate) const PAPER_CORRECTIONS: Header = header(0x57);
pub(crate) const PAPER_GADGETS: Header = header(0x58);
pub(crate) const PAPER_SERVER_SHARES: Header = header(0x59);
pub(crate) const PAPER_CLIENT_SHARES: Header = header(0x5a);

pub(crate) const VOPRF_ANSWERS: Header = header(0x5d);

pub(crate) const PRIVATE_KEY: Header = header(0x60);
pub(crate) const SIGNING_KEY: Header = header(0x61);
pub(crate) const VERIFYING_KEY: Header = header(0x62);
pub(crate) const MANIFEST: Header = Header { kind: 0x63, version: 2 };
pub(crate) const DATA: Header = header(0x64);
pub(crate) const INDEX: Header = header(0x65);
pub(crate) const EVIDENCE: Header = header(0x66);
pub(crate) const VOPRF_KEY: Header = header(0x6a);
pub(crate) const VOPRF_EVIDENCE: Header = header(0x6b);

/// Reads all of a message of one kind.
pub(crate) fn read<'a, T>(
    bytes: &'a [u8],
    header: Header,
    body: impl FnOnce(&mut Reader<'a>) -> Result<T, Error>,
) -> Result<T, Error> {
    Reader::exact(bytes, |reader| {
        reader.header(header)?;
        body(reader)
    })
}

pub(crate) fn read_scalars(reader: &mut Reader<'_>, count: usize) -> Result<Vec<Scalar>, Error> {
    let encoded = reader.arrays(count)?;
    let mut scalars = Vec::with_capacity(encoded.len());
    for bytes in encoded {
        scalars.push(scalar::decode(bytes)?);
    }
    Ok(scalars)
}

pub(crate) fn write_scalars(writer: &mut Writer, scalars: &[Scalar]) -> Vec<u8> {
    for scalar in scalars {
        writer.bytes(&scalar.to_bytes());
    }
    writer.finish()
}

/// A private key under its header.
pub(crate) fn secret(header: Header, key: &[u8; 32]) -> Secret<Vec<u8>> {
    Secret::new([&[header.kind, header.version][..], key].concat())
}
