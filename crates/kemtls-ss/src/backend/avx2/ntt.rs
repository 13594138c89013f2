//! The number-theoretic transform (FIPS 203, Section 4.3), and products of transformed polynomials.
//!
//! The transform has seven layers of butterflies, between coefficients that are 128, 64 and so on down to 2
//! apart. In the first four layers the two ends of each butterfly lie in the same lane of two registers, so
//! sixteen butterflies take one step. In the last three they would lie within one register. Instead of
//! shuffling for each of those layers, the polynomial is [transposed](transpose) once, which puts them in
//! separate registers too. It then stays transposed for as long as it is transformed, since products do not
//! depend on the order.
//!
//! A transformed polynomial is 128 residues `a + bX`, each modulo its own `X² − γ`. The transposition moves
//! `a` and `b` as a pair. That suits `madd`, which multiplies two pairs of lanes and adds the two products.

use core::arch::x86_64::{
    _mm256_add_epi16, _mm256_add_epi32, _mm256_blend_epi16, _mm256_madd_epi16, _mm256_mulhi_epi16,
    _mm256_mullo_epi16, _mm256_or_si256, _mm256_permute2x128_si256, _mm256_set1_epi16,
    _mm256_setzero_si256, _mm256_slli_epi32, _mm256_srli_epi32, _mm256_sub_epi16,
    _mm256_unpackhi_epi32, _mm256_unpackhi_epi64, _mm256_unpacklo_epi32, _mm256_unpacklo_epi64,
};
use core::slice::Iter;

use super::vector::{Factor, Poly, Q, Q_INVERSE, ZERO, reduce};

/// For each layer, how many registers apart the ends of a butterfly are.
const DISTANCES: [usize; 7] = [8, 4, 2, 1, 4, 2, 1];
/// The first layer that works on the transposed form.
const TRANSPOSED: usize = 4;
/// The runs of butterflies that share their factors, in all layers.
const GROUPS: usize = 1 + 2 + 4 + 8 + 2 + 4 + 8;

/// The twiddle factors: powers of ζ = 17 for [`forward`], and their inverses for [`inverse`].
static FORWARD: [Factor; GROUPS] = twiddles(false);
static BACKWARD: [Factor; GROUPS] = twiddles(true);
/// The γ of each residue, for [`prepare`].
static GAMMAS: [Factor; 16] = gammas();
/// R, which undoes the division in [`dot`].
pub(super) const R: Factor = Factor::new([2285; 16]);
/// R / 128. It ends the inverse transform's scaling, and undoes the division in [`dot`] too.
const SCALE: Factor = Factor::new([512; 16]);

/// A transformed polynomial, ready to multiply others. For each residue `a + bX` it has the pairs
/// `(a, bγ)` and `(b, a)`. With another residue's pair `(c, d)`, `madd` then gives `ca + dbγ` and `cb + da`,
/// which are the two coefficients of the product (Algorithm 12, `BaseCaseMultiply`).
pub(super) type Multiplier = [Poly; 2];

/// Algorithm 9, NTT. It takes at most q in size, to which each layer adds 3q/4, and gives at most q/2.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn forward(poly: &mut Poly) {
    let factors = &mut FORWARD.iter();
    forward_layer::<8>(poly, factors);
    forward_layer::<4>(poly, factors);
    forward_layer::<2>(poly, factors);
    forward_layer::<1>(poly, factors);
    transpose(poly);
    forward_layer::<4>(poly, factors);
    forward_layer::<2>(poly, factors);
    forward_layer::<1>(poly, factors);
    for x in poly {
        *x = reduce(*x);
    }
}

/// Algorithm 10, the inverse NTT, times R. It takes anything, and gives at most 8q in size: each layer
/// doubles the bound, from 3q/4 to 6q, and after a reduction from q/2.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn inverse(poly: &mut Poly) {
    // The standard scales last. Doing it first also brings any input down to 3q/4.
    for x in &mut *poly {
        *x = SCALE.times(*x);
    }
    let factors = &mut BACKWARD.iter();
    inverse_layer::<1>(poly, factors);
    inverse_layer::<2>(poly, factors);
    inverse_layer::<4>(poly, factors);
    for x in &mut *poly {
        *x = reduce(*x);
    }
    transpose(poly);
    inverse_layer::<1>(poly, factors);
    inverse_layer::<2>(poly, factors);
    inverse_layer::<4>(poly, factors);
    inverse_layer::<8>(poly, factors);
}

