//! RSA encryption under several moduli at a time, one in each lane. Only their length and their exponent
//! reach a branch or an address.
//!
//! This is Montgomery multiplication by product scanning. Limbs are narrow enough that a whole column of
//! a product, with its reduction, adds up in 64 bits, so each column carries only once. R is above 4N, so
//! factors below 2N give a product below 2N, and only the last one needs a subtraction.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use tacita_core::{Secret, scrubbed};
use tacita_kernels::outlined;
use tacita_kernels::vector::Vector;

use crate::integer;
use crate::remainder::remainder;

/// How many columns are summed together, each in a register.
const BLOCK: usize = 8;

type Columns<V> = [V; BLOCK];

/// A number is `len` limbs of `width` bits, and R is 2^(`len` · `width`).
#[derive(Clone, Copy)]
struct Radix {
    width: usize,
    /// A multiple of [`BLOCK`].
    len: usize,
}

/// A number in each lane, lowest limb first. A block of zeros at each end lets a row of products overhang them.
#[derive(Clone)]
struct Numbers<V: Vector>(Secret<Vec<V>>);

struct Moduli<V: Vector> {
    radix: Radix,
    n: Numbers<V>,
    /// −1/N, modulo 2^32.
    inverse: Secret<V>,
    /// The multiple of N that the product in progress adds to clear its low half.
    quotient: Numbers<V>,
}

/// Raises each plaintext to `exponent`, which is odd and above 1.
///
/// The moduli are odd and have one length, of at most 2048 bytes. A plaintext is below its modulus, and
/// as long. So is each result.
pub(crate) fn encrypt_each<V: Vector>(
    cpu: V::Cpu,
    moduli: &[&[u8]],
    exponent: &[u8],
    plaintexts: &[Secret<Vec<u8>>],
) -> Vec<Secret<Vec<u8>>> {
    let mut ciphertexts = Vec::with_capacity(moduli.len());
    scrubbed(|| {
        for (moduli, plaintexts) in moduli.chunks(V::LANES).zip(plaintexts.chunks(V::LANES)) {
            ciphertexts.extend(power::<V>(cpu, moduli, exponent, plaintexts));
        }
    });
    ciphertexts
}

fn power<V: Vector>(
    cpu: V::Cpu,
    moduli: &[&[u8]],
    exponent: &[u8],
    plaintexts: &[Secret<Vec<u8>>],
) -> Vec<Secret<Vec<u8>>> {
    let bytes = moduli[0].len();
    let radix = Radix::holding(bytes);
    // One long division takes a plaintext into Montgomery form, for less than it would cost to find R².
    let scale = |(x, n): (&Secret<Vec<u8>>, &&[u8])| remainder(x, radix.len * radix.width / 8, n);
    let scaled =
        radix.split::<V>(cpu, &plaintexts.iter().zip(moduli).map(scale).collect::<Vec<_>>());
    let (plain, mut moduli) = (radix.split(cpu, plaintexts), Moduli::new(cpu, radix, moduli));

    let mut power = scaled.clone();
    let mut bits = integer::later_bits(exponent).peekable();
    while let Some(bit) = bits.next() {
        moduli.multiply(&mut power, None);
        if bit {
            // The exponent is odd, and a last factor without R takes R out of the result.
            moduli.multiply(&mut power, Some(if bits.peek().is_some() { &scaled } else { &plain }));
        }
    }
    moduli.reduce_once(&mut power);
    (0..plaintexts.len()).map(|lane| radix.join(&power, lane, bytes)).collect()
}

impl Radix {
    /// The widest limbs for a modulus of this many bytes.
    ///
    /// A column has at most 2 · `len` products below 2^(2 · `width`). While `len` is below
    /// 2^(63 − 2 · `width`), 64 bits have room for two more, which is more than the carry needs.
    fn holding(bytes: usize) -> Self {
        let with =
            |width| Self { width, len: (8 * bytes + 2).div_ceil(width).next_multiple_of(BLOCK) };
        let fits = |radix: &Self| radix.len < 1 << (63 - 2 * radix.width);
        [with(28), with(27)].into_iter().find(fits).unwrap_or(with(26))
    }

    fn mask(self) -> u64 {
        (1 << self.width) - 1
    }

    /// Reads big-endian numbers of one length. A spare lane repeats the first.
    fn split<V: Vector>(self, cpu: V::Cpu, numbers: &[impl AsRef<[u8]>]) -> Numbers<V> {
        let mut split = Numbers::zero(cpu, self);
        for (index, limb) in split.limbs_mut().iter_mut().enumerate() {
            let (start, shift) = (index * self.width / 8, index * self.width % 8);
            *limb = V::from_fn(cpu, |lane| {
                let number = numbers.get(lane).unwrap_or(&numbers[0]).as_ref();
                let above = &number[..number.len().saturating_sub(start)];
                let short = || above.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
                above.last_chunk().map_or_else(short, |word| u64::from_be_bytes(*word)) >> shift
                    & self.mask()
            });
        }
        split
    }

