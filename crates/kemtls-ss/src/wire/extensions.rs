//! Lists of extensions, and the two messages that are nothing else.

use alloc::vec::Vec;

use tacita_core::codec::Reader;

use super::{
    EMPTY_CONTEXT, Kind, ReadTls, append_vector, length, message_of, read_context, read_list,
};
use crate::record::{MAX_INNER_LEN, MIN_RECORD_LIMIT};
use crate::{Alert, DecodeError, Error, Kem};

pub(super) const SERVER_NAME: u16 = 0;
pub(super) const GROUPS: u16 = 10;
/// `signature_algorithms`, which here names the KEMs of long-term keys.
pub(super) const AUTH_KEMS: u16 = 13;
pub(super) const ALPN: u16 = 16;
pub(super) const CLIENT_TYPE: u16 = 19;
pub(super) const SERVER_TYPE: u16 = 20;
pub(super) const RECORD_LIMIT: u16 = 28;
pub(super) const EARLY_DATA: u16 = 42;
pub(super) const VERSIONS: u16 = 43;
pub(super) const KEY_SHARE: u16 = 51;
/// Ours: the protocol's version, and the client's intent or the server's mode.
pub(super) const KEMTLS: u16 = 0xff60;
/// Ours: the paper's `SemiStaticKEMCiphertext`, which is a period and `C_t`.
pub(super) const SEMI_STATIC: u16 = 0xff61;
/// Ours: `C_s` and its check, in the anonymous flights.
pub(super) const LONG_TERM: u16 = 0xff62;

pub(super) const UNASKED: Error =
    Alert::UNSUPPORTED_EXTENSION.because("the server sent an extension that was not offered");

/// The certificate types of RFC 7250, and one of ours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CredentialType {
    Chain = 0,
    RawKey = 2,
    KeyId = 224,
}

/// The extensions that have not been read yet.
pub(super) struct Extensions<'a>(Vec<(u16, &'a [u8])>);

/// A list of extensions on its way out.
#[derive(Default)]
pub(super) struct ExtensionWriter(Vec<u8>);

/// The message `EncryptedExtensions` (EE): the server's choices among what the hello offered.
#[derive(Clone, Default)]
pub(crate) struct EncryptedExtensions {
    /// Whether it acknowledges `server_name`. Our own servers never do.
    pub(crate) knows_name: bool,
    pub(crate) protocol: Option<Vec<u8>>,
    pub(crate) client_type: Option<CredentialType>,
    pub(crate) server_type: Option<CredentialType>,
    pub(crate) record_limit: Option<usize>,
    pub(crate) early_data: bool,
}

impl CredentialType {
    pub(super) fn from_byte(byte: u8) -> Option<Self> {
        [Self::Chain, Self::RawKey, Self::KeyId].into_iter().find(|&kind| kind as u8 == byte)
    }
}

impl<'a> Extensions<'a> {
    #[inline(never)]
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let list =
            read_list(reader.vector::<2>()?, |reader| Ok((reader.u16()?, reader.vector::<2>()?)))?;
        // The numbers are kept in order, so that even a hello of 2000 extensions is cheap to check.
        let mut seen = Vec::with_capacity(list.len());
        for (number, _) in &list {
            let Err(place) = seen.binary_search(number) else {
                return Err(Alert::ILLEGAL_PARAMETER.because("an extension is repeated"));
            };
            seen.insert(place, *number);
        }
        Ok(Self(list))
    }

    /// Takes an extension out of the list, if it is there. `read` must use all of its body.
    pub(super) fn optional<T>(
        &mut self,
        number: u16,
        read: impl FnOnce(&mut Reader<'a>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let Some(body) = self.take(number) else { return Ok(None) };
        Reader::exact(body, read).map(Some)
    }

    #[inline(never)]
    fn take(&mut self, number: u16) -> Option<&'a [u8]> {
        let place = self.0.iter().position(|&(other, _)| other == number)?;
        Some(self.0.swap_remove(place).1)
    }

    pub(super) fn required<T>(
        &mut self,
        number: u16,
        read: impl FnOnce(&mut Reader<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.optional(number, read)?.ok_or(
            Alert::MISSING_EXTENSION
                .because("a required extension is missing: is the peer KEMTLS?"),
        )
    }

    /// Whether an extension with an empty body is there.
    pub(super) fn flag(&mut self, number: u16) -> Result<bool, Error> {
        Ok(self.optional(number, |_| Ok(()))?.is_some())
    }

    /// `record_size_limit` (RFC 8449). One above the most that a record can hold means that most.
    pub(super) fn record_limit(&mut self) -> Result<Option<usize>, Error> {
        self.optional(RECORD_LIMIT, |reader| {
            let limit = usize::from(reader.u16()?);
            Alert::ILLEGAL_PARAMETER
                .unless(limit >= MIN_RECORD_LIMIT, "a record size limit is under 512")?;
            Ok(limit.min(MAX_INNER_LEN))
        })
    }

    /// ALPN's names (RFC 7301), or none.
    pub(super) fn protocols(&mut self) -> Result<Vec<Vec<u8>>, Error> {
        let names = |reader: &mut Reader<'a>| {
            read_list(
                non_empty(reader.vector::<2>()?)?,
                |r| Ok(non_empty(r.vector::<1>()?)?.into()),
            )
        };
        Ok(self.optional(ALPN, names)?.unwrap_or_default())
    }

    /// Refuses any that are left. This is for a client, which knows every extension that it offered.
    pub(super) fn finish(self) -> Result<(), Error> {
        if self.0.is_empty() { Ok(()) } else { Err(UNASKED) }
    }
}

