//! A verifier that trusts a list of keys.

use alloc::vec::Vec;

use sha2::{Digest, Sha256};
use tacita_core::Secret;
use tacita_core::ct::{self, Block};

use crate::{Credential, Error, Peer, PublicKey, Time, Verify};

/// The longest list whose keys are kept ready for use.
const MAX_READY_KEYS: usize = if cfg!(target_os = "none") { 0 } else { 1024 };

/// Trusts these keys, whether they come raw, as ids or in certificates, whose contents it then ignores.
///
/// A list of up to 1024 keys keeps each ready for use, in 4 to 12 kB more. With a longer one, or with no
/// operating system, each handshake expands its peer's key.
#[derive(Clone, Debug, Default)]
pub struct AllowList {
    entries: Vec<(Secret<Block>, Secret<Vec<u8>>)>,
    /// The keys of all the entries, or none, so that the time of a handshake does not show a key's place.
    ready: Vec<PublicKey>,
}

impl<K: core::borrow::Borrow<PublicKey>> FromIterator<K> for AllowList {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut list = Self::default();
        for key in keys {
            let key = key.borrow();
            list.entries
                .push((Secret::new(ct::to_block(&key.id())), Secret::new(key.to_spki_der())));
            if list.entries.len() > MAX_READY_KEYS {
                list.ready = Vec::new();
            } else {
                list.ready.push(key.clone());
            }
        }
        list
    }
}

impl Verify for AllowList {
    fn verify(&self, credential: Credential<'_>, _: Time) -> Result<Peer, Error> {
        let id = ct::to_block(&match credential {
            Credential::KeyId(id) => *id,
            Credential::RawKey(der) => Sha256::digest(der).into(),
            Credential::Chain(_) => credential.key()?.id(),
        });
        // Which key the peer named is no secret from us.
        let (index, (_, der)) = ct::position(self.entries.iter().map(|(listed, _)| &**listed), &id)
            .and_then(|index| Some((index, self.entries.get(index)?)))
            .ok_or(Error::Refused("its key is not on the list"))?;
        self.ready
            .get(index)
            .cloned()
            .map_or_else(|| PublicKey::from_spki_der(der), Ok)
            .map(Peer::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kem, PrivateKey};

    #[test]
    fn a_list_finds_the_same_keys_whether_or_not_they_are_ready() {
        let [first, filler, newest, stranger] = [1, 2, 3, 4].map(|byte| {
            PrivateKey::from_seed(Kem::MlKem512, &[byte; 64]).unwrap().public_key().clone()
        });
        for (len, ready) in [(MAX_READY_KEYS, MAX_READY_KEYS), (MAX_READY_KEYS + 1, 0)] {
            let fillers = core::iter::repeat_n(&filler, len - 2);
            let list: AllowList = [&first].into_iter().chain(fillers).chain([&newest]).collect();
            assert_eq!(list.ready.len(), ready);
            let find = |key: &PublicKey| {
                list.verify(Credential::KeyId(&key.id()), Time::SkipDateChecks).map(|peer| peer.key)
            };
            assert_eq!([find(&first), find(&newest)], [Ok(first.clone()), Ok(newest.clone())]);
            assert_eq!(find(&stranger), Err(Error::Refused("its key is not on the list")));
        }
    }
}
