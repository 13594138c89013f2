//! What a request is to say, before it has a key and a proof.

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
use super::{Name, Request, keys, name, oids, profile, subject};
use crate::{Error, Kem, KeyPair, Parameters, Preset, Proof, key_proof, prover};

/// The subject, names and attributes of a request. Its proof binds all of them.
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

    /// Adds a nonce from the CA, which shows that the request is new. It is the attribute `challengePassword`.
    ///
    /// # Errors
    /// [`Error::InvalidField`] unless it has 1 to 255 characters.
    pub fn challenge(self, challenge: &str) -> Result<Self, Error> {
        self.attribute(
            &fields::CHALLENGE.to_string(),
            &fields::challenge(challenge)?.to_der().map_err(too_long)?,
        )
    }

    /// Adds an attribute, by its dotted identifier and its one value in DER.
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
        let (kem, seed) = (parameters.kem, prover::draw_seed(rng));
        // A proof of generation gets no second chance, so whatever a verifier would refuse is refused now.
        let mut info = self.checked_info(kem, &[])?;
        let attributes = fields::bound_attributes(&info)?;
        if parameters.preset == Preset::KeyProof {
            let (key, _) =
                prover::in_secret(|| key_proof::new_key(&parameters, &seed, &attributes));
            return self.prove(&key, rng).map(|request| (key, request));
        }
        let (key, proof) = prover::generate_from(&parameters, &seed, &attributes);
        info.public_key = keys::info(kem, key.public_key().as_bytes()).map_err(too_long)?;
        Ok((key, request(&info.to_der().map_err(too_long)?, &proof)?))
    }

    /// Makes a request for an ML-KEM or X-Wing key that exists already. A key can make any number.
    ///
    /// ```
    /// use kem_pop::pkcs10::Template;
    /// use kem_pop::{Kem, KeyPair, Preset};
    ///
    /// # let key_file = KeyPair::from_seed(Kem::XWing, &[7; 32])?.to_pkcs8_pem();
    /// let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
    /// let key = KeyPair::from_file_contents(key_file.as_bytes())?;
    /// let request = Template::new("CN=sensor 17")?.challenge("8f3a61c0d27e94b5")?.prove(&key, rng)?;
    ///
    /// // The CA chose the challenge, and so knows that the sender holds the key now.
    /// request.verify(Preset::CHEAP)?.check_challenge("8f3a61c0d27e94b5")?;
    /// # Ok::<(), kem_pop::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`generate`](Self::generate) and of [`key_proof::prove`].
    pub fn prove(
        &self,
        key: &KeyPair,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Request, Error> {
        let body = self
            .checked_info(key.kem(), key.public_key().as_bytes())?
            .to_der()
            .map_err(too_long)?;
        request(&body, &key_proof::prove(key, fields::DOMAIN, &body, rng)?)
    }

    fn checked_info(&self, kem: Kem, key: &[u8]) -> Result<CertReqInfo, Error> {
        let info = self.info(kem, key).map_err(too_long)?;
        profile::names(&info.subject, &fields::read(&info)?.names).map(|_| info)
    }

    fn info(&self, kem: Kem, key: &[u8]) -> der::Result<CertReqInfo> {
        let mut attributes = self.attributes.clone();
        if !self.names.is_empty() {
            attributes.push(
                ExtensionReq(vec![name::encode_all(&self.names, &self.subject)?]).try_into()?,
            );
        }
        let (subject, public_key) = (self.subject.clone(), keys::info(kem, key)?);
        Ok(CertReqInfo {
            version: Version::V1,
            subject,
            public_key,
            attributes: attributes.try_into()?,
        })
    }
}

fn request(body: &[u8], proof: &Proof) -> Result<Request, Error> {
    let encode = || {
        Signed::encode(
            body,
            oids::proof(proof.parameters()),
            BitStringRef::from_bytes(proof.as_bytes())?,
        )
    };
    Request::from_der(&encode().map_err(too_long)?)
}
