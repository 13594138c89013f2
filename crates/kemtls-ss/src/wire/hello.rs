//! The two messages that go in the clear.

use alloc::vec::Vec;

use tacita_core::codec::Reader;

use super::extensions::{
    self, ALPN, AUTH_KEMS, CLIENT_TYPE, EARLY_DATA, Extensions, GROUPS, KEMTLS, KEY_SHARE,
    LONG_TERM, RECORD_LIMIT, SEMI_STATIC, SERVER_NAME, SERVER_TYPE, VERSIONS, filled, read_numbers,
    write_numbers,
};
use super::{CredentialType, Kind, Negotiated, ReadTls, length, message_of, vector};
use crate::{Alert, Error, Kem, Mode, RetryPolicy, Suite};

const LEGACY_VERSION: [u8; 2] = [3, 3];
const TLS_1_3: u16 = 0x0304;
const VERSION: u8 = 1;

/// The values of the `kemtls` extension in a client's hello: whether it knows the server's key, and which
/// flights it asks for.
const INTENTS: [(u8, bool, RetryPolicy); 4] = [
    (1, true, RetryPolicy::Identify),
    (2, false, RetryPolicy::Identify),
    (3, true, RetryPolicy::Anonymous),
    (4, false, RetryPolicy::Anonymous),
];

const OTHER_VERSION: &str = "the peer speaks another version of the protocol";
const INVALID: &str = "a hello has a field that this protocol does not allow";

pub(crate) struct ClientHello {
    pub(crate) random: [u8; 32],
    /// The first protects the first flight. `None` is a suite that this release does not know.
    pub(crate) suites: Vec<Option<Suite>>,
    /// Whether the client knows the server's key.
    pub(crate) is_pinned: bool,
    pub(crate) policy: RetryPolicy,
    /// From a pinned client under the anonymous policy: a ciphertext for the server's long-term key, and the
    /// check that tells which key that is.
    pub(crate) long_term: Option<(Vec<u8>, [u8; 16])>,
    /// A period, and a ciphertext for its key.
    pub(crate) semi_static: Option<(u64, Vec<u8>)>,
    pub(crate) group: Kem,
    pub(crate) key_share: Vec<u8>,
    /// What the server's key may be.
    pub(crate) server_kems: Vec<Kem>,
    pub(crate) client_type: Option<CredentialType>,
    pub(crate) server_types: Option<Vec<CredentialType>>,
    pub(crate) name: Option<Vec<u8>>,
    pub(crate) protocols: Vec<Vec<u8>>,
    pub(crate) record_limit: Option<usize>,
    pub(crate) early_data: bool,
}

pub(crate) struct ServerHello<'a> {
    pub(crate) random: [u8; 32],
    pub(crate) suite: Suite,
    pub(crate) mode: Mode,
    pub(crate) group: Kem,
    pub(crate) ciphertext: &'a [u8],
}

