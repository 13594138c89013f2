//! The codec and the constant-time blocks against their plain counterparts.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tacita_core::codec::{DecodeError, Header, Reader, Writer};
use tacita_core::ct::{self, Mask};

const HEADER: Header = Header { kind: 7, version: 1 };

fn decode(bytes: &[u8]) -> Result<(&[u8], &[[u8; 2]]), DecodeError> {
    Reader::exact(bytes, |r| {
        r.header(HEADER)?;
        let name = r.string()?;
        let count = r.count(8)?;
        Ok((name, r.arrays(count)?))
    })
}

/// Words that are often equal or extreme.
fn word() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), Just(1), Just(1 << 63), Just(u64::MAX), any::<u64>()]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn only_the_whole_message_decodes(name in vec(any::<u8>(), 0..9), pairs in vec(any::<[u8; 2]>(), 0..9)) {
        let mut bytes =
            Writer::new(HEADER).string(&name).count(pairs.len()).bytes(pairs.as_flattened()).finish();
        prop_assert_eq!(decode(&bytes), Ok((&name[..], &pairs[..])));
        for len in 0..bytes.len() {
            prop_assert_eq!(decode(&bytes[..len]), Err(DecodeError::Truncated));
        }
        bytes.push(0);
        prop_assert_eq!(decode(&bytes), Err(DecodeError::TrailingBytes(1)));
    }

    #[test]
    fn masks_agree_with_branches(a in [word(), word()], b in [word(), word()], bit in 0..2u64) {
        prop_assert_eq!(Mask::equal(&a, &b).declassify(), a == b);
        prop_assert_eq!(Mask::less(&a, &b).declassify(), a < b);

        let mask = Mask::from_bit(bit);
        let (mut assigned, mut summed, mut swapped) = (a, a, (a, b));
        mask.assign(&mut assigned, &b);
        mask.xor(&mut summed, &b);
        mask.swap(&mut swapped.0, &mut swapped.1);
        let expected = if bit == 1 { (b, [a[0] ^ b[0], a[1] ^ b[1]], (b, a)) } else { (a, a, (a, b)) };
        prop_assert_eq!((assigned, summed, swapped), expected);
    }

    #[test]
    fn blocks_compare_as_their_bytes(a: [u8; 32], b: [u8; 32]) {
        prop_assert_eq!(ct::to_bytes(&ct::to_block(&a)), a);
        prop_assert_eq!(ct::to_block(&a).cmp(&ct::to_block(&b)), a.cmp(&b));
    }

    #[test]
    fn sort_orders_by_key_and_keeps_rows_whole(mut rows in vec([word(), word(), word()], 0..300)) {
        let mut sorted = rows.clone();
        ct::sort::<2, 3>(&mut sorted);
        prop_assert!(sorted.is_sorted_by_key(|row| (row[0], row[1])));
        sorted.sort_unstable();
        rows.sort_unstable();
        prop_assert_eq!(sorted, rows);
    }

    #[test]
    fn repeats_marks_all_but_the_first(blocks in vec([0..2u64, 0..2, 0..2, 0..2], 0..40)) {
        let found: Vec<_> = ct::repeats(&blocks).iter().map(|mask| mask.declassify()).collect();
        let expected: Vec<_> = (0..blocks.len()).map(|i| blocks[..i].contains(&blocks[i])).collect();
        prop_assert_eq!(found, expected);
    }
}

#[test]
fn decoding_names_what_is_wrong() {
    assert_eq!(decode(&[8, 1]), Err(DecodeError::WrongKind { found: 8, expected: 7 }));
    assert_eq!(decode(&[7, 2]), Err(DecodeError::UnknownVersion(2)));
    assert_eq!(decode(&[7, 1, 255, 255, 255, 255]), Err(DecodeError::Truncated));
    let oversized = DecodeError::Oversized { count: 9, limit: 8 };
    assert_eq!(decode(&[7, 1, 0, 0, 0, 0, 0, 0, 0, 9]), Err(oversized));
}
