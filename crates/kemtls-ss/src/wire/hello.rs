//! The two messages that go in the clear.

use alloc::vec::Vec;

use tacita_core::codec::Reader;

use super::extensions::{
    self, AUTH_KEMS, CLIENT_TYPE, EARLY_DATA, ExtensionWriter, Extensions, GROUPS, KEMTLS,
    KEY_SHARE, LONG_TERM, RECORD_LIMIT, SEMI_STATIC, SERVER_NAME, SERVER_TYPE, VERSIONS, non_empty,
    read_numbers,
};
use super::{CredentialType, EncryptedExtensions, Kind, ReadTls, length};
use crate::{Alert, Error, Kem, Mode, RetryPolicy, Suite};

const LEGACY_VERSION: [u8; 2] = [3, 3];
const TLS_1_3: [u8; 2] = [3, 4];
const EMPTY_SESSION_ID: &[u8] = &[0];
const NO_COMPRESSION: u8 = 0;
/// The only type of name in `server_name`.
const HOST_NAME: u8 = 0;
/// The version of this protocol, in the `kemtls` extension.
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

/// The paper's `ClientHello` (CH), with its `SemiStaticKEMCiphertext` (SSKC) inside.
pub(crate) struct ClientHello {
    /// The paper's nonce `n_c`.
    pub(crate) random: [u8; 32],
    /// The first protects the first flight. `None` is a suite that this release does not know.
    pub(crate) suites: Vec<Option<Suite>>,
    /// Whether the client knows the server's key.
    pub(crate) is_pinned: bool,
    pub(crate) policy: RetryPolicy,
    /// From a pinned client under the anonymous policy: a ciphertext for the server's long-term key, and the
    /// check that tells which key that is.
    pub(crate) long_term: Option<(Vec<u8>, [u8; 16])>,
    /// SSKC: the paper's period `t_{s,c}`, and the ciphertext `C_t` for its key.
    pub(crate) semi_static: Option<(u64, Vec<u8>)>,
    pub(crate) group: Kem,
    /// The paper's `pk_e`, a key of the KEM `group`.
    pub(crate) key_share: Vec<u8>,
    /// What the server's key may be.
    pub(crate) server_kems: Vec<Kem>,
    /// How the client will show its key, and how the server may show its own. `None` means a chain.
    pub(crate) client_type: Option<CredentialType>,
    pub(crate) server_types: Option<Vec<CredentialType>>,
    pub(crate) name: Option<Vec<u8>>,
    pub(crate) protocols: Vec<Vec<u8>>,
    pub(crate) record_limit: Option<usize>,
    pub(crate) early_data: bool,
}

/// The paper's `ServerHello` (SH), which here also says which mode runs.
pub(crate) struct ServerHello<'a> {
    pub(crate) random: [u8; 32],
    pub(crate) suite: Suite,
    pub(crate) mode: Mode,
    pub(crate) group: Kem,
    /// The paper's `C_e`.
    pub(crate) ciphertext: &'a [u8],
}

