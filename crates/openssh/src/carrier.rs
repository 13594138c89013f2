//! The login's messages as keyboard-interactive prompts and answers.

use base64ct::{Base64, Encoding};
use tacita_core::codec::{DecodeError, Header, Reader, Writer};
use tacita_ssh_auth::{MAX_CLIENT_KEYS, Request};

use crate::scope::Scope;

const PREFIX: &str = "tacita/1 ";
/// The first prompt is for whoever comes with plain ssh. Our client goes by its end alone.
const GREETING: &str = "This host needs a current tacita-ssh, in place of ssh. It takes no password, so press \
                        Ctrl-C and log in with tacita-ssh. ";
const GREETING_END: &str = "[tacita/1] ";
const ANSWER: Header = Header { kind: 0x31, version: 1 };
const CONTEXT: &[u8] = b"tacita/openssh/v1";

/// A prompt reaches the client as one argument of a program, which Linux limits to 128 KiB.
const PROMPT_PIECE_BYTES: usize = 90_000;

/// ssh silently cuts an answer off after 1023 characters.
const ANSWER_PIECE_LEN: usize = 1020;

/// The answer to the greeting is a scope or nothing, filled up with spaces.
pub(crate) const SCOPE_ANSWER_LEN: usize = Scope::MAX_LEN + 1;

/// What an [`Answer`] holds before its request.
const ANSWER_OVERHEAD: usize = 2 + 32 + 32;

/// Enough for the largest request.
pub(crate) const MAX_ANSWER_PIECES: usize =
    (ANSWER_OVERHEAD + 6 + 32 * MAX_CLIENT_KEYS) * 4 / 3 / ANSWER_PIECE_LEN + 1;

pub(crate) enum Prompt {
    /// Asks for the scope.
    Greeting,
    /// Part of a message. The client acknowledges it with an empty answer.
    Piece(Vec<u8>),
    /// The end of a message.
    Last(Vec<u8>),
    /// Asks for the next piece of the client's answer.
    More,
}

/// The client's first answer.
pub(crate) struct Answer {
    pub(crate) one_time_key: [u8; 32],
    /// The hash in the fingerprint of the host key that ssh verified.
    pub(crate) host_key: [u8; 32],
    pub(crate) request: Request,
}

impl Prompt {
    pub(crate) fn split(message: &[u8]) -> impl Iterator<Item = Self> {
        let pieces = message.chunks(PROMPT_PIECE_BYTES);
        let last = pieces.len().saturating_sub(1);
        pieces.enumerate().map(move |(index, piece)| {
            if index == last { Self::Last(piece.into()) } else { Self::Piece(piece.into()) }
        })
    }

    /// `None` for any other text. Every piece but the last is full, which bounds their number.
    #[cfg(any(test, feature = "client"))]
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text.ends_with(GREETING_END) {
            return Some(Self::Greeting);
        }
        match text.strip_prefix(PREFIX)?.split_at_checked(1)? {
            ("+", piece) => Base64::decode_vec(piece)
                .ok()
                .filter(|p| p.len() == PROMPT_PIECE_BYTES)
                .map(Self::Piece),
            (".", piece) => Base64::decode_vec(piece).ok().map(Self::Last),
            ("?", "") => Some(Self::More),
            _ => None,
        }
    }

    pub(crate) fn to_text(&self) -> String {
        match self {
            Self::Greeting => [GREETING, GREETING_END].concat(),
            Self::Piece(piece) => format!("{PREFIX}+{}", Base64::encode_string(piece)),
            Self::Last(piece) => format!("{PREFIX}.{}", Base64::encode_string(piece)),
            Self::More => format!("{PREFIX}?"),
        }
    }
}

impl Answer {
    pub(crate) fn from_text(text: &[u8]) -> Result<Self, tacita_ssh_auth::Error> {
        Reader::exact(&decode(text)?, |r| {
            r.header(ANSWER)?;
            Ok(Self {
                one_time_key: *r.array()?,
                host_key: *r.array()?,
                request: Request::from_bytes(r.rest())?,
            })
        })
    }

    /// What the server goes on with when `text` is junk, with as much work as a real answer that long.
    pub(crate) fn stand_in(text: &[u8]) -> Self {
        let request = Request::stand_in((text.len() / 4 * 3).saturating_sub(ANSWER_OVERHEAD));
        Self { one_time_key: [0; 32], host_key: [0; 32], request }
    }

    /// The last piece is the first that is not full, and may be empty.
    #[cfg(any(test, feature = "client"))]
    pub(crate) fn to_pieces(&self) -> Vec<String> {
        let bytes = Writer::new(ANSWER)
            .bytes(&self.one_time_key)
            .bytes(&self.host_key)
            .bytes(&self.request.to_bytes())
            .finish();
        let mut pieces: Vec<_> =
            bytes.chunks(ANSWER_PIECE_LEN / 4 * 3).map(Base64::encode_string).collect();
        pieces.extend(
            pieces.last().filter(|last| is_followed(last.as_bytes())).map(|_| String::new()),
        );
        pieces
    }
}

