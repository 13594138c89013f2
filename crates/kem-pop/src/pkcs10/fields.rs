//! The fields of a request that its proof binds: the paper's attrs (Section 3.4).

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use der::asn1::Any;
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{Encode, Tag};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::name::RelativeDistinguishedName;
use x509_cert::request::{CertReqInfo, ExtensionReq};

use super::encoding::{malformed, too_long};
use super::{Name, name, subject};
use crate::Error;

/// All of a request but its key and its proof is no longer than this.
pub(super) const MAX_FIELDS_LEN: usize = 1 << 15;

/// OpenSSL reads names from it, which a CA could then copy without `verify` having shown them.
const MICROSOFT_EXTENSION_REQUEST: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.3.6.1.4.1.311.2.1.14");

/// It starts the attributes of a proof of generation, and is the context of a key proof.
pub(super) const DOMAIN: &[u8] = b"pkcs10";
/// PKCS#9's `challengePassword`.
pub(super) const CHALLENGE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.7");

/// The attribute's value. An empty challenge is what an unset variable gives, and would show nothing.
pub(super) fn challenge(text: &str) -> Result<Any, Error> {
    if !(1..=255).contains(&text.chars().count()) {
        return Err(Error::InvalidField("a challenge has 1 to 255 characters"));
    }
    Any::new(Tag::Utf8String, text.as_bytes()).map_err(too_long)
}

/// The extensions that a request asks for.
#[derive(Clone, Debug, Default)]
pub(super) struct Requested {
    pub(super) names: Vec<Name>,
    /// The identifiers of all but the alternative names.
    pub(super) other_extensions: Vec<String>,
}

/// What a proof of generation binds: every field as it stands in the request, but for the key, which depends on them.
pub(super) fn bound_attributes(info: &CertReqInfo) -> Result<Vec<u8>, Error> {
    let encode = || {
        let mut attributes = info.attributes.to_der()?;
        // In the request, the set has the implicit tag [0].
        if let Some(tag) = attributes.first_mut() {
            *tag = 0xa0;
        }
        let (version, subject) = (info.version.to_der()?, info.subject.to_der()?);
        Ok([DOMAIN, &version, &subject, &info.public_key.algorithm.to_der()?, &attributes].concat())
    };
    let bound = encode().map_err(too_long)?;
    if bound.len() > DOMAIN.len() + MAX_FIELDS_LEN {
        return Err(Error::Limit("the subject and attributes are over 32 KiB"));
    }
    Ok(bound)
}

/// Checks the subject and the attributes, and refuses all that two readers could take differently.
pub(super) fn read(info: &CertReqInfo) -> Result<Requested, Error> {
    for rdn in info.subject.iter_rdn() {
        rdn.iter().try_for_each(subject::check)?;
    }
    let (mut requested, mut seen) = (Requested::default(), Vec::new());
    for attribute in info.attributes.iter() {
        let [value] = attribute.values.as_slice() else { return Err(REPEATED) };
        note_once(&mut seen, attribute.oid)?;
        if attribute.oid == MICROSOFT_EXTENSION_REQUEST {
            return Err(Error::InvalidField("it asks for extensions in Microsoft's attribute"));
        }
        if attribute.oid == ExtensionReq::OID {
            requested = read_extensions(value, &mut seen)?;
        }
    }
    if info.subject.iter_rdn().any(RelativeDistinguishedName::is_empty)
        || (info.subject.is_empty() && requested.names.is_empty())
    {
        return Err(Error::InvalidField("a request needs a subject or an alternative name"));
    }
    Ok(requested)
}

fn read_extensions(value: &Any, seen: &mut Vec<ObjectIdentifier>) -> Result<Requested, Error> {
    let mut requested = Requested::default();
    for extension in &value.decode_as::<ExtensionReq>().map_err(malformed)?.0 {
        note_once(seen, extension.extn_id)?;
        if extension.extn_id == SubjectAltName::OID {
            requested.names = name::decode_all(extension.extn_value.as_bytes())?;
        } else {
            requested.other_extensions.push(extension.extn_id.to_string());
        }
    }
    Ok(requested)
}

const REPEATED: Error = Error::InvalidField("an attribute or an extension is repeated");

/// Of two with one identifier, some readers would take the first and some the last.
fn note_once(seen: &mut Vec<ObjectIdentifier>, oid: ObjectIdentifier) -> Result<(), Error> {
    if seen.contains(&oid) {
        return Err(REPEATED);
    }
    seen.push(oid);
    Ok(())
}
