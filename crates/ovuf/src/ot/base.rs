//! Masny and Rindal's endemic oblivious transfer (CCS 2019), on ristretto255.
//!
//! The receiver sends two points. Each, plus the hash of the other, is a public key, and the receiver can
//! know the logarithm of only one of them.

use alloc::vec::Vec;

use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoBasepointTable};
use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use tacita_core::ct::{Mask, to_block, to_bytes};
use tacita_core::{Prg, Secret};
use tacita_kernels::spread;

use crate::session::Session;
use crate::stream::{self, Seed};
use crate::{DecodeError, Error, labels};

/// The sender's two pads in one transfer.
pub(crate) type Pads = [Seed; 2];

/// The receiver's two points in one transfer.
type Pair = [u8; 64];

const BATCH: usize = 16;
const INVALID: DecodeError = DecodeError::InvalidField("transfer point");

pub(crate) struct Sender(Secret<Scalar>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct SenderKey(RistrettoPoint);

/// The shared point of each transfer.
pub(crate) struct Receiver(Secret<Vec<[u8; 32]>>);

impl Sender {
    pub(crate) fn new(prg: &mut Prg) -> (Self, SenderKey) {
        let scalar = Secret::new(Scalar::from_bytes_mod_order_wide(&prg.bytes()));
        let key = SenderKey(RistrettoPoint::mul_base(&scalar));
        (Self(scalar), key)
    }

    pub(crate) fn pads(
        &self,
        pairs: &[Pair],
        early: &Session,
        session: &Session,
    ) -> Result<Secret<Vec<Pads>>, Error> {
        let keys = spread::map(pairs.iter().enumerate(), |(index, pair)| {
            let (first, second) = (pair.first_chunk()?, pair.last_chunk()?);
            let key = |side, own: &[u8; 32], other| {
                Some(
                    CompressedRistretto(*own).decompress()?
                        + hash_to_point(early, index, side, other),
                )
            };
            Some((index, [key(0, first, second)?, key(1, second, first)?]))
        });
        let keys: Vec<_> = keys.into_iter().collect::<Option<_>>().ok_or(INVALID)?;
        let half = Secret::new(self.0.div_by_2());
        Ok(spread::flat_map(keys.chunks(BATCH), |keys| {
            let shared = encode_doubles(
                keys.iter().flat_map(|(_, keys)| keys.map(|key| *half * key)).collect(),
            );
            (keys.iter().zip(shared.as_chunks().0))
                .map(|(&(index, _), [first, second])| {
                    [pad(session, index, 0, first), pad(session, index, 1, second)]
                })
                .collect()
        }))
    }
}

impl SenderKey {
    pub(crate) fn decode(bytes: &[u8; 32]) -> Result<Self, DecodeError> {
        let point = CompressedRistretto(*bytes).decompress();
        point.filter(|point| !point.is_identity()).map(Self).ok_or(INVALID)
    }

    pub(crate) fn encode(&self) -> [u8; 32] {
        self.0.compress().0
    }
}

impl Receiver {
    pub(crate) fn choose(
        key: &SenderKey,
        choices: &[Mask],
        early: &Session,
        prg: &mut Prg,
    ) -> (Self, Vec<Pair>) {
        let table = RistrettoBasepointTable::create(&key.0);
        let coins: Secret<Vec<[[u8; 64]; 2]>> =
            choices.iter().map(|_| [prg.bytes(), prg.bytes()]).collect();
        let scalar =
            |[coins, _]: &[[u8; 64]; 2]| Secret::new(Scalar::from_bytes_mod_order_wide(coins));

        let pairs = spread::map(
            choices.iter().zip(coins.iter()).enumerate(),
            |(index, (choice, coins))| {
                let other = RistrettoPoint::from_uniform_bytes(&coins[1]).compress().0;
                let own = RistrettoPoint::mul_base(&scalar(coins))
                    - hash_to_point(early, index, side(*choice), &other);
                let (mut first, mut second) = (to_block(&own.compress().0), to_block(&other));
                choice.swap(&mut first, &mut second);
                join([to_bytes(&first), to_bytes(&second)])
            },
        );
        let shared = spread::flat_map(coins.chunks(BATCH), |coins| {
            encode_doubles(coins.iter().map(|coins| &table * &scalar(coins).div_by_2()).collect())
        });
        (Self(shared), pairs)
    }

    /// The pad that each choice brought.
    pub(crate) fn pads(self, choices: &[Mask], session: &Session) -> Secret<Vec<Seed>> {
        (self.0.iter().zip(choices).enumerate())
            .map(|(index, (shared, &choice))| pad(session, index, side(choice), shared))
            .collect()
    }
}

/// Unlike the points themselves, their doubles can be encoded with one inversion among them.
#[expect(clippy::needless_pass_by_value, reason = "it wipes them")]
fn encode_doubles(points: Secret<Vec<RistrettoPoint>>) -> Secret<Vec<[u8; 32]>> {
    Secret::new(RistrettoPoint::double_and_compress_batch(&*points))
        .iter()
        .map(|point| point.0)
        .collect()
}

fn side(choice: Mask) -> u8 {
    choice.to_bit().to_le_bytes()[0]
}

fn join(halves: [[u8; 32]; 2]) -> [u8; 64] {
    let mut whole = [0; 64];
    whole.copy_from_slice(halves.as_flattened());
    whole
}

fn hash_to_point(early: &Session, index: usize, side: u8, other: &[u8; 32]) -> RistrettoPoint {
    let mut transcript = early.hash_at(index, side);
    transcript.absorb(labels::OT_POINT, other);
    RistrettoPoint::from_uniform_bytes(&join(
        [labels::LOW, labels::HIGH].map(|half| transcript.digest(half)),
    ))
}

fn pad(session: &Session, index: usize, side: u8, shared: &[u8; 32]) -> Seed {
    let hash = session.hash_at(index, side).absorb(labels::OT_POINT, shared).secret(labels::OT_PAD);
    stream::seeds_from_hash(&hash)[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_receiver_gets_the_pad_that_it_chose_and_not_the_other() {
        let prg = &mut Prg::new(&[1; 32]);
        let early = Session::before_offer(b"request", &[0; 32]);
        let session = early.clone().with_offer(b"offer");
        let bits = [0, 1, 1, 0, 1];
        let choices = bits.map(|bit| Mask::from_bit(bit as u64));

        let (sender, key) = Sender::new(prg);
        let (receiver, pairs) = Receiver::choose(&key, &choices, &early, prg);
        let sent = sender.pads(&pairs, &early, &session).unwrap();
        for ((pads, pad), bit) in
            sent.iter().zip(receiver.pads(&choices, &session).iter()).zip(bits)
        {
            assert_eq!(pads[bit], *pad);
            assert_ne!(pads[1 - bit], *pad);
        }
    }
}
