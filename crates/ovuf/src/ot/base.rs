//! Masny and Rindal's endemic oblivious transfer (CCS 2019), on ristretto255.
//!
//! The receiver sends two points. Each, plus the hash of the other, is a public key, and the receiver can
//! know the logarithm of only one of them.

use alloc::vec::Vec;

use curve25519_dalek::ristretto::CompressedRistretto;
use curve25519_dalek::traits::IsIdentity;
use curve25519_dalek::{RistrettoPoint, Scalar};
use tacita_core::ct::{Mask, to_block, to_bytes};
use tacita_core::{Prg, Secret, scrubbed};
use tacita_kernels::ristretto::{self, Sign};
use tacita_kernels::spread;

use crate::session::Session;
use crate::stream::{self, Seed};
use crate::{DecodeError, Error, labels};

/// The sender's two pads in one transfer.
pub(crate) type Pads = [Seed; 2];

/// The receiver's two points in one transfer.
type Pair = [[u8; 32]; 2];

/// Its randomness for the side that it chooses, and for the other.
type Coins = [[u8; 64]; 2];

/// So many transfers make one job for a thread.
const BATCH: usize = 16;
const INVALID: DecodeError = DecodeError::InvalidField("transfer point");

/// The sender's secret a.
pub(crate) struct Sender(Secret<Scalar>);

/// A = aP, which serves all transfers of a session.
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

    /// Both pads of each transfer. `early` is the session before the offer, which holds the pairs.
    pub(crate) fn pads(
        &self,
        pairs: &[Pair],
        early: &Session,
        session: &Session,
    ) -> Result<Secret<Vec<Pads>>, Error> {
        let halves = Secret::new([self.0.div_by_2(); 2 * BATCH]);
        let group = ristretto::group(BATCH);
        let batches = spread::map(pairs.chunks(BATCH).enumerate(), |(batch, pairs)| {
            let indices = BATCH * batch..;
            let hashes = indices.clone().zip(pairs).flat_map(|(index, [first, second])| {
                [hash(early, index, 0, second), hash(early, index, 1, first)]
            });
            let mut keys = group.decode(pairs.as_flattened())?;
            keys.add_mapped(Sign::Plus, &hashes.collect::<Vec<_>>());
            let shared =
                scrubbed(|| keys.times(halves.split_at(2 * pairs.len()).0).encode_doubles());
            let mut pads = Secret::new(Vec::with_capacity(pairs.len()));
            for (index, [first, second]) in indices.zip(shared.as_chunks().0) {
                pads.push([pad(session, index, 0, first), pad(session, index, 1, second)]);
            }
            Some(pads)
        });
        let mut pads = Secret::new(Vec::with_capacity(pairs.len()));
        for batch in &batches {
            pads.extend_from_slice(batch.as_ref().ok_or(INVALID)?);
        }
        Ok(pads)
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
        let group = ristretto::group(BATCH);
        let (base, table) = (group.base_table(), group.table(&key.0));
        let coins: Secret<Vec<Coins>> =
            choices.iter().map(|_| [prg.bytes(), prg.bytes()]).collect();
        let job = |(batch, (choices, coins)): (usize, (&[Mask], &[Coins]))| {
            // The side not chosen is a random point. The chosen side then makes its key come out as bP.
            let others =
                group.map(&coins.iter().map(|[_, it]| *it).collect::<Secret<Vec<_>>>()).encode();
            let hashes: Secret<Vec<_>> = (choices.iter().zip(others.iter()).enumerate())
                .map(|(at, (&choice, other))| hash(early, BATCH * batch + at, side(choice), other))
                .collect();
            let b: Secret<Vec<_>> =
                coins.iter().map(|[it, _]| Scalar::from_bytes_mod_order_wide(it)).collect();
            let mut own = base.times(&b);
            own.add_mapped(Sign::Minus, &hashes);

            let pair = |(choice, (own, other)): (&Mask, (&[u8; 32], &[u8; 32]))| {
                let (mut first, mut second) = (to_block(own), to_block(other));
                choice.swap(&mut first, &mut second);
                [to_bytes(&first), to_bytes(&second)]
            };
            let pairs: Vec<_> =
                choices.iter().zip(own.encode().iter().zip(others.iter())).map(pair).collect();
            let halves: Secret<Vec<_>> = b.iter().map(Scalar::div_by_2).collect();
            (pairs, table.times(&halves).encode_doubles())
        };
        let jobs = choices.chunks(BATCH).zip(coins.chunks(BATCH)).enumerate();
        let batches = spread::map(jobs, |batch| scrubbed(|| job(batch)));
        let mut pairs = Vec::with_capacity(choices.len());
        let mut shared = Secret::new(Vec::with_capacity(choices.len()));
        for (some_pairs, some_shared) in &batches {
            pairs.extend_from_slice(some_pairs);
            shared.extend_from_slice(some_shared);
        }
        (Self(shared), pairs)
    }

    /// The pad that each choice brought.
    pub(crate) fn pads(self, choices: &[Mask], session: &Session) -> Secret<Vec<Seed>> {
        (self.0.iter().zip(choices).enumerate())
            .map(|(index, (shared, &choice))| pad(session, index, side(choice), shared))
            .collect()
    }
}

fn side(choice: Mask) -> u8 {
    choice.to_bit().to_le_bytes()[0]
}

/// The string that is mapped to a point.
fn hash(early: &Session, index: usize, side: u8, other: &[u8; 32]) -> [u8; 64] {
    let mut transcript = early.hash_at(index, side);
    transcript.absorb(labels::OT_POINT, other);
    let mut wide = [0; 64];
    let (low, high) = wide.split_at_mut(32);
    low.copy_from_slice(&transcript.digest(labels::LOW));
    high.copy_from_slice(&transcript.digest(labels::HIGH));
    wide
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
        // More than one batch.
        let bits = [0, 1, 1, 0, 1].repeat(4);
        let choices = bits.iter().map(|&bit| Mask::from_bit(bit as u64)).collect::<Vec<_>>();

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
