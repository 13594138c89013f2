//! The signed description of a set, and the chain of its versions.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use base16ct::HexDisplay;
use ed25519_dalek::ed25519::Signature;
use ed25519_dalek::ed25519::signature::Signer;
use tacita_core::Transcript;
use tacita_core::codec::{Header, Writer};

use super::{Contents, SigningKey, VerifyingKey};
use crate::{DecodeError, Error, labels, wire};

/// A client follows the chain no further back. That is eleven years of hourly updates.
const MAX_EPOCHS_SKIPPED: u64 = 100_000;

/// One version of a set, with a signature that has been verified.
///
/// ```
/// # use ovuf::set::*;
/// # let rng = &mut ovuf::rand_core::UnwrapErr(getrandom::SysRng);
/// # let (key, signer) = (ovuf::PrivateKey::generate(rng), SigningKey::generate(rng));
/// # let mut set = Contents::new("trees", key.public_key(), Rules::default(), Parameters::new(1000, 80)?)?;
/// let first = Manifest::sign(&set, 100..200, None, &signer)?;
/// let second = Manifest::sign(&set, 150..250, Some(&first), &signer)?;
///
/// // A client that has seen the first takes the second, and then refuses to go back.
/// let fetch = |name: &str| -> Result<Vec<u8>, ovuf::Error> { unreachable!("{name} is not between them") };
/// let offered = Manifest::from_bytes(second.as_bytes(), &signer.verifying_key())?;
/// offered.check_fresh(160)?;
/// offered.check_follows(&first, fetch)?;
/// assert_eq!(first.check_follows(&offered, fetch), Err(ovuf::Error::Rollback { found: 1, seen: 2 }));
/// # Ok::<(), ovuf::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Manifest {
    contents: Contents,
    epoch: u64,
    validity: Range<u64>,
    previous: [u8; 32],
    id: [u8; 32],
    signer: VerifyingKey,
    bytes: Vec<u8>,
}

/// A walk from a manifest back to one seen before, which waits for one of the manifests between them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Chain {
    signer: VerifyingKey,
    /// The epoch and the id of the manifest that it waits for.
    next: (u64, [u8; 32]),
    /// Those of the manifest where it must end.
    seen: (u64, [u8; 32]),
}

impl Manifest {
    /// No manifest is longer.
    pub const MAX_LEN: usize = 1 << 15;

    /// Signs the version of a set that follows `previous`, or else its first. `validity` runs from now
    /// to the expiry, in Unix seconds.
    ///
    /// Never publish two successors of one manifest: clients take that for cheating.
    ///
    /// # Errors
    /// [`Error::BadSignature`] if `previous` is another publisher's, or [`Error::OutOfRange`] if its epoch is
    /// the last.
    pub fn sign(
        contents: &Contents,
        validity: Range<u64>,
        previous: Option<&Self>,
        key: &SigningKey,
    ) -> Result<Self, Error> {
        Self::sign_with(contents, validity, previous, &key.verifying_key(), &key.0)
    }

    /// [`sign`](Self::sign), with an Ed25519 key that is kept elsewhere, such as in a hardware module.
    ///
    /// # Security
    /// `key` is asked to sign a hash of 32 bytes. Whoever can have it sign bytes of their choice can make
    /// manifests, so use it for nothing else.
    ///
    /// # Errors
    /// Those of [`sign`](Self::sign), [`Error::SignerFailed`], or [`Error::BadSignature`] if `key` is not the
    /// private half of `signer`.
    pub fn sign_with(
        contents: &Contents,
        validity: Range<u64>,
        previous: Option<&Self>,
        signer: &VerifyingKey,
        key: &dyn Signer<Signature>,
    ) -> Result<Self, Error> {
        if previous.is_some_and(|previous| previous.signer != *signer) {
            return Err(Error::BadSignature);
        }
        let (epoch, previous) =
            previous.map_or((0, [0; 32]), |previous| (previous.epoch, previous.id));
        let mut writer = Writer::new(wire::MANIFEST);
        writer.u64(epoch.wrapping_add(1)).u64(validity.start).u64(validity.end).bytes(&previous);
        contents.encode(&mut writer);
        let mut bytes = writer.finish();
        let signature = key.try_sign(&id(signer, &bytes)).map_err(|_| Error::SignerFailed)?;
        bytes.extend_from_slice(&signature.to_bytes());
        Self::from_bytes(&bytes, signer)
    }

    /// Reads a manifest and verifies its signature. A client must also call
    /// [`check_fresh`](Self::check_fresh) and, if it has seen the set before,
    /// [`check_follows`](Self::check_follows).
    ///
    /// # Errors
    /// [`Error::BadSignature`], or another if the publisher signed something that is no manifest.
    pub fn from_bytes(bytes: &[u8], signer: &VerifyingKey) -> Result<Self, Error> {
        let (body, signature) = bytes.split_last_chunk().ok_or(DecodeError::Truncated)?;
        let header = header_of(body);
        wire::read(body, header, |reader| {
            let id = id(signer, body);
            let verdict = signer.0.verify_strict(&id, &Signature::from_bytes(signature));
            verdict.map_err(|_| Error::BadSignature)?;
            let (epoch, validity) = (reader.u64()?, reader.u64()?..reader.u64()?);
            let previous = *reader.array()?;
            Error::ensure_range("the epoch", epoch, 1..=u64::MAX)?;
            let contents = Contents::decode(reader, header.version)?;
            Ok(Self {
                contents,
                epoch,
                validity,
                previous,
                id,
                signer: *signer,
                bytes: bytes.into(),
            })
        })
    }

