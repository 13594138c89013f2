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

/// Figure 7, steps 1 and 2, which begin Figure 6, steps 2 and 3: draws each phi, and correlates the transfers
/// of y with it, and those of zeta with sk.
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
        let mut kept = Secret::new(Vec::with_capacity(2 * TERMS));
        let (first, second) = corrections.split_at_mut(TERMS);
        for (slot, factor, corrections) in [(0, phi, first), (1, sk, second)] {
            let rows = super::terms(item, slot, &sender.rows);
            for (correction, (transfer, &row)) in corrections.iter_mut().zip(rows) {
                // A client that chose 0 has our pad. One that chose 1 has the other, which the correction
                // turns into ours plus the factor.
                let pad = |row| extension::pad(&session, transfer, slot, row);
                let ours = pad(row);
                *correction = (ours - pad(row ^ *sender.offset) + factor).to_bytes();
                kept.push(ours);
            }
        }
        kept
    });
    let reply = Writer::new(wire::PAPER_CORRECTIONS).bytes(corrections.as_flattened()).finish();
    Ok((AwaitGadgets { session, phis, pads }, reply))
}

impl AwaitGadgets {
    /// Figure 6, step 5, and Figure 7, steps 3 and 4: finds the shares c1 and c2, and sends the key check and
    /// each m.
    pub(crate) fn read(
        &self,
        message: &[u8],
        sk: &Scalar,
    ) -> Result<(AwaitShares, Vec<u8>), Error> {
        let seed = wire::read(message, wire::PAPER_GADGETS, |reader| Ok(reader.array()?))?;
        let items = self.phis.iter().zip(&self.pads).enumerate();
        let (points, shares): (Vec<_>, Vec<_>) = spread::map(items, |(item, (phi, pads))| {
            let gadget = super::gadget(&self.session, seed, item);
            let (first, second) = pads.split_at(TERMS);
            let (c1, c2) = (scalar::dot(&gadget, first), scalar::dot(&gadget, second));
            (Backend::g2_encode(&Backend::g2_combine(&c2, None)), phi * sk - c1 - c2)
        })
        .into_iter()
        .unzip();

        let mut writer = Writer::new(wire::PAPER_SERVER_SHARES);
        writer.bytes(&super::key_check(&self.session, &points));
        let reply = wire::write_scalars(&mut writer, &shares);
        Ok((AwaitShares { phis: self.phis.clone(), shares }, reply))
    }
}

impl AwaitShares {
    /// Figure 7, step 5: answers h = g1^(phi / v).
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
