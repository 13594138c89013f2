//! The rule on which certificates may issue others, for the CA that issues and the peer that verifies.

use x509_cert::certificate::{Raw, TbsCertificateInner};
use x509_cert::der;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage};

/// What a certificate's key may do with certificates (RFC 5280, 4.2.1.3 and 4.2.1.9).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// It may issue them.
    Ca {
        /// How many more CAs may come between it and a leaf, if it says.
        path_len: Option<u8>,
    },
    /// It is not marked CA:TRUE.
    NotCa,
    /// It is a CA's, but has a key usage without keyCertSign.
    NoCertSign,
}

impl Authority {
    /// Reads a certificate's basic constraints and key usage.
    ///
    /// # Errors
    /// If either is malformed, or is there twice.
    pub fn of(body: &TbsCertificateInner<Raw>) -> der::Result<Self> {
        let constraints = body.get_extension::<BasicConstraints>()?.map(|(_, value)| value);
        let usage = body.get_extension::<KeyUsage>()?.map(|(_, value)| value);
        // A root from before version 3 has no extensions to say so with.
        let is_old_root = body.extensions().is_none() && body.subject() == body.issuer();
        Ok(if !constraints.as_ref().map_or(is_old_root, |constraints| constraints.ca) {
            Self::NotCa
        } else if usage.is_some_and(|usage| !usage.key_cert_sign()) {
            Self::NoCertSign
        } else {
            Self::Ca { path_len: constraints.and_then(|c| c.path_len_constraint) }
        })
    }
}
