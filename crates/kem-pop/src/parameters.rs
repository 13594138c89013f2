//! The numbers behind each preset (the paper's Section 4.3.1 and Table 2).
//!
//! They are not the paper's: `soundness.rs` says why, and recomputes the bounds that they rest on.

use crate::{Error, Kem, Preset};

/// A KEM and one of its presets.
///
/// ```
/// use kem_pop::{Kem, Parameters, Preset};
///
/// let parameters = Parameters::new("ml-kem-768".parse()?, Preset::Small)?;
/// assert_eq!((parameters.parties(), parameters.proof_len()), (2048, 23_094));
/// assert!(Parameters::new(Kem::Frodo640Aes, Preset::Small).is_err());
/// # Ok::<(), kem_pop::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameters {
    pub(crate) kem: Kem,
    pub(crate) preset: Preset,
    /// n, the code's length. A column takes the place of one of the paper's τ parallel repetitions.
    pub(crate) columns: usize,
    /// k, the code's dimension. A column is k times shorter than the values. In the paper it is 1.
    pub(crate) packing: usize,
    /// w, the bits of proof of work (grinding) on the last challenge. The paper has none.
    pub(crate) work_bits: usize,
    /// M, the cells that are committed to. σ of them become the key, and the rest are audited.
    pub(crate) cells: usize,
    /// r, the random combinations that stand in for the key equation. With none it is checked whole, as in
    /// the paper.
    pub(crate) combinations: usize,
}

impl Parameters {
    /// Combines a KEM and a preset. X-Wing's default is [`Preset::KeyProof`], since it has no other.
    ///
    /// # Errors
    /// [`Error::NoSuchPreset`] if the KEM does not have it.
    #[inline(always)]
    pub fn new(kem: Kem, preset: Preset) -> Result<Self, Error> {
        let preset =
            if (kem, preset) == (Kem::XWing, Preset::Default) { Preset::KeyProof } else { preset };
        // The least τ with N^τ ≥ 2^κ, and M for each security level of each family.
        let paper = |ml_kem: [usize; 3], frodo: [usize; 3]| {
            let repetitions = (8 * kem.seed_len()).div_ceil(preset.depth().into());
            [repetitions, 1, 0, kem.by_level(if kem.is_frodo() { frodo } else { ml_kem }), 0]
        };
        let [columns, packing, work_bits, cells, combinations] = match (preset, kem.is_frodo()) {
            // A key proof has a table of its own.
            (Preset::KeyProof, false) => [0; 5],
            _ if kem == Kem::XWing => return Err(Error::NoSuchPreset(kem, preset)),
            // n, k, w, M and r, for each security level.
            (Preset::Fast, false) => {
                kem.by_level([[30, 7, 8, 1498, 13], [43, 7, 7, 2107, 19], [57, 8, 6, 2800, 25]])
            }
            (Preset::Default, false) => {
                kem.by_level([[20, 6, 8, 1470, 13], [28, 6, 8, 2088, 18], [37, 7, 8, 2779, 24]])
            }
            (Preset::Small, false) => {
                kem.by_level([[15, 5, 7, 1460, 12], [22, 6, 5, 2076, 18], [28, 6, 3, 2760, 24]])
            }
            (Preset::Default, true) => {
                kem.by_level([[37, 8, 8, 1686, 0], [50, 8, 8, 2443, 0], [67, 8, 8, 3229, 0]])
            }
            (Preset::Fast | Preset::Small | Preset::KeyProof, true) => {
                return Err(Error::NoSuchPreset(kem, preset));
            }
            (Preset::Paper4, _) => paper([1436, 2047, 2724], [1628, 2387, 3176]),
            (Preset::Paper8, _) => paper([1434, 2045, 2722], [1627, 2385, 3175]),
            (Preset::Paper32, _) => paper([1431, 2043, 2720], [1624, 2384, 3174]),
            (Preset::Paper256, _) => paper([1429, 2041, 2718], [1622, 2382, 3172]),
            (Preset::Paper2048, _) => paper([1427, 2040, 2717], [1621, 2381, 3171]),
            (Preset::Paper65536, _) => paper([1425, 2038, 2715], [1619, 2379, 3170]),
        };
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

    /// N, the number of parties. A proof's time grows nearly in step with it. For a key proof it is 1.
    #[must_use]
    pub fn parties(self) -> usize {
        1 << self.depth()
    }

    /// D = log2 N, the depth of a GGM tree.
    pub(crate) fn depth(&self) -> usize {
        self.preset.depth().into()
    }

    /// h, the entries in a column and so in a party's share: a kth of the values, and k masks for each
    /// combination.
    pub(crate) fn height(&self) -> usize {
        self.cells * self.kem.width() / self.packing + self.combinations * self.packing
    }

    /// M − σ, the cells that the audit opens.
    pub(crate) fn audited_cells(&self) -> usize {
        self.cells - 2 * self.kem.dimension()
    }

    /// The entries of the reply: r blocks of k by k, each without its last.
    pub(crate) fn reply_len(&self) -> usize {
        self.combinations * (self.packing * self.packing - 1)
    }
}

/// The number of a party, a column or a cell, in the 16 bits that hashes and tables give it.
#[expect(clippy::cast_possible_truncation, reason = "there are at most 2^16 of each")]
pub(crate) fn index(number: usize) -> u16 {
    number as u16
}
