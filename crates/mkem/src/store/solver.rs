//! Gaussian elimination on a band matrix, in a pattern that depends only on its size.
//!
//! The usual method sorts the equations by where their bands start, and then jumps from pivot to
//! pivot. Here a sorting network does the first part. Each equation then moves to a slot near its
//! band, so that every column can be cleared by one pass over a fixed window of slots.

use alloc::vec::Vec;

use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Prg, Secret};

use crate::backend;

/// The width of a band, in cells.
pub(super) const BAND: usize = 256;

/// The left side of an equation.
pub(super) struct Band {
    pub(super) start: u64,
    /// The coefficient of column c is bit c mod 256. So bands that overlap are already aligned, and
    /// adding them takes no shift by a secret distance.
    pub(super) bits: Block,
}

/// Equations over a fixed number of cells, of which there must be more.
pub(super) struct System {
    slots: Secret<Vec<Slot>>,
    cells: usize,
}

/// The band's start, the distance that the equation has to move, and the equation. An empty slot is
/// all zero.
pub(crate) type Slot = [u64; 10];

/// The band's bits, then the value.
pub(crate) type Equation = [u64; 8];

impl Band {
    /// The coefficient of `column`, in the lowest bit.
    pub(super) fn coefficient(&self, column: usize) -> u64 {
        let offset = (column as u64).wrapping_sub(self.start);
        let inside = (!offset & offset.wrapping_sub(BAND as u64)) >> 63;
        inside & bit(&self.bits, column)
    }
}

impl System {
    pub(super) fn new(cells: usize) -> Self {
        Self { slots: Secret::new(Vec::with_capacity(cells)), cells }
    }

    pub(super) fn push(&mut self, band: &Band, value: &Block) {
        let ([b0, b1, b2, b3], [v0, v1, v2, v3]) = (band.bits, *value);
        self.slots.push([band.start, 0, b0, b1, b2, b3, v0, v1, v2, v3]);
    }

    pub(super) fn equations(&self) -> usize {
        self.slots.len()
    }

    /// A uniformly random solution, or `None` if the equations are not independent.
    pub(super) fn solve(mut self, prg: &mut Prg) -> Option<Vec<Block>> {
        let equations = self.equations() as u64;
        let placed = self.place();
        let (pivots, rank) = self.eliminate(prg);
        drop(self);
        // Failure is public. It is too rare to tell anything, and its salt is never sent.
        (placed & Mask::equal(&[rank], &[equations])).declassify().then(|| substitute(&pivots))
    }

    /// Moves each equation to the first free slot at or after its band's start. If that lies past
    /// the band's end, some run of cells has more equations than cells, and the result is false.
    fn place(&mut self) -> Mask {
        ct::sort::<1, 10>(&mut self.slots);

        let mut fits = Mask::TRUE;
        let mut next_free = [0];
        for (index, [start, distance, ..]) in (0..).zip(self.slots.iter_mut()) {
            Mask::less(&next_free, &[*start]).assign(&mut next_free, &[*start]);
            fits = fits & Mask::less(&next_free, &[start.wrapping_add(BAND as u64)]);
            *distance = next_free[0].wrapping_sub(index);
            next_free[0] = next_free[0].wrapping_add(1);
        }

        // Distances never fall from one equation to the next. So when all move by one bit of theirs
        // at a time, from the highest, each finds the slot ahead of it empty.
        self.slots.resize(self.cells, [0; 10]);
        for level in (0..=self.cells.ilog2()).rev() {
            let step = 1 << level;
            for from in (0..self.cells - step).rev() {
                if let Ok([from, to]) = self.slots.get_disjoint_mut([from, from + step]) {
                    Mask::from_bit(from[1] >> level).swap(from, to);
                }
            }
        }
        fits
    }

    /// Finds each column's pivot, and counts them. A column with none is free, and gets a random value.
    fn eliminate(&mut self, prg: &mut Prg) -> (Secret<Vec<Equation>>, u64) {
        let clear_column = backend::column_kernel().unwrap_or(clear_column);
        let mut pivots = Secret::new(Vec::with_capacity(self.cells));
        let mut rank = 0u64;
        for column in 0..self.cells {
            // An equation's slot and this column both lie in its band.
            let near = column.saturating_sub(BAND - 1)..self.cells.min(column + BAND);
            let (mut pivot, found) =
                clear_column(self.slots.get_mut(near).unwrap_or_default(), column);
            let [_, _, _, _, value @ ..] = &mut pivot;
            (!found).assign(value, &ct::to_block(&prg.bytes()));
            pivots.push(pivot);
            rank = rank.wrapping_add(found.to_bit());
        }
        (pivots, rank)
    }
}

