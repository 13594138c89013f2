//! Ring packing, done ahead of any query: from a block's cells to its key rows and its masks.
//!
//! The steps are numbered as in the specification. All of this is public.

#![expect(clippy::cast_possible_truncation, reason = "digits and masks are cut from residues")]

use alloc::vec;
use alloc::vec::Vec;
use core::iter;

use tacita_kernels::spread;

use crate::backend::{self, Pair};
use crate::constants::Polynomials;
use crate::fourier::{fourier, shift};
use crate::key::DIGIT_BITS;
use crate::ring::{self, D, ONE_OVER_D};

/// Of one exponent g: the polynomial A, or its two digits t.
type Mask = Vec<i64>;
type Digits = [Vec<i32>; 2];

/// Takes the cells of each strip. Returns the 2d key rows, and m followed by m′.
pub(crate) fn pack(strips: &[&[Pair]], polynomials: &Polynomials) -> (Vec<Vec<i32>>, Vec<u32>) {
    // The mask of an odd exponent g is at g / 2. Each belongs to the powers of 5, or to their negatives.
    let mut all = masks(strips, &polynomials.a);
    let chains = [1, 2 * D - 1].map(|first| -> Vec<_> {
        let exponents = iter::successors(Some(first), |g| Some(g * 5 % (2 * D))).take(D / 2);
        exponents.filter_map(|g| Some((g, core::mem::take(all.get_mut(g / 2)?)))).collect()
    });

    let (mut digits, mut masks) = ([vec![Vec::new(); D], vec![Vec::new(); D]], Vec::new());
    for (chain, last) in spread::map(chains, |chain| collapse(chain, &polynomials.w)) {
        for (g, pair) in chain {
            for (place, t) in digits.iter_mut().filter_map(|rows| rows.get_mut(g / 2)).zip(pair) {
                *place = t;
            }
        }
        // Step 5.
        masks.extend(
            last.iter().map(|&x| u32::try_from(ring::reduce(x) >> DIGIT_BITS).unwrap_or(0)),
        );
    }

    // Step 4.
    let mut key_rows = Vec::with_capacity(2 * D);
    for mut rows in digits {
        fourier(&mut rows);
        spread::map(rows.iter_mut().enumerate(), |(n, row)| shift(row, n));
        key_rows.append(&mut rows);
    }
    (key_rows, masks)
}

/// Steps 1 and 2. Entries stay below 2^59.
fn masks(strips: &[&[Pair]], a: &[Vec<i64>]) -> Vec<Mask> {
    let scale =
        |a: &Vec<i64>| a.iter().map(|&x| ring::centre(ring::times(x, ONE_OVER_D))).collect();
    let a: Vec<_> = a.iter().map(scale).collect();
    let hints = spread::map(strips, |strip| backend::hints(strip, &a));
    let mut rows = spread::map(0..D, |n| {
        let mut row = Vec::with_capacity(D);
        hints.iter().filter_map(|strip| strip.get(n)).for_each(|entries| row.extend(entries));
        shift(&mut row, n);
        row
    });
    drop(hints);
    fourier(&mut rows);
    rows
}

/// Step 3, for exponents that each are 5 times the one before. Returns their digits, and the first's mask.
fn collapse(chain: Vec<(usize, Mask)>, w: &[Vec<i64>; 2]) -> (Vec<(usize, Digits)>, Mask) {
    // Nothing is switched into the last, so its digits are zero.
    let (mut all, mut above) = (Vec::with_capacity(chain.len()), vec![0; D]);
    for (g, mut mask) in chain.into_iter().rev() {
        let (pair, mut sum) = (decompose(&above), vec![0; D]);
        for (t, w) in pair.iter().zip(w) {
            let mut t: Vec<_> = t.iter().copied().map(i64::from).collect();
            ring::transform(&mut t);
            ring::add_product(&mut sum, &t, &ring::substitute(w, g));
        }
        ring::invert(&mut sum);
        mask.iter_mut().zip(sum).for_each(|(x, switched)| *x += switched);
        all.push((g, pair));
        above = mask;
    }
    (all, above)
}

/// Rounds off the low bits, and cuts the rest into two signed digits.
fn decompose(mask: &[i64]) -> Digits {
    let round = |x: i64| (x + (1 << (DIGIT_BITS - 1))) >> DIGIT_BITS;
    let tops = mask.iter().map(|&x| round(ring::centre(x)));
    let digits: (Vec<_>, Vec<_>) =
        tops.map(|top| (i32::from(top as i16), round(top) as i32)).unzip();
    digits.into()
}
