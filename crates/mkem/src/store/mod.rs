//! The oblivious key-value store that holds the RSA chunks. It stands in for the polynomial of `RSA.Enc`
//! (section 3.2.3): [`Store::encode`] is the paper's `interpol`, and [`Store::decode`] its evaluation.
//!
//! It is a random band matrix (Bienstock, Patel, Seo and Yeo, USENIX Security 2023). A chunk is the
//! XOR of some cells within a band, both chosen by a hash of the salt and the chunk's key. With
//! uniform chunks and random free cells, every store is equally likely, whatever the keys.
//!
//! The salt is public, so where a band lies would identify its key. Neither [`Store::encode`] nor
//! [`Store::decode`] lets that reach a branch or an address.

pub(crate) mod equation;
mod solver;

use alloc::vec::Vec;
use core::iter;

use tacita_core::codec::{Reader, Writer};
use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Prg, Secret, Transcript};

use self::equation::BAND;
use self::solver::Band;
use crate::{DecodeError, Error, labels};

/// In chunks.
pub(crate) const MAX_CAPACITY: usize = 1 << 21;

/// A salt fails with a chance below 2^-40, so only a fault gets through all of these.
const ATTEMPTS: usize = 4;

#[derive(Clone)]
pub(crate) struct Store {
    capacity: usize,
    salt: [u8; 32],
    cells: Vec<Block>,
}

/// Chunks to store under a name. Records with the same name must have the same chunks.
pub(crate) struct Record<'a> {
    pub(crate) name: &'a [u8; 32],
    pub(crate) chunks: Secret<Vec<Block>>,
}

