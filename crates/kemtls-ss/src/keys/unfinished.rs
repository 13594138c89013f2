//! An encapsulation or a decapsulation whose X25519 half is still due, so that several can share that work.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use super::{Role, hybrid};
use crate::Error;
use crate::backend::x25519::{self, Product};
use crate::suite::SharedSecret;

/// Whoever finishes one must wipe the stack.
pub struct Unfinished {
    /// ML-KEM's, if this is an encapsulation.
    pub(super) ciphertext: Option<Vec<u8>>,
    /// ML-KEM's, or all of it if there is no curve.
    pub(super) secret: SharedSecret,
    pub(super) curve: Option<Box<Agreement>>,
}

/// X25519 as a KEM, whose ciphertext is the sender's public point.
pub(super) struct Agreement {
    role: Role,
    own: Product,
    shared: Product,
}

impl Agreement {
    pub(super) fn new(role: Role, own: Product, peer: &[u8; 32]) -> Box<Self> {
        Box::new(Self { role, shared: own.with(peer), own })
    }
}

impl Unfinished {
    /// Works on all of these at once, and on a key pair that is being made, where that is quicker.
    pub(crate) fn advance<const N: usize>(all: [Option<&mut Self>; N], key: Option<&mut Product>) {
        let curves = all.into_iter().filter_map(|it| it?.curve.as_deref_mut());
        let products = curves.flat_map(|Agreement { own, shared, .. }| [own, shared]);
        x25519::work_out(&mut products.chain(key).collect::<Vec<_>>());
    }

    /// The ciphertext, which is empty after a decapsulation, and the secret.
    #[inline(never)]
    pub(crate) fn finish(mut self) -> Result<(Vec<u8>, SharedSecret), Error> {
        Self::advance([Some(&mut self)], None);
        let Self { mut ciphertext, mut secret, curve } = self;
        if let Some(Agreement { role, own, shared }) = curve.as_deref() {
            let (own, peer) = (&*own.value(), shared.point());
            let (sender, recipient) = if ciphertext.is_some() { (own, peer) } else { (peer, own) };
            secret = hybrid::combine(*role, &secret, &shared.value(), sender, recipient)?;
            if let Some(ciphertext) = &mut ciphertext {
                ciphertext.extend(sender);
            }
        }
        Ok((ciphertext.unwrap_or_default(), secret))
    }

    pub(crate) fn into_secret(self) -> Result<SharedSecret, Error> {
        Ok(self.finish()?.1)
    }

    /// For a secret that another implementation has worked out.
    pub(crate) fn done(secret: SharedSecret) -> Self {
        Self { ciphertext: None, secret, curve: None }
    }
}

impl fmt::Debug for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Unfinished(..)")
    }
}
