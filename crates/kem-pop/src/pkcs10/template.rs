//! What a request is to say, before its key exists.

use alloc::string::{String, ToString};
use alloc::vec;
use alloc::vec::Vec;

use der::asn1::{Any, BitStringRef, SetOfVec};
use der::oid::ObjectIdentifier;
use der::{Decode, Encode};
use tacita_core::rand_core::CryptoRng;
use x509_cert::attr::Attribute;
use x509_cert::request::{CertReqInfo, ExtensionReq, Version};

use super::encoding::{Signed, too_long};
use super::fields::{self, MAX_FIELDS_LEN};
use super::{Name, Request, keys, name, oids, subject};
use crate::{Error, KeyPair, Parameters, prover};

/// The subject, names and attributes of a request. The key is bound to all of them.
///
/// ```
/// use kem_pop::pkcs10::{Name, Template};
/// use kem_pop::{Kem, Parameters, Preset};
///
/// let names = [Name::dns("s17.example.com")?, Name::ip([192, 0, 2, 17].into())];
/// let template = Template::new("/O=Example/CN=sensor 17")?.names(names);
///
/// let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
/// let (key, request) = template.generate(Parameters::new(Kem::MlKem512, Preset::Fast)?, rng)?;
/// assert!(request.to_pem().starts_with("-----BEGIN CERTIFICATE REQUEST-----"));
/// # Ok::<(), kem_pop::Error>(())
/// ```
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

    /// Adds each name, as [`name`](Self::name) does.
    pub fn names(self, names: impl IntoIterator<Item = Name>) -> Self {
        names.into_iter().fold(self, Self::name)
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
    /// [`Error::InvalidField`] if the request would name nobody or repeat an attribute, or [`Error::Limit`] if
    /// it would have over 32 KiB beside its key and its proof.
    pub fn generate(
        &self,
        parameters: Parameters,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<(KeyPair, Request), Error> {
        self.generate_from(parameters, &prover::draw_seed(rng))
    }

    fn generate_from(
        &self,
        parameters: Parameters,
        seed: &[u8; 32],
    ) -> Result<(KeyPair, Request), Error> {
        let mut info = self.info(parameters).map_err(too_long)?;
        // The key gets no second chance, so whatever a verifier would refuse is refused now.
        fields::read(&info)?;
        let (key, proof) =
            prover::generate_from(&parameters, seed, &fields::bound_attributes(&info)?);
        let mut encode = || {
            info.public_key = keys::info(parameters.kem, key.public_key().as_bytes())?;
            let signature = BitStringRef::from_bytes(proof.as_bytes())?;
            Signed::encode(&info.to_der()?, oids::proof(parameters), signature)
        };
        let request = Request::from_der(&encode().map_err(too_long)?)?;
        Ok((key, request))
    }

    /// The request's body, with an empty key in place of the one that is yet to be generated.
    fn info(&self, parameters: Parameters) -> der::Result<CertReqInfo> {
        let mut attributes = self.attributes.clone();
        if !self.names.is_empty() {
            attributes.push(
                ExtensionReq(vec![name::encode_all(&self.names, &self.subject)?]).try_into()?,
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
