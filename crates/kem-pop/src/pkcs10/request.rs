//! Reading and verifying a request.

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use der::asn1::AnyRef;
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{Decode, Encode, Sequence};
use tacita_core::pem;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::request::{CertReq, CertReqInfo, ExtensionReq};
use x509_cert::spki::AlgorithmIdentifierRef;

use super::{MAX_FIELDS_LEN, Name, malformed, oids, subject, too_long};
use crate::{Error, Parameters, Preset, ProvenKey};

/// OpenSSL reads names from it, which a CA could then copy without `verify` having shown them.
const MICROSOFT_EXTENSION_REQUEST: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.3.6.1.4.1.311.2.1.14");

/// A request whose proof has not been checked. It shows nothing but its parameters until it has.
#[derive(Clone, Debug)]
pub struct Request {
    der: Vec<u8>,
    decoded: CertReq,
    parameters: Parameters,
}

/// A request whose key was generated for its subject, names and attributes.
///
/// Whether the sender has any right to those is for the CA to decide.
#[derive(Clone, Debug)]
#[must_use]
pub struct ProvenRequest {
    pub(super) info: CertReqInfo,
    fields: Fields,
    key: ProvenKey,
    parameters: Parameters,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Fields {
    names: Vec<Name>,
    other_extensions: Vec<String>,
}

/// A request before its fields are looked into.
#[derive(Sequence)]
struct Outline<'a> {
    info: AnyRef<'a>,
    algorithm: AlgorithmIdentifierRef<'a>,
    signature: AnyRef<'a>,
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
        match pem::decode_all(contents, &labels).as_deref() {
            Ok([der]) => Self::from_der(der),
            Ok([]) => Err(Error::Malformed("it holds no certificate request")),
            Ok(_) => Err(Error::Malformed("it holds more than one request")),
            Err(_) => Err(Error::Malformed("its PEM block is damaged or cut short")),
        }
    }

    /// Reads a request in strict DER.
    ///
    /// # Errors
    /// [`Error::Malformed`], [`Error::Limit`], or [`Error::NoProof`] if it is an ordinary request.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let outline = Outline::from_der(der).map_err(malformed)?;
        let parameters = oids::parameters(outline.algorithm.oid).ok_or(Error::NoProof)?;
        // The margin is for the headers around the key.
        if outline.info.value().len() > MAX_FIELDS_LEN + parameters.kem.public_key_len() + 16 {
            return Err(Error::Limit("its subject and attributes are over 32 KiB"));
        }
        let decoded = CertReq::from_der(der).map_err(malformed)?;
        if decoded.to_der().map_err(malformed)? != der {
            return Err(Error::Malformed("it is not in strict DER"));
        }
        Ok(Self { der: der.into(), decoded, parameters })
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
    /// # Errors
    /// [`Error::NotAccepted`], [`Error::WrongAlgorithm`], those of [`verify`](crate::verify), or
    /// [`Error::InvalidField`] if a name is not one that a certificate should carry.
    pub fn verify(&self, accepted: &[Preset]) -> Result<ProvenRequest, Error> {
        let (CertReq { info, algorithm, signature }, parameters) = (&self.decoded, self.parameters);
        if !accepted.contains(&parameters.preset) {
            return Err(Error::NotAccepted(parameters.preset));
        }
        if info.public_key.algorithm != oids::key(parameters.kem) || algorithm.parameters.is_some()
        {
            return Err(Error::WrongAlgorithm);
        }
        let key =
            info.public_key.subject_public_key.as_bytes().ok_or(Error::Encoding("public key"))?;
        let proof = signature.as_bytes().ok_or(Error::Encoding("proof"))?;
        let key = crate::verify(parameters, key, &bound_attributes(info)?, proof)?;
        Ok(ProvenRequest { fields: read_fields(info)?, info: info.clone(), key, parameters })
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
        &self.fields.names
    }

    /// The identifiers of the other extensions that it asks for. No certificate from here gets them.
    #[must_use]
    pub fn other_extensions(&self) -> &[String] {
        &self.fields.other_extensions
    }

    /// The value of an attribute in DER, by its dotted identifier.
    #[must_use]
    pub fn attribute(&self, oid: &str) -> Option<Vec<u8>> {
        let oid = ObjectIdentifier::new(oid).ok()?;
        self.info
            .attributes
            .iter()
            .find(|attribute| attribute.oid == oid)?
            .values
            .get(0)?
            .to_der()
            .ok()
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

/// What the proof binds: every field as it stands in the request, but for the key, which depends on them.
pub(super) fn bound_attributes(info: &CertReqInfo) -> Result<Vec<u8>, Error> {
    let encode = || {
        let mut attributes = info.attributes.to_der()?;
        // In the request, the set has the implicit tag [0].
        attributes.iter_mut().take(1).for_each(|tag| *tag = 0xa0);
        Ok([
            info.version.to_der()?,
            info.subject.to_der()?,
            info.public_key.algorithm.to_der()?,
            attributes,
        ]
        .concat())
    };
    let fields: Vec<u8> = encode().map_err(too_long)?;
    if fields.len() > MAX_FIELDS_LEN {
        return Err(Error::Limit("the subject and attributes are over 32 KiB"));
    }
    Ok([&b"pkcs10"[..], &fields].concat())
}

/// Refuses all that two readers could take differently.
pub(super) fn read_fields(info: &CertReqInfo) -> Result<Fields, Error> {
    info.subject.iter().try_for_each(subject::check)?;
    let (mut fields, mut seen) = (Fields::default(), Vec::new());
    let mut once = |oid, values| {
        let is_repeat = values != 1 || seen.contains(&oid);
        seen.push(oid);
        if is_repeat {
            Err(Error::InvalidField("an attribute or an extension is repeated"))
        } else {
            Ok(())
        }
    };
    for attribute in info.attributes.iter() {
        once(attribute.oid, attribute.values.len())?;
        if attribute.oid == MICROSOFT_EXTENSION_REQUEST {
            return Err(Error::InvalidField("it asks for extensions in Microsoft's attribute"));
        }
        let Some(value) = attribute.values.get(0).filter(|_| attribute.oid == ExtensionReq::OID)
        else {
            continue;
        };
        for extension in value.decode_as::<ExtensionReq>().map_err(malformed)?.0 {
            once(extension.extn_id, 1)?;
            if extension.extn_id == SubjectAltName::OID {
                let names =
                    SubjectAltName::from_der(extension.extn_value.as_bytes()).map_err(malformed)?;
                fields.names = names.0.iter().map(Name::decode).collect::<Result<_, _>>()?;
            } else {
                fields.other_extensions.push(extension.extn_id.to_string());
            }
        }
    }
    if info.subject.iter_rdn().any(x509_cert::name::RelativeDistinguishedName::is_empty)
        || (info.subject.is_empty() && fields.names.is_empty())
    {
        return Err(Error::InvalidField("a request needs a subject or an alternative name"));
    }
    Ok(fields)
}
