//! Reading and verifying a request.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{Decode, Encode};
use tacita_core::pem;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::request::CertReqInfo;

use super::certificate::read_body;
use super::encoding::{Signed, blocks, malformed};
use super::fields::{self, MAX_FIELDS_LEN, Requested};
use super::{Name, name, oids};
use crate::{Error, Parameters, Preset, Proof, ProvenKey, PublicKey, key_proof};

/// A request whose proof has not been checked. It shows nothing but its parameters until it has.
#[derive(Clone, Debug)]
pub struct Request {
    der: Vec<u8>,
    info: CertReqInfo,
    parameters: Parameters,
}

/// A request whose key's holder asked for its subject, names and attributes.
///
/// Whether the sender has any right to those is for the CA to decide.
#[derive(Clone, Debug)]
#[must_use]
pub struct ProvenRequest {
    pub(super) info: CertReqInfo,
    requested: Requested,
    key: ProvenKey,
    parameters: Parameters,
}

impl Request {
    /// No file of a request is longer, even in UTF-16.
    pub const MAX_FILE_LEN: usize = 1 << 25;

    /// Reads a file with one request, in DER or PEM. Line ends, a byte-order mark, UTF-16 and text around
    /// the block make no difference.
    ///
    /// # Errors
    /// Those of [`from_der`](Self::from_der).
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        if contents.len() > Self::MAX_FILE_LEN {
            return Err(Error::Limit("it is over 32 MiB"));
        }
        let labels = ["CERTIFICATE REQUEST", "NEW CERTIFICATE REQUEST"];
        match &*blocks(contents, &labels)? {
            [der] => Self::from_der(der),
            [] => Err(Error::Malformed("it holds no certificate request")),
            _ => Err(Error::Malformed("it holds more than one request")),
        }
    }

    /// Reads a request in strict DER.
    ///
    /// # Errors
    /// [`Error::Malformed`], [`Error::Limit`], or [`Error::NoProof`] if it is an ordinary request.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        // Decoding sorts the sets in a request, so its size is checked before its fields are looked into.
        let outline = Signed::from_der(der).map_err(malformed)?;
        let parameters = oids::parameters(outline.algorithm.oid).ok_or(Error::NoProof)?;
        // The margin is for the headers around the key.
        if outline.body.value().len() > MAX_FIELDS_LEN + parameters.kem.public_key_len() + 16 {
            return Err(Error::Limit("its subject and attributes are over 32 KiB"));
        }
        let info: CertReqInfo = outline.body.decode_as().map_err(malformed)?;
        // The proof binds the fields as we encode them, so no other encoding may pass.
        let encode = || Signed::encode(&info.to_der()?, outline.algorithm, outline.signature);
        if encode().map_err(malformed)? != der {
            return Err(Error::Malformed("it is not in strict DER"));
        }
        Ok(Self { der: der.into(), info, parameters })
    }

    /// The request in DER.
    #[must_use]
    pub fn as_der(&self) -> &[u8] {
        &self.der
    }

    /// The request in PEM.
    #[must_use]
    pub fn to_pem(&self) -> String {
        pem::encode("CERTIFICATE REQUEST", &self.der)
    }

    /// The KEM and the preset that it claims.
    #[must_use]
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }

    /// Verifies the proof, if its preset is among `accepted`.
    ///
    /// ```
    /// use kem_pop::pkcs10::{Request, Template};
    /// use kem_pop::{Error, Kem, Parameters, Preset};
    ///
    /// # let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
    /// # let parameters = Parameters::new(Kem::MlKem512, Preset::Fast)?;
    /// # let file = Template::new("CN=sensor 17")?.generate(parameters, rng)?.1.to_pem();
    /// let request = Request::from_file_contents(file.as_bytes())?;
    /// assert_eq!(request.verify(Preset::CHEAP)?.subject(), "CN=sensor 17");
    ///
    /// // A CA that trusts only the published technique refuses this one.
    /// let refusal = request.verify(&[Preset::Paper256]).unwrap_err();
    /// assert_eq!(refusal, Error::NotAccepted(Preset::Fast));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::NotAccepted`], [`Error::WrongAlgorithm`], those of [`Proof::from_bytes`],
    /// [`PublicKey::from_bytes`] and [`verify`](crate::verify), or [`Error::InvalidField`] if a name could not
    /// be shown for what it is.
    pub fn verify(&self, accepted: &[Preset]) -> Result<ProvenRequest, Error> {
        let (info, parameters) = (&self.info, self.parameters);
        if !accepted.contains(&parameters.preset) {
            return Err(Error::NotAccepted(parameters.preset));
        }
        let Signed { body, algorithm, signature } =
            Signed::from_der(&self.der).map_err(malformed)?;
        if info.public_key.algorithm != oids::key(parameters.kem) || algorithm.parameters.is_some()
        {
            return Err(Error::WrongAlgorithm);
        }
        let key =
            info.public_key.subject_public_key.as_bytes().ok_or(Error::Encoding("public key"))?;
        let proof = signature.as_bytes().ok_or(Error::Encoding("proof"))?;
        let proof = Proof::from_bytes(parameters, proof)?;
        let key = PublicKey::from_bytes(parameters.kem, key)?;
        let key = match parameters.preset {
            Preset::KeyProof => {
                key_proof::verify(&key, fields::DOMAIN, &body.to_der().map_err(malformed)?, &proof)
            }
            _ => crate::verify(&key, &fields::bound_attributes(info)?, &proof),
        }?;
        Ok(ProvenRequest { requested: fields::read(info)?, info: info.clone(), key, parameters })
    }
}

