//! The client's secret for one row: encrypting its choice, and decrypting the answer. All of it runs in
//! constant time.

use alloc::vec::Vec;

use tacita_core::ct::{self, Mask};
use tacita_core::rand_core::Rng;
use tacita_core::{Buffer, Prg};

use crate::constants::Polynomials;
use crate::ring::{self, D};

/// A small coefficient is the ones in so many random bits, less those in as many more.
const COINS: u32 = 21;
/// A cell stands this far above the noise.
const SCALE_BITS: u32 = 32;
/// The masks and the digits both drop so many low bits.
pub(crate) const DIGIT_BITS: u32 = 16;

/// The polynomial s, transformed.
pub(crate) struct Key(Buffer<i64>);

impl Key {
    /// Draws a key, and returns it with the vector u that asks for `row`. Two vectors under one key would
    /// reveal both rows, so a key makes no other.
    pub(crate) fn ask(polynomials: &Polynomials, row: usize, prg: &mut Prg) -> (Self, Vec<i64>) {
        let mut s = small(prg);
        ring::transform(&mut s);
        let mut u = Buffer::zeros((polynomials.a.len() + 2) * D);
        let (choice, switch) = u.split_at_mut(polynomials.a.len() * D);

        for (sample, a) in choice.chunks_mut(D).zip(&polynomials.a) {
            encrypt(sample, a, &s, prg);
        }
        for (entry, place) in choice.iter_mut().zip(0..) {
            *entry += (Mask::equal(&[place], &[row as u64]).to_bit() << SCALE_BITS).cast_signed();
        }
        let image = ring::substitute(&s, 5);
        for ((sample, w), digit) in switch.chunks_mut(D).zip(&polynomials.w).zip(1..) {
            for (entry, &image) in sample.iter_mut().zip(image.iter()) {
                *entry = -ring::times(image, 1 << (DIGIT_BITS * digit));
            }
            encrypt(sample, w, &s, prg);
        }
        let mut u: Vec<_> = u.iter().map(|&entry| ring::centre(entry)).collect();
        // It is the ciphertext, which goes to the server.
        ct::declassify(u.as_mut_slice());
        (Self(s), u)
    }

    /// Writes one block of the row, given that block's [masks](expand_masks) and its part of the answer.
    pub(crate) fn decrypt(&self, masks: &[i64], v: &[i128], bytes: &mut [u8]) {
        for (cell, x) in bytes.as_chunks_mut().0.iter_mut().zip(self.phase(masks, v).iter()) {
            let [.., high, low] = ((x + (1 << (SCALE_BITS - 1))) >> SCALE_BITS).to_be_bytes();
            *cell = [high, low];
        }
    }

    /// The scaled cells with their noise, in [0, q).
    fn phase(&self, masks: &[i64], v: &[i128]) -> Buffer<i64> {
        let (mut x, (m, m_prime)) = (Buffer::zeros(D), masks.split_at(D));
        ring::add_product(&mut x, m, &self.0);
        ring::add_product(&mut x, m_prime, &ring::substitute(&self.0, 2 * D - 1));
        ring::invert(&mut x);
        for (x, &v) in x.iter_mut().zip(v) {
            *x = ring::reduce(ring::narrow(v) - *x);
        }
        x
    }
}

/// A block's m and m′, at their full scale and transformed.
pub(crate) fn expand_masks(masks: &[u32]) -> Vec<i64> {
    let mut expanded: Vec<_> = masks.iter().map(|&mask| i64::from(mask) << DIGIT_BITS).collect();
    expanded.chunks_mut(D).for_each(ring::transform);
    expanded
}

/// Turns a transformed message into the coefficients of a·s + e + message.
fn encrypt(message: &mut [i64], a: &[i64], s: &[i64], prg: &mut Prg) {
    ring::add_product(message, a, s);
    ring::invert(message);
    for (entry, error) in message.iter_mut().zip(small(prg).iter()) {
        *entry += error;
    }
}

fn small(prg: &mut Prg) -> Buffer<i64> {
    let mut bytes = Buffer::zeros(8 * D);
    prg.fill_bytes(&mut bytes);
    let ones = |bits: u64| i64::from((bits & ((1 << COINS) - 1)).count_ones());
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    Buffer::collect(D, words.map(|word| ones(word).wrapping_sub(ones(word >> COINS))))
}

#[cfg(test)]
#[expect(clippy::cast_precision_loss, reason = "they are statistics")]
mod tests {
    use super::*;
    use crate::{Block, Shape, request};