    /// The low `bytes` of one lane's number, big-endian.
    fn join<V: Vector>(self, numbers: &Numbers<V>, lane: usize, bytes: usize) -> Secret<Vec<u8>> {
        let mut joined = Secret::new(vec![0; bytes]);
        let (mut next, mut word, mut bits) = (0, 0u64, 0);
        for byte in joined.iter_mut().rev() {
            if bits < 8 {
                word |= numbers.limbs()[next].lanes()[lane] << bits;
                (next, bits) = (next + 1, bits + self.width);
            }
            (*byte, word, bits) = (word.to_le_bytes()[0], word >> 8, bits - 8);
        }
        joined
    }
}

impl<V: Vector> Numbers<V> {
    fn zero(cpu: V::Cpu, radix: Radix) -> Self {
        Self(Secret::new(vec![V::splat(cpu, 0); radix.len + 2 * BLOCK]))
    }

    fn limbs(&self) -> &[V] {
        &self.0[BLOCK..self.0.len() - BLOCK]
    }

    fn limbs_mut(&mut self) -> &mut [V] {
        let end = self.0.len() - BLOCK;
        &mut self.0[BLOCK..end]
    }

    /// The block of limbs from `start`, with zeros past the last.
    fn block(&self, start: usize) -> &[V] {
        &self.0[BLOCK + start..][..BLOCK]
    }
}

impl<V: Vector> Moduli<V> {
    fn new(cpu: V::Cpu, radix: Radix, moduli: &[impl AsRef<[u8]>]) -> Self {
        let n = radix.split::<V>(cpu, moduli);
        // An odd number is its own inverse to three bits, and each of Newton's steps doubles that.
        let low = n.limbs()[0];
        let step = |x: V| x.times(low.all(2) - low.times(x));
        let inverse = low.all(0) - step(step(step(step(low))));
        Self { radix, n, inverse: Secret::new(inverse), quotient: Numbers::zero(cpu, radix) }
    }

    /// Replaces `x` with `x` · `factor` / R, or without a factor with `x`² / R. All three are below 2N.
    ///
    /// A block of the result overwrites only limbs that no later column reads.
    fn multiply(&mut self, x: &mut Numbers<V>, factor: Option<&Numbers<V>>) {
        outlined!(self.inverse.cpu(), self.scan_columns(x, factor));
    }

    #[inline(always)]
    fn scan_columns(&mut self, x: &mut Numbers<V>, factor: Option<&Numbers<V>>) {
        let (Radix { len, width }, zero) = (self.radix, self.inverse.all(0));
        let (mask, mut carry) = (zero.all(self.radix.mask()), zero);
        for first in (0..2 * len).step_by(BLOCK) {
            // The rows below this one end before the block's first column.
            let lowest = (first + 1).saturating_sub(len);
            let mut columns = [zero; BLOCK];
            if let Some(y) = factor {
                add_rows(&mut columns, first, x, lowest..len.min(first + BLOCK), y);
            } else {
                // A square has each product of two different limbs twice.
                add_rows(&mut columns, first, x, lowest..first / 2, x);
                for column in &mut columns {
                    *column = *column + *column;
                }
                add_diagonal(&mut columns, x.block(first / 2));
            }
            add_rows(&mut columns, first, &self.quotient, lowest..len.min(first), &self.n);

            if first < len {
                // Each limb of the quotient clears its own column, and adds to those after it.
                let (digits, n) =
                    (&mut self.quotient.limbs_mut()[first..][..BLOCK], self.n.block(0));
                for i in 0..BLOCK {
                    columns[i] = columns[i] + carry;
                    digits[i] = columns[i].times(*self.inverse) & mask;
                    for j in i..BLOCK {
                        add_product(&mut columns[j], digits[i], &n[j - i]);
                    }
                    carry = columns[i] >> width;
                }
            } else {
                for (limb, column) in x.limbs_mut()[first - len..][..BLOCK].iter_mut().zip(columns)
                {
                    let sum = column + carry;
                    (*limb, carry) = (sum & mask, sum >> width);
                }
            }
        }
    }

    /// Takes `x` from below 2N to below N.
    fn reduce_once(&self, x: &mut Numbers<V>) {
        outlined!(self.inverse.cpu(), {
            let zero = self.inverse.all(0);
            let mut is_less = zero;
            for (&x, &n) in x.limbs().iter().zip(self.n.limbs()) {
                is_less = (x - n - is_less) >> 63;
            }
            let (is_over, mut borrow) = (is_less.is_zero(), zero);
            for (x, &n) in x.limbs_mut().iter_mut().zip(self.n.limbs()) {
                let difference = *x - (n & is_over) - borrow;
                (*x, borrow) = (difference & zero.all(self.radix.mask()), difference >> 63);
            }
        });
    }
}

