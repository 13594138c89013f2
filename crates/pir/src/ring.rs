//! Polynomials modulo X^d + 1 and q. Nothing here branches on a coefficient, or divides one.
//!
//! A coefficient is any `i64` that is congruent to it. Only [`reduce`] and [`centre`] give a fixed one.

#![expect(clippy::cast_possible_truncation, reason = "halves of a product are taken on purpose")]

use tacita_core::Buffer;

/// The degree d.
pub(crate) const D: usize = 2048;
const LOG_D: u32 = D.ilog2();
pub(crate) const Q: i64 = (1 << 48) - GAP;
const GAP: i64 = (1 << 14) - 1;

/// 1 / d.
pub(crate) const ONE_OVER_D: i64 = -(Q >> LOG_D);
/// 1 / q modulo 2^64, by Newton's method.
const Q_INVERSE: i64 = {
    let (mut inverse, mut steps) = (1i64, 0);
    while steps < 6 {
        inverse = inverse.wrapping_mul(2i64.wrapping_sub(Q.wrapping_mul(inverse)));
        steps += 1;
    }
    inverse
};
/// Montgomery's radix 2^64, and its square.
const R: i64 = power(2, 64);
const R_SQUARED: i64 = power(2, 128);
/// A root of X^d + 1: the first that a power of 2, 3, … gives.
const PSI: i64 = {
    let mut base = 2;
    while power(power(base, Q >> (LOG_D + 1)), 1 << LOG_D) != Q - 1 {
        base += 1;
    }
    power(base, Q >> (LOG_D + 1))
};

/// The powers of ψ, centred, in bit-reversed order.
#[cfg(target_arch = "x86_64")]
pub(crate) static ROOTS: [i64; D] = roots_times(1);
static MONTGOMERY_ROOTS: [i64; D] = roots_times(R);
#[expect(clippy::indexing_slicing, reason = "it is evaluated as a constant")]
static REVERSED: [u16; D] = {
    let (mut places, mut place) = ([0; D], 0);
    while place < D {
        (places[place], place) = (reverse(place) as u16, place + 1);
    }
    places
};

/// The residue in [0, q), of a number below 2^62 in size.
#[inline]
pub(crate) const fn reduce(x: i64) -> i64 {
    let near = x - (x >> 48) * Q;
    near - ((near + GAP * ((near >> 48) + 1)) >> 48) * Q
}

/// The residue within ±q/2.
#[inline]
pub(crate) const fn centre(x: i64) -> i64 {
    reduce(x + Q / 2) - Q / 2
}

/// A residue of a number below 2^94 in size.
#[inline]
pub(crate) fn narrow(x: i128) -> i64 {
    (x >> 48) as i64 * GAP + (x as i64 & ((1 << 48) - 1))
}

/// a·b, for factors below 2^53 in size. The result is hardly over q/2.
#[inline]
pub(crate) fn times(a: i64, b: i64) -> i64 {
    montgomery(montgomery(a, b), R_SQUARED)
}

/// Adds the product of two transformed polynomials to a third.
pub(crate) fn add_product(sum: &mut [i64], a: &[i64], b: &[i64]) {
    for (sum, (&a, &b)) in sum.iter_mut().zip(a.iter().zip(b)) {
        *sum += times(a, b);
    }
}

/// The number-theoretic transform: entry i becomes the value at ψ^(2·reverse(i) + 1). Entries grow by
/// under 6q.
pub(crate) fn transform(polynomial: &mut [i64]) {
    let mut roots = MONTGOMERY_ROOTS.iter().skip(1);
    for half in (0..LOG_D).rev().map(|level| 1 << level) {
        for (group, &root) in polynomial.chunks_exact_mut(2 * half).zip(&mut roots) {
            let (low, high) = group.split_at_mut(half);
            for (a, b) in low.iter_mut().zip(high) {
                let product = montgomery(*b, root);
                (*a, *b) = (*a + product, *a - product);
            }
        }
    }
}

/// The inverse of [`transform`], for entries below 4q in size. Those of the result are below q.
pub(crate) fn invert(polynomial: &mut [i64]) {
    const SCALE: i64 = product(R, ONE_OVER_D);
    let mut roots = MONTGOMERY_ROOTS.iter().rev();
    for half in (0..LOG_D).map(|level| 1 << level) {
        for (group, &root) in polynomial.chunks_exact_mut(2 * half).zip(&mut roots) {
            let (low, high) = group.split_at_mut(half);
            for (a, b) in low.iter_mut().zip(high) {
                (*a, *b) = (*a + *b, montgomery(*b - *a, root));
            }
        }
    }
    for coefficient in polynomial {
        *coefficient = montgomery(*coefficient, SCALE);
    }
}