impl ClientHello {
    /// Ignores the extensions that it does not know.
    pub(crate) fn read(body: &[u8]) -> Result<Self, Error> {
        let (random, suites, compression, mut all) = Reader::exact(body, |reader| {
            Ok::<_, Error>((
                read_start(reader)?,
                read_numbers(reader.vector::<2>()?)?,
                reader.vector::<1>()?,
                Extensions::read(reader)?,
            ))
        })?;
        let has_version = all
            .required(VERSIONS, |reader| read_numbers(reader.vector::<1>()?))?
            .contains(&TLS_1_3);
        let intent = read_kemtls(&mut all, has_version)?;
        let (_, is_pinned, policy) = (INTENTS.into_iter().find(|known| known.0 == intent))
            .ok_or(Alert::ILLEGAL_PARAMETER.because(INVALID))?;
        let (group, key_share) =
            all.required(KEY_SHARE, |reader| Reader::exact(reader.vector::<2>()?, read_share))?;
        let groups = all.required(GROUPS, |reader| read_numbers(reader.vector::<2>()?))?;
        let hello = Self {
            random,
            suites: suites.into_iter().map(Suite::from_code).collect(),
            is_pinned,
            policy,
            long_term: all.optional(LONG_TERM, |reader| {
                Ok((filled(reader.vector::<2>()?)?.into(), *reader.array()?))
            })?,
            semi_static: all.optional(SEMI_STATIC, |reader| {
                Ok((reader.u64()?, filled(reader.vector::<2>()?)?.into()))
            })?,
            group,
            key_share: key_share.into(),
            server_kems: all.required(AUTH_KEMS, extensions::read_kems)?,
            client_type: all.optional(CLIENT_TYPE, |reader| match *reader.vector::<1>()? {
                [only] => CredentialType::from_byte(only).ok_or(
                    Alert::HANDSHAKE_FAILURE
                        .because("the client's credential is of an unknown type"),
                ),
                _ => Err(Alert::ILLEGAL_PARAMETER.because(INVALID)),
            })?,
            server_types: all.optional(SERVER_TYPE, |reader| {
                Ok(filled(reader.vector::<1>()?)?
                    .iter()
                    .copied()
                    .filter_map(CredentialType::from_byte)
                    .collect())
            })?,
            name: all
                .optional(SERVER_NAME, |reader| Reader::exact(reader.vector::<2>()?, read_name))?,
            protocols: all.protocols()?,
            record_limit: all.record_limit()?,
            early_data: all.flag(EARLY_DATA)?,
        };
        let hashes: Vec<_> = hello.suites.iter().flatten().map(|suite| suite.hash_len()).collect();
        let fits_intent = if is_pinned {
            hello.server_types.is_none() && hello.server_kems.len() <= 1
        } else {
            hello.semi_static.is_none()
        };
        let is_valid = fits_intent
            && hello.long_term.is_some() == (is_pinned && policy == RetryPolicy::Anonymous)
            && compression == [0]
            && groups.contains(&group.group())
            && hashes.iter().min() == hashes.iter().max()
            && (hello.semi_static.is_some() || !hello.early_data);
        Alert::ILLEGAL_PARAMETER.unless(is_valid, INVALID).map(|()| hello)
    }

    pub(crate) fn to_message(&self) -> Vec<u8> {
        let types = |types: &[CredentialType]| {
            vector::<1>(&types.iter().map(|&kind| kind as u8).collect::<Vec<_>>())
        };
        let semi_static = |(period, ciphertext): &(u64, Vec<u8>)| {
            [&period.to_be_bytes()[..], &length::<2>(ciphertext.len()), ciphertext].concat()
        };
        let long_term = |(ciphertext, check): &(Vec<u8>, [u8; 16])| {
            [&length::<2>(ciphertext.len())[..], ciphertext, check].concat()
        };
        let intent =
            INTENTS.into_iter().find(|known| (known.1, known.2) == (self.is_pinned, self.policy));
        let list = extensions::write(&[
            (KEMTLS, intent.map(|(intent, ..)| [VERSION, intent].into())),
            (SEMI_STATIC, self.semi_static.as_ref().map(semi_static)),
            (LONG_TERM, self.long_term.as_ref().map(long_term)),
            (VERSIONS, Some(vector::<1>(&TLS_1_3.to_be_bytes()))),
            (KEY_SHARE, Some(vector::<2>(&write_share(self.group, &self.key_share)))),
            (GROUPS, Some(write_numbers([self.group.group()]))),
            (AUTH_KEMS, Some(write_numbers(self.server_kems.iter().map(|kem| kem.code())))),
            (CLIENT_TYPE, self.client_type.map(|kind| types(&[kind]))),
            (SERVER_TYPE, self.server_types.as_deref().map(types)),
            (
                SERVER_NAME,
                self.name.as_ref().map(|name| vector::<2>(&[&[0], &*vector::<2>(name)].concat())),
            ),
            (ALPN, extensions::write_protocols(&self.protocols)),
            (RECORD_LIMIT, self.record_limit.map(|limit| length::<2>(limit).into())),
            (EARLY_DATA, self.early_data.then(Vec::new)),
        ]);
        let suites = write_numbers(self.suites.iter().flatten().map(|&suite| suite as u16));
        message_of(
            Kind::ClientHello,
            &[&LEGACY_VERSION, &self.random, &[0], &suites, &[1, 0], &list],
        )
    }

