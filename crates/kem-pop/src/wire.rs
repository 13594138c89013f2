//! A proof's bytes: π of Figure 4, step 5, line 3.
//!
//! A proof has no header. The parameters fix every length, and they and the version are in every hash. It lacks
//! the paper's h1, which the verifier recomputes and checks against the public key.

use alloc::vec::Vec;
use core::fmt;

use crate::ring::{Vector, transpose};
use crate::{Error, Parameters, Preset, key_proof, pack};

/// A proof with a valid encoding. Whether it holds is for [`verify`](crate::verify) to say.
#[derive(Clone, PartialEq, Eq)]
pub struct Proof {
    parameters: Parameters,
    bytes: Vec<u8>,
}

/// A proof's fields, in order.
pub(crate) struct Fields<'a> {
    pub(crate) salt: &'a [u8],
    /// The paper's h2.
    pub(crate) h3: &'a [u8],
    /// The proof of work.
    pub(crate) counter: u32,
    /// For each column, the correction Δ: what the sum of its tapes lacks of its values.
    pub(crate) deltas: &'a [u8],
    /// The audited cells one by one, with β added to each entry so that none is negative.
    pub(crate) audited: &'a [u8],
    /// The masked blocks of `combinations.rs`, if there are any.
    pub(crate) reply: &'a [u8],
    /// For each column, the hidden party's commitment and the nodes of the GGM tree that give all other seeds.
    pub(crate) openings: &'a [u8],
}

impl Proof {
    /// Reads a proof that was made with these parameters. The bytes do not say which those were.
    ///
    /// # Security
    /// The parameters decide how long [`verify`](crate::verify) takes, so think before you let a stranger choose
    /// them. [`Preset::CHEAP`](crate::Preset::CHEAP) lists the presets that are fit for that.
    ///
    /// # Errors
    /// [`Error::Length`], or [`Error::Encoding`] if a number is not reduced or padding is not zero.
    pub fn from_bytes(parameters: Parameters, bytes: &[u8]) -> Result<Self, Error> {
        let (p, ring) = (&parameters, parameters.kem.ring());
        Error::check_len("proof", bytes, p.proof_len())?;
        if p.preset == Preset::KeyProof {
            return key_proof::wire::check(parameters, bytes)
                .map(|()| Self::written(parameters, bytes.into()));
        }
        let fields = Fields::split(p, bytes);
        let is_reduced =
            |bytes, count| pack::is_canonical(bytes, count, ring.bits(), ring.largest());
        if !fields.deltas.chunks(delta_len(p)).all(|delta| is_reduced(delta, p.height())) {
            return Err(Error::Encoding("corrections"));
        }
        // Their range is no matter of encoding: it is the verifier's audit.
        if !pack::is_canonical(fields.audited, audited_entries(p), audited_bits(p), u16::MAX) {
            return Err(Error::Encoding("audited values"));
        }
        if !is_reduced(fields.reply, p.reply_len()) {
            return Err(Error::Encoding("reply"));
        }
        Ok(Self { parameters, bytes: bytes.into() })
    }

    /// The proof's bytes. There are [`Parameters::proof_len`] of them.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The KEM and the preset.
    #[must_use]
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    pub(crate) fn from_fields(parameters: Parameters, fields: &Fields<'_>) -> Self {
        let &Fields { salt, h3, counter, deltas, audited, reply, openings } = fields;
        let bytes = [salt, h3, &counter.to_le_bytes(), deltas, audited, reply, openings].concat();
        Self::written(parameters, bytes)
    }

    /// For bytes whose encoding is known to be valid.
    pub(crate) fn written(parameters: Parameters, bytes: Vec<u8>) -> Self {
        debug_assert_eq!(bytes.len(), parameters.proof_len());
        Self { parameters, bytes }
    }

    pub(crate) fn fields(&self) -> Fields<'_> {
        Fields::split(&self.parameters, &self.bytes)
    }
}

impl AsRef<[u8]> for Proof {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl From<Proof> for Vec<u8> {
    fn from(proof: Proof) -> Self {
        proof.bytes
    }
}

impl fmt::Debug for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parameters { kem, preset, .. } = self.parameters;
        write!(f, "Proof({kem:?}, {preset:?}, {} bytes)", self.bytes.len())
    }
}

