//! Lists of extensions, and the two messages that are nothing else.

use alloc::vec::Vec;

use tacita_core::codec::Reader;

use super::{Kind, ReadTls, length, message, read_context, read_list, vector};
use crate::record::{MAX_INNER_LEN, MIN_RECORD_LIMIT};
use crate::{Alert, DecodeError, Error, Kem};

pub(super) const SERVER_NAME: u16 = 0;
pub(super) const GROUPS: u16 = 10;
pub(super) const AUTH_KEMS: u16 = 13;
pub(super) const ALPN: u16 = 16;
pub(super) const CLIENT_TYPE: u16 = 19;
pub(super) const SERVER_TYPE: u16 = 20;
pub(super) const RECORD_LIMIT: u16 = 28;
pub(super) const EARLY_DATA: u16 = 42;
pub(super) const VERSIONS: u16 = 43;
pub(super) const KEY_SHARE: u16 = 51;
pub(super) const KEMTLS: u16 = 0xff60;
pub(super) const SEMI_STATIC: u16 = 0xff61;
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

/// The message `EncryptedExtensions`.
#[derive(Clone, Default)]
pub(crate) struct Negotiated {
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
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let mut list =
            read_list(reader.vector::<2>()?, |reader| Ok((reader.u16()?, reader.vector::<2>()?)))?;
        list.sort_unstable_by_key(|&(number, _)| number);
        let are_distinct = list.is_sorted_by(|a, b| a.0 < b.0);
        Alert::ILLEGAL_PARAMETER
            .unless(are_distinct, "an extension is repeated")
            .map(|()| Self(list))
    }

    pub(super) fn optional<T>(
        &mut self,
        number: u16,
        read: impl FnOnce(&mut Reader<'a>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let place = self.0.iter().position(|&(other, _)| other == number);
        place.map(|place| Reader::exact(self.0.swap_remove(place).1, read)).transpose()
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

    pub(super) fn flag(&mut self, number: u16) -> Result<bool, Error> {
        Ok(self.optional(number, |_| Ok(()))?.is_some())
    }

    pub(super) fn record_limit(&mut self) -> Result<Option<usize>, Error> {
        self.optional(RECORD_LIMIT, |reader| {
            let limit = usize::from(reader.u16()?);
            Alert::ILLEGAL_PARAMETER
                .unless(limit >= MIN_RECORD_LIMIT, "a record size limit is under 512")?;
            Ok(limit.min(MAX_INNER_LEN))
        })
    }

    pub(super) fn protocols(&mut self) -> Result<Vec<Vec<u8>>, Error> {
        let names = |reader: &mut Reader<'a>| {
            read_list(filled(reader.vector::<2>()?)?, |r| Ok(filled(r.vector::<1>()?)?.into()))
        };
        Ok(self.optional(ALPN, names)?.unwrap_or_default())
    }

    /// For a client, which knows every extension that it offered.
    pub(super) fn finish(self) -> Result<(), Error> {
        if self.0.is_empty() { Ok(()) } else { Err(UNASKED) }
    }
}

impl Negotiated {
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
        if protocols.is_empty() { all.finish().map(|()| negotiated) } else { Err(illegal) }
    }

    pub(crate) fn to_message(&self) -> Vec<u8> {
        let list = write(&[
            (SERVER_NAME, self.knows_name.then(Vec::new)),
            (ALPN, write_protocols(self.protocol.as_slice())),
            (CLIENT_TYPE, self.client_type.map(|kind| [kind as u8].into())),
            (SERVER_TYPE, self.server_type.map(|kind| [kind as u8].into())),
            (RECORD_LIMIT, self.record_limit.map(|limit| length::<2>(limit).into())),
            (EARLY_DATA, self.early_data.then(Vec::new)),
        ]);
        message(Kind::EncryptedExtensions, &list)
    }
}

/// The message `CertificateRequest`, for keys of these KEMs.
pub(crate) fn request(kems: &[Kem]) -> Vec<u8> {
    let list = write(&[(AUTH_KEMS, Some(write_numbers(kems.iter().map(|kem| kem.code()))))]);
    message(Kind::CertificateRequest, &[&[0], &*list].concat())
}

pub(crate) fn read_request(body: &[u8]) -> Result<Vec<Kem>, Error> {
    let mut all =
        Reader::exact(body, |reader| read_context(reader).and_then(|()| Extensions::read(reader)))?;
    all.required(AUTH_KEMS, read_kems)
}

/// Those that this release knows.
pub(super) fn read_kems(reader: &mut Reader<'_>) -> Result<Vec<Kem>, Error> {
    Ok(read_numbers(reader.vector::<2>()?)?.into_iter().filter_map(Kem::from_code).collect())
}

pub(super) fn read_numbers(bytes: &[u8]) -> Result<Vec<u16>, Error> {
    read_list(filled(bytes)?, |reader| Ok(reader.u16()?))
}

pub(super) fn filled(bytes: &[u8]) -> Result<&[u8], DecodeError> {
    if bytes.is_empty() { Err(DecodeError::InvalidField("empty list")) } else { Ok(bytes) }
}

/// The extensions that have a body.
pub(super) fn write(extensions: &[(u16, Option<Vec<u8>>)]) -> Vec<u8> {
    let present = extensions.iter().filter_map(|(number, body)| Some((number, body.as_ref()?)));
    let len = present.clone().map(|(_, body)| 4 + body.len()).sum();
    let mut list = Vec::with_capacity(2 + len);
    list.extend(length::<2>(len));
    for (number, body) in present {
        list.extend(number.to_be_bytes());
        list.extend(length::<2>(body.len()));
        list.extend_from_slice(body);
    }
    list
}

pub(super) fn write_numbers(numbers: impl IntoIterator<Item = u16>) -> Vec<u8> {
    vector::<2>(&numbers.into_iter().flat_map(u16::to_be_bytes).collect::<Vec<_>>())
}

pub(super) fn write_protocols(names: &[Vec<u8>]) -> Option<Vec<u8>> {
    (!names.is_empty())
        .then(|| vector::<2>(&names.iter().flat_map(|name| vector::<1>(name)).collect::<Vec<_>>()))
}