/// One layer of Cooley-Tukey butterflies, (x, y) to (x + ζy, x − ζy), between registers `DISTANCE` apart.
#[target_feature(enable = "avx2")]
fn forward_layer<const DISTANCE: usize>(poly: &mut Poly, factors: &mut Iter<'_, Factor>) {
    for (group, factor) in poly.chunks_exact_mut(2 * DISTANCE).zip(factors) {
        let (low, high) = group.split_at_mut(DISTANCE);
        for (x, y) in low.iter_mut().zip(high) {
            let product = factor.times(*y);
            (*x, *y) = (_mm256_add_epi16(*x, product), _mm256_sub_epi16(*x, product));
        }
    }
}

/// One layer of Gentleman-Sande butterflies, (x, y) to (x + y, (x − y)/ζ), which undoes [`forward_layer`] but
/// for a factor of 2. The layers run in reverse, so it takes its factors from the back.
#[target_feature(enable = "avx2")]
fn inverse_layer<const DISTANCE: usize>(poly: &mut Poly, factors: &mut Iter<'_, Factor>) {
    for (group, factor) in poly.chunks_exact_mut(2 * DISTANCE).rev().zip(factors.rev()) {
        let (low, high) = group.split_at_mut(DISTANCE);
        for (x, y) in low.iter_mut().zip(high) {
            (*x, *y) = (_mm256_add_epi16(*x, *y), factor.times(_mm256_sub_epi16(*x, *y)));
        }
    }
}

/// Makes the multiplier of what [`forward`] gave. A vector's is made once, and serves every row of the matrix.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn prepare(poly: &Poly, [straight, crossed]: &mut Multiplier) {
    for (index, &x) in poly.iter().enumerate() {
        straight[index] = GAMMAS[index].times(x);
        crossed[index] = _mm256_or_si256(_mm256_slli_epi32::<16>(x), _mm256_srli_epi32::<16>(x));
    }
}

/// The inner product of the multipliers with every `step`th of `polys`, divided by R. A step of 1 takes a row
/// of the matrix, and a step of k a column.
///
/// Each term is Algorithm 11, `MultiplyNTTs`. The terms are added in 32 bits, and reduced only once. It takes
/// up to four of them, below 2^12 in size, and gives at most q.
#[target_feature(enable = "avx2")]
#[inline(never)]
pub(super) fn dot(polys: &[Poly], step: usize, multipliers: &[Multiplier]) -> Poly {
    let mut sum = ZERO;
    for (index, sum) in sum.iter_mut().enumerate() {
        let (mut even, mut odd) = (_mm256_setzero_si256(), _mm256_setzero_si256());
        for (term, [straight, crossed]) in multipliers.iter().enumerate() {
            let x = polys[term * step][index];
            even = _mm256_add_epi32(even, _mm256_madd_epi16(x, straight[index]));
            odd = _mm256_add_epi32(odd, _mm256_madd_epi16(x, crossed[index]));
        }
        // The sums' low halves go side by side in one register, and their high halves in another. Montgomery's
        // reduction, as in `Factor::times`, then serves both at once.
        let low = _mm256_blend_epi16::<0xaa>(even, _mm256_slli_epi32::<16>(odd));
        let high = _mm256_blend_epi16::<0xaa>(_mm256_srli_epi32::<16>(even), odd);
        let quotient = _mm256_mullo_epi16(low, _mm256_set1_epi16(Q_INVERSE));
        *sum = _mm256_sub_epi16(high, _mm256_mulhi_epi16(quotient, _mm256_set1_epi16(Q)));
    }
    sum
}

/// Transposes each half of a polynomial, as a matrix of eight registers by eight pairs of coefficients. It is
/// its own inverse.
#[target_feature(enable = "avx2")]
pub(super) fn transpose(poly: &mut Poly) {
    for half in poly.as_chunks_mut::<8>().0 {
        // First each block of four by four, within the 128-bit halves of the registers.
        for quarter in half.as_chunks_mut::<4>().0 {
            let [a, b, c, d] = *quarter;
            let (e, f) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
            let (g, h) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
            *quarter = [
                _mm256_unpacklo_epi64(e, f),
                _mm256_unpackhi_epi64(e, f),
                _mm256_unpacklo_epi64(g, h),
                _mm256_unpackhi_epi64(g, h),
            ];
        }
        // Then the two blocks off the diagonal change places.
        for row in 0..4 {
            let (x, y) = (half[row], half[row + 4]);
            half[row] = _mm256_permute2x128_si256::<0x20>(x, y);
            half[row + 4] = _mm256_permute2x128_si256::<0x31>(x, y);
        }
    }
}