impl Store {
    /// Stores `records`, which have at most `capacity` chunks in all.
    pub(crate) fn encode(
        records: &[Record<'_>],
        capacity: usize,
        prg: &mut Prg,
    ) -> Result<Self, Error> {
        let names: Secret<Vec<Block>> = records.iter().map(|r| ct::to_block(r.name)).collect();
        let repeats = ct::repeats(&names);
        let random = |prg: &mut Prg| ct::to_block(&prg.bytes());
        let len = cell_count(capacity);

        for _ in 0..ATTEMPTS {
            let salt = prg.bytes();
            let mut system = solver::System::new(len);
            // A repeat would make the system singular. It becomes padding: a random equation.
            for (record, repeat) in records.iter().zip(repeats.iter()) {
                let mut name = Secret::new(ct::to_block(record.name));
                repeat.assign(&mut name, &random(prg));
                for (band, &(mut chunk)) in
                    bands(&salt, &ct::to_bytes(&name), len).zip(record.chunks.iter())
                {
                    repeat.assign(&mut chunk, &random(prg));
                    system.push(&band, &chunk);
                }
            }
            for band in bands(&salt, &prg.bytes(), len).take(capacity - system.equations()) {
                system.push(&band, &random(prg));
            }
            if let Some(cells) = system.solve(prg) {
                return Ok(Self { capacity, salt, cells });
            }
        }
        Err(Error::Fault)
    }

    /// The first `count` chunks under `name`. For a name that was not stored they are random.
    pub(crate) fn decode(&self, name: &[u8; 32], count: usize) -> Secret<Vec<Block>> {
        let sum = |band: Band| {
            let mut chunk = [0; 4];
            for (column, cell) in self.cells.iter().enumerate() {
                Mask::from_bit(band.coefficient(column)).xor(&mut chunk, cell);
            }
            chunk
        };
        bands(&self.salt, name, self.cells.len()).take(count).map(sum).collect()
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let capacity = reader.count(MAX_CAPACITY)?;
        if capacity == 0 {
            return Err(DecodeError::InvalidField("RSA capacity"));
        }
        let salt = *reader.array()?;
        let cells = reader.arrays(cell_count(capacity))?.iter().map(ct::to_block).collect();
        Ok(Self { capacity, salt, cells })
    }

    pub(crate) fn write(&self, writer: &mut Writer) {
        writer.count(self.capacity).bytes(&self.salt);
        for cell in &self.cells {
            writer.bytes(&ct::to_bytes(cell));
        }
    }
}

/// Enough for the equations to be independent but for 2^-40, as a test below computes.
const fn cell_count(capacity: usize) -> usize {
    capacity + capacity.div_ceil(8) + 48
}

/// H(N, e, i) for i = 0, 1, …. A store shorter than a band has one place for it.
fn bands(salt: &[u8; 32], name: &[u8; 32], cells: usize) -> impl Iterator<Item = Band> + use<> {
    let places = cells.saturating_sub(BAND) as u128 + 1;
    let mut transcript = Transcript::new(labels::PROTOCOL);
    let mut prg =
        transcript.absorb(labels::SALT, salt).absorb(labels::NAME, name).prg(labels::BANDS);
    iter::repeat_with(move || {
        let fraction = u128::from(u64::from_be_bytes(prg.bytes()));
        Band { start: ((fraction * places) >> 64) as u64, bits: ct::to_block(&prg.bytes()) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_record_decodes() {
        let prg = &mut Prg::new(&[1; 32]);
        // The store is as long as a band at a capacity of 184.
        for capacity in [1, 2, 13, 183, 184, 185, 186, 500, 3000] {
            for stored in [0, capacity / 2, capacity] {
                let names: Vec<[u8; 32]> = (0..stored).map(|_| prg.bytes()).collect();
                let records: Vec<_> = (names.chunks(7))
                    .map(|group| Record {
                        name: &group[0],
                        chunks: group.iter().map(ct::to_block).collect(),
                    })
                    .collect();
                let store = Store::encode(&records, capacity, prg).unwrap();
                for record in &records {
                    assert_eq!(*store.decode(record.name, record.chunks.len()), *record.chunks);
                }
            }
        }
    }

    /// Take a least set of equations that sums to zero. Its bands cover one interval of L cells, and
    /// any one set that covers it sums to zero with chance 2^-L. If k equations lie inside the interval
    /// there are 2^k sets, and min(1, 2^(k−L)) ≤ e^(θ(k−L)) for 0 ≤ θ ≤ ln 2. Since k is binomial, the
    /// mean of that has a closed form. Summing it over all intervals bounds the chance of failure.
    #[expect(clippy::cast_precision_loss, reason = "the counts are far below 2^52")]
    fn log2_failure_bound(capacity: usize, cells: usize) -> f64 {
        let width = cells.min(BAND);
        let places = cells - width + 1;
        let thetas = [0.1, 0.15, 0.2, 0.3, 0.45, core::f64::consts::LN_2].map(|t| (t, t.exp_m1()));
        let bound = |starts: usize| {
            let (len, share) = ((starts + width - 1) as f64, starts as f64 / places as f64);
            let log_mean = |(theta, growth): (f64, f64)| {
                capacity as f64 * (share * growth).ln_1p() - theta * len
            };
            // Every θ gives a bound, and for a long interval the first is too small to be worth improving.
            let first = log_mean(thetas[0]);
            let least = if first < -200.0 {
                first
            } else {
                thetas.map(log_mean).into_iter().fold(0.0, f64::min)
            };
            (places - starts + 1) as f64 * least.exp()
        };
        (1..=places).map(bound).sum::<f64>().log2()
    }

    #[test]
    fn a_salt_fails_with_a_chance_below_two_to_the_minus_forty() {
        let large =
            iter::successors(Some(2000), |n| Some(n + n / 4)).take_while(|&n| n < MAX_CAPACITY);
        for capacity in (1..2000).chain(large).chain([MAX_CAPACITY]) {
            let bound = log2_failure_bound(capacity, cell_count(capacity));
            assert!(bound < -40.0, "2^{bound} at a capacity of {capacity}");
        }
        assert!(log2_failure_bound(100_000, 105_000) > -40.0, "a tighter store fails the bound");
    }
}