/// p(X^g) for an odd g, on a transformed p. It only moves the entries.
pub(crate) fn substitute(transformed: &[i64], g: usize) -> Buffer<i64> {
    let entry = |&place: &u16| {
        let source = REVERSED.get((2 * usize::from(place) + 1) * g % (2 * D) / 2)?;
        transformed.get(usize::from(*source)).copied()
    };
    Buffer::collect(D, REVERSED.iter().map(|place| entry(place).unwrap_or(0)))
}

/// Reverses the bits of a number below d.
#[inline]
pub(crate) const fn reverse(place: usize) -> usize {
    place.reverse_bits() >> (usize::BITS - LOG_D)
}

/// a·b / 2^64. Its size is at most q/2 + |a·b| / 2^64.
#[inline]
fn montgomery(a: i64, b: i64) -> i64 {
    let wide = i128::from(a) * i128::from(b);
    ((wide - i128::from((wide as i64).wrapping_mul(Q_INVERSE)) * i128::from(Q)) >> 64) as i64
}

// The rest runs only while the crate compiles.

const fn product(a: i64, b: i64) -> i64 {
    (a as i128 * b as i128).rem_euclid(Q as i128) as i64
}

const fn power(base: i64, exponent: i64) -> i64 {
    match exponent {
        0 => 1,
        _ if exponent % 2 == 0 => power(product(base, base), exponent / 2),
        _ => product(base, power(base, exponent - 1)),
    }
}

#[expect(clippy::indexing_slicing, reason = "it is evaluated as a constant")]
const fn roots_times(factor: i64) -> [i64; D] {
    let (mut roots, mut root, mut exponent) = ([0; D], factor, 0);
    while exponent < D {
        roots[reverse(exponent)] = centre(root);
        (root, exponent) = (product(root, PSI), exponent + 1);
    }
    roots
}

#[cfg(test)]
mod tests {
    use alloc::vec;
    use alloc::vec::Vec;

    use tacita_core::Prg;

    use super::*;

    fn random(prg: &mut Prg) -> Vec<i64> {
        (0..D).map(|_| i64::from_le_bytes(prg.bytes()) >> 16).collect()
    }

    fn transformed(polynomial: &[i64]) -> Vec<i64> {
        let mut copy = polynomial.to_vec();
        transform(&mut copy);
        copy
    }

    fn plain(transformed: &[i64]) -> Vec<i64> {
        let mut copy: Vec<_> = transformed.iter().map(|&x| centre(x)).collect();
        invert(&mut copy);
        copy.into_iter().map(reduce).collect()
    }

    /// Adds `value`·X^`exponent`.
    fn add_term(sum: &mut [i64], value: i64, exponent: usize) {
        let sign = if exponent % (2 * D) < D { 1 } else { -1 };
        sum[exponent % D] = (sum[exponent % D] + sign * value).rem_euclid(Q);
    }

    #[test]
    fn residues_are_right_at_every_edge() {
        for multiple in [-16_000, -2, -1, 0, 1, 2, 16_000] {
            for edge in [multiple * Q, multiple << 48, multiple * Q + Q / 2] {
                for x in edge - 2..=edge + 2 {
                    assert_eq!(reduce(x), x.rem_euclid(Q));
                    assert!(centre(x).abs() <= Q / 2 && (centre(x) - x) % Q == 0);
                    assert_eq!(reduce(narrow(i128::from(x) << 17)), product(x, 1 << 17));
                }
            }
        }
    }

    #[test]
    fn products_and_substitutions_match_the_schoolbook() {
        let prg = &mut Prg::new(&[1; 32]);
        let (a, b) = (random(prg), random(prg));
        let (mut fast, mut slow) = (vec![0; D], vec![0; D]);
        add_product(&mut fast, &transformed(&a), &transformed(&b));
        for (i, j) in (0..D).flat_map(|i| (0..D).map(move |j| (i, j))) {
            add_term(&mut slow, product(a[i], b[j]), i + j);
        }
        assert_eq!(plain(&fast), slow);

        for g in [1, 5, 2 * D - 1, 2 * D - 125] {
            let mut slow = vec![0; D];
            (0..D).for_each(|i| add_term(&mut slow, a[i], i * g));
            assert_eq!(plain(&substitute(&transformed(&a), g)), slow);
        }
    }
}