/// The factors of each group of butterflies, in the order that [`forward`] meets them. In Algorithm 9, block
/// i of layer l uses ζ to the power BitRev7(2^l + i). Once transposed, a register's lanes are in different
/// blocks.
const fn twiddles(is_inverse: bool) -> [Factor; GROUPS] {
    let (mut table, mut group, mut layer, mut register) = ([R; GROUPS], 0, 0, 0);
    while group < GROUPS {
        let (mut values, mut lane) = ([0; 16], 0);
        while lane < 16 {
            let place = if layer < TRANSPOSED { 16 * register } else { place(register, lane) };
            let exponent = bit_reversed((1 << layer) + (place >> (8 - layer)));
            values[lane] = zeta_to(if is_inverse { 256 - exponent } else { exponent });
            lane += 1;
        }
        table[group] = Factor::new(values);
        (group, register) = (group + 1, register + 2 * DISTANCES[layer]);
        if register == 16 {
            (layer, register) = (layer + 1, 0);
        }
    }
    table
}

/// One for the first coefficient of each residue, and its gamma for the second.
const fn gammas() -> [Factor; 16] {
    let (mut table, mut register) = ([R; 16], 0);
    while register < 16 {
        let (mut values, mut lane) = ([1; 16], 1);
        while lane < 16 {
            values[lane] = zeta_to(2 * bit_reversed(place(register, lane) / 2) + 1);
            lane += 2;
        }
        table[register] = Factor::new(values);
        register += 1;
    }
    table
}

/// Which coefficient a lane holds in the transposed form.
const fn place(register: usize, lane: usize) -> usize {
    128 * (register / 8) + 16 * (lane / 2) + 2 * (register % 8) + lane % 2
}

/// The standard's `BitRev7`.
const fn bit_reversed(index: usize) -> usize {
    index.reverse_bits() >> (usize::BITS - 7)
}

/// A power of ζ = 17, which has order 256 modulo q.
const fn zeta_to(mut exponent: usize) -> i32 {
    let mut power = 1;
    while exponent > 0 {
        (power, exponent) = (power * 17 % Q as i32, exponent - 1);
    }
    power
}

#[cfg(test)]
mod tests {
    use core::array;

    use tacita_core::Prg;

    use super::*;
    use crate::backend::avx2::vector::{load, store};
    use crate::backend::avx2::with_avx2;

    fn residues(poly: &Poly) -> [i32; 256] {
        array::from_fn(|index| store(poly[index / 16])[index % 16].rem_euclid(Q).into())
    }

    fn schoolbook(a: &Poly, b: &Poly) -> [i32; 256] {
        let (a, b) = (residues(a), residues(b));
        array::from_fn(|k| {
            let term = |i: usize| if i <= k { a[i] * b[k - i] } else { -a[i] * b[256 + k - i] };
            (0..256).fold(0, |sum, i| (sum + term(i)).rem_euclid(Q.into()))
        })
    }

    /// Polynomials whose coefficients all have one size, with signs that repeat or are random.
    fn extremes(size: i16) -> impl Iterator<Item = Poly> {
        let mut prg = Prg::new(&[0; 32]);
        (0..40).map(move |case| {
            let random = prg.bytes::<256>();
            let is_negative = |index: usize| match case {
                0..9 => (index + 256) >> case & 1 == 1,
                9 => false,
                _ => random[index] & 1 == 1,
            };
            let value = |index| if is_negative(index) { -size } else { size };
            array::from_fn(|register| load(array::from_fn(|lane| value(16 * register + lane))))
        })
    }

    #[test]
    fn products_of_extreme_polynomials_match_the_schoolbook() {
        #[target_feature(enable = "avx2")]
        fn test() {
            // The first is extreme once transformed, and the second before.
            for (transformed, b) in extremes(4095).zip(extremes(Q - 1)) {
                let (mut a, mut other, mut multiplier) = (transformed, b, [ZERO; 2]);
                inverse(&mut a);
                forward(&mut other);
                prepare(&other, &mut multiplier);
                let mut sum = dot(&[transformed], 0, &[multiplier; 4]);
                inverse(&mut sum);
                // `a` is R times too large.
                let q = i32::from(Q);
                assert_eq!(
                    residues(&sum).map(|x| x * 2285 % q),
                    schoolbook(&a, &b).map(|x| 4 * x % q)
                );
            }
        }
        with_avx2(test);
    }

    #[test]
    fn the_inverse_takes_extreme_polynomials() {
        #[target_feature(enable = "avx2")]
        fn test() {
            // Scaled, 2500 is (q - 1)/2, which a reduction leaves alone.
            for poly in [2500, Q, i16::MAX].into_iter().flat_map(extremes) {
                let mut back = poly;
                inverse(&mut back);
                for x in &mut back {
                    *x = reduce(*x);
                }
                forward(&mut back);
                assert_eq!(residues(&back), residues(&poly).map(|x| x * 2285 % i32::from(Q)));
            }
        }
        with_avx2(test);
    }
}