/// Takes the first equation that has `column` as the pivot, and adds that to every equation that has
/// it, itself included. Returns the pivot, and whether there was one.
pub(crate) fn clear_column(slots: &mut [Slot], column: usize) -> (Equation, Mask) {
    let (mut pivot, mut found) = ([0; 8], Mask::FALSE);
    for [start, _, equation @ ..] in slots {
        // Past its band's end an equation is zero, so only the start needs a test.
        let started = !(column as u64).wrapping_sub(*start) >> 63;
        let has_column = Mask::from_bit(started & bit(equation, column));
        (has_column & !found).xor(&mut pivot, equation);
        has_column.xor(equation, &pivot);
        found = found | has_column;
    }
    (pivot, found)
}

/// Solves for each cell, from the last. A pivot involves only the next 255.
fn substitute(pivots: &[Equation]) -> Vec<Block> {
    let mut cells = Vec::with_capacity(pivots.len());
    let mut involved = Secret::new([Mask::FALSE; BAND - 1]);
    for (column, pivot @ &[_, _, _, _, value @ ..]) in pivots.iter().enumerate().rev() {
        for (involved, later) in involved.iter_mut().zip(column + 1..) {
            *involved = Mask::from_bit(bit(pivot, later));
        }
        cells.push(sum(value, cells.iter().rev(), &*involved));
    }
    cells.reverse();
    cells
}

/// On its own, the loop keeps its total in vector registers.
#[inline(never)]
fn sum<'a>(first: Block, terms: impl Iterator<Item = &'a Block>, masks: &[Mask]) -> Block {
    let mut total = [0; 4];
    for (term, mask) in terms.zip(masks) {
        mask.xor(&mut total, term);
    }
    Mask::TRUE.xor(&mut total, &first);
    total
}

/// Moves the bit for `column` to the lowest place. `words` starts with a band's bits.
#[expect(clippy::indexing_slicing, reason = "the index is below 4, and public")]
fn bit<const N: usize>(words: &[u64; N], column: usize) -> u64 {
    words[3 - column / 64 % 4] >> (column % 64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Solves random equations with the given starts, and checks any solution.
    fn solves(starts: impl IntoIterator<Item = u64>, cells: usize) -> bool {
        let prg = &mut Prg::new(&[1; 32]);
        let mut random = || ct::to_block(&prg.bytes());
        let equations: Vec<_> =
            starts.into_iter().map(|start| (Band { start, bits: random() }, random())).collect();
        let mut system = System::new(cells);
        for (band, value) in &equations {
            system.push(band, value);
        }
        let Some(solution) = system.solve(prg) else { return false };
        for (band, value) in &equations {
            let used = solution.iter().enumerate().filter(|(c, _)| band.coefficient(*c) == 1);
            let sum =
                used.fold([0; 4], |sum, (_, cell)| core::array::from_fn(|i| sum[i] ^ cell[i]));
            assert_eq!(sum, *value);
        }
        true
    }

    #[test]
    fn solves_bands_that_crowd_either_end_or_the_middle() {
        for start in [0, 301, 1000 - 256] {
            assert!(solves([start; 240], 1000));
        }
        assert!(solves([0; 240].into_iter().chain(20..700).rev(), 1000));
    }

    #[test]
    fn refuses_more_equations_than_their_cells() {
        for start in [0, 301, 1000 - 256] {
            assert!(!solves([start; 257], 1000));
            assert!(!solves([start; 900], 1000));
        }
    }

    #[test]
    fn refuses_equations_that_depend_on_each_other() {
        let mut system = System::new(300);
        for bits in [[0, 0, 3, 0], [0, 0, 5, 0], [0, 0, 6, 0]] {
            system.push(&Band { start: 10, bits }, &[1; 4]);
        }
        assert_eq!(system.solve(&mut Prg::new(&[1; 32])), None);
    }
}