impl ProvenRequest {
    /// The subject, as RFC 4514 writes it.
    #[must_use]
    pub fn subject(&self) -> String {
        self.info.subject.to_string()
    }

    /// The alternative names.
    #[must_use]
    pub fn names(&self) -> &[Name] {
        &self.requested.names
    }

    /// The identifiers of the other extensions that it asks for. No certificate from here gets them.
    #[must_use]
    pub fn other_extensions(&self) -> &[String] {
        &self.requested.other_extensions
    }

    /// The value of an attribute in DER, by its dotted identifier.
    #[must_use]
    pub fn attribute(&self, oid: &str) -> Option<Vec<u8>> {
        let oid = ObjectIdentifier::new(oid).ok()?;
        let attribute = self.info.attributes.iter().find(|attribute| attribute.oid == oid)?;
        attribute.values.get(0)?.to_der().ok()
    }

    /// Checks that it was made after the CA chose this challenge. Choose one at random, and accept it only once.
    ///
    /// # Errors
    /// [`Error::WrongChallenge`], or [`Error::InvalidField`] unless the challenge has 1 to 255 characters.
    pub fn check_challenge(&self, challenge: &str) -> Result<(), Error> {
        let expected = fields::challenge(challenge)?;
        let mut challenges =
            self.info.attributes.iter().filter(|attribute| attribute.oid == fields::CHALLENGE);
        challenges
            .any(|it| it.values.get(0) == Some(&expected))
            .then_some(())
            .ok_or(Error::WrongChallenge)
    }

    /// Checks that it answers this challenge, has the key and the subject of the first certificate in a file, and has
    /// no name that the certificate lacks. Then its sender is that certificate's holder.
    ///
    /// # Security
    /// The certificate is not verified. Take it from the CA's own records, and never from the sender.
    ///
    /// # Errors
    /// [`Error::NotARenewal`], [`Error::Malformed`], or those of [`check_challenge`](Self::check_challenge).
    pub fn check_renewal(&self, certificate_file: &[u8], challenge: &str) -> Result<(), Error> {
        let certificates = blocks(certificate_file, &["CERTIFICATE"])?;
        let old =
            read_body(certificates.first().ok_or(Error::Malformed("it holds no certificate"))?)?;
        let mut extensions = old.extensions().into_iter().flatten();
        let names = extensions.find(|extension| extension.extn_id == SubjectAltName::OID);
        let names =
            names.map_or(Ok(Vec::new()), |names| name::decode_all(names.extn_value.as_bytes()))?;
        self.check_challenge(challenge)?;
        if *old.subject_public_key_info() != self.info.public_key {
            Err(Error::NotARenewal("it is for another key"))
        } else if old.subject().to_string() != self.subject() {
            Err(Error::NotARenewal("it has another subject"))
        } else if !self.names().iter().all(|name| names.contains(name)) {
            Err(Error::NotARenewal("it has a further name"))
        } else {
            Ok(())
        }
    }

    /// The public key.
    pub fn key(&self) -> &ProvenKey {
        &self.key
    }

    /// The KEM and the preset.
    #[must_use]
    pub fn parameters(&self) -> Parameters {
        self.parameters
    }
}
