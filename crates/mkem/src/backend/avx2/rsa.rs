//! RSA encryption under four moduli at a time, one in each lane. Only their length and their exponent
//! reach a branch or an address.
//!
//! This is Montgomery multiplication by product scanning. Limbs are narrow enough that a whole column of
//! a product, with its reduction, adds up in 64 bits, so each column carries only once. R is above 4N, so
//! factors below 2N give a product below 2N, and only the last one needs a subtraction.

use alloc::vec;
use alloc::vec::Vec;
use core::arch::x86_64::*;
use core::array;
use core::ops::Range;

use tacita_core::{Secret, scrubbed};
use tacita_kernels::cpu::Avx2;

use super::{pack, splat, unpack};
use crate::integer;
use crate::remainder::remainder;

/// How many columns are summed together, each in a register.
const BLOCK: usize = 8;

type Columns = [__m256i; BLOCK];

/// A number is `len` limbs of `width` bits, and R is 2^(`len` · `width`).
#[derive(Clone, Copy)]
struct Radix {
    width: usize,
    /// A multiple of [`BLOCK`].
    len: usize,
}

/// Four numbers, lowest limb first. A block of zeros at each end lets a row of products overhang them.
#[derive(Clone)]
struct Numbers(Secret<Vec<__m256i>>);

struct Moduli {
    radix: Radix,
    n: Numbers,
    /// −1/N, modulo 2^32.
    inverse: Secret<__m256i>,
    /// The multiple of N that the product in progress adds to clear its low half.
    quotient: Numbers,
}

/// Raises each plaintext to `exponent`, which is odd and above 1.
///
/// The moduli are odd and have one length, of at most 2048 bytes. A plaintext is below its modulus, and
/// as long. So is each result.
pub(crate) fn encrypt_each(
    _: Avx2,
    moduli: &[&[u8]],
    exponent: &[u8],
    plaintexts: &[Secret<Vec<u8>>],
) -> Vec<Secret<Vec<u8>>> {
    let mut ciphertexts = Vec::with_capacity(moduli.len());
    scrubbed(|| {
        for (moduli, plaintexts) in moduli.chunks(4).zip(plaintexts.chunks(4)) {
            // A spare lane repeats a key.
            let n = array::from_fn(|lane| moduli[lane % moduli.len()]);
            let x = array::from_fn(|lane| plaintexts[lane % moduli.len()].as_slice());
            // SAFETY: the token proves that the CPU has AVX2.
            ciphertexts.extend(unsafe { power(n, exponent, x) }.into_iter().take(moduli.len()));
        }
    });
    ciphertexts
}

#[target_feature(enable = "avx2")]
fn power(moduli: [&[u8]; 4], exponent: &[u8], plaintexts: [&[u8]; 4]) -> [Secret<Vec<u8>>; 4] {
    let bytes = moduli[0].len();
    let radix = Radix::holding(bytes);
    // One long division takes a plaintext into Montgomery form, for less than it would cost to find R².
    let scaled: [_; 4] = array::from_fn(|lane| {
        remainder(plaintexts[lane], radix.len * radix.width / 8, moduli[lane])
    });
    let scaled = radix.split(scaled.each_ref().map(|number| number.as_slice()));
    let (plain, mut moduli) = (radix.split(plaintexts), Moduli::new(radix, moduli));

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
    array::from_fn(|lane| radix.join(&power, lane, bytes))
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

    /// Reads big-endian numbers of one length.
    fn split(self, numbers: [&[u8]; 4]) -> Numbers {
        let mut split = Numbers::zero(self);
        let (mut unread, mut words, mut bits) = (numbers[0].len(), [0; 4], 0);
        for limb in split.limbs_mut() {
            while bits < self.width && unread > 0 {
                unread -= 1;
                words =
                    array::from_fn(|lane| words[lane] | u64::from(numbers[lane][unread]) << bits);
                bits += 8;
            }
            *limb = pack(words.map(|word| word & self.mask()));
            (words, bits) = (words.map(|word| word >> self.width), bits.saturating_sub(self.width));
        }
        split
    }

    /// The low `bytes` of one lane's number, big-endian.
    fn join(self, numbers: &Numbers, lane: usize, bytes: usize) -> Secret<Vec<u8>> {
        let mut joined = Secret::new(vec![0; bytes]);
        let (mut next, mut word, mut bits) = (0, 0u64, 0);
        for byte in joined.iter_mut().rev() {
            if bits < 8 {
                word |= unpack(numbers.limbs()[next])[lane] << bits;
                (next, bits) = (next + 1, bits + self.width);
            }
            (*byte, word, bits) = (word.to_le_bytes()[0], word >> 8, bits - 8);
        }
        joined
    }
}

