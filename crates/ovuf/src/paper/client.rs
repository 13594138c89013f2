//! The client's rounds.

use alloc::vec::Vec;

use subtle::ConstantTimeEq;
use tacita_core::Secret;
use tacita_core::codec::Writer;
use tacita_core::ct::{self, Mask};
use tacita_kernels::spread;

use super::{COMMON, TERMS, TRANSFERS};
use crate::backend::{Backend, Curve, G1};
use crate::ot::Pads;
use crate::ot::extension::{self, Columns};
use crate::scalar::{self, BITS, Scalar};
use crate::session::{self, Query, Session};
use crate::{Error, wire};

pub(crate) struct AwaitCorrections {
    session: Session,
    /// Expands to every gR. The server sees it only after it has sent its corrections.
    seed: Secret<[u8; 32]>,
    zetas: Secret<Vec<Scalar>>,
    choices: Secret<Vec<Mask>>,
    receiver: extension::Receiver,
}

pub(crate) struct AwaitShares {
    session: Session,
    zetas: Secret<Vec<Scalar>>,
    /// d1 and d2 for each item.
    shares: Secret<Vec<[Scalar; 2]>>,
}

/// zeta / v for each item.
pub(crate) struct AwaitAnswers(Secret<Vec<Scalar>>);

/// Figure 7, steps 1 and 2, which begin Figure 6, steps 1 to 3: draws each zeta, encodes it together with y
/// (Algorithm 3, the batched form of Algorithm 2), and chooses by their bits.
pub(crate) fn start(
    session: Session,
    pads: &[Pads],
    query: &mut Query,
) -> (AwaitCorrections, Vec<u8>) {
    let Query { inputs, prg, .. } = query;
    let (seed, zetas) = (Secret::new(prg.bytes()), scalar::random_vector(inputs.len(), prg));
    let mut choices = Secret::new(Vec::with_capacity(inputs.len() * TRANSFERS));
    for (item, (y, zeta)) in inputs.iter().zip(zetas.iter()).enumerate() {
        let gadget = super::gadget(&session, &seed, item);
        let mut random = |count| -> Secret<Vec<_>> {
            (0..count).map(|_| Mask::from_bit(u32::from_le_bytes(prg.bytes()).into())).collect()
        };
        let common = random(COMMON);
        for number in [y, zeta] {
            // The random bits are worth their sum under gR. The other bits spell what is left of the number.
            let (own, mut rest) = (random(BITS), Secret::new(*number));
            for (&bit, g) in own.iter().chain(common.iter()).zip(gadget.split_at(BITS).1) {
                *rest = scalar::select(bit, &(*rest - g), &rest);
            }
            let words = Secret::new(scalar::words(&rest.to_bytes()));
            for (word, len) in words.iter().zip([64, 64, 64, BITS - 192]) {
                choices.extend((0..len).map(|bit| Mask::from_bit(word >> bit)));
            }
            choices.extend_from_slice(&own);
        }
        choices.extend_from_slice(&common);
    }
    let (receiver, message) = Columns::new(pads, &choices, prg).prove(&session);
    (AwaitCorrections { session, seed, zetas, choices, receiver }, message)
}

impl AwaitCorrections {
    /// Figure 6, steps 4 and 5: sums what the transfers brought under the gadget, and reveals gR.
    pub(crate) fn read(&self, message: &[u8]) -> Result<(AwaitShares, Vec<u8>), Error> {
        let count = self.zetas.len() * 2 * TERMS;
        let corrections =
            wire::read(message, wire::PAPER_CORRECTIONS, |r| wire::read_scalars(r, count))?;
        let items = corrections.as_chunks::<TERMS>().0.as_chunks().0.iter().enumerate();
        let shares = spread::flat_map(items, |(item, [first, second])| {
            let gadget = super::gadget(&self.session, &self.seed, item);
            let share = |(slot, corrections): (u8, &[Scalar; TERMS])| {
                let rows = super::terms(item, slot, &self.receiver.rows);
                let choices = super::terms(item, slot, &self.choices).map(|(_, &choice)| choice);
                (rows.zip(choices).zip(corrections.iter().zip(&gadget)))
                    .map(|(((transfer, &row), choice), (correction, weight))| {
                        let pad = extension::pad(&self.session, transfer, slot, row);
                        weight * scalar::select(choice, &(pad + correction), &pad)
                    })
                    .sum()
            };
            Secret::new([[share((0, first)), share((1, second))]].into())
        });
        let next = AwaitShares { session: self.session.clone(), zetas: self.zetas.clone(), shares };
        Ok((next, Writer::new(wire::PAPER_GADGETS).bytes(&*self.seed).finish()))
    }
}

impl AwaitShares {
    /// Figure 7, steps 3 and 4: checks the key, and only then sends each u.
    pub(crate) fn read(
        &self,
        message: &[u8],
        query: &Query,
    ) -> Result<(AwaitAnswers, Vec<u8>), Error> {
        let (claimed, theirs) = wire::read(message, wire::PAPER_SERVER_SHARES, |reader| {
            Ok((reader.array::<32>()?, wire::read_scalars(reader, self.zetas.len())?))
        })?;
        let items = self.zetas.iter().zip(self.shares.iter());
        let points = spread::map(items.clone(), |(zeta, [_, d2])| {
            Backend::g2_encode(&Backend::g2_combine(d2, Some((&query.key.point, &-zeta))))
        });
        // These are the server's g2^c2 only if it multiplied by the published key.
        // The server learns the verdict from whether the session goes on.
        if ct::declassified(super::key_check(&self.session, &points).ct_ne(claimed)).into() {
            return Err(Error::WrongKey);
        }

        let ours: Vec<_> = items
            .zip(query.inputs.iter())
            .map(|((zeta, [d1, d2]), y)| y * zeta + d1 + d2)
            .collect();
        let mut exponents: Secret<Vec<_>> = ours.iter().zip(theirs).map(|(u, m)| u + m).collect();
        // The paper gives no value where v = 0. Here that item fails the last check.
        let _ = scalar::invert_all(&mut exponents);
        exponents.iter_mut().zip(self.zetas.iter()).for_each(|(inverse, zeta)| *inverse *= zeta);
        let message = wire::write_scalars(&mut Writer::new(wire::PAPER_CLIENT_SHARES), &ours);
        Ok((AwaitAnswers(exponents), message))
    }
}

impl AwaitAnswers {
    /// Figure 7, step 5: the claimed values, which are still to be verified.
    pub(crate) fn read(&self, message: &[u8]) -> Result<Secret<Vec<G1>>, Error> {
        session::read_answers(message, &self.0, |answers, exponents| {
            let mut sums = Secret::new(Vec::with_capacity(answers.len()));
            for (answer, exponent) in answers.iter().zip(exponents) {
                let own = Backend::multiply(&Backend::generator(), exponent);
                sums.push(Backend::add(&own, &Backend::decode(answer)?));
            }
            Some(Backend::normalize(&sums))
        })
    }
}