/// The inner loop. For each i in `rows`, adds `left`\[i\] · `right`\[c − i\] to each column c from `first`.
#[inline(always)]
fn add_rows<V: Vector>(
    columns: &mut Columns<V>,
    first: usize,
    left: &Numbers<V>,
    rows: Range<usize>,
    right: &Numbers<V>,
) {
    let windows = right.0[..first + 2 * BLOCK - rows.start].array_windows::<BLOCK>().rev();
    for (limb, window) in left.limbs()[rows].iter().zip(windows) {
        for (column, other) in columns.iter_mut().zip(window) {
            add_product(column, *limb, other);
        }
    }
}

/// The rows of a square that start within the block, each with a limb's own square. `limbs` starts with
/// the limb whose square is in the first column.
#[inline(always)]
fn add_diagonal<V: Vector>(columns: &mut Columns<V>, limbs: &[V]) {
    for i in 0..BLOCK / 2 {
        add_product(&mut columns[2 * i], limbs[i], &limbs[i]);
        let doubled = limbs[i] + limbs[i];
        for column in 2 * i + 1..BLOCK {
            add_product(&mut columns[column], doubled, &limbs[column - i]);
        }
    }
}

#[inline(always)]
fn add_product<V: Vector>(sum: &mut V, left: V, right: &V) {
    *sum = *sum + left.times(*right);
}

#[cfg(test)]
mod tests {
    use core::array;

    use num_bigint::BigUint;
    use tacita_core::Prg;

    use super::*;

    fn padded(number: &BigUint, len: usize) -> Vec<u8> {
        let bytes = number.to_bytes_be();
        [vec![0; len - bytes.len()], bytes].concat()
    }

    /// The shortest and the longest modulus for each number of limbs up to RSA-4096, and for each width.
    fn lengths() -> impl Iterator<Item = usize> {
        let radix = |bytes| (Radix::holding(bytes).width, Radix::holding(bytes).len);
        let is_edge = move |bytes: &usize| {
            let (before, after) = (radix(bytes - 1), radix(bytes + 1));
            before.0 != after.0 || before != after && *bytes < 540
        };
        (129..2048).filter(is_edge).chain([128, 256, 384, 512, 2048])
    }

    #[test]
    fn every_column_fits_in_a_word() {
        for bytes in 128..=2048 {
            let radix = Radix::holding(bytes);
            let products = 2 * radix.len as u128 * u128::from(radix.mask()).pow(2);
            assert!(products + u128::from(u64::MAX >> radix.width) <= u64::MAX.into(), "{bytes}");
            assert!(radix.len * radix.width >= 8 * bytes + 2, "R is above 4N");
        }
    }

    /// The lanes have the greatest modulus, the least, and two at random.
    fn agrees_with_big_integers<V: Vector>(cpu: V::Cpu) {
        let prg = &mut Prg::new(&[1; 32]);
        for len in lengths() {
            let mut random = || BigUint::from_bytes_be(&prg.bytes::<2048>()[..len]);
            let (one, least) = (BigUint::from(1u8), (BigUint::from(1u8) << (8 * len - 8)) + 1u8);
            let moduli =
                [(&one << (8 * len)) - 1u8, least.clone(), random() | &least, random() | &least];
            for (turn, exponent) in [&[3][..], &[35], &[1, 0, 1], &[0xff]].into_iter().enumerate() {
                let plaintexts: [_; 4] = array::from_fn(|lane| match (lane + turn) % 4 {
                    0 => &moduli[lane] - 1u8,
                    1 => BigUint::from(len % 2),
                    _ => random() % &moduli[lane],
                });
                let [n, x] =
                    [&moduli, &plaintexts].map(|four| four.each_ref().map(|n| padded(n, len)));
                let results = encrypt_each::<V>(
                    cpu,
                    &n.each_ref().map(|n| &n[..]),
                    exponent,
                    &x.map(Secret::new),
                );
                for lane in 0..4 {
                    let expected =
                        plaintexts[lane].modpow(&BigUint::from_bytes_be(exponent), &moduli[lane]);
                    assert_eq!(*results[lane], padded(&expected, len), "{len} bytes, lane {lane}");
                }
            }
        }
    }

    /// R is so far above N that a product is seldom as large as N, so this step needs a test of its own.
    fn the_last_subtraction_starts_at_the_modulus<V: Vector>(cpu: V::Cpu) {
        let (radix, n) = (Radix::holding(129), BigUint::from_bytes_be(&[0xc5; 128]));
        let numbers = [&n - 1u8, n.clone(), &n + 1u8, &n * 2u8 - 1u8];
        let mut x = radix.split::<V>(cpu, &numbers.each_ref().map(|x| padded(x, 129)));
        Moduli::new(cpu, radix, &[padded(&n, 129)]).reduce_once(&mut x);
        for (lane, number) in numbers.iter().enumerate() {
            assert_eq!(*radix.join(&x, lane, 129), padded(&(number % &n), 129));
        }
    }

    #[test]
    fn each_width_is_right() {
        tacita_kernels::with_each_vector!(agrees_with_big_integers);
        tacita_kernels::with_each_vector!(the_last_subtraction_starts_at_the_modulus);
    }
}
