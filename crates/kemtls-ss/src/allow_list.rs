//! A verifier that trusts a list of keys.

use alloc::vec::Vec;

use tacita_core::Secret;
use tacita_core::ct::{self, Block};

use crate::hashes::sha256;
use crate::keys::public_keys_in;
use crate::{Clock, Credential, Error, Kem, Peer, PublicKey, Refusal, Verify};

/// The longest list whose keys are kept ready for use.
const MAX_READY_KEYS: usize = if cfg!(target_os = "none") { 0 } else { 1024 };

/// Trusts these keys, whether they come raw, as ids or in certificates, whose contents it then ignores.
///
/// A list of up to 1024 keys keeps each ready for use, in 4 to 12 kB more. With a longer one, or with no
/// operating system, each handshake expands its peer's key.
///
/// ```
/// use kemtls_ss::{AllowList, ClientAuth, Kem, PrivateKey};
///
/// # let rng = &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng);
/// let [a, b] = [(); 2].map(|()| PrivateKey::generate(Kem::MlKem768, rng).public_key().clone());
/// let from_keys = AllowList::from_iter([&a, &b]);
/// let from_file = AllowList::from_pem(a.to_spki_pem() + &b.to_spki_pem())?;
/// let clients = ClientAuth::required(from_file);
/// # Ok::<(), kemtls_ss::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct AllowList {
    /// Each key's id, in the form that is searched in constant time.
    ids: Secret<Vec<Block>>,
    /// Each key's `SubjectPublicKeyInfo`, and then the stand-in's.
    keys: Vec<Secret<Vec<u8>>>,
    /// The same keys, or none, so that the time of a handshake does not show a key's place.
    ready: Vec<PublicKey>,
    /// A key that nobody owns, which is used in the place of an unlisted one.
    stand_in: Option<PublicKey>,
}

impl<K: core::borrow::Borrow<PublicKey>> FromIterator<K> for AllowList {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        Self::from_keys(&mut keys.into_iter().map(|key| key.borrow().clone()))
    }
}

impl AllowList {
    /// Reads a file of `PUBLIC KEY` blocks, such as `tacita kemtls serve --clients` takes. Any text may come
    /// between them.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if the file is damaged or has no key, or [`Error::InvalidListedKey`].
    pub fn from_pem(file: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::read_pem(file.as_ref())
    }

    fn read_pem(file: &[u8]) -> Result<Self, Error> {
        let parse = |(der, number): (&Secret<Vec<u8>>, usize)| {
            PublicKey::decode_spki(der).map_err(|error| Error::InvalidListedKey(number, error))
        };
        // One at a time, since a parsed key holds its matrix and a long list keeps none of those.
        public_keys_in(file)?.iter().zip(1..).map(parse).collect()
    }

    fn from_keys(keys: &mut dyn Iterator<Item = PublicKey>) -> Self {
        let (mut list, mut algorithms) = (Self::default(), Vec::new());
        for key in keys {
            algorithms.push(key.kem());
            list.push(key, algorithms.len() <= MAX_READY_KEYS);
        }
        list.ids = list.keys.iter().map(|der| ct::to_block(&sha256(der))).collect();
        // An unknown id is answered in the commonest KEM, so that it looks like most of the known ones.
        let count = |kem: &&Kem| algorithms.iter().filter(|other| other == kem).count();
        if let Some(&commonest) =
            Kem::ALL.iter().max_by_key(count).filter(|_| !algorithms.is_empty())
        {
            let stand_in = PublicKey::unowned(commonest);
            list.push(stand_in.clone(), algorithms.len() <= MAX_READY_KEYS);
            list.stand_in = Some(stand_in);
        }
        list
    }

    /// Once the list is no longer short, no key stays ready.
    fn push(&mut self, key: PublicKey, is_short: bool) {
        self.keys.push(Secret::new(key.to_spki_der()));
        if is_short {
            self.ready.push(key);
        } else {
            self.ready = Vec::new();
        }
    }
}

impl Verify for AllowList {
    fn verify(&self, credential: Credential<'_>, _: Clock) -> Result<Peer, Error> {
        const UNLISTED: Error = Error::Refused(Refusal::Unlisted);
        let id = ct::to_block(&match credential {
            Credential::KeyId(id) => *id,
            Credential::RawKey(der) => sha256(der),
            Credential::Chain(_) => credential.key()?.id(),
        });
        // Which key the peer named is no secret from us. An unlisted one costs the same work, on the stand-in.
        let place = ct::position(self.ids.iter(), &id);
        let index = place.unwrap_or(self.ids.len());
        let der = self.keys.get(index).ok_or(UNLISTED)?;
        let key =
            self.ready.get(index).cloned().map_or_else(|| PublicKey::from_spki_der(der), Ok)?;
        place.map(|_| Peer::new(key)).ok_or(UNLISTED)
    }

    fn stand_in(&self) -> Option<PublicKey> {
        self.stand_in.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PrivateKey;

    #[test]
    fn a_list_finds_the_same_keys_whether_or_not_they_are_ready() {
        let [first, filler, newest, stranger] = [1, 2, 3, 4].map(|byte| {
            PrivateKey::from_seed(Kem::MlKem512, &[byte; 64]).unwrap().public_key().clone()
        });
        for (len, ready) in [(MAX_READY_KEYS, MAX_READY_KEYS + 1), (MAX_READY_KEYS + 1, 0)] {
            let fillers = core::iter::repeat_n(&filler, len - 2);
            let list: AllowList = [&first].into_iter().chain(fillers).chain([&newest]).collect();
            assert_eq!(list.ready.len(), ready);
            let find = |key: &PublicKey| {
                list.verify(Credential::KeyId(&key.id()), Clock::SkipDateChecks)
                    .map(|peer| peer.key)
            };
            assert_eq!([find(&first), find(&newest)], [Ok(first.clone()), Ok(newest.clone())]);
            assert_eq!(find(&stranger), Err(Error::Refused(Refusal::Unlisted)));
        }
    }
}
