//! Finding a CA's certificate in a file, with those above it.

use alloc::vec::Vec;

use super::Issuer;
use super::authority::Ca;
use super::encoding::blocks;
use crate::Error;

/// No verifier follows a longer path.
const MAX_PATH_LEN: usize = 16;

/// The certificates in a file that may issue others, in their order.
#[derive(Clone, Debug)]
pub struct Chain {
    first: Ca,
    all: Vec<Ca>,
}

impl Chain {
    /// Reads a file of certificates, in DER or PEM, and passes over those that cannot issue.
    ///
    /// # Errors
    /// [`Error::Malformed`] if it holds no certificate. If none can issue, what [`Issuer::from_der`] says of
    /// the first.
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        let (mut all, mut first_error) = (Vec::new(), None);
        for der in &blocks(contents, &["CERTIFICATE"])? {
            match Ca::from_der(der) {
                Ok(ca) => all.push(ca),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let first = all
            .first()
            .cloned()
            .ok_or(first_error.unwrap_or(Error::Malformed("it holds no certificate")))?;
        Ok(Self { first, all })
    }

    /// The CA whose key has this `SubjectPublicKeyInfo`. It keeps to the limits of each CA above it in the file.
    ///
    /// A CA that was renewed has several certificates. This takes the one that ends last among those that are valid
    /// at `now`, in Unix seconds, or else among all.
    #[must_use]
    pub fn issuer(&self, public_key_der: &[u8], now: u64) -> Option<Issuer> {
        Some(self.with_path(
            best(self.all.iter().filter(|ca| ca.public_key == public_key_der), now)?,
            now,
        ))
    }

    pub(super) fn first_issuer(&self) -> Issuer {
        self.with_path(&self.first, u64::MAX)
    }

    fn with_path(&self, own: &Ca, now: u64) -> Issuer {
        let (mut above, mut last) = (Vec::<Ca>::new(), own);
        while above.len() < MAX_PATH_LEN && !last.is_root() {
            let is_new =
                |ca: &&Ca| above.iter().chain([own]).all(|seen| seen.public_key != ca.public_key);
            let Some(parent) = best(last.parents(&self.all).filter(is_new), now) else { break };
            above.push(parent.clone());
            last = parent;
        }
        Issuer::new(own.clone(), above)
    }
}

fn best<'a>(candidates: impl Iterator<Item = &'a Ca>, now: u64) -> Option<&'a Ca> {
    candidates.max_by_key(|ca| (ca.validity().contains(&now), ca.validity().end))
}