impl Parameters {
    /// The length of every proof.
    #[must_use]
    pub fn proof_len(self) -> usize {
        match self.preset {
            Preset::KeyProof => key_proof::wire::len(self),
            _ => field_lengths(&self).iter().sum(),
        }
    }
}

impl<'a> Fields<'a> {
    /// `bytes` must have a proof's length.
    fn split(p: &Parameters, mut bytes: &'a [u8]) -> Self {
        let [salt, h3, counter, deltas, audited, reply, openings] =
            field_lengths(p).map(|len| bytes.split_off(..len).unwrap_or_default());
        let counter = counter.first_chunk().copied().map_or(0, u32::from_le_bytes);
        Self { salt, h3, counter, deltas, audited, reply, openings }
    }

    /// One column's correction.
    pub(crate) fn delta(&self, p: &Parameters, column: usize) -> Vector {
        pack::read(self.deltas.split_at(column * delta_len(p)).1, p.height(), p.kem.ring().bits())
    }

    /// One column's opening.
    pub(crate) fn opening(&self, p: &Parameters, column: usize) -> &'a [u8] {
        self.openings.split_at(column * opening_len(p)).1.split_at(opening_len(p)).0
    }

    pub(crate) fn reply(&self, p: &Parameters) -> Vector {
        pack::read(self.reply, p.reply_len(), p.kem.ring().bits())
    }

    /// The audited cells in planes, if they pass the audit of Figure 5, line 13: every entry is within ±β.
    pub(crate) fn small_audited(&self, p: &Parameters) -> Result<Vector, Error> {
        let (ring, bound) = (p.kem.ring(), p.kem.bound());
        let mut entries = pack::read(self.audited, audited_entries(p), audited_bits(p));
        if pack::maximum(&entries) > 2 * bound {
            return Err(Error::LargeAuditedValue);
        }
        for entry in entries.iter_mut() {
            *entry = ring.multiply_add(bound, ring.largest(), *entry);
        }
        Ok(transpose(&entries, p.kem.width()))
    }
}

/// Encodes the audited cells, which end each arranged plane.
pub(crate) fn write_audited(p: &Parameters, arranged: &[u16]) -> Vec<u8> {
    let (mut planes, mut bytes) = (Vec::with_capacity(audited_entries(p)), Vec::new());
    for plane in arranged.chunks(p.cells) {
        planes.extend_from_slice(plane.split_at(2 * p.kem.dimension()).1);
    }
    let (mut cells, ring) = (transpose(&planes, p.audited_cells()), p.kem.ring());
    for entry in cells.iter_mut() {
        *entry = ring.multiply_add(1, *entry, p.kem.bound());
    }
    pack::write(&cells, audited_bits(p), &mut bytes);
    bytes
}

/// Encodes a correction or the reply.
pub(crate) fn write_entries(p: &Parameters, entries: &[u16]) -> Vec<u8> {
    let bits = p.kem.ring().bits();
    let mut bytes = Vec::with_capacity(pack::len(entries.len(), bits));
    pack::write(entries, bits, &mut bytes);
    bytes
}

/// The bytes of one column's correction.
pub(crate) fn delta_len(p: &Parameters) -> usize {
    pack::len(p.height(), p.kem.ring().bits())
}

/// The bytes of each field. Their sum is our form of the paper's Equation (1).
fn field_lengths(p: &Parameters) -> [usize; 7] {
    [
        2 * p.kem.seed_len(),
        2 * p.kem.seed_len(),
        size_of::<u32>(),
        p.columns * delta_len(p),
        pack::len(audited_entries(p), audited_bits(p)),
        pack::len(p.reply_len(), p.kem.ring().bits()),
        p.columns * opening_len(p),
    ]
}

/// A commitment, and a seed for each level of the tree.
fn opening_len(p: &Parameters) -> usize {
    (2 + p.depth()) * p.kem.seed_len()
}

fn audited_entries(p: &Parameters) -> usize {
    p.audited_cells() * p.kem.width()
}

/// Enough for the numbers from 0 to 2β.
fn audited_bits(p: &Parameters) -> usize {
    (2 * p.kem.bound()).ilog2() as usize + 1
}