impl Numbers {
    fn zero(radix: Radix) -> Self {
        Self(Secret::new(vec![splat(0); radix.len + 2 * BLOCK]))
    }

    fn limbs(&self) -> &[__m256i] {
        &self.0[BLOCK..self.0.len() - BLOCK]
    }

    fn limbs_mut(&mut self) -> &mut [__m256i] {
        let end = self.0.len() - BLOCK;
        &mut self.0[BLOCK..end]
    }

    /// The block of limbs from `start`, with zeros past the last.
    fn block(&self, start: usize) -> &[__m256i] {
        &self.0[BLOCK + start..][..BLOCK]
    }
}

impl Moduli {
    #[target_feature(enable = "avx2")]
    fn new(radix: Radix, moduli: [&[u8]; 4]) -> Self {
        let n = radix.split(moduli);
        // An odd number is its own inverse to three bits, and each of Newton's steps doubles that.
        let low = n.limbs()[0];
        let step = |x| _mm256_mul_epu32(x, _mm256_sub_epi64(splat(2), _mm256_mul_epu32(low, x)));
        let inverse = _mm256_sub_epi64(splat(0), step(step(step(step(low)))));
        Self { radix, n, inverse: Secret::new(inverse), quotient: Numbers::zero(radix) }
    }

    /// Replaces `x` with `x` · `factor` / R, or without a factor with `x`² / R. All three are below 2N.
    ///
    /// A block of the result overwrites only limbs that no later column reads.
    #[inline(never)]
    #[target_feature(enable = "avx2")]
    fn multiply(&mut self, x: &mut Numbers, factor: Option<&Numbers>) {
        let (len, mask, width) =
            (self.radix.len, splat(self.radix.mask()), splat(self.radix.width as u64));
        let mut carry = splat(0);
        for first in (0..2 * len).step_by(BLOCK) {
            // The rows below this one end before the block's first column.
            let lowest = (first + 1).saturating_sub(len);
            let mut columns = [splat(0); BLOCK];
            if let Some(y) = factor {
                add_rows(&mut columns, first, x, lowest..len.min(first + BLOCK), y);
            } else {
                // A square has each product of two different limbs twice.
                add_rows(&mut columns, first, x, lowest..first / 2, x);
                columns = columns.map(|column| _mm256_add_epi64(column, column));
                add_diagonal(&mut columns, x.block(first / 2));
            }
            add_rows(&mut columns, first, &self.quotient, lowest..len.min(first), &self.n);

            if first < len {
                // Each limb of the quotient clears its own column, and adds to those after it.
                let (digits, n) =
                    (&mut self.quotient.limbs_mut()[first..][..BLOCK], self.n.block(0));
                for i in 0..BLOCK {
                    columns[i] = _mm256_add_epi64(columns[i], carry);
                    digits[i] = _mm256_and_si256(_mm256_mul_epu32(columns[i], *self.inverse), mask);
                    for j in i..BLOCK {
                        add_product(&mut columns[j], digits[i], &n[j - i]);
                    }
                    carry = _mm256_srlv_epi64(columns[i], width);
                }
            } else {
                for (limb, column) in x.limbs_mut()[first - len..][..BLOCK].iter_mut().zip(columns)
                {
                    let sum = _mm256_add_epi64(column, carry);
                    (*limb, carry) = (_mm256_and_si256(sum, mask), _mm256_srlv_epi64(sum, width));
                }
            }
        }
    }