    const VARIANCE: f64 = COINS as f64 / 2.0;

    fn mean_square(numbers: &[i64]) -> f64 {
        numbers.iter().map(|&x| (x as f64).powi(2)).sum::<f64>() / numbers.len() as f64
    }

    /// From the cells, the key's two errors, the digits' dropped bits and the masks' dropped bits.
    fn predicted_variance(rows: usize, cell_square: f64) -> f64 {
        let (d, step) = (D as f64, 2f64.powi(32));
        let switching = (d - 2.0) * d * step / 12.0;
        VARIANCE * (rows as f64 * cell_square + 3.0 * switching + 2.0 * d * step / 3.0)
    }

    #[test]
    fn the_noise_is_as_predicted() {
        let (shape, prg) = (Shape::new(12, 1).unwrap(), &mut Prg::new(&[1; 32]));
        let rows: Vec<[u8; 2 * D]> = (0..shape.rows()).map(|_| prg.bytes()).collect();
        let (blocks, polynomials) = (Block::all(shape, &rows).unwrap(), Polynomials::new(shape));
        let (masks, mut noise) = (expand_masks(&blocks[0].masks), Vec::new());
        for row in (0..shape.rows()).step_by(65) {
            let (key, u) = Key::ask(&polynomials, row, prg);
            let phase = key.phase(&masks, &request::products(&[u], &blocks)[0]);
            let cells = rows[row].as_chunks().0.iter().map(|&cell| i16::from_be_bytes(cell));
            noise.extend(
                cells
                    .zip(&*phase)
                    .map(|(cell, x)| ring::centre(x - (i64::from(cell) << SCALE_BITS))),
            );
        }
        let measured = mean_square(&noise).sqrt();
        let predicted = predicted_variance(shape.rows(), 2f64.powi(30) / 3.0).sqrt();
        let largest = noise.iter().map(|x| x.abs()).max().unwrap() as f64;
        let [bits, predicted_bits, most] = [measured, predicted, largest].map(f64::log2);
        std::println!(
            "{} cells: rms 2^{bits:.3}, predicted 2^{predicted_bits:.3}, most 2^{most:.2}",
            noise.len()
        );
        assert!((measured / predicted - 1.0).abs() < 0.02);
        assert!(largest < 6.0 * predicted);

        // The largest table, with every cell at its extreme, and every column as bad as the worst one here.
        let column = |c| (0..2 * D).map(|r| blocks[0].entry(shape.rows() + r, c).into()).collect();
        let squares: Vec<_> =
            (0..D).map(column).map(|column: Vec<_>| mean_square(&column)).collect();
        let worst =
            squares.iter().copied().fold(0.0, f64::max) * D as f64 / squares.iter().sum::<f64>();
        let deviations =
            2f64.powi(31) / (predicted_variance(1 << 17, 2f64.powi(30)) * worst).sqrt();
        let failure = (2 * Shape::MAX_BLOCKS * D) as f64 * (-deviations.powi(2) / 2.0).exp();
        assert!(failure.log2() < -40.0, "2^{}", failure.log2());
    }

    #[test]
    fn each_part_of_a_query_has_a_fresh_error_of_the_full_width() {
        let (shape, prg) = (Shape::new(12, 1).unwrap(), &mut Prg::new(&[2; 32]));
        let polynomials = Polynomials::new(shape);
        let (Key(s), mut u) = Key::ask(&polynomials, 3000, prg);
        u[3000] -= 1 << SCALE_BITS;
        let image = ring::substitute(&s, 5);
        let parts = polynomials.a.iter().chain(&polynomials.w).zip([0, 0, 1 << 16, 1 << 32]);
        let mut smalls: Vec<Vec<_>> = (u.chunks(D).zip(parts))
            .map(|(sample, (a, scale))| {
                let mut exact: Vec<_> = image.iter().map(|&x| -ring::times(x, scale)).collect();
                ring::add_product(&mut exact, a, &s);
                ring::invert(&mut exact);
                sample.iter().zip(exact).map(|(u, x)| ring::centre(u - x)).collect()
            })
            .collect();
        let mut s: Vec<_> = s.iter().map(|&x| ring::centre(x)).collect();
        ring::invert(&mut s);
        smalls.push(s.into_iter().map(ring::centre).collect());
        for (number, small) in smalls.iter().enumerate() {
            assert!((mean_square(small) / VARIANCE - 1.0).abs() < 0.15);
            assert!(!smalls[..number].contains(small));
        }
    }
}
