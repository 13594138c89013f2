//! The server's rounds.

use alloc::vec;
use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::codec::Writer;
use tacita_kernels::spread;

use super::{TERMS, TRANSFERS};
use crate::backend::{Backend, Curve};
use crate::ot::extension;
use crate::scalar::{self, Scalar};
use crate::session::{self, Offered, Session};
use crate::{Error, wire};

pub(crate) struct AwaitGadgets {
    session: Session,
    phis: Secret<Vec<Scalar>>,
    /// For each item, the server's pads in both multiplications.
    pads: Vec<Secret<Vec<Scalar>>>,
}

pub(crate) struct AwaitShares {
    pub(crate) phis: Secret<Vec<Scalar>>,
    /// m for each item.
    pub(crate) shares: Vec<Scalar>,
}

/// Figure 6, steps 2 and 3: correlates the transfers of each y with phi, and those of each zeta with sk.
pub(crate) fn start(
    offered: &mut Offered,
    message: &[u8],
    sk: &Scalar,
) -> Result<(AwaitGadgets, Vec<u8>), Error> {
    let sender = extension::Sender::read(offered, offered.items * TRANSFERS, message)?;
    let (session, phis) =
        (offered.session.clone(), scalar::random_vector(offered.items, &mut offered.prg));

    let mut corrections = vec![[0; scalar::LEN]; offered.items * 2 * TERMS];
    let items = phis.iter().zip(corrections.chunks_mut(2 * TERMS)).enumerate();
    let pads = spread::map(items, |(item, (phi, corrections))| {
        let terms = [(0, phi), (1, sk)].into_iter().flat_map(|(slot, factor)| {
            super::terms(item, slot, &sender.rows).map(move |term| (slot, factor, term))
        });
        (corrections.iter_mut().zip(terms))
            .map(|(correction, (slot, factor, (transfer, &row)))| {
                let pad = |row| extension::pad(&session, transfer, slot, row);
                let kept = pad(row);
                *correction = (kept - pad(row ^ *sender.offset) + factor).to_bytes();
                kept
            })
            .collect()
    });
    let reply = Writer::new(wire::PAPER_CORRECTIONS).bytes(corrections.as_flattened()).finish();
    Ok((AwaitGadgets { session, phis, pads }, reply))
}

impl AwaitGadgets {
    /// Figure 6, step 5, and Figure 7, steps 3 and 4.
    pub(crate) fn read(
        &self,
        message: &[u8],
        sk: &Scalar,
    ) -> Result<(AwaitShares, Vec<u8>), Error> {
        let seed = wire::read(message, wire::PAPER_GADGETS, |reader| Ok(reader.array()?))?;
        let items = self.phis.iter().zip(&self.pads).enumerate();
        let (points, shares): (Vec<_>, Vec<_>) = spread::map(items, |(item, (phi, pads))| {
            let gadget = super::gadget(&self.session, seed, item);
            let [c1, c2] =
                <[_; 2]>::from(pads.split_at(TERMS)).map(|pads| scalar::dot(&gadget, pads));
            (Backend::g2_encode(&Backend::g2_combine(&c2, None)), phi * sk - c1 - c2)
        })
        .into_iter()
        .unzip();

        let mut writer = Writer::new(wire::PAPER_SERVER_SHARES);
        writer.bytes(&super::key_check(&self.session, &points));
        let reply = wire::write_scalars(&mut writer, shares.iter().copied());
        Ok((AwaitShares { phis: self.phis.clone(), shares }, reply))
    }
}

impl AwaitShares {
    /// Figure 7, step 5.
    pub(crate) fn read(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let count = self.shares.len();
        let theirs =
            wire::read(message, wire::PAPER_CLIENT_SHARES, |r| wire::read_scalars(r, count))?;
        let mut exponents: Secret<Vec<_>> =
            self.shares.iter().zip(theirs).map(|(m, u)| m + u).collect();
        // Both parties know v. Where it is zero, the paper answers at random and we end the session.
        if scalar::invert_all(&mut exponents).declassify() {
            return Err(Error::UndefinedInput);
        }
        exponents.iter_mut().zip(self.phis.iter()).for_each(|(inverse, phi)| *inverse *= phi);
        Ok(session::write_answers(&exponents))
    }
}
