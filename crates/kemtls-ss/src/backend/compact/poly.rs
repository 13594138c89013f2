//! Polynomials modulo q, with FIPS 203's transform, samplers and encodings. Every coefficient is below q.
//!
//! All products fit in 32 bits, since some small cores take a varying time over longer ones.

#![expect(
    clippy::cast_possible_truncation,
    reason = "each value is below q, or is cut to a byte on purpose"
)]

use shake::{ExtendableOutput, Shake128, Update, XofReader};

use crate::hashes::shake256;

const Q: u32 = 3329;
/// 1/128 modulo q.
const SCALE: u16 = 3303;

/// 17 to the power of each index with its seven bits reversed.
const ZETAS: [u16; 128] = {
    let (mut zetas, mut power, mut exponent) = ([0; 128], 1, 0u8);
    while exponent < 128 {
        zetas[(exponent.reverse_bits() >> 1) as usize] = power as u16;
        (power, exponent) = (power * 17 % Q, exponent + 1);
    }
    zetas
};

/// It lives on the stack, which its user wipes.
pub(super) struct Poly([u16; 256]);

impl Poly {
    pub(super) const ZERO: Self = Self([0; 256]);

    /// Algorithm 7, `SampleNTT`, on the seed and two indices. Its time depends on those, which are public.
    #[inline(never)]
    pub(super) fn sample_matrix(&mut self, seed: &[u8], indices: [u8; 2]) {
        let mut stream = Shake128::default().chain(seed).chain(indices).finalize_xof();
        let mut filled = 0;
        while filled < 256 {
            let mut bytes = [0; 4];
            stream.read(&mut bytes[..3]);
            let pair = u32::from_le_bytes(bytes);
            for candidate in [pair & 0xfff, pair >> 12] {
                if candidate < Q && filled < 256 {
                    self.0[filled] = candidate as u16;
                    filled += 1;
                }
            }
        }
    }

    /// Adds algorithm 8, `SamplePolyCBD`, of PRF(seed, counter). `eta` is 2 or 3.
    #[inline(never)]
    pub(super) fn add_noise(&mut self, eta: usize, seed: &[u8], counter: u8) {
        let bytes = &mut [0; 192][..64 * eta];
        shake256(&[seed, &[counter]], bytes);
        let ones = |bits: u32| (0..eta).map(|place| bits >> place & 1).sum::<u32>();
        for (coefficient, bits) in self.0.iter_mut().zip(unpack(bytes, 2 * eta)) {
            *coefficient = reduce(u32::from(*coefficient) + Q + ones(bits) - ones(bits >> eta));
        }
    }

    /// Algorithm 9.
    pub(super) fn ntt(&mut self) {
        for len in [128, 64, 32, 16, 8, 4, 2] {
            for (block, &zeta) in self.0.chunks_mut(2 * len).zip(&ZETAS[128 / len..]) {
                let (low, high) = block.split_at_mut(len);
                for (a, b) in low.iter_mut().zip(high) {
                    let product = multiply(zeta, *b);
                    (*a, *b) = (add(*a, product), subtract(*a, product));
                }
            }
        }
    }

    /// Algorithm 10.
    pub(super) fn inverse_ntt(&mut self) {
        for len in [2, 4, 8, 16, 32, 64, 128] {
            for (block, &zeta) in self.0.chunks_mut(2 * len).zip(ZETAS[..256 / len].iter().rev()) {
                let (low, high) = block.split_at_mut(len);
                for (a, b) in low.iter_mut().zip(high) {
                    (*a, *b) = (add(*a, *b), multiply(zeta, subtract(*b, *a)));
                }
            }
        }
        self.0.iter_mut().for_each(|coefficient| *coefficient = multiply(SCALE, *coefficient));
    }

    /// Adds algorithm 11, `MultiplyNTTs`.
    pub(super) fn add_product(&mut self, f: &Self, g: &Self) {
        let gammas = ZETAS[64..].iter().flat_map(|&zeta| [zeta, subtract(0, zeta)]);
        let factors = f.0.as_chunks().0.iter().zip(g.0.as_chunks().0);
        for (([c0, c1], (&[a0, a1], &[b0, b1])), gamma) in
            self.0.as_chunks_mut().0.iter_mut().zip(factors).zip(gammas)
        {
            *c0 = add(*c0, add(multiply(a0, b0), multiply(multiply(a1, b1), gamma)));
            *c1 = add(*c1, add(multiply(a0, b1), multiply(a1, b0)));
        }
    }

    pub(super) fn negate(&mut self) {
        self.0.iter_mut().for_each(|coefficient| *coefficient = subtract(0, *coefficient));
    }

    /// Adds algorithm 6, `ByteDecode`, of 32·d bytes. Under 12 bits, each number is decompressed.
    pub(super) fn add_decoded(&mut self, bytes: &[u8], d: usize) {
        for (coefficient, number) in self.0.iter_mut().zip(unpack(bytes, d)) {
            let value = if d == 12 { number } else { (Q * number + (1 << (d - 1))) >> d };
            *coefficient = reduce(u32::from(*coefficient) + value);
        }
    }

    /// Algorithm 5, `ByteEncode`, into 32·d bytes. Under 12 bits, each coefficient is compressed.
    pub(super) fn encode(&self, d: usize, bytes: &mut [u8]) {
        let (mut pending, mut count, mut place) = (0, 0, 0);
        for value in self.0.iter().copied().map(u32::from) {
            let number =
                if d == 12 { value } else { divide((value << d) + Q / 2).0 & ((1 << d) - 1) };
            (pending, count) = (pending | number << count, count + d);
            while count >= 8 {
                bytes[place] = pending as u8;
                (pending, count, place) = (pending >> 8, count - 8, place + 1);
            }
        }
    }
}

/// The modulus check of section 7.2, with no branch before its verdict.
pub(super) fn is_reduced(bytes: &[u8]) -> bool {
    unpack(bytes, 12).fold(0, |over, number| over | (Q - 1).wrapping_sub(number)) >> 31 == 0
}

/// The numbers of `bits` bits each, lowest first.
fn unpack(bytes: &[u8], bits: usize) -> impl Iterator<Item = u32> {
    let (mut bytes, mut pending, mut count) = (bytes.iter(), 0, 0);
    core::iter::from_fn(move || {
        while count < bits {
            (pending, count) = (pending | u32::from(*bytes.next()?) << count, count + 8);
        }
        let number = pending & ((1 << bits) - 1);
        (pending, count) = (pending >> bits, count - bits);
        Some(number)
    })
}

/// The quotient and the remainder by q, of a number below 2^24. The estimate is right, or too small by one.
fn divide(number: u32) -> (u32, u16) {
    let estimate = ((number >> 9) * ((1 << 25) / Q)) >> 16;
    let less = (number - estimate * Q).wrapping_sub(Q);
    // The barrier keeps the compiler from making a branch of this.
    let was_right = core::hint::black_box(less >> 31);
    (estimate + 1 - was_right, less.wrapping_add(Q * was_right) as u16)
}

fn reduce(number: u32) -> u16 {
    divide(number).1
}

fn add(a: u16, b: u16) -> u16 {
    reduce(u32::from(a) + u32::from(b))
}

fn subtract(a: u16, b: u16) -> u16 {
    reduce(u32::from(a) + Q - u32::from(b))
}

fn multiply(a: u16, b: u16) -> u16 {
    reduce(u32::from(a) * u32::from(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_division_is_exact() {
        assert!((0..1 << 24).all(|number| divide(number) == (number / Q, (number % Q) as u16)));
    }
}
