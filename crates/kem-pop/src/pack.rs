//! Numbers of a few bits each, low bit first, with zeros to fill the last byte.

use alloc::vec::Vec;

pub(crate) fn len(count: usize, bits: usize) -> usize {
    (count * bits).div_ceil(8)
}

/// Appends to `bytes`, in constant time.
pub(crate) fn write(values: impl IntoIterator<Item = u16>, bits: usize, bytes: &mut Vec<u8>) {
    let (mut pending, mut held) = (0u64, 0);
    for value in values {
        pending |= u64::from(value) << held;
        held += bits;
        if held >= 32 {
            bytes.extend_from_slice(pending.to_le_bytes().split_at(4).0);
            (pending, held) = (pending >> 32, held - 32);
        }
    }
    bytes.extend(pending.to_le_bytes().into_iter().take(held.div_ceil(8)));
}

/// Reads any number of values, in constant time. Past the end they are zero.
pub(crate) fn values(bytes: &[u8], bits: usize) -> impl Iterator<Item = u16> {
    (0..).step_by(bits).map(move |position: usize| {
        let rest = bytes.get(position / 8..).unwrap_or_default();
        let window = rest.first_chunk().copied();
        let window =
            window.unwrap_or_else(|| core::array::from_fn(|i| rest.get(i).copied().unwrap_or(0)));
        let [low, high, ..] = (u32::from_le_bytes(window) >> (position % 8)).to_le_bytes();
        u16::from_le_bytes([low, high]) & u16::MAX >> (16 - bits)
    })
}

/// Reads public values. `None` unless the bytes are exactly what [`write()`] makes of them.
pub(crate) fn read(bytes: &[u8], count: usize, bits: usize) -> Option<Vec<u16>> {
    let spare_bits = (8 * bytes.len()).checked_sub(count * bits).filter(|&spare| spare < 8)?;
    let is_padded = bytes.last().is_none_or(|last| last.leading_zeros() as usize >= spare_bits);
    is_padded.then(|| values(bytes, bits).take(count).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_written_is_read() {
        for (bits, count) in
            [3, 4, 5, 12, 15, 16].into_iter().flat_map(|b| (0..20).map(move |c| (b, c)))
        {
            let values: Vec<_> =
                (1..=count).map(|n: u16| n.wrapping_mul(40_503) >> (16 - bits)).collect();
            let (mut bytes, count) = (Vec::new(), values.len());
            write(values.iter().copied(), bits, &mut bytes);
            assert_eq!(read(&bytes, count, bits), Some(values));
            assert_eq!(read(&[&bytes[..], &[0]].concat(), count, bits), None);
            if count * bits % 8 != 0 {
                *bytes.last_mut().unwrap() |= 1 << (count * bits % 8);
                assert_eq!(read(&bytes, count, bits), None);
            }
        }
    }
}
