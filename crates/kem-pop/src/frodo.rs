//! FrodoKEM's matrix, noise and key formats.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_kernels::aes::Stream as Aes;
use tacita_kernels::cpu::vectorized;
use tacita_kernels::spread;

use crate::hash::{Hash, Stream};
use crate::ring::Vector;
use crate::sponges::Sponges;
use crate::statement::transpose;
use crate::{Kem, KeyPair, pack};

/// The noise distributions, as cumulative counts out of 2^15.
const TABLES: [&[u16]; 3] = [
    &[4643, 13363, 20579, 25843, 29227, 31145, 32103, 32525, 32689, 32745, 32762, 32766],
    &[5638, 15915, 23689, 28571, 31116, 32217, 32613, 32731, 32760, 32766],
    &[9142, 23462, 30338, 32361, 32725, 32765],
];
/// So many vectors share each pass over the matrix. Every caller has a multiple of it.
const ABREAST: usize = 4;
/// So many rows make one job for a thread. Every dimension is a multiple of it.
const ROWS: usize = 16;

pub(crate) struct Matrix {
    kem: Kem,
    /// Bands of [`ROWS`] rows, each row by row and little-endian.
    bands: Vec<Vec<u8>>,
}

impl Matrix {
    pub(crate) fn new(kem: Kem, seed: &[u8]) -> Self {
        let row_len = 2 * kem.dimension();
        let bands = spread::map((0..kem.dimension()).step_by(ROWS), |first| {
            let mut band = vec![0; ROWS * row_len];
            let rows = band.chunks_mut(row_len).zip(first..);
            if matches!(kem, Kem::Frodo640Aes | Kem::Frodo976Aes | Kem::Frodo1344Aes) {
                fill_by_aes(seed, rows);
            } else {
                fill_by_shake(seed, rows);
            }
            band
        });
        Self { kem, bands }
    }

    /// Adds A times each secret to its error.
    pub(crate) fn multiply_add(&self, secrets: &[&[u16]], errors: &mut [&mut [u16]]) {
        let (mask, row_len) = (self.kem.ring().largest(), 2 * self.kem.dimension());
        debug_assert!(secrets.len().is_multiple_of(ABREAST));
        let groups = secrets.as_chunks().0.iter().zip(errors.as_chunks_mut().0);
        spread::map(groups, |(secrets, [a, b, c, d])| {
            let rows = self.bands.iter().flat_map(|band| band.chunks(row_len));
            let errors = a.iter_mut().zip(&mut **b).zip(c.iter_mut().zip(&mut **d));
            for (row, ((a, b), (c, d))) in rows.zip(errors) {
                let products = vectorized(
                    #[inline(always)]
                    || dots(row, secrets),
                );
                for (error, product) in [a, b, c, d].into_iter().zip(products) {
                    *error = error.wrapping_add(product) & mask;
                }
            }
        });
    }
}

#[inline(always)]
fn dots(row: &[u8], [a, b, c, d]: &[&[u16]; ABREAST]) -> [u16; ABREAST] {
    let (mut sums, factors) = ([0u16; ABREAST], a.iter().zip(*b).zip(c.iter().zip(*d)));
    for (&entry, ((&a, &b), (&c, &d))) in row.as_chunks().0.iter().zip(factors) {
        for (sum, factor) in sums.iter_mut().zip([a, b, c, d]) {
            *sum = sum.wrapping_add(u16::from_le_bytes(entry).wrapping_mul(factor));
        }
    }
    sums
}

/// Each block is the encryption of its row's number and its first column's.
fn fill_by_aes<'a>(seed: &[u8], rows: impl Iterator<Item = (&'a mut [u8], usize)>) {
    let cipher = Aes::new(seed);
    for (row, number) in rows {
        cipher.fill_in_steps(number as u128, 0, 8 << 16, row.as_chunks_mut().0);
    }
}

fn fill_by_shake<'a>(seed: &[u8], rows: impl Iterator<Item = (&'a mut [u8], usize)>) {
    for [(a, first), (b, _), (c, _), (d, _)] in rows.collect::<Vec<_>>().as_chunks_mut().0 {
        let (mut hash, mut blocks) =
            (Sponges::new(168, 4), [a, b, c, d].map(|row| row.chunks_mut(168)));
        hash.absorb_numbers::<2>(*first);
        hash.absorb([seed; 4]);
        hash.finish();
        loop {
            for (lane, blocks) in blocks.iter_mut().enumerate() {
                hash.read(lane, 0, blocks.next().unwrap_or_default());
            }
            if blocks[0].len() == 0 {
                break;
            }
            hash.next_block();
        }
    }
}

pub(crate) fn noise(kem: Kem, cells: usize, stream: &mut Stream) -> Vector {
    let (table, mask) = (kem.by_level(TABLES), kem.ring().largest());
    let sample = |&bytes: &[u8; 2]| {
        let word = u16::from_le_bytes(bytes);
        let size = table
            .iter()
            .fold(0, |size: u16, bound| size.wrapping_add(bound.wrapping_sub(word >> 1) >> 15));
        (size ^ (word & 1).wrapping_neg()).wrapping_add(word & 1) & mask
    };
    let bytes = stream.bytes(2 * kem.width() * cells);
    let rows = vectorized(
        #[inline(always)]
        || Vector::collect(bytes.len() / 2, bytes.as_chunks().0.iter().map(sample)),
    );
    transpose(&rows, kem.width())
}

pub(crate) fn key_pair(
    kem: Kem,
    seed: &[u8],
    product: &[u16],
    secret: &[u16],
    rejection: &[u8],
) -> KeyPair {
    let (spare_bits, len) = (16 - kem.ring().bits(), kem.seed_len());
    // FrodoKEM packs the high bit first, which is our packing with every entry and every byte reversed.
    let mut packed = Vec::new();
    let rows = transpose(product, kem.dimension());
    pack::write(
        rows.iter().map(|entry| entry.reverse_bits() >> spare_bits),
        kem.ring().bits(),
        &mut packed,
    );
    let public: Vec<_> =
        seed.iter().copied().chain(packed.into_iter().map(u8::reverse_bits)).collect();

    let mut hash = Hash::bare(kem);
    hash.absorb(&public);
    let mut private = Secret::new(Vec::with_capacity(2 * len + public.len() + 2 * secret.len()));
    private.extend(rejection.iter().take(len).chain(&public));
    private.extend(
        secret
            .iter()
            .flat_map(|entry| ((entry << spare_bits).cast_signed() >> spare_bits).to_le_bytes()),
    );
    private.extend(hash.finish(len));
    KeyPair { kem, public, private }
}

pub(crate) fn read_public_key(kem: Kem, bytes: &[u8]) -> Option<(&[u8], Vec<u16>)> {
    let ((seed, packed), bits) =
        (bytes.split_at_checked(kem.matrix_seed_len())?, kem.ring().bits());
    let packed: Vec<_> = packed.iter().map(|byte| byte.reverse_bits()).collect();
    let mut rows = pack::read(&packed, kem.dimension() * kem.width(), bits)?;
    for entry in &mut rows {
        *entry = entry.reverse_bits() >> (16 - bits);
    }
    Some((seed, transpose(&rows, kem.width()).to_vec()))
}
