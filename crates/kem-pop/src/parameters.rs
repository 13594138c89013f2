//! The numbers behind each preset. `soundness.rs` recomputes the bounds that they rest on.

use crate::{Error, Kem, Preset, wire};

/// A KEM and one of its presets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameters {
    pub(crate) kem: Kem,
    pub(crate) preset: Preset,
    /// n, the code's length. Each column is shared among all parties.
    pub(crate) columns: usize,
    /// k, the code's dimension.
    pub(crate) packing: usize,
    /// w, the bits of work on the last challenge.
    pub(crate) work_bits: usize,
    /// M, the cells that are committed to.
    pub(crate) cells: usize,
    /// r, the random combinations that stand in for the key equation. With none, it is checked whole.
    pub(crate) combinations: usize,
}

impl Parameters {
    /// Combines a KEM and a preset.
    ///
    /// # Errors
    /// [`Error::NoSuchPreset`] if the KEM does not have it.
    pub fn new(kem: Kem, preset: Preset) -> Result<Self, Error> {
        let paper = |parties: u32, ml_kem, frodo| {
            let repetitions = (8 * kem.seed_len()).div_ceil(parties.ilog2() as usize);
            let cells: [usize; 3] = if kem.is_frodo() { frodo } else { ml_kem };
            cells.map(|cells| [repetitions, 1, 0, cells, 0])
        };
        // For each level: n, k, w, M and r.
        let table = match (preset, kem.is_frodo()) {
            (Preset::Fast, false) => {
                [[30, 7, 8, 1498, 13], [43, 7, 7, 2107, 19], [57, 8, 6, 2800, 25]]
            }
            (Preset::Default, false) => {
                [[20, 6, 8, 1470, 13], [28, 6, 8, 2088, 18], [37, 7, 8, 2779, 24]]
            }
            (Preset::Small, false) => {
                [[15, 5, 7, 1460, 12], [22, 6, 5, 2076, 18], [28, 6, 3, 2760, 24]]
            }
            (Preset::Default, true) => {
                [[37, 8, 8, 1686, 0], [50, 8, 8, 2443, 0], [67, 8, 8, 3229, 0]]
            }
            (Preset::Paper(n @ 4), _) => paper(n, [1436, 2047, 2724], [1628, 2387, 3176]),
            (Preset::Paper(n @ 8), _) => paper(n, [1434, 2045, 2722], [1627, 2385, 3175]),
            (Preset::Paper(n @ 32), _) => paper(n, [1431, 2043, 2720], [1624, 2384, 3174]),
            (Preset::Paper(n @ 256), _) => paper(n, [1429, 2041, 2718], [1622, 2382, 3172]),
            (Preset::Paper(n @ 2048), _) => paper(n, [1427, 2040, 2717], [1621, 2381, 3171]),
            (Preset::Paper(n @ 65_536), _) => paper(n, [1425, 2038, 2715], [1619, 2379, 3170]),
            _ => return Err(Error::NoSuchPreset(kem, preset)),
        };
        let [columns, packing, work_bits, cells, combinations] = kem.by_level(table);
        Ok(Self { kem, preset, columns, packing, work_bits, cells, combinations })
    }

    /// The KEM.
    #[must_use]
    pub fn kem(self) -> Kem {
        self.kem
    }

    /// The preset.
    #[must_use]
    pub fn preset(self) -> Preset {
        self.preset
    }

    /// N, the number of parties. A proof's time grows nearly in step with it.
    #[must_use]
    pub fn parties(self) -> usize {
        1 << self.depth()
    }

    /// The length of every proof.
    #[must_use]
    pub fn proof_len(self) -> usize {
        wire::lengths(&self).iter().sum()
    }

    /// D, the depth of a tree.
    pub(crate) fn depth(&self) -> usize {
        self.preset.parties().ilog2() as usize
    }

    /// h, the entries in a column.
    pub(crate) fn height(&self) -> usize {
        self.cells * self.kem.width() / self.packing + self.combinations * self.packing
    }

    pub(crate) fn audited_cells(&self) -> usize {
        self.cells - 2 * self.kem.dimension()
    }

    /// The entries of the reply: r blocks of k by k, each without its last.
    pub(crate) fn reply_len(&self) -> usize {
        self.combinations * (self.packing * self.packing - 1)
    }

    /// The weights of a party. In a large enough field its number will do. Otherwise it takes its bits.
    pub(crate) fn weights(&self, party: usize) -> impl Iterator<Item = u16> {
        let (count, mask) = if self.has_one_weight() { (1, usize::MAX) } else { (self.depth(), 1) };
        (0..count).map(move |bit| index(party >> bit & mask))
    }

    pub(crate) fn has_one_weight(&self) -> bool {
        self.combinations > 0
    }
}

/// The number of a party, a column or a row, as hashes take it.
#[expect(clippy::cast_possible_truncation, reason = "there are at most 2^16 of each")]
pub(crate) fn index(number: usize) -> u16 {
    number as u16
}