    /// Takes `x` from below 2N to below N.
    #[target_feature(enable = "avx2")]
    fn reduce_once(&self, x: &mut Numbers) {
        let borrow_of = |difference| _mm256_srli_epi64::<63>(difference);
        let minus = |a, b, borrow| _mm256_sub_epi64(_mm256_sub_epi64(a, b), borrow);
        let pairs = x.limbs().iter().zip(self.n.limbs());
        let is_less = pairs.fold(splat(0), |borrow, (x, n)| borrow_of(minus(*x, *n, borrow)));

        let (is_over, mut borrow) = (_mm256_sub_epi64(is_less, splat(1)), splat(0));
        for (x, n) in x.limbs_mut().iter_mut().zip(self.n.limbs()) {
            let difference = minus(*x, _mm256_and_si256(*n, is_over), borrow);
            *x = _mm256_and_si256(difference, splat(self.radix.mask()));
            borrow = borrow_of(difference);
        }
    }
}

/// The inner loop. For each i in `rows`, adds `left`\[i\] · `right`\[c − i\] to each column c from `first`.
#[inline]
#[target_feature(enable = "avx2")]
fn add_rows(
    columns: &mut Columns,
    first: usize,
    left: &Numbers,
    rows: Range<usize>,
    right: &Numbers,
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
#[inline]
#[target_feature(enable = "avx2")]
fn add_diagonal(columns: &mut Columns, limbs: &[__m256i]) {
    for i in 0..BLOCK / 2 {
        add_product(&mut columns[2 * i], limbs[i], &limbs[i]);
        let doubled = _mm256_add_epi64(limbs[i], limbs[i]);
        for column in 2 * i + 1..BLOCK {
            add_product(&mut columns[column], doubled, &limbs[column - i]);
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_product(sum: &mut __m256i, left: __m256i, right: &__m256i) {
    *sum = _mm256_add_epi64(*sum, _mm256_mul_epu32(left, *right));
}

#[cfg(test)]
mod tests {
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
    #[test]
    fn agrees_with_big_integers() {
        let Some(cpu) = tacita_kernels::detect_or_report!(Avx2) else { return };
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
                let results =
                    encrypt_each(cpu, &n.each_ref().map(|n| &n[..]), exponent, &x.map(Secret::new));
                for lane in 0..4 {
                    let expected =
                        plaintexts[lane].modpow(&BigUint::from_bytes_be(exponent), &moduli[lane]);
                    assert_eq!(*results[lane], padded(&expected, len), "{len} bytes, lane {lane}");
                }
            }
        }
    }

    /// R is so far above N that a product is seldom as large as N, so this step needs a test of its own.
    #[test]
    fn the_last_subtraction_starts_at_the_modulus() {
        let Some(_) = tacita_kernels::detect_or_report!(Avx2) else { return };
        let (radix, n) = (Radix::holding(129), BigUint::from_bytes_be(&[0xc5; 128]));
        let numbers = [&n - 1u8, n.clone(), &n + 1u8, &n * 2u8 - 1u8];
        let mut x =
            radix.split(numbers.each_ref().map(|x| padded(x, 129)).each_ref().map(|x| &x[..]));
        // SAFETY: the CPU has AVX2.
        unsafe { Moduli::new(radix, [&padded(&n, 129); 4]).reduce_once(&mut x) };
        for (lane, number) in numbers.iter().enumerate() {
            assert_eq!(*radix.join(&x, lane, 129), padded(&(number % &n), 129));
        }
    }
}
