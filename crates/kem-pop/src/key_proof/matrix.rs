//! Matrices over F, the integers modulo 3329, in constant time. Nearly all of a proof's arithmetic is their product.

use core::ops::Range;

use tacita_core::Buffer;
use tacita_kernels::field3329::{Block, LANES, add_combination};

use crate::hash::Stream;
use crate::ring::{self, Ring};

/// Row by row, each filled with zeros to whole blocks. It is wiped when dropped.
#[derive(Clone)]
pub(super) struct Matrix {
    width: usize,
    blocks: Buffer<Block>,
}

impl Matrix {
    pub(super) fn zeros(height: usize, width: usize) -> Self {
        Self { width, blocks: Buffer::zeros(height * width.div_ceil(LANES)) }
    }

    /// From its entries, row by row.
    pub(super) fn new(entries: &[u16], width: usize) -> Self {
        let mut matrix = Self::zeros(entries.len() / width, width);
        matrix.set_rows(0, entries);
        matrix
    }

    /// The specification's `Field`. It draws a few rows at a time, to spare a small device's memory.
    pub(super) fn sample(stream: &mut Stream, height: usize, width: usize) -> Self {
        let (mut matrix, step) = (Self::zeros(height, width), 1024usize.div_ceil(width));
        for first in (0..height).step_by(step) {
            let words = stream.uniform_words(step.min(height - first) * width);
            matrix.set_rows(first, &ring::elements(&words));
        }
        matrix
    }

    pub(super) fn height(&self) -> usize {
        self.blocks.len() / self.stride()
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub(super) fn row(&self, row: usize) -> &[u16] {
        &self.blocks[row * self.stride()..].as_flattened()[..self.width]
    }

    pub(super) fn row_mut(&mut self, row: usize) -> &mut [u16] {
        let start = row * self.stride();
        &mut self.blocks[start..].as_flattened_mut()[..self.width]
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &[u16]> {
        self.blocks.chunks(self.stride()).map(|row| &row.as_flattened()[..self.width])
    }

    /// All rows with their filling. Where the width is at most [`LANES`], each block is a row.
    pub(super) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(super) fn blocks_mut(&mut self) -> &mut [Block] {
        &mut self.blocks
    }

    /// Overwrites whole rows, from `first` on.
    pub(super) fn set_rows(&mut self, first: usize, entries: &[u16]) {
        for (row, entries) in (first..).zip(entries.chunks(self.width)) {
            self.row_mut(row).copy_from_slice(entries);
        }
    }

    pub(super) fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let mut part = Self::zeros(rows.len(), columns.len());
        for (place, row) in rows.enumerate() {
            part.set_rows(place, &self.row(row)[columns.clone()]);
        }
        part
    }

    /// Its columns from `first` on.
    pub(super) fn columns_from(&self, first: usize) -> Self {
        self.part(0..self.height(), first..self.width)
    }

    /// This matrix, with another on its right.
    pub(super) fn beside(&self, right: &Self) -> Self {
        let mut both = Self::zeros(self.height(), self.width + right.width);
        for (row, (left, right)) in self.rows().zip(right.rows()).enumerate() {
            let (start, end) = both.row_mut(row).split_at_mut(left.len());
            start.copy_from_slice(left);
            end.copy_from_slice(right);
        }
        both
    }

    pub(super) fn transposed(&self) -> Self {
        let mut transposed = Self::zeros(self.width, self.height());
        let stride = LANES * transposed.stride();
        for (place, row) in self.rows().enumerate() {
            for (column, &entry) in transposed.blocks.as_flattened_mut().chunks_mut(stride).zip(row)
            {
                column[place] = entry;
            }
        }
        transposed
    }

    /// The entries as they are hashed.
    pub(super) fn to_bytes(&self) -> Buffer {
        let mut bytes = Buffer::zeros(2 * self.height() * self.width);
        for (bytes, row) in bytes.chunks_mut(2 * self.width).zip(self.rows()) {
            write_entries(row, bytes);
        }
        bytes
    }

    pub(super) fn times(&self, right: &Self) -> Self {
        let mut product = Self::zeros(self.height(), right.width);
        product.add_product(0, self, right, 0);
        product
    }

    /// To its rows from `at` on, adds `left` times the rows of `right` from `from` on.
    pub(super) fn add_product(&mut self, at: usize, left: &Self, right: &Self, from: usize) {
        debug_assert_eq!(self.width, right.width);
        let stride = self.stride();
        let rows = &mut self.blocks[at * stride..][..left.height() * stride];
        let terms = &right.blocks[from * stride..][..left.width * stride];
        for (row, factors) in rows.chunks_exact_mut(stride).zip(left.rows()) {
            add_combination(row, factors, terms);
        }
    }

    /// Adds `factor` times as many rows of `terms` as it has itself, from `from` on. The factor is public.
    pub(super) fn add_scaled(&mut self, factor: u16, terms: &Self, from: usize) {
        let terms = &terms.blocks[from * self.stride()..][..self.blocks.len()];
        Ring::Prime.add_scaled(self.blocks.as_flattened_mut(), factor, terms.as_flattened());
    }

    /// The blocks in a row.
    fn stride(&self) -> usize {
        self.width.div_ceil(LANES)
    }
}

/// Two bytes for each entry, little-endian.
pub(super) fn write_entries(entries: &[u16], bytes: &mut [u8]) {
    for (bytes, entry) in bytes.as_chunks_mut().0.iter_mut().zip(entries) {
        *bytes = entry.to_le_bytes();
    }
}
