//! The points of one message, in batches that each make a job for a thread.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};

use curve25519_dalek::{RistrettoPoint, Scalar};
use tacita_core::{ct, scrubbed};
use tacita_kernels::ristretto::{self, Batch};
use tacita_kernels::spread;

use crate::DecodeError;

/// So many points make a batch.
pub(super) const JOB: usize = 128;

/// Public points that are not the identity, with their encodings.
#[derive(Clone)]
pub(crate) struct Elements {
    pub(crate) bytes: Vec<[u8; 32]>,
    pub(super) batches: Arc<[Box<dyn Batch>]>,
}

impl Elements {
    pub(crate) fn decode(bytes: &[[u8; 32]]) -> Result<Self, DecodeError> {
        let decode = |some: &[[u8; 32]]| ristretto::group(some.len()).decode(some);
        let batches = bytes.chunks(JOB).map(decode).collect::<Option<_>>();
        let batches = batches.filter(|_| !bytes.contains(&[0; 32]));
        Ok(Self {
            bytes: bytes.into(),
            batches: batches.ok_or(DecodeError::InvalidField("point"))?,
        })
    }

    /// For points that are about to be sent. One is the identity only by a negligible chance.
    pub(super) fn publish<T: Send>(
        jobs: impl Iterator<Item = T>,
        make: impl Fn(T) -> Box<dyn Batch> + Sync,
    ) -> Self {
        let parts = spread::map(jobs, |job| {
            scrubbed(|| {
                // They are blinded inputs, or the answers to some. The peer gets their encodings.
                let mut batch = make(job);
                let bytes: Vec<_> = batch.encode().iter().map(|&it| ct::declassified(it)).collect();
                batch.declassify();
                (bytes, batch)
            })
        });
        let (bytes, batches): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Self { bytes: bytes.concat(), batches: batches.into() }
    }

    /// The weights are public too.
    pub(super) fn weighted_sum(&self, weights: &[Scalar]) -> RistrettoPoint {
        let jobs = self.batches.iter().zip(weights.chunks(JOB));
        spread::map(jobs, |(batch, weights)| batch.weighted_sum(weights)).iter().sum()
    }
}

/// Nothing in a batch changes once it is here.
impl RefUnwindSafe for Elements {}
impl UnwindSafe for Elements {}

impl fmt::Debug for Elements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Elements({})", self.bytes.len())
    }
}
