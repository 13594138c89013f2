//! Handshake messages. `docs/spec/kemtls.md` has their layouts.

mod extensions;
mod hello;
mod reassembly;

use alloc::vec::Vec;

use tacita_core::codec::Reader;

pub(crate) use self::extensions::{CredentialType, EncryptedExtensions, read_request, request};
pub(crate) use self::hello::{ClientHello, ServerHello};
pub(crate) use self::reassembly::Reassembly;
use crate::hashes::sha256;
use crate::{Alert, DecodeError, Error, Kem, PublicKey};

pub(crate) const MAX_CERTIFICATE_LEN: usize = 1 << 15;
pub(crate) const MAX_CHAIN_ENTRIES: usize = 4;

/// A `certificate_request_context`, which is always empty since there is no authentication after the handshake.
const EMPTY_CONTEXT: &[u8] = &[0];

/// A message's type, with the short names that the paper and the specification give it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// CH. It has the paper's `SemiStaticKEMCiphertext` (SSKC) as an extension.
    ClientHello = 1,
    /// SH.
    ServerHello = 2,
    /// EOED.
    EndOfEarlyData = 5,
    /// EE.
    EncryptedExtensions = 8,
    /// `ClientCertificate` (CC), or in full KEMTLS also the server's (`SCert`).
    Certificate = 11,
    /// CR, only in full KEMTLS.
    CertificateRequest = 13,
    /// SF and CF. Also the server's proof of its key (SV), which comes before either.
    Finished = 20,
    KeyUpdate = 24,
    /// `ClientKEMCiphertext` (CKC) from the client, and `ServerKEMCiphertext` (SKC) from the server.
    Encapsulation = 30,
    /// SPK, which announces a semi-static key.
    ServerPublicKey = 33,
}

/// A whole message, whose body has yet to be parsed.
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
#[inline(never)]
fn message_of(kind: Kind, parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(4 + total_len(parts));
    bytes.push(kind as u8);
    append_vector::<3>(&mut bytes, parts);
    bytes
}

/// Appends the parts as one vector of TLS, whose length has `N` bytes.
pub(crate) fn append_vector<const N: usize>(out: &mut Vec<u8>, parts: &[&[u8]]) {
    append(out, &length::<N>(total_len(parts)), parts);
}

#[inline(never)]
fn append(out: &mut Vec<u8>, first: &[u8], rest: &[&[u8]]) {
    out.extend_from_slice(first);
    for part in rest {
        out.extend_from_slice(part);
    }
}

#[inline(never)]
fn total_len(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}

/// A length in `N` bytes. The caller has kept it within those.
pub(crate) fn length<const N: usize>(len: usize) -> [u8; N] {
    debug_assert!(len >> (8 * N) == 0);
    len.to_be_bytes().last_chunk().copied().unwrap_or([0; N])
}

/// What stands for the pinned key in the transcript. It has the form of a message, of a type that is never
/// sent: the KEM, and the hash of the key.
pub(crate) fn server_key(key: &PublicKey) -> Vec<u8> {
    [&[0xfd, 0, 0, 34][..], &key.kem().code().to_be_bytes(), &sha256(key.as_bytes())].concat()
}

/// The message CKC or SKC.
pub(crate) fn encapsulation(ciphertext: &[u8]) -> Vec<u8> {
    message_of(Kind::Encapsulation, &[EMPTY_CONTEXT, &length::<2>(ciphertext.len()), ciphertext])
}

/// The ciphertext of CKC or SKC, which must have this KEM's length.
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

/// A Certificate message (RFC 8446, Section 4.4.2). Its entries are a chain, one raw key, one key's id, or
/// none.
pub(crate) fn certificate(entries: &[Vec<u8>]) -> Vec<u8> {
    let len: usize = entries.iter().map(|entry| entry.len() + 5).sum();
    // Sized once, since a client's identity must not be left behind in freed memory.
    let mut bytes = Vec::with_capacity(len + 8);
    let header = [&length::<3>(len + 4), EMPTY_CONTEXT, &length::<3>(len)];
    append(&mut bytes, &[Kind::Certificate as u8], &header);
    for entry in entries {
        // Each ends in an empty list of extensions.
        append(&mut bytes, &length::<3>(entry.len()), &[entry, &[0, 0]]);
    }
    bytes
}

/// The entries of a Certificate message.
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
        let mut entries = Vec::new();
        while !reader.is_empty() {
            entries.push(entry(reader)?);
        }
        Ok(entries)
    })
}

/// A big-endian integer of up to three bytes.
fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
