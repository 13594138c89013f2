//! The client's rounds.

use alloc::vec::Vec;

use subtle::ConstantTimeEq;
use tacita_core::codec::Writer;
use tacita_core::{Secret, ct};
use tacita_kernels::spread;

use super::residue::{Residue, Wide};
use super::{CHECK_COLUMNS, DEPTH, Shares, TREES, TREES_PER_JOB, columns, tree};
use crate::backend::{Backend, Curve, G1, G2_LEN};
use crate::ot::Pads;
use crate::scalar::{self, Scalar};
use crate::session::{self, Query, Session};
use crate::{Error, stream, wire};

/// What a message adds to the commitment: a header, and the openings.
const FRAME_LEN: usize = 2 + (1 + TREES) * scalar::LEN;

/// The client's half of the correlation.
pub(crate) struct AwaitKey {
    pub(crate) session: Session,
    /// a, for each column.
    pub(crate) blinds: Secret<Vec<Scalar>>,
    /// v, for each tree and column.
    shares: Vec<Shares>,
}

/// The blind a of each item.
pub(crate) struct AwaitAnswers(Secret<Vec<Scalar>>);

pub(crate) fn start(session: Session, pads: &[Pads], query: &mut Query) -> (AwaitKey, Vec<u8>) {
    let (client, commitment) = commit(session, pads, query);
    let message = client.prove(commitment);
    (client, message)
}

/// Steps 2 and 3: grows the trees. Returns their sums, and the corrections that give every tree the first
/// one's a.
pub(crate) fn commit(session: Session, pads: &[Pads], query: &mut Query) -> (AwaitKey, Vec<u8>) {
    let columns = CHECK_COLUMNS + query.inputs.len();
    let mut commitment = Vec::with_capacity(super::commitment_len(columns) + FRAME_LEN);
    let mut trees = Vec::with_capacity(TREES);
    for (index, pads) in pads.as_chunks::<DEPTH>().0.iter().enumerate() {
        let root = stream::seed_from_bytes(&query.prg.bytes());
        let (leaves, sums) = tree::grow(&session, index, root, pads);
        for sum in sums.as_flattened() {
            commitment.extend_from_slice(&stream::seed_to_bytes(sum));
        }
        trees.push(leaves);
    }

    // Shows `visit` each u of a tree, and returns each v.
    let expand = |(index, leaves), visit: &mut dyn FnMut(&Wide)| {
        let mut shares = Secret::new(Vec::with_capacity(columns));
        columns::fold(&session, index, leaves, columns, |u, v| {
            visit(u);
            shares.push(Residue::from_wide(v));
        });
        shares
    };
    // The first tree's u is a. Each other tree's is corrected to it by f = a - u.
    let (mut trees, mut blinds) =
        (trees.iter().enumerate(), Secret::new(Vec::with_capacity(columns)));
    let first = trees.next().map(|tree| expand(tree, &mut |u| blinds.push(Residue::from_wide(u))));

    let sums_len = commitment.len();
    commitment.resize(super::commitment_len(columns), 0);
    let corrections = commitment.split_at_mut(sums_len).1.as_chunks_mut().0.chunks_mut(columns);
    let others = spread::map(trees.zip(corrections), |(tree, corrections)| {
        let mut columns = corrections.iter_mut().zip(blinds.iter());
        expand(tree, &mut |u| {
            if let Some((correction, a)) = columns.next() {
                let mut f = a.to_wide();
                f.iter_mut().zip(u).for_each(|(f, u)| *f -= u);
                *correction = Residue::from_wide(&f).to_bytes();
            }
        })
    });
    let shares = first.into_iter().chain(others).collect();
    let blinds = blinds.iter().map(|blind| blind.to_scalar()).collect();
    (AwaitKey { session, blinds, shares }, commitment)
}

impl AwaitKey {
    /// Step 4: opens one random combination of the columns, in which column 0 hides the rest.
    pub(crate) fn prove(&self, mut commitment: Vec<u8>) -> Vec<u8> {
        let challenge = super::challenge(&self.session, &commitment, self.blinds.len());
        let weights = super::residues(&challenge);
        let shares = spread::map(&self.shares, |shares| super::dot(&weights, shares));
        // It is megabytes long, and fresh pages for a copy would cost more than moving it.
        commitment.splice(..0, Writer::new(wire::VOLE_CORRECTIONS).finish());
        commitment.extend_from_slice(&scalar::dot(&challenge, &self.blinds).to_bytes());
        for share in &shares {
            commitment.extend_from_slice(&share.to_bytes());
        }
        commitment
    }

    /// Step 7: checks the server's key, and only then sends anything that depends on the items.
    pub(crate) fn read(
        &self,
        message: &[u8],
        query: &Query,
    ) -> Result<(AwaitAnswers, Vec<u8>), Error> {
        let (seed, eta, claimed) = wire::read(message, wire::VOLE_KEY, |reader| {
            Ok((reader.array()?, scalar::decode(reader.array()?)?, reader.bytes(G2_LEN)?))
        })?;
        // With t = V + (eta + y) a, the server's W + t is a (sk + y). This is t but for the y.
        let mut offsets = self.combine(seed);
        offsets.iter_mut().zip(self.blinds.iter()).for_each(|(offset, a)| *offset += eta * a);

        let ([_, a, blinds @ ..], [_, offset, offsets @ ..]) = (&**self.blinds, &**offsets) else {
            return Err(Error::WrongKey);
        };
        let expected = Backend::g2_combine(&-offset, Some((&query.key.point, a)));
        // The server learns the verdict from whether the session goes on.
        if ct::declassified(Backend::g2_encode(&expected).ct_ne(claimed)).into() {
            return Err(Error::WrongKey);
        }
        let mut inputs = offsets.to_vec();
        for (t, (y, a)) in inputs.iter_mut().zip(query.inputs.iter().zip(blinds)) {
            *t += y * a;
        }
        let message = wire::write_scalars(&mut Writer::new(wire::VOLE_INPUTS), &inputs);
        Ok((AwaitAnswers(Secret::new(blinds.into())), message))
    }

    /// V for each column: the shares, summed over the trees with the gadget's weights.
    pub(crate) fn combine(&self, seed: &[u8; 32]) -> Secret<Vec<Scalar>> {
        let gadget = super::gadget(&self.session, seed);
        let parts = spread::map(
            self.shares.chunks(TREES_PER_JOB).zip(gadget.chunks(TREES_PER_JOB)),
            |(shares, gadget)| super::combine(gadget, shares),
        );
        super::total(self.blinds.len(), &parts)
    }
}

impl AwaitAnswers {
    /// Step 8: the claimed values, which are still to be verified.
    pub(crate) fn read(&self, message: &[u8]) -> Result<Secret<Vec<G1>>, Error> {
        session::read_answers(message, &self.0, Backend::unblind)
    }
}
