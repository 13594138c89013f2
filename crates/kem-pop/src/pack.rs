//! Bit packing: numbers of up to 16 bits each, low bit first, with zeros to fill the last byte.
//!
//! With 12 bits it is FIPS 203's `ByteEncode` and `ByteDecode` (Algorithms 5 and 6).

use alloc::vec::Vec;

use crate::ring::Vector;

/// The bytes that `count` values take.
pub(crate) fn len(count: usize, bits: usize) -> usize {
    (count * bits).div_ceil(8)
}

/// Appends the values to `bytes`, in constant time.
pub(crate) fn write(values: &[u16], bits: usize, bytes: &mut Vec<u8>) {
    let (mut pending, mut pending_bits) = (0u64, 0);
    for &value in values {
        pending |= u64::from(value) << pending_bits;
        pending_bits += bits;
        if pending_bits >= 32 {
            bytes.extend_from_slice(pending.to_le_bytes().split_at(4).0);
            (pending, pending_bits) = (pending >> 32, pending_bits - 32);
        }
    }
    bytes.extend_from_slice(pending.to_le_bytes().split_at(pending_bits.div_ceil(8)).0);
}

/// Reads the first `count` values, in constant time. Any that lie past the end are zero.
pub(crate) fn read(bytes: &[u8], count: usize, bits: usize) -> Vector {
    let mut values = Vector::zeros(count.next_multiple_of(4));
    // One 64-bit window holds four values: they start at most 4 bits into a byte, and at 0 if they need all 64.
    for (number, four) in values.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let position = 4 * bits * number;
        let mut window = word_at(bytes, position / 8) >> (position % 8);
        for value in four {
            let [low, high, ..] = window.to_le_bytes();
            *value = u16::from_le_bytes([low, high]) & u16::MAX >> (16 - bits);
            window >>= bits;
        }
    }
    values.truncate(count);
    values
}

/// Whether public bytes are what [`write()`] makes of `count` values, none of them above `largest`.
pub(crate) fn is_canonical(bytes: &[u8], count: usize, bits: usize, largest: u16) -> bool {
    let padding = (count * bits).wrapping_neg() % 8;
    let all_values_fit = largest >= u16::MAX >> (16 - bits);
    bytes.len() == len(count, bits)
        && bytes.last().is_none_or(|last| last.leading_zeros() as usize >= padding)
        && (all_values_fit || maximum(&read(bytes, count, bits)) <= largest)
}

/// The largest of the values, or zero.
pub(crate) fn maximum(values: &[u16]) -> u16 {
    values.iter().fold(0, |largest, &value| value.max(largest))
}

/// Eight bytes from `offset` on, little-endian, with zeros past the end.
#[inline]
fn word_at(bytes: &[u8], offset: usize) -> u64 {
    let rest = bytes.get(offset..).unwrap_or_default();
    rest.first_chunk().map_or_else(|| short_word(rest), |&word| u64::from_le_bytes(word))
}

/// Up to eight bytes, little-endian.
#[inline(always)]
pub(crate) fn short_word(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_written_is_read() {
        for bits in 1..=16 {
            for count in 0..20 {
                let values: Vec<_> =
                    (1..=count).map(|n: u16| n.wrapping_mul(40_503) >> (16 - bits)).collect();
                let (mut bytes, count, largest) = (Vec::new(), values.len(), maximum(&values));
                write(&values, bits, &mut bytes);
                assert_eq!(*read(&bytes, count, bits), values);
                assert!(is_canonical(&bytes, count, bits, largest));
                assert!(largest == 0 || !is_canonical(&bytes, count, bits, largest - 1));
                assert!(!is_canonical(&[&bytes[..], &[0]].concat(), count, bits, u16::MAX));
                if count * bits % 8 != 0 {
                    *bytes.last_mut().unwrap() |= 1 << (count * bits % 8);
                    assert!(!is_canonical(&bytes, count, bits, u16::MAX));
                }
            }
        }
    }
}
