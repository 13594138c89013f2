//! The server's rounds. The client chooses a and y, so any timing here would tell it about the key.

use alloc::vec::Vec;
use core::iter;

use tacita_core::Secret;
use tacita_core::codec::Writer;
use tacita_core::ct::Mask;
use tacita_kernels::spread;

use super::residue::Residue;
use super::tree::{self, Sums};
use super::{CHECK_COLUMNS, DEPTH, Shares, TRANSFERS, TREES, TREES_PER_JOB, columns};
use crate::backend::{Backend, Curve};
use crate::scalar::{self, Scalar};
use crate::session::{self, Offered, Session};
use crate::stream::{self, Seed};
use crate::{DecodeError, Error, wire};

/// W for each item.
pub(crate) struct AwaitInputs(pub(crate) Secret<Vec<Scalar>>);

/// All that belongs to one digit.
struct Tree<'a> {
    index: usize,
    sums: Sums,
    choices: &'a [Mask; DEPTH],
    pads: &'a [Seed; DEPTH],
    /// Empty for the first tree.
    corrections: &'a [[u8; scalar::LEN]],
    opening: &'a Scalar,
    weight: &'a Scalar,
}

/// Some trees' part in the result.
struct Part {
    consistent: Mask,
    digits: Secret<Scalar>,
    shares: Secret<Vec<Scalar>>,
}

/// Steps 5 and 6: checks that the client has one a for all digits, and then ties the digits to the key.
pub(crate) fn start(
    offered: &mut Offered,
    message: &[u8],
    sk: &Scalar,
) -> Result<(AwaitInputs, Vec<u8>), Error> {
    let columns = CHECK_COLUMNS + offered.items;
    let (commitment, blind, openings) = wire::read(message, wire::VOLE_CORRECTIONS, |reader| {
        let commitment = reader.bytes(super::commitment_len(columns))?;
        Ok((commitment, scalar::decode(reader.array()?)?, wire::read_scalars(reader, TREES)?))
    })?;
    let challenge = super::residues(&super::challenge(&offered.session, commitment, columns));
    // The client sees the seed only once it has passed. Drawing it now saves keeping every w until then.
    let seed = offered.prg.bytes();
    let gadget = super::gadget(&offered.session, &seed);

    let (sums, corrections) = commitment.as_chunks().0.split_at(TRANSFERS);
    let corrections = iter::once(&[][..]).chain(corrections.chunks(columns));
    let transfers = offered.choices.as_chunks().0.iter().zip(offered.pads.as_chunks().0);
    let received = sums.as_chunks::<DEPTH>().0.iter().zip(corrections).zip(&openings);
    let trees: Vec<_> = (received.zip(transfers).zip(&gadget).enumerate())
        .map(|(index, ((((sums, corrections), opening), (choices, pads)), weight))| {
            let sums = sums.each_ref().map(stream::seeds_from_hash);
            Tree { index, sums, choices, pads, corrections, opening, weight }
        })
        .collect();

    let parts = spread::map(trees.chunks(TREES_PER_JOB), |trees| {
        let (mut consistent, mut digits) = (Mask::TRUE, Secret::new(Scalar::zero()));
        let mut all = Vec::with_capacity(TREES_PER_JOB);
        for tree in trees {
            let (digit, shares) = tree.shares(&offered.session, columns)?;
            let expected = *digit * blind - tree.opening;
            consistent = consistent & scalar::equal(&super::dot(&challenge, &shares), &expected);
            *digits += tree.weight * *digit;
            all.push(shares);
        }
        let weights: Vec<_> = trees.iter().map(|tree| *tree.weight).collect();
        Ok(Part { consistent, digits, shares: super::combine(&weights, &all) })
    });
    // The parts are borrowed, since moving one would leave a copy of its digits behind.
    let parts = parts.iter().map(|part| part.as_ref().map_err(|&error| error));
    let parts = parts.collect::<Result<Vec<_>, DecodeError>>()?;
    // One verdict for all trees, which the client learns from whether the session goes on.
    if !parts.iter().fold(Mask::TRUE, |all, part| all & part.consistent).declassify() {
        return Err(Error::InconsistentClient);
    }

    // eta turns the digits' combination into the key, and K = g2^W shows that it is the published one.
    let eta = parts.iter().fold(*sk, |eta, part| eta - *part.digits);
    let shares = super::total(columns, parts.iter().map(|part| &part.shares));
    let [_, key_share, shares @ ..] = &**shares else { return Err(Error::InconsistentClient) };
    let proof = Backend::g2_encode(&Backend::g2_combine(key_share, None));
    let reply =
        Writer::new(wire::VOLE_KEY).bytes(&seed).bytes(&eta.to_bytes()).bytes(&proof).finish();
    Ok((AwaitInputs(Secret::new(shares.into())), reply))
}

impl Tree<'_> {
    /// The digit D, and for each column w = D (u + f) - v, in which the unknown leaf cancels.
    fn shares(
        &self,
        session: &Session,
        columns: usize,
    ) -> Result<(Secret<Scalar>, Shares), DecodeError> {
        let mut corrections = Vec::with_capacity(self.corrections.len());
        for correction in self.corrections {
            corrections.push(Residue::decode_vartime(correction)?);
        }
        let mut corrections = corrections.iter().copied();
        let (digit, leaves) =
            tree::regrow(session, self.index, &self.sums, self.choices, self.pads);

        let mut shares = Secret::new(Vec::with_capacity(columns));
        columns::fold(session, self.index, &leaves, columns, |u, v| {
            let mut w = corrections.next().unwrap_or_default().to_wide();
            for ((w, u), v) in w.iter_mut().zip(u).zip(v) {
                *w = (*w + u).wrapping_mul(i128::from(*digit)) - v;
            }
            shares.push(Residue::from_wide(&w));
        });
        Ok((Secret::new(Scalar::from(*digit)), shares))
    }
}

impl AwaitInputs {
    /// Step 8: answers for each z = W + t.
    pub(crate) fn read(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let inputs =
            wire::read(message, wire::VOLE_INPUTS, |r| wire::read_scalars(r, self.0.len()))?;
        let mut exponents: Secret<Vec<_>> = self.0.iter().zip(inputs).map(|(w, t)| w + t).collect();
        // A client can make a zero only if it chose a = 0 or knows the key. Either way it knows already.
        if scalar::invert_all(&mut exponents).declassify() {
            return Err(Error::UndefinedInput);
        }
        Ok(session::write_answers(&exponents))
    }
}
