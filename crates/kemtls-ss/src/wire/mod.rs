//! Handshake messages. `docs/spec/kemtls.md` has their layouts.

mod extensions;
mod hello;
mod reassembly;

use alloc::vec::Vec;

use sha2::{Digest, Sha256};
use tacita_core::codec::Reader;

pub(crate) use self::extensions::{CredentialType, Negotiated, read_request, request};
pub(crate) use self::hello::{ClientHello, ServerHello};
pub(crate) use self::reassembly::Reassembly;
use crate::{Alert, DecodeError, Error, Kem, PublicKey};

pub(crate) const MAX_CERTIFICATE_LEN: usize = 1 << 15;
pub(crate) const MAX_CHAIN_ENTRIES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    ClientHello = 1,
    ServerHello = 2,
    EndOfEarlyData = 5,
    EncryptedExtensions = 8,
    Certificate = 11,
    CertificateRequest = 13,
    /// Also the server's proof of its key, which comes before any Finished.
    Finished = 20,
    KeyUpdate = 24,
    Encapsulation = 30,
    ServerPublicKey = 33,
}

#[derive(Clone, Copy)]
pub(crate) struct Message<'a> {
    pub(crate) kind: Kind,
    pub(crate) body: &'a [u8],
    /// With the header, as the transcript takes it.
    pub(crate) bytes: &'a [u8],
}

/// TLS's own integers and vectors.
pub(crate) trait ReadTls<'a> {
    fn u16(&mut self) -> Result<u16, DecodeError>;
    /// Bytes after their length, which has `N` bytes.
    fn vector<const N: usize>(&mut self) -> Result<&'a [u8], DecodeError>;
}

impl<'a> ReadTls<'a> for Reader<'a> {
    fn u16(&mut self) -> Result<u16, DecodeError> {
        self.array().copied().map(u16::from_be_bytes)
    }

    fn vector<const N: usize>(&mut self) -> Result<&'a [u8], DecodeError> {
        let len = number(self.array::<N>()?);
        self.bytes(len)
    }
}

impl Kind {
    fn from_byte(byte: u8) -> Option<Self> {
        let all = [
            Self::ClientHello,
            Self::ServerHello,
            Self::EndOfEarlyData,
            Self::EncryptedExtensions,
            Self::Certificate,
            Self::CertificateRequest,
            Self::Finished,
            Self::KeyUpdate,
            Self::Encapsulation,
            Self::ServerPublicKey,
        ];
        all.into_iter().find(|&kind| kind as u8 == byte)
    }
}

pub(crate) fn message(kind: Kind, body: &[u8]) -> Vec<u8> {
    message_of(kind, &[body])
}

/// A message whose body is these parts.
fn message_of(kind: Kind, parts: &[&[u8]]) -> Vec<u8> {
    let len = parts.iter().map(|part| part.len()).sum();
    let mut bytes = Vec::with_capacity(4 + len);
    bytes.push(kind as u8);
    bytes.extend(length::<3>(len));
    for part in parts {
        bytes.extend_from_slice(part);
    }
    bytes
}

/// The caller has kept the length within `N` bytes.
pub(crate) fn vector<const N: usize>(bytes: &[u8]) -> Vec<u8> {
    [&length::<N>(bytes.len())[..], bytes].concat()
}

pub(crate) fn length<const N: usize>(len: usize) -> [u8; N] {
    debug_assert!(len >> (8 * N) == 0);
    len.to_be_bytes().last_chunk().copied().unwrap_or([0; N])
}

/// What stands for the pinned key in the transcript.
pub(crate) fn server_key(key: &PublicKey) -> Vec<u8> {
    [&[0xfd, 0, 0, 34][..], &key.kem().code().to_be_bytes(), &Sha256::digest(key.as_bytes())]
        .concat()
}

pub(crate) fn encapsulation(ciphertext: &[u8]) -> Vec<u8> {
    message_of(Kind::Encapsulation, &[&[0], &length::<2>(ciphertext.len()), ciphertext])
}

pub(crate) fn read_encapsulation(body: &[u8], kem: Kem) -> Result<&[u8], Error> {
    let ciphertext = Reader::exact(body, |reader| {
        read_context(reader).and_then(|()| Ok(reader.vector::<2>()?))
    })?;
    ensure_ciphertext(ciphertext, kem).map(|()| ciphertext)
}

pub(crate) fn ensure_ciphertext(ciphertext: &[u8], kem: Kem) -> Result<(), Error> {
    Alert::ILLEGAL_PARAMETER
        .unless(ciphertext.len() == kem.ciphertext_len(), "a ciphertext has the wrong length")
}

pub(crate) fn certificate(entries: &[Vec<u8>]) -> Vec<u8> {
    let len: usize = entries.iter().map(|entry| entry.len() + 5).sum();
    let mut bytes = Vec::with_capacity(len + 8);
    bytes.extend(
        [Kind::Certificate as u8]
            .into_iter()
            .chain(length::<3>(len + 4))
            .chain([0])
            .chain(length::<3>(len)),
    );
    for entry in entries {
        for part in [&length::<3>(entry.len())[..], entry, &[0, 0]] {
            bytes.extend_from_slice(part);
        }
    }
    bytes
}

pub(crate) fn read_certificate(body: &[u8]) -> Result<Vec<&[u8]>, Error> {
    let list = Reader::exact(body, |reader| {
        read_context(reader).and_then(|()| Ok(reader.vector::<3>()?))
    })?;
    let entries = read_list(list, |reader| {
        let (entry, extensions) = (reader.vector::<3>()?, reader.vector::<2>()?);
        Alert::UNSUPPORTED_EXTENSION.unless(
            extensions.is_empty(),
            "a certificate has an extension that nobody asked for",
        )?;
        Ok(entry)
    })?;
    Alert::ILLEGAL_PARAMETER
        .unless(entries.len() <= MAX_CHAIN_ENTRIES, "a chain has over four certificates")?;
    Ok(entries)
}

fn read_context(reader: &mut Reader<'_>) -> Result<(), Error> {
    Alert::ILLEGAL_PARAMETER
        .unless(reader.vector::<1>()?.is_empty(), "a request context is not empty")
}

/// Reads entries until the bytes end.
fn read_list<'a, T>(
    bytes: &'a [u8],
    entry: impl Fn(&mut Reader<'a>) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    Reader::exact(bytes, |reader| {
        core::iter::from_fn(|| (!reader.is_empty()).then(|| entry(reader))).collect()
    })
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
