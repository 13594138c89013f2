//! Searching a row that was retrieved privately, in constant time.
//!
//! The publisher chooses each row's bytes, and knows the row of any guess. If one row failed to parse, or was
//! slow to, it could tell who had asked for it. So this reads every bit of any row in the same way.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::fmt;

use tacita_core::Buffer;
use tacita_core::ct::Mask;

use super::bucket::Shape;
use crate::Tag;

/// What one segment's row says of one tag, from [`Rows::search`](super::Rows::search). It is still secret.
#[derive(Clone)]
pub struct Sighting {
    pub(super) is_listed: Mask,
    /// Any bytes, if the tag is not listed.
    pub(super) sealed: Buffer,
}

/// For each segment whose rows were retrieved, by its place in the set, a sighting of each value.
pub type Retrieved = BTreeMap<usize, Vec<Sighting>>;

pub(super) fn search(shape: Shape, tag: Tag, row: &[u8]) -> Sighting {
    let (count, body) = row.split_first_chunk().unwrap_or((&[0; 4], &[]));
    let (count, wanted) = (u64::from(u32::from_be_bytes(*count)), words(shape.suffix_of(tag)));
    let step = words(1u128.unbounded_shl(shape.rice_bits));

    // A set bit adds `weight`. That stays at `step` through a gap's ones, and then halves with each bit.
    let (mut suffix, mut weight) = (0u128, step);
    let (mut read, mut bits, mut place, mut is_found) = (0u64, 0u64, [0], Mask::FALSE);
    for bit in body.iter().flat_map(|&byte| (0..8).rev().map(move |at| u64::from(byte >> at))) {
        let (is_open, is_set) = (Mask::less(&[read], &[count]), Mask::from_bit(bit));
        let (mut added, halved) = ([0; 2], words(number(weight) >> 1));
        is_set.assign(&mut added, &weight);
        suffix = suffix.wrapping_add(number(added));
        (!(is_set & Mask::equal(&weight, &step))).assign(&mut weight, &halved);

        let ends_gap = is_open & Mask::equal(&weight, &[0; 2]);
        let is_wanted = ends_gap & !is_found & Mask::equal(&words(suffix), &wanted);
        is_wanted.assign(&mut place, &[read]);
        ends_gap.assign(&mut weight, &step);
        is_found = is_found | is_wanted;
        (read, bits) = (read.wrapping_add(ends_gap.to_bit()), bits.wrapping_add(is_open.to_bit()));
    }

    let start_of = |place: u64| {
        (bits.wrapping_add(7) >> 3).wrapping_add(place.wrapping_mul(shape.sealed_len as u64))
    };
    let parses =
        Mask::equal(&[read], &[count]) & !Mask::less(&[body.len() as u64], &[start_of(count)]);
    let [place] = place;
    Sighting {
        is_listed: is_found & parses,
        sealed: slice(body, start_of(place), shape.sealed_len),
    }
}

/// `len` bytes from a secret offset. Each bit of that moves all of them, or none.
fn slice(bytes: &[u8], offset: u64, len: usize) -> Buffer {
    let mut window = Buffer::concat(&[bytes]);
    for bit in (0..bytes.len().next_power_of_two().ilog2()).rev() {
        let (moves, at) = (Mask::from_bit(offset >> bit), |at| window.get(at).map_or(0, |&b| b));
        let shifted = (0..len + (1 << bit) - 1).map(|place| {
            let mut word = [u64::from(at(place))];
            moves.assign(&mut word, &[at(place + (1 << bit)).into()]);
            word[0].to_le_bytes()[0]
        });
        window = Buffer::collect(len + (1 << bit) - 1, shifted);
    }
    Buffer::collect(len, window.iter().copied())
}

#[inline]
#[expect(clippy::cast_possible_truncation, reason = "it takes the halves")]
fn words(number: u128) -> [u64; 2] {
    [(number >> 64) as u64, number as u64]
}

#[inline]
fn number([high, low]: [u64; 2]) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

impl fmt::Debug for Sighting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sighting(..)")
    }
}

#[cfg(test)]
mod tests {
    use tacita_core::Prg;

    use super::*;

    fn found(shape: Shape, tag: Tag, row: &[u8]) -> Option<Vec<u8>> {
        let Sighting { is_listed, sealed } = search(shape, tag, row);
        is_listed.declassify().then(|| sealed.to_vec())
    }

    #[test]
    fn it_finds_just_what_was_encoded_and_nothing_in_a_row_that_is_cut_short() {
        let prg = &mut Prg::new(&[1; 32]);
        // The widest tags, gaps with no low bits, and tags that are no more than their row.
        for (tag_bits, rice_bits, sealed_len) in
            [(128, 112, 0), (61, 45, 7), (16, 0, 1), (11, 3, 6)]
        {
            let shape = Shape { tag_bits, prefix_bits: 11, rice_bits, sealed_len };
            let mut tag = || {
                let rest =
                    u128::from_le_bytes(prg.bytes()) >> 11 & !u128::MAX.unbounded_shr(tag_bits);
                Tag(5 << 117 | rest)
            };
            let mut tags: Vec<_> = (0..40).map(|_| tag()).collect();
            let others: Vec<_> = (0..40).map(|_| tag()).filter(|tag| !tags.contains(tag)).collect();
            tags.sort();
            tags.dedup();
            let sealed = &prg.bytes::<280>()[..tags.len() * sealed_len];
            let row = shape.encode(&tags, sealed);
            let padded = [&row[..], &[0; 300]].concat();
            for (at, &tag) in tags.iter().enumerate() {
                for row in [&row, &padded] {
                    assert_eq!(
                        found(shape, tag, row).unwrap(),
                        sealed[at * sealed_len..][..sealed_len]
                    );
                }
                assert_eq!(found(shape, tag, &row[..row.len() - 1]), None);
                assert_eq!(found(shape, tag, &[&[0xff], &padded[1..]].concat()), None);
            }
            assert!(others.iter().all(|&tag| found(shape, tag, &padded).is_none()));
            assert!(
                [&[][..], &[0; 64], &[0xff; 64]]
                    .iter()
                    .all(|row| found(shape, tags[0], row).is_none())
            );
        }
    }
}