    /// The set in a manifest's file, for a host that has no key to verify it with.
    ///
    /// # Errors
    /// If the file is no manifest.
    pub fn unverified_contents(bytes: &[u8]) -> Result<Contents, Error> {
        let header = header_of(bytes);
        wire::read(bytes, header, |reader| {
            // The epoch, the two times and the previous id. The signature follows the set.
            reader.bytes(3 * 8 + 32)?;
            let contents = Contents::decode(reader, header.version)?;
            reader.bytes(Signature::BYTE_SIZE)?;
            Ok(contents)
        })
    }

    /// The manifest's file.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The set.
    #[must_use]
    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// Counts the set's versions, from 1.
    #[must_use]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// When it was signed, and when clients stop accepting it, in Unix seconds.
    #[must_use]
    pub fn validity(&self) -> Range<u64> {
        self.validity.clone()
    }

    /// A hash of this version and of all before it. Clients with the same id have the same set.
    #[must_use]
    pub fn id(&self) -> &[u8; 32] {
        &self.id
    }

    /// The name of the file that must keep this manifest once it has a successor.
    #[must_use]
    pub fn archive_name(&self) -> String {
        archive_name(&self.id)
    }

    /// The [`archive_name`](Self::archive_name) of the version before, unless this is the first.
    #[must_use]
    pub fn previous_name(&self) -> Option<String> {
        (self.epoch > 1).then(|| archive_name(&self.previous))
    }

    /// Checks that it has not expired by `now`, in Unix seconds.
    ///
    /// # Errors
    /// [`Error::Expired`] if it has.
    pub fn check_fresh(&self, now: u64) -> Result<(), Error> {
        if now < self.validity.end { Ok(()) } else { Err(Error::Expired) }
    }

    /// Checks that this is `seen`, or descends from it. `fetch` reads the manifests between them by name.
    ///
    /// # Errors
    /// [`Error::Rollback`], [`Error::Fork`], [`Error::BrokenChain`], [`Error::OutOfRange`] if they are over
    /// 100,000 epochs apart, or those of `fetch`.
    pub fn check_follows<E: From<Error>>(
        &self,
        seen: &Self,
        mut fetch: impl FnMut(&str) -> Result<Vec<u8>, E>,
    ) -> Result<(), E> {
        let mut rest = self.chain_to(seen)?;
        while let Some(chain) = rest {
            let earlier = fetch(&chain.file())?;
            rest = chain.step(&earlier)?;
        }
        Ok(())
    }

    /// [`check_follows`](Self::check_follows) in steps, for a caller that cannot wait for a file. The check
    /// has passed once there is no chain left.
    ///
    /// # Errors
    /// [`Error::Rollback`], [`Error::Fork`], or [`Error::OutOfRange`] if they are over 100,000 epochs apart.
    pub fn chain_to(&self, seen: &Self) -> Result<Option<Chain>, Error> {
        let rollback = Error::Rollback { found: self.epoch, seen: seen.epoch };
        let skipped = self.epoch.checked_sub(seen.epoch).ok_or(rollback)?;
        Error::ensure_range(
            "the number of epochs since the last one seen",
            skipped,
            0..=MAX_EPOCHS_SKIPPED,
        )?;

        let next = if skipped == 0 { (self.epoch, self.id) } else { self.predecessor() };
        Chain { signer: self.signer, next, seen: (seen.epoch, seen.id) }.unless_ended()
    }

    /// Epochs count from 1, so this does not wrap.
    fn predecessor(&self) -> (u64, [u8; 32]) {
        (self.epoch - 1, self.previous)
    }
}

impl Chain {
    /// The name of the file that it waits for.
    #[must_use]
    pub fn file(&self) -> String {
        archive_name(&self.next.1)
    }

    /// Takes that file, and returns what is left of the walk.
    ///
    /// # Errors
    /// [`Error::BrokenChain`] if it is another file, or [`Error::Fork`].
    pub fn step(self, file: &[u8]) -> Result<Option<Self>, Error> {
        let earlier = Manifest::from_bytes(file, &self.signer).ok();
        let earlier = earlier.filter(|earlier| (earlier.epoch, earlier.id) == self.next);
        let next = earlier.ok_or(Error::BrokenChain(self.next.0))?.predecessor();
        Self { next, ..self }.unless_ended()
    }

    fn unless_ended(self) -> Result<Option<Self>, Error> {
        if self.next.0 > self.seen.0 {
            Ok(Some(self))
        } else if self.next == self.seen {
            Ok(None)
        } else {
            Err(Error::Fork(self.seen.0))
        }
    }
}

/// The header that a manifest must have, which may be of either version.
fn header_of(bytes: &[u8]) -> Header {
    if bytes.get(1) == Some(&1) { Header { version: 1, ..wire::MANIFEST } } else { wire::MANIFEST }
}

fn id(signer: &VerifyingKey, body: &[u8]) -> [u8; 32] {
    let mut transcript = Transcript::new(labels::PROTOCOL);
    transcript
        .absorb(labels::SIGNER, signer.0.as_bytes())
        .absorb(labels::MANIFEST, body)
        .digest(labels::ID)
}

fn archive_name(id: &[u8; 32]) -> String {
    format!("{:x}.manifest", HexDisplay(id))
}