    /// Checks that the server chose only among what this hello offered.
    pub(crate) fn check(&self, chosen: &Negotiated) -> Result<(), Error> {
        let answers = [
            (chosen.knows_name, self.name.is_some()),
            (chosen.protocol.is_some(), !self.protocols.is_empty()),
            (chosen.client_type.is_some(), self.client_type.is_some()),
            (chosen.server_type.is_some(), self.server_types.is_some()),
            (chosen.record_limit.is_some(), self.record_limit.is_some()),
            (chosen.early_data, self.early_data),
        ];
        if answers.contains(&(true, false)) {
            return Err(extensions::UNASKED);
        }
        let server_type = chosen.server_type.unwrap_or(CredentialType::Chain);
        let was_offered = chosen.protocol.as_ref().is_none_or(|name| self.protocols.contains(name))
            && (chosen.client_type.is_none() || chosen.client_type == self.client_type)
            && self.server_types.as_ref().is_none_or(|types| types.contains(&server_type));
        Alert::ILLEGAL_PARAMETER.unless(was_offered, "the server chose what was not offered")
    }
}

impl<'a> ServerHello<'a> {
    pub(crate) fn read(body: &'a [u8]) -> Result<Self, Error> {
        let (random, suite, compression, mut all) = Reader::exact(body, |reader| {
            Ok::<_, Error>((
                read_start(reader)?,
                Suite::from_code(reader.u16()?),
                reader.array()?,
                Extensions::read(reader)?,
            ))
        })?;
        let has_version = all.required(VERSIONS, |reader| Ok(reader.u16()?))? == TLS_1_3;
        let outcome = read_kemtls(&mut all, has_version)?;
        let mode = [Mode::Matching, Mode::Retry, Mode::Full]
            .into_iter()
            .find(|&mode| mode as u8 == outcome);
        let (group, ciphertext) = all.required(KEY_SHARE, read_share)?;
        all.finish()?;
        let (Some(suite), Some(mode), [0]) = (suite, mode, compression) else {
            return Err(Alert::ILLEGAL_PARAMETER.because(INVALID));
        };
        Ok(Self { random, suite, mode, group, ciphertext })
    }

    pub(crate) fn to_message(&self) -> Vec<u8> {
        let list = extensions::write(&[
            (KEMTLS, Some([VERSION, self.mode as u8].into())),
            (VERSIONS, Some(TLS_1_3.to_be_bytes().into())),
            (KEY_SHARE, Some(write_share(self.group, self.ciphertext))),
        ]);
        let suite = (self.suite as u16).to_be_bytes();
        message_of(Kind::ServerHello, &[&LEGACY_VERSION, &self.random, &[0], &suite, &[0], &list])
    }
}

/// The legacy version, the random bytes that it returns, and an empty session id.
fn read_start(reader: &mut Reader<'_>) -> Result<[u8; 32], Error> {
    Alert::PROTOCOL_VERSION.unless(*reader.array()? == LEGACY_VERSION, OTHER_VERSION)?;
    let random = *reader.array()?;
    Alert::ILLEGAL_PARAMETER.unless(reader.vector::<1>()?.is_empty(), INVALID).map(|()| random)
}

/// The client's intent, or the server's outcome.
fn read_kemtls(all: &mut Extensions<'_>, has_tls_version: bool) -> Result<u8, Error> {
    all.required(KEMTLS, |reader| {
        Alert::PROTOCOL_VERSION
            .unless(*reader.array()? == [VERSION] && has_tls_version, OTHER_VERSION)?;
        Ok(reader.array::<1>()?[0])
    })
}

fn read_share<'a>(reader: &mut Reader<'a>) -> Result<(Kem, &'a [u8]), Error> {
    let (group, share) = (reader.u16()?, reader.vector::<2>()?);
    let kem = Kem::ALL.iter().find(|kem| kem.group() == group);
    Ok((
        *kem.ok_or(Alert::HANDSHAKE_FAILURE.because("the key share is of an unknown group"))?,
        share,
    ))
}

fn write_share(group: Kem, share: &[u8]) -> Vec<u8> {
    [&group.group().to_be_bytes()[..], &length::<2>(share.len()), share].concat()
}

fn read_name(reader: &mut Reader<'_>) -> Result<Vec<u8>, Error> {
    Alert::ILLEGAL_PARAMETER.unless(*reader.array()? == [0], INVALID)?;
    Ok(filled(reader.vector::<2>()?)?.into())
}