impl ClientHello {
    /// Ignores the extensions that it does not know.
    #[inline(never)]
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
            suites: suites.iter().map(|&code| Suite::from_code(u16::from_be_bytes(code))).collect(),
            is_pinned,
            policy,
            long_term: all.optional(LONG_TERM, |reader| {
                Ok((non_empty(reader.vector::<2>()?)?.into(), *reader.array()?))
            })?,
            semi_static: all.optional(SEMI_STATIC, |reader| {
                Ok((reader.u64()?, non_empty(reader.vector::<2>()?)?.into()))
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
                Ok(non_empty(reader.vector::<1>()?)?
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
        let is_valid = hello.is_consistent()
            && compression == [NO_COMPRESSION]
            && groups.contains(&group.group().to_be_bytes());
        Alert::ILLEGAL_PARAMETER.unless(is_valid, INVALID)?;
        Ok(hello)
    }

    /// Whether the extensions fit the intent, and one another.
    fn is_consistent(&self) -> bool {
        let fits_intent = if self.is_pinned {
            // It asks for no certificate, and names only the KEM of the key that it knows.
            self.server_types.is_none() && self.server_kems.len() <= 1
        } else {
            self.semi_static.is_none()
        };
        // The client hashes its hello before it learns the suite, so all must have one hash.
        let mut hash_lens = self.suites.iter().flatten().map(|suite| suite.hash_len());
        let first_len = hash_lens.next();
        fits_intent
            && hash_lens.all(|len| Some(len) == first_len)
            && self.long_term.is_some() == (self.is_pinned && self.policy == RetryPolicy::Anonymous)
            && (self.semi_static.is_some() || !self.early_data)
    }

    #[inline(never)]
    pub(crate) fn to_message(&self) -> Vec<u8> {
        let mut list = ExtensionWriter::default();
        for (intent, is_pinned, policy) in INTENTS {
            if (is_pinned, policy) == (self.is_pinned, self.policy) {
                list.add(KEMTLS, &[&[VERSION, intent]]);
            }
        }
        if let Some((period, ciphertext)) = &self.semi_static {
            list.add(
                SEMI_STATIC,
                &[&period.to_be_bytes(), &length::<2>(ciphertext.len()), ciphertext],
            );
        }
        if let Some((ciphertext, check)) = &self.long_term {
            list.add(LONG_TERM, &[&length::<2>(ciphertext.len()), ciphertext, check]);
        }
        // The next three are lists of one entry, each after the list's length.
        let (group, share) = (self.group.group().to_be_bytes(), &self.key_share);
        list.add(VERSIONS, &[&length::<1>(2), &TLS_1_3]);
        list.add(
            KEY_SHARE,
            &[&length::<2>(4 + share.len()), &group, &length::<2>(share.len()), share],
        );
        list.add(GROUPS, &[&length::<2>(2), &group]);
        list.add_kems(&self.server_kems);
        if let Some(kind) = self.client_type {
            list.add(CLIENT_TYPE, &[&length::<1>(1), &[kind as u8]]);
        }
        if let Some(kinds) = &self.server_types {
            let kinds: Vec<_> = kinds.iter().map(|&kind| kind as u8).collect();
            list.add(SERVER_TYPE, &[&length::<1>(kinds.len()), &kinds]);
        }
        if let Some(name) = &self.name {
            let len = name.len();
            list.add(SERVER_NAME, &[&length::<2>(3 + len), &[HOST_NAME], &length::<2>(len), name]);
        }
        list.add_protocols(&self.protocols);
        if let Some(limit) = self.record_limit {
            list.add(RECORD_LIMIT, &[&length::<2>(limit)]);
        }
        if self.early_data {
            list.add(EARLY_DATA, &[]);
        }

        let mut suites = Vec::with_capacity(2 * self.suites.len());
        for &suite in self.suites.iter().flatten() {
            suites.extend_from_slice(&(suite as u16).to_be_bytes());
        }
        let fields = [
            &LEGACY_VERSION,
            &self.random[..],
            EMPTY_SESSION_ID,
            &length::<2>(suites.len()),
            &suites,
            &length::<1>(1),
            &[NO_COMPRESSION],
        ];
        list.into_message(Kind::ClientHello, &fields)
    }

    /// Checks that the server chose only among what this hello offered.
    pub(crate) fn check(&self, chosen: &EncryptedExtensions) -> Result<(), Error> {
        // For each extension: whether it is answered, and whether it was offered.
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
    #[inline(never)]
    pub(crate) fn read(body: &'a [u8]) -> Result<Self, Error> {
        let (random, suite, compression, mut all) = Reader::exact(body, |reader| {
            Ok::<_, Error>((
                read_start(reader)?,
                Suite::from_code(reader.u16()?),
                reader.array()?,
                Extensions::read(reader)?,
            ))
        })?;
        let has_version = all.required(VERSIONS, |reader| Ok(*reader.array()?))? == TLS_1_3;
        let outcome = read_kemtls(&mut all, has_version)?;
        let mode = [Mode::Matching, Mode::Retry, Mode::Full]
            .into_iter()
            .find(|&mode| mode as u8 == outcome);
        let (group, ciphertext) = all.required(KEY_SHARE, read_share)?;
        all.finish()?;
        let (Some(suite), Some(mode), [NO_COMPRESSION]) = (suite, mode, compression) else {
            return Err(Alert::ILLEGAL_PARAMETER.because(INVALID));
        };
        Ok(Self { random, suite, mode, group, ciphertext })
    }

    #[inline(never)]
    pub(crate) fn to_message(&self) -> Vec<u8> {
        let (mut list, group) = (ExtensionWriter::default(), self.group.group().to_be_bytes());
        list.add(KEMTLS, &[&[VERSION, self.mode as u8]]);
        list.add(VERSIONS, &[&TLS_1_3]);
        list.add(KEY_SHARE, &[&group, &length::<2>(self.ciphertext.len()), self.ciphertext]);
        let suite = (self.suite as u16).to_be_bytes();
        let fields =
            [&LEGACY_VERSION, &self.random[..], EMPTY_SESSION_ID, &suite, &[NO_COMPRESSION]];
        list.into_message(Kind::ServerHello, &fields)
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

/// A `KeyShareEntry`: a public key from the client, or a ciphertext from the server.
fn read_share<'a>(reader: &mut Reader<'a>) -> Result<(Kem, &'a [u8]), Error> {
    let (group, share) = (reader.u16()?, reader.vector::<2>()?);
    let kem = Kem::ALL.iter().find(|kem| kem.group() == group);
    Ok((
        *kem.ok_or(Alert::HANDSHAKE_FAILURE.because("the key share is of an unknown group"))?,
        share,
    ))
}

fn read_name(reader: &mut Reader<'_>) -> Result<Vec<u8>, Error> {
    Alert::ILLEGAL_PARAMETER.unless(*reader.array()? == [HOST_NAME], INVALID)?;
    Ok(non_empty(reader.vector::<2>()?)?.into())
}
