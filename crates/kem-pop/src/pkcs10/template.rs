//! What a request is to say, before its key exists.

use alloc::string::{String, ToString};
use alloc::vec;
use alloc::vec::Vec;

use der::asn1::{Any, BitString, OctetString, SetOfVec};
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{Decode, Encode};
use tacita_core::rand_core::CryptoRng;
use x509_cert::attr::Attribute;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::request::{CertReq, CertReqInfo, ExtensionReq, Version};

use super::{MAX_FIELDS_LEN, Name, Request, keys, oids, request, subject, too_long};
use crate::{Error, KeyPair, Parameters};

/// The subject, names and attributes of a request. The key is bound to all of them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Template {
    subject: x509_cert::name::Name,
    names: Vec<Name>,
    attributes: Vec<Attribute>,
}

impl Template {
    /// Starts from a subject, written as `CN=name,O=company` or as `/O=company/CN=name`. It may be empty if
    /// there will be an alternative name.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is neither, or [`Error::Limit`] if it is over 32 KiB.
    pub fn new(subject: &str) -> Result<Self, Error> {
        if subject.len() > MAX_FIELDS_LEN {
            return Err(Error::Limit("the subject is over 32 KiB"));
        }
        Ok(Self { subject: subject::parse(subject)?, names: Vec::new(), attributes: Vec::new() })
    }

    /// The subject as it was understood, in the form of RFC 4514.
    #[must_use]
    pub fn subject(&self) -> String {
        self.subject.to_string()
    }

    /// Adds an alternative name, unless it is there already.
    pub fn name(mut self, name: Name) -> Self {
        if !self.names.contains(&name) {
            self.names.push(name);
        }
        self
    }

    /// Adds an attribute, by its dotted identifier and its one value in DER. It could be the public key that
    /// is to sign renewals.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if either is invalid.
    pub fn attribute(mut self, oid: &str, value: &[u8]) -> Result<Self, Error> {
        let attribute = || {
            let values = SetOfVec::try_from(vec![Any::from_der(value).ok()?]).ok()?;
            Some(Attribute { oid: ObjectIdentifier::new(oid).ok()?, values })
        };
        self.attributes.push(
            attribute().ok_or(Error::InvalidField("an attribute is an OID and a DER value"))?,
        );
        Ok(self)
    }

    /// Generates a key pair and its request.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if the request would name nobody, repeat an attribute, or have over 32 KiB
    /// beside its key and its proof.
    pub fn generate(
        &self,
        parameters: Parameters,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(KeyPair, Request), Error> {
        let mut info = self.info(parameters).map_err(too_long)?;
        request::read_fields(&info)?;
        let (key, proof) = crate::generate(parameters, &request::bound_attributes(&info)?, rng);
        let encode = || {
            info.public_key = keys::info(parameters.kem, key.public_key())?;
            CertReq {
                info,
                algorithm: oids::proof(parameters),
                signature: BitString::new(0, proof)?,
            }
            .to_der()
        };
        let request = Request::from_der(&encode().map_err(too_long)?)?;
        Ok((key, request))
    }

    /// With no key yet.
    fn info(&self, parameters: Parameters) -> der::Result<CertReqInfo> {
        let mut attributes = self.attributes.clone();
        if !self.names.is_empty() {
            attributes.push(
                ExtensionReq(vec![alternative_names(&self.names, &self.subject)?]).try_into()?,
            );
        }
        let (subject, public_key) = (self.subject.clone(), keys::info(parameters.kem, &[])?);
        Ok(CertReqInfo {
            version: Version::V1,
            subject,
            public_key,
            attributes: attributes.try_into()?,
        })
    }
}

/// RFC 5280 makes it critical where there is no subject.
pub(super) fn alternative_names(
    names: &[Name],
    subject: &x509_cert::name::Name,
) -> der::Result<Extension> {
    extension(
        &SubjectAltName(names.iter().map(|name| name.encoded.clone()).collect()),
        subject.is_empty(),
    )
}

pub(super) fn extension<T: AssociatedOid + Encode>(
    value: &T,
    critical: bool,
) -> der::Result<Extension> {
    Ok(Extension { extn_id: T::OID, critical, extn_value: OctetString::new(value.to_der()?)? })
}