impl EncryptedExtensions {
    #[inline(never)]
    pub(crate) fn read(body: &[u8]) -> Result<Self, Error> {
        let mut all = Reader::exact(body, Extensions::read)?;
        let illegal = Alert::ILLEGAL_PARAMETER.because("the server's choice is invalid");
        let kind = |reader: &mut Reader<'_>| {
            CredentialType::from_byte(reader.array::<1>()?[0]).ok_or(illegal)
        };
        let mut protocols = all.protocols()?;
        let negotiated = Self {
            knows_name: all.flag(SERVER_NAME)?,
            protocol: protocols.pop(),
            client_type: all.optional(CLIENT_TYPE, kind)?,
            server_type: all.optional(SERVER_TYPE, kind)?,
            record_limit: all.record_limit()?,
            early_data: all.flag(EARLY_DATA)?,
        };
        // A server chooses one protocol at most.
        if protocols.is_empty() { all.finish().map(|()| negotiated) } else { Err(illegal) }
    }

    pub(crate) fn to_message(&self) -> Vec<u8> {
        let mut list = ExtensionWriter::default();
        if self.knows_name {
            list.add(SERVER_NAME, &[]);
        }
        list.add_protocols(self.protocol.as_slice());
        if let Some(kind) = self.client_type {
            list.add(CLIENT_TYPE, &[&[kind as u8]]);
        }
        if let Some(kind) = self.server_type {
            list.add(SERVER_TYPE, &[&[kind as u8]]);
        }
        if let Some(limit) = self.record_limit {
            list.add(RECORD_LIMIT, &[&length::<2>(limit)]);
        }
        if self.early_data {
            list.add(EARLY_DATA, &[]);
        }
        list.into_message(Kind::EncryptedExtensions, &[])
    }
}

impl ExtensionWriter {
    /// Adds an extension whose body is these parts.
    #[inline(never)]
    pub(super) fn add(&mut self, number: u16, parts: &[&[u8]]) {
        self.0.extend_from_slice(&number.to_be_bytes());
        append_vector::<2>(&mut self.0, parts);
    }

    /// Adds `signature_algorithms`, which here names the KEMs that the peer's key may have.
    pub(super) fn add_kems(&mut self, kems: &[Kem]) {
        let mut codes = Vec::with_capacity(2 * kems.len());
        for kem in kems {
            codes.extend_from_slice(&kem.code().to_be_bytes());
        }
        self.add(AUTH_KEMS, &[&length::<2>(codes.len()), &codes]);
    }

    /// Adds ALPN, unless there are no names.
    pub(super) fn add_protocols(&mut self, names: &[Vec<u8>]) {
        let mut list = Vec::new();
        for name in names {
            append_vector::<1>(&mut list, &[name]);
        }
        if !names.is_empty() {
            self.add(ALPN, &[&length::<2>(list.len()), &list]);
        }
    }

    /// A message of these fields, and then the list.
    pub(super) fn into_message(self, kind: Kind, fields: &[&[u8]]) -> Vec<u8> {
        message_of(kind, &[&fields.concat(), &length::<2>(self.0.len()), &self.0])
    }
}

/// The message `CertificateRequest` (CR), for keys of these KEMs.
pub(crate) fn request(kems: &[Kem]) -> Vec<u8> {
    let mut list = ExtensionWriter::default();
    list.add_kems(kems);
    list.into_message(Kind::CertificateRequest, &[EMPTY_CONTEXT])
}

/// The KEMs that a `CertificateRequest` accepts.
pub(crate) fn read_request(body: &[u8]) -> Result<Vec<Kem>, Error> {
    let mut all =
        Reader::exact(body, |reader| read_context(reader).and_then(|()| Extensions::read(reader)))?;
    all.required(AUTH_KEMS, read_kems)
}

/// The KEMs in `signature_algorithms`, without those that this release does not know.
pub(super) fn read_kems(reader: &mut Reader<'_>) -> Result<Vec<Kem>, Error> {
    let mut kems = Vec::new();
    for &code in read_numbers(reader.vector::<2>()?)? {
        kems.extend(Kem::from_code(u16::from_be_bytes(code)));
    }
    Ok(kems)
}

/// A list of at least one 16-bit number, each still in its two bytes.
pub(super) fn read_numbers(bytes: &[u8]) -> Result<&[[u8; 2]], Error> {
    match non_empty(bytes)?.as_chunks() {
        (numbers, []) => Ok(numbers),
        _ => Err(DecodeError::Truncated.into()),
    }
}

/// Refuses a vector that is empty.
pub(super) fn non_empty(bytes: &[u8]) -> Result<&[u8], DecodeError> {
    if bytes.is_empty() { Err(DecodeError::InvalidField("empty list")) } else { Ok(bytes) }
}