/// Its length is fixed, so that it tells our client from a person even where sshd has made junk of it.
#[cfg(any(test, feature = "client"))]
pub(crate) fn scope_answer(scope: Option<&Scope>) -> String {
    format!("{:SCOPE_ANSWER_LEN$}", scope.map_or("", Scope::as_str))
}

pub(crate) fn read_scope(answer: &[u8]) -> Result<Option<Scope>, DecodeError> {
    match str::from_utf8(answer).map(|text| text.trim_end_matches(' ')) {
        Ok("") => Ok(None),
        text => text.ok().and_then(Scope::new).map(Some).ok_or(DecodeError::InvalidField("scope")),
    }
}

/// Whether another piece of the answer follows.
///
/// Only the length can say so. For an unknown user sshd replaces each answer with junk of the same
/// length, and a server that heeded a flag would show which users exist.
pub(crate) fn is_followed(piece: &[u8]) -> bool {
    piece.len() == ANSWER_PIECE_LEN
}

pub(crate) fn decode(text: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let bytes = str::from_utf8(text).ok().and_then(|text| Base64::decode_vec(text).ok());
    bytes.ok_or(DecodeError::InvalidField("base64"))
}

/// What a login is bound to. The one-time key goes on to sign the real session identifier.
pub(crate) fn context(
    user: &str,
    scope: Option<&Scope>,
    host_key: &[u8; 32],
    one_time_key: &[u8; 32],
) -> Vec<u8> {
    let mut context = Writer::default();
    context.string(CONTEXT).string(user.as_bytes()).bytes(host_key).bytes(one_time_key);
    if let Some(scope) = scope {
        context.string(scope.as_str().as_bytes());
    }
    context.finish()
}

/// An Ed25519 key as the SSH protocol encodes it.
pub(crate) fn ed25519_blob(key: &[u8; 32]) -> Vec<u8> {
    Writer::default().string(b"ssh-ed25519").string(key).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_of_answer_fits_its_pieces_and_has_a_stand_in_of_its_size() {
        for keys in 0..=MAX_CLIENT_KEYS {
            let answer = Answer {
                one_time_key: [1; 32],
                host_key: [2; 32],
                request: Request::stand_in(32 * keys),
            };
            let pieces = answer.to_pieces();
            assert!(pieces.len() <= MAX_ANSWER_PIECES);
            assert_eq!(
                pieces.iter().position(|piece| !is_followed(piece.as_bytes())),
                Some(pieces.len() - 1)
            );

            let text = pieces.concat().into_bytes();
            assert_eq!(Answer::from_text(&text).unwrap().to_pieces(), pieces);
            assert_eq!(Answer::stand_in(&text).request.padded_set_size(), keys);
        }
    }

    #[test]
    fn only_our_prompts_parse() {
        let texts: Vec<_> = Prompt::split(&vec![7; 2 * PROMPT_PIECE_BYTES])
            .map(|prompt| prompt.to_text())
            .collect();
        assert!(texts.iter().all(|text| text.len() < 128_000));
        assert!(matches!(
            texts.iter().map(|t| Prompt::parse(t)).collect::<Vec<_>>()[..],
            [Some(Prompt::Piece(_)), Some(Prompt::Last(_))]
        ));
        for text in [
            "Password: ",
            "tacita/1 ",
            "tacita/2 .AAAA",
            "tacita/1 +AAAA",
            "tacita/1 .A",
            "tacita/1 ?A",
            "tacita/1 é",
        ] {
            assert!(Prompt::parse(text).is_none(), "{text}");
        }
    }

    /// A change here needs a new version of the format.
    #[test]
    fn the_format_is_frozen() {
        let answer =
            Answer { one_time_key: [0xff; 32], host_key: [0; 32], request: Request::stand_in(0) };
        assert_eq!(
            answer.to_pieces(),
            [format!("MQH{}w{}IQEAAAAA", "/".repeat(42), "A".repeat(42))]
        );
        assert_eq!(Prompt::Last(b"abc".into()).to_text(), "tacita/1 .YWJj");
        assert_eq!(Prompt::Piece(b"abc".into()).to_text(), "tacita/1 +YWJj");
        assert_eq!(Prompt::More.to_text(), "tacita/1 ?");
        assert!(Prompt::Greeting.to_text().ends_with(" [tacita/1] "));
        let scope = Scope::new("a/b");
        assert_eq!(scope_answer(scope.as_ref()), format!("a/b{}", " ".repeat(253)));
        let bare = [&b"\0\0\0\x11tacita/openssh/v1\0\0\0\x03git"[..], &[1; 32], &[2; 32]].concat();
        assert_eq!(context("git", None, &[1; 32], &[2; 32]), bare);
        assert_eq!(
            context("git", scope.as_ref(), &[1; 32], &[2; 32]),
            [&bare[..], b"\0\0\0\x03a/b"].concat()
        );
    }
}
