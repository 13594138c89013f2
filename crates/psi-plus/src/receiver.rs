//! The receiver: the right column of Figure  8.

use alloc::vec::Vec;

use tacita_core::ct::{self, Block, Mask};
use tacita_core::{Prg, Secret};

use crate::key_agreement::ReceiverKeys;
use crate::rand_core::CryptoRng;
use crate::session::Session;
use crate::set::Ids;
use crate::wire::Half;
use crate::{Error, MAX_RECEIVER_ITEMS, Offer, Proof, Request, Set, Table, polynomial};

/// A receiver that has sent its request.
#[derive(Debug)]
pub struct Receiver {
    session: Session,
    /// The caller's items, repeats included.
    ids: Secret<Vec<Block>>,
    /// For each point of the polynomial: an id, and the tag and pad of its entry.
    lookups: Secret<Vec<(Block, Half, Half)>>,
}

/// What the receiver learned. It may now prove that this is not empty, or decline to.
#[derive(Debug)]
pub struct Intersection {
    members: Secret<Vec<Mask>>,
    /// The sender's secret s, or zero if no item opened it.
    secret: Secret<Half>,
}

impl Receiver {
    /// Answers the sender's offer: `BuildPoly` in Figure  9.
    ///
    /// # Security
    /// The request is a uniformly random string. It shows the padded size of `set` and no more.
    ///
    /// # Errors
    /// If `set` does not fit in its padded size, or that is over [`MAX_RECEIVER_ITEMS`].
    ///
    /// # Examples
    /// The receiver's side, which looks at the result before it chooses whether to prove it:
    ///
    /// ```
    /// use psi_plus::{Offer, Receiver, Set, Table};
    ///
    /// let mut rng = psi_plus::rand_core::UnwrapErr(getrandom::SysRng);
    /// # let (sender, offer) = psi_plus::Sender::start(&mut rng);
    /// # let offer_bytes = offer.to_bytes();
    /// let offer = Offer::from_bytes(&offer_bytes)?;
    /// let set = Set::new(&["fir", "oak"]).padded_to(4);
    /// let (receiver, request) = Receiver::start(set, b"session", &offer, &mut rng)?;
    /// # let (verifier, table) = sender.respond(Set::new(&["oak"]), b"session", &request, &mut rng)?;
    /// # let table_bytes = table.to_bytes();
    /// // Send `request.to_bytes()`, and read the answer.
    /// let table = Table::from_bytes(&table_bytes, 1000)?;
    /// let intersection = receiver.finish(&table);
    /// assert_eq!(intersection.indices(), [1]);
    ///
    /// // A proof among so few items would say too much about ours.
    /// let is_hidden = table.padded_set_size() >= 100;
    /// let proof = if is_hidden { intersection.prove() } else { intersection.decline() };
    /// # assert!(verifier.verify(&proof).is_none());
    /// # Ok::<(), psi_plus::Error>(())
    /// ```
    pub fn start<T: AsRef<[u8]>>(
        set: Set<'_, T>,
        context: &[u8],
        offer: &Offer,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(Self, Request), Error> {
        let prg = &mut Prg::from_rng(rng);
        let session = Session::new(context, offer);
        let ids = set.ids(&session, MAX_RECEIVER_ITEMS)?;
        Ok(Self::build_polynomial(session, ids, offer, prg))
    }

    fn build_polynomial(
        session: Session,
        ids: Ids,
        offer: &Offer,
        prg: &mut Prg,
    ) -> (Self, Request) {
        let points = ids.padded(prg);

        let mut values = Secret::new(Vec::with_capacity(points.len()));
        let mut lookups = Secret::new(Vec::with_capacity(points.len()));
        let keys = ReceiverKeys::random(points.len(), prg);
        let (messages, agreed) = (keys.messages(), keys.agree(&offer.0));
        for (id, (message, key)) in points.iter().zip(messages.iter().zip(agreed.iter())) {
            // P(H(m)) = E(m, B), where B = KA.msg₂(b).
            values.push(ct::to_block(&session.cipher(id).encrypt(message)));
            // `Response` needs only H′(m, KA.key₂(b, A)), so b is not kept.
            let (tag, pad) = session.tag_and_pad(id, key);
            lookups.push((*id, tag, pad));
        }

        let request = Request { coefficients: polynomial::interpolate(&points, &values) };
        (Self { session, ids: ids.items, lookups }, request)
    }

    /// Finds the intersection: `Response` in Figure  9.
    ///
    /// An entry that does not open to the committed secret counts as absent. It is not an error,
    /// because a sender could spoil one item's entry and watch for the failure.
    #[must_use]
    pub fn finish(self, table: &Table) -> Intersection {
        let mut members: Secret<Vec<Mask>> = self.ids.iter().map(|_| Mask::FALSE).collect();
        let mut secret = Secret::new([0; 2]);

        for (id, tag, pad) in self.lookups.iter() {
            // s′ = K[k₁] ⊕ k₂. Every entry is read, so that no address shows which one was ours.
            let mut opened = Secret::new(*pad);
            let mut found = Mask::FALSE;
            for &[a, b, c, d] in &table.entries {
                let hit = Mask::equal(&[a, b], tag);
                hit.xor(&mut opened, &[c, d]);
                found = found | hit;
            }

            // Without this check each item could open to its own s, and the proof would name it.
            let valid = found & Mask::equal(&self.session.commitment(&opened), &table.commitment);
            valid.assign(&mut secret, &opened);
            for (member, item) in members.iter_mut().zip(self.ids.iter()) {
                *member = *member | (valid & Mask::equal(item, id));
            }
        }
        Intersection { members, secret }
    }
}

impl Intersection {
    /// The positions, in the receiver's own list, of the items that the sender has too. An item
    /// that was listed twice appears twice.
    ///
    /// # Security
    /// This hands the result to the caller, so its time depends on the result. [`Self::prove`]'s
    /// does not.
    #[must_use]
    pub fn indices(&self) -> Vec<usize> {
        let members = self.members.iter().enumerate();
        members.filter_map(|(index, member)| member.declassify().then_some(index)).collect()
    }

    /// Proves that the intersection is not empty. If it is empty, this equals [`Self::decline`].
    #[must_use]
    pub fn prove(self) -> Proof {
        Proof(*self.secret)
    }

    /// Answers as a receiver with an empty intersection does.
    #[must_use]
    pub fn decline(self) -> Proof {
        Proof([0; 2])
    }
}
