//! FrodoKEM's matrix, noise and key formats (the paper's Figure 1).

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_kernels::aes;
use tacita_kernels::cpu::vectorized;
use tacita_kernels::spread;

use crate::hash::{Hash, SHAKE128_RATE, Stream};
use crate::ring::{Vector, transpose};
use crate::sponges::Sponges;
use crate::{Kem, pack};

/// The distribution χ at each security level, as FrodoKEM's cumulative tables out of 2^15.
const TABLES: [&[u16]; 3] = [
    &[4643, 13363, 20579, 25843, 29227, 31145, 32103, 32525, 32689, 32745, 32762, 32766],
    &[5638, 15915, 23689, 28571, 31116, 32217, 32613, 32731, 32760, 32766],
    &[9142, 23462, 30338, 32361, 32725, 32765],
];
/// So many planes are multiplied in one pass over A, which is too large for the fast caches. FrodoKEM's planes
/// always come in eights.
const PLANES_PER_PASS: usize = 8;
/// So many rows of A make one job for a thread. It is even, and every dimension is a multiple of it.
const ROWS_PER_BAND: usize = 16;

/// A, of up to 3.6 MB.
pub(crate) struct Matrix {
    kem: Kem,
    /// Each has its rows in turn, as the little-endian words that AES or SHAKE gave. They are not reduced.
    bands: Vec<Vec<u8>>,
}

impl Matrix {
    /// `Frodo.Gen`: Figure 1, line 2.
    pub(super) fn new(kem: Kem, seed: &[u8]) -> Self {
        let row_len = 2 * kem.dimension();
        let is_aes = matches!(kem, Kem::Frodo640Aes | Kem::Frodo976Aes | Kem::Frodo1344Aes);
        let fill = if is_aes { fill_by_aes } else { fill_by_shake };
        let bands = spread::map((0..kem.dimension()).step_by(ROWS_PER_BAND), |first| {
            let mut band = vec![0; ROWS_PER_BAND * row_len];
            fill(seed, first, row_len, &mut band);
            band
        });
        Self { kem, bands }
    }

    /// Figure 1, line 7: adds A times each plane of secrets to its plane of errors.
    pub(super) fn multiply_add(&self, secrets: &[&[u16]], errors: &mut [&mut [u16]]) {
        debug_assert!(secrets.len().is_multiple_of(PLANES_PER_PASS));
        let passes = secrets.as_chunks().0.iter().zip(errors.as_chunks_mut().0);
        spread::map(passes, |(secrets, errors)| self.pass(secrets, errors));
    }

    fn pass(
        &self,
        secrets: &[&[u16]; PLANES_PER_PASS],
        errors: &mut [&mut [u16]; PLANES_PER_PASS],
    ) {
        let (mask, row_len) = (self.kem.ring().largest(), 2 * self.kem.dimension());
        let mut first_row = 0;
        for band in &self.bands {
            for rows in band.chunks(2 * row_len) {
                let (upper, lower) = rows.split_at(row_len);
                let fours = secrets.as_chunks::<4>().0.iter().zip(errors.as_chunks_mut::<4>().0);
                for (secrets, errors) in fours {
                    for (plane, products) in errors.iter_mut().zip(&tile(upper, lower, secrets)) {
                        let entries = plane.split_at_mut(first_row).1;
                        for (error, product) in entries.iter_mut().zip(products) {
                            *error = error.wrapping_add(*product) & mask;
                        }
                    }
                }
                first_row += 2;
            }
        }
    }
}

/// Each of four planes times each of two rows, modulo 2^16.
///
/// The eight sums stay in vector registers, so six loads feed eight multiplications.
#[inline(never)]
fn tile(upper: &[u8], lower: &[u8], &[a, b, c, d]: &[&[u16]; 4]) -> [[u16; 2]; 4] {
    vectorized(
        #[inline(always)]
        move || {
            let rows = upper.as_chunks().0.iter().zip(lower.as_chunks().0);
            let planes = a.iter().zip(b).zip(c.iter().zip(d));
            let mut sums = [[0u16; 2]; 4];
            for ((&upper, &lower), ((&a, &b), (&c, &d))) in rows.zip(planes) {
                let (upper, lower) = (u16::from_le_bytes(upper), u16::from_le_bytes(lower));
                let add = |[x, y]: [u16; 2], entry: u16| {
                    [
                        x.wrapping_add(upper.wrapping_mul(entry)),
                        y.wrapping_add(lower.wrapping_mul(entry)),
                    ]
                };
                sums = [add(sums[0], a), add(sums[1], b), add(sums[2], c), add(sums[3], d)];
            }
            sums
        },
    )
}

/// Fills rows from `first` up. The 8 entries from row i, column j are the encryption of `u16 i ‖ u16 j ‖ zeros`.
fn fill_by_aes(seed: &[u8], first: usize, row_len: usize, rows: &mut [u8]) {
    let cipher = aes::Stream::new(seed);
    for (place, row) in rows.chunks_mut(row_len).enumerate() {
        cipher.fill_in_steps((first + place) as u128, 0, 8 << 16, row.as_chunks_mut().0);
    }
}

