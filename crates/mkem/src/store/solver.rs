//! Gaussian elimination on a band matrix, in a pattern that depends only on its size.
//!
//! The usual method sorts the equations by where their bands start, and then jumps from pivot to
//! pivot. Here a sorting network does the first part. Each equation then moves to a slot near its
//! band, so that every column can be cleared by one pass over a fixed window of slots.

use alloc::vec::Vec;

use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Prg, Secret};

use super::equation::{BAND, Equation, Pivot, bit};
use crate::backend;

/// A window is as large as a CPU's nearest cache. So this many columns are cleared together, from one
/// tile of slots after another.
const COLUMNS_AT_ONCE: usize = 16;
const TILE: usize = 132;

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
type Slot = [u64; 10];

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
    fn eliminate(self, prg: &mut Prg) -> (Secret<Vec<Equation>>, u64) {
        let Self { slots, cells } = self;
        let starts: Secret<Vec<u64>> = slots.iter().map(|slot| slot[0]).collect();
        let mut equations: Secret<Vec<Equation>> =
            slots.iter().map(|&[_, _, equation @ ..]| Equation(equation)).collect();
        drop(slots);

        let mut pivots = Secret::new(Vec::with_capacity(cells));
        let mut rank = 0u64;
        for first in (0..cells).step_by(COLUMNS_AT_ONCE) {
            let columns = first..cells.min(first + COLUMNS_AT_ONCE);
            // An equation's slot and its columns all lie in its band.
            let near = first.saturating_sub(BAND - 1)..cells.min(columns.end - 1 + BAND);
            let mut searches: Secret<Vec<Pivot>> = columns.map(Pivot::new).collect();
            let tiles = equations.get_mut(near.clone()).unwrap_or_default().chunks_mut(TILE);
            for (tile, starts) in tiles.zip(starts.get(near).unwrap_or_default().chunks(TILE)) {
                searches.iter_mut().for_each(|pivot| backend::clear(pivot, tile, starts));
            }
            for Pivot { equation, found, .. } in searches.iter_mut() {
                let [_, _, _, _, value @ ..] = &mut equation.0;
                (!*found).assign(value, &ct::to_block(&prg.bytes()));
                pivots.push(*equation);
                rank = rank.wrapping_add(found.to_bit());
            }
        }
        (pivots, rank)
    }
}

/// Solves for each cell, from the last. A pivot involves only the next 255.
#[expect(clippy::indexing_slicing, reason = "the index is below the length, and public")]
fn substitute(pivots: &[Equation]) -> Vec<Block> {
    let mut cells = Vec::with_capacity(pivots.len());
    // Cell c is at c mod 256, as its coefficient is. The value stands in for the pivot's own cell.
    let mut recent = Secret::new([[0; 4]; BAND]);
    for (column, &Equation([mut bits @ .., v0, v1, v2, v3])) in pivots.iter().enumerate().rev() {
        bits[3 - column / 64 % 4] |= 1 << (column % 64);
        recent[column % BAND] = [v0, v1, v2, v3];
        recent[column % BAND] = backend::sum(&bits, &recent);
        cells.push(recent[column % BAND]);
    }
    cells.reverse();
    cells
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
