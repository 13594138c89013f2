//! What both protocols share: the session's identity, what each party starts with, and the answers that end it.

use alloc::vec::Vec;

use tacita_core::codec::Writer;
use tacita_core::ct::Mask;
use tacita_core::{Prg, Secret, Transcript};
use tacita_kernels::spread;

use crate::backend::{Backend, Curve, G1, G1_LEN};
use crate::pairing::{BATCH, PublicKey, SMALL_BATCH};
use crate::scalar::Scalar;
use crate::stream::Seed;
use crate::{DecodeError, Error, labels, wire};

/// A hash that is bound to a session's first messages.
#[derive(Clone)]
pub(crate) struct Session(Transcript);

/// What a client keeps through a session.
pub(crate) struct Query {
    pub(crate) key: PublicKey,
    /// y for each item.
    pub(crate) inputs: Secret<Vec<Scalar>>,
    pub(crate) prg: Prg,
}

/// What the offer leaves a server with.
pub(crate) struct Offered {
    pub(crate) session: Session,
    pub(crate) items: usize,
    /// The choice in each oblivious transfer, and the pad that it brought.
    pub(crate) choices: Secret<Vec<Mask>>,
    pub(crate) pads: Secret<Vec<Seed>>,
    pub(crate) prg: Prg,
}

impl Session {
    /// The session as far as it is known while the server makes its offer.
    pub(crate) fn before_offer(request: &[u8], nonce: &[u8; 32]) -> Self {
        let mut transcript = Transcript::new(labels::PROTOCOL);
        transcript.absorb(labels::REQUEST, request).absorb(labels::NONCE, nonce);
        Self(transcript)
    }

    pub(crate) fn with_offer(mut self, offer: &[u8]) -> Self {
        self.0.absorb(labels::OFFER, offer);
        self
    }

    pub(crate) fn hash(&self) -> Transcript {
        self.0.clone()
    }

    /// A hash for one place among many. Its second coordinate may be a secret.
    pub(crate) fn hash_at(&self, index: usize, part: u8) -> Transcript {
        let mut transcript = self.hash();
        transcript.absorb(labels::AT, &((index as u64) << 8 | u64::from(part)).to_be_bytes());
        transcript
    }
}

/// The last message: g1 to each exponent, of which none is zero.
pub(crate) fn write_answers(exponents: &[Scalar]) -> Vec<u8> {
    let mut writer = Writer::new(wire::ANSWERS);
    for point in spread::flat_map(exponents.chunks(BATCH), Backend::multiply_generator).iter() {
        writer.bytes(&Backend::encode(point));
    }
    writer.finish()
}

/// Reads an answer for each of `secrets`, and turns the two into a claimed value.
pub(crate) fn read_answers(
    message: &[u8],
    secrets: &[Scalar],
    unblind: impl Fn(&[[u8; G1_LEN]], &[Scalar]) -> Option<Secret<Vec<G1>>> + Send + Sync,
) -> Result<Secret<Vec<G1>>, Error> {
    let answers = wire::read(message, wire::ANSWERS, |reader| Ok(reader.arrays(secrets.len())?))?;
    let batches = answers.chunks(SMALL_BATCH).zip(secrets.chunks(SMALL_BATCH));
    let claims = spread::flat_map(batches, |(answers, secrets)| {
        unblind(answers, secrets).unwrap_or_default()
    });
    (claims.len() == secrets.len())
        .then_some(claims)
        .ok_or(DecodeError::InvalidField("point").into())
}