/// Fills rows from `first` up, one in each lane. Row i is SHAKE128 of `u16 i ‖ seed`.
fn fill_by_shake(seed: &[u8], first: usize, row_len: usize, rows: &mut [u8]) {
    for (group, rows) in rows.chunks_mut(4 * row_len).enumerate() {
        let mut sponges = Sponges::new(SHAKE128_RATE, 4);
        sponges.absorb_numbers::<2>(first + 4 * group);
        sponges.absorb([seed; 4]);
        sponges.finish();
        for start in (0..row_len).step_by(SHAKE128_RATE) {
            if start > 0 {
                sponges.next_block();
            }
            let len = SHAKE128_RATE.min(row_len - start);
            for (lane, row) in rows.chunks_mut(row_len).enumerate() {
                sponges.read(lane, 0, row.split_at_mut(start).1.split_at_mut(len).0);
            }
        }
    }
}

/// `Frodo.SampleMatrix` (Figure 1), in planes.
///
/// Of 16 random bits, the lowest is the sign. The size is the number of the table's entries that the other 15
/// exceed. Every entry is compared, by the sign of a difference, so that the time is constant.
pub(super) fn noise(kem: Kem, cells: usize, stream: &mut Stream) -> Vector {
    let (count, mask) = (kem.width() * cells, kem.ring().largest());
    let words = pack::read(&stream.secret_bytes(2 * count), count, 16);
    let mut samples = Vector::zeros(count);
    for bound in kem.by_level(TABLES) {
        for (size, word) in samples.iter_mut().zip(words.iter()) {
            *size = size.wrapping_add(bound.wrapping_sub(word >> 1) >> 15);
        }
    }
    for (sample, word) in samples.iter_mut().zip(words.iter()) {
        *sample = (*sample ^ (word & 1).wrapping_neg()).wrapping_add(word & 1) & mask;
    }
    transpose(&samples, kem.width())
}

/// The public key is `seed_A ‖ B`, and the private key is `rejection secret ‖ public key ‖ S^T ‖ its hash`.
///
/// `Frodo.Pack` puts the high bit first. That is our packing with the bits of every entry reversed before it,
/// and those of every byte after it.
pub(super) fn encode_keys(
    kem: Kem,
    seed: &[u8],
    product: &[u16],
    secret: &[u16],
    rejection: &[u8],
) -> (Vec<u8>, Secret<Vec<u8>>) {
    let bits = kem.ring().bits();
    let (mut rows, mut public) = (transpose(product, kem.dimension()), seed.to_vec());
    reverse_entries(&mut rows, bits);
    pack::write(&rows, bits, &mut public);
    reverse_bytes(public.split_at_mut(seed.len()).1);

    // The planes are the rows of S^T. Its entries are stored as signed words of 16 bits.
    let mut signed = Vector::concat(&[secret]);
    for entry in signed.iter_mut() {
        *entry = ((*entry << (16 - bits)).cast_signed() >> (16 - bits)).cast_unsigned();
    }
    let mut private = Secret::new(Vec::with_capacity(kem.private_key_len()));
    private.extend_from_slice(rejection.split_at(kem.seed_len()).0);
    private.extend_from_slice(&public);
    pack::write(&signed, 16, &mut private);
    private.extend_from_slice(&hash_public_key(kem, &public));
    (public, private)
}

/// `seed_A`, and B in planes.
pub(super) fn decode_public_key(kem: Kem, public_key: &[u8]) -> (&[u8], Vector) {
    let (seed, packed) = public_key.split_at(kem.matrix_seed_len());
    let (mut packed, bits) = (packed.to_vec(), kem.ring().bits());
    reverse_bytes(&mut packed);
    let mut rows = pack::read(&packed, kem.dimension() * kem.width(), bits);
    reverse_entries(&mut rows, bits);
    (seed, transpose(&rows, kem.width()))
}

pub(super) fn public_key_within(kem: Kem, private_key: &[u8]) -> Option<&[u8]> {
    let (public, rest) = private_key.split_at(kem.seed_len()).1.split_at(kem.public_key_len());
    rest.ends_with(&hash_public_key(kem, public)).then_some(public)
}

/// FrodoKEM's pkh.
fn hash_public_key(kem: Kem, public_key: &[u8]) -> Vec<u8> {
    let mut hash = Hash::of(kem);
    hash.absorb(public_key);
    hash.stream().public_bytes(kem.seed_len())
}

#[inline(never)]
fn reverse_entries(entries: &mut [u16], bits: usize) {
    for entry in entries {
        *entry = entry.reverse_bits() >> (16 - bits);
    }
}

#[inline(never)]
fn reverse_bytes(bytes: &mut [u8]) {
    for byte in bytes {
        *byte = byte.reverse_bits();
    }
}
