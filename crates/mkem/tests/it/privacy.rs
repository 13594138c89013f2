//! The RSA store, as seen by someone who knows every public key.

use mkem::{Padding, PublicKey};
use num_bigint::BigUint;
use tacita_core::Prg;

use crate::plain;

const RUNS: usize = 1600;

/// Just over 2^1024, where an unpadded ciphertext would stand out the most.
fn key(offset: u8) -> (PublicKey, BigUint) {
    let n = (BigUint::from(9u8) << 1021) + 2 * offset + 1u8;
    (plain::rsa_key(&n, &65537u32.into()).unwrap(), n)
}

fn ciphertexts(keys: &[PublicKey], padding: Padding) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = Prg::new(&[1; 32]);
    std::iter::repeat_with(move || mkem::encapsulate(keys, padding, &mut rng).unwrap().1.to_bytes())
}

/// Each count is of `RUNS` fair coins. They may stray by 5.5 standard deviations.
fn assert_fair(ones: &[usize]) {
    let unfair = ones.iter().position(|count| count.abs_diff(RUNS / 2) > 110);
    assert_eq!(unfair, None, "a bit is biased");
}

/// The dimension of the cells' span over GF(2).
fn rank(mut cells: Vec<BigUint>) -> usize {
    let mut rank = 0;
    while let Some(cell) = cells.pop() {
        let Some(pivot) = cell.trailing_zeros() else { continue };
        cells.iter_mut().filter(|other| other.bit(pivot)).for_each(|other| *other ^= &cell);
        rank += 1;
    }
    rank
}

#[test]
fn every_bit_of_the_salt_and_the_cells_is_fair() {
    let mut ones = vec![];
    for ciphertext in
        ciphertexts(&[key(0).0, key(1).0], Padding::NONE.with_rsa_room(3, 1025)).take(RUNS)
    {
        ones.resize(8 * (ciphertext.len() - 7), 0);
        for (bit, count) in ones.iter_mut().enumerate() {
            *count += usize::from(ciphertext[7 + bit / 8] >> (bit % 8) & 1);
        }
    }
    assert_eq!(ones.len(), 256 * (1 + 65));
    assert_fair(&ones);
}

/// Free cells that were zero, or a repeated key's chunks stored twice, would lower the rank.
#[test]
fn the_cells_have_no_linear_relation() {
    let keys = [key(0).0, key(1).0, key(0).0];
    for ciphertext in ciphertexts(&keys, Padding::NONE.with_rsa_room(10, 1025)).take(20) {
        let (_, cells) = plain::store(&ciphertext);
        assert_eq!((cells.len(), rank(cells)), (105, 105));
    }
}

#[test]
fn a_public_key_looks_up_a_uniform_string_whether_or_not_it_is_a_recipient() {
    let (recipient, stranger) = (key(0), key(1));
    let ciphertexts: Vec<_> =
        ciphertexts(std::slice::from_ref(&recipient.0), Padding::NONE).take(RUNS).collect();

    for (key, n) in [recipient, stranger] {
        let mut ones = [0; 5 * 256];
        let mut sixteenths = [0.0; 16];
        for ciphertext in &ciphertexts {
            let padded = plain::look_up(ciphertext, &key);
            (0..).zip(&mut ones).for_each(|(bit, count)| *count += usize::from(padded.bit(bit)));
            sixteenths[usize::try_from(padded % &n * 16u8 / &n).unwrap()] += 1.0;
        }
        assert_fair(&ones);
        let chi_squared: f64 =
            sixteenths.iter().map(|count: &f64| (count - 100.0).powi(2) / 100.0).sum();
        // With 15 degrees of freedom, chance exceeds this once in 10,000.
        assert!(chi_squared < 44.3, "{sixteenths:?}");
    }
}
