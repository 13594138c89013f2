//! The kinds of message and file, and the parts that they share.

use alloc::vec::Vec;

use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use tacita_core::codec::{Header, Reader, Writer};
use tacita_kernels::spread;

use crate::ring::D;
use crate::{DecodeError, Error};

pub(crate) const QUERY: Header = Header { kind: 0x5b, version: 1 };
pub(crate) const ANSWER: Header = Header { kind: 0x5c, version: 1 };
pub(crate) const TABLE: Header = Header { kind: 0x67, version: 1 };
pub(crate) const DRAFT: Header = Header { kind: 0x6c, version: 1 };

pub(crate) const HEADER_LEN: usize = 2;
/// The bytes in an entry of a query, and in one of an answer.
pub(crate) const QUERY_ENTRY: usize = 6;
pub(crate) const ANSWER_ENTRY: usize = 10;
/// So many points make one thread's job.
pub(crate) const POINTS_PER_JOB: usize = 512;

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

/// Two's complement, with the high byte first.
#[inline]
pub(crate) fn to_signed<const N: usize>(bytes: &[u8; N]) -> i128 {
    let raw = bytes.iter().fold(0, |number, &byte| number << 8 | i128::from(byte));
    raw << (128 - 8 * N) >> (128 - 8 * N)
}

/// The inverse of [`to_signed`], for a number that fits.
#[inline]
pub(crate) fn from_signed<const N: usize>(number: i128) -> [u8; N] {
    number.to_be_bytes().last_chunk().copied().unwrap_or([0; N])
}

pub(crate) fn read_points(
    reader: &mut Reader<'_>,
    count: usize,
) -> Result<Vec<RistrettoPoint>, Error> {
    let decode = |bytes: &[[u8; 32]]| -> Vec<_> {
        bytes.iter().map_while(|&bytes| CompressedRistretto(bytes).decompress()).collect()
    };
    let points = spread::map(reader.arrays(count)?.chunks(POINTS_PER_JOB), decode).concat();
    if points.len() == count { Ok(points) } else { Err(DecodeError::InvalidField("point").into()) }
}

pub(crate) fn write_points(writer: &mut Writer, points: &[RistrettoPoint]) {
    let encode =
        |points: &[RistrettoPoint]| -> Vec<_> { points.iter().map(|p| p.compress().0).collect() };
    writer.bytes(spread::map(points.chunks(POINTS_PER_JOB), encode).concat().as_flattened());
}

/// One block's m and m′.
pub(crate) fn read_masks(reader: &mut Reader<'_>) -> Result<Vec<u32>, Error> {
    Ok(reader.arrays(2 * D)?.iter().copied().map(u32::from_be_bytes).collect())
}

pub(crate) fn write_masks(writer: &mut Writer, masks: &[u32]) {
    for mask in masks {
        writer.bytes(&mask.to_be_bytes());
    }
}
