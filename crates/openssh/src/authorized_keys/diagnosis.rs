//! Finds the likely cause behind a line that sshd ignores. Nothing here grants anything.

use super::SkipReason;
use super::line::{self, Line};

/// The longest key, wrapped at 40 columns.
const MAX_WRAPPED_LINES: usize = 72;

/// Remembers a cause that spans lines, so that it is reported once.
#[derive(Default)]
pub(super) struct Diagnosis {
    within: Option<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Span {
    Utf16,
    /// A key in some armour, up to its last line.
    Block,
    /// For this many more lines.
    Wrapped(usize),
}

impl Diagnosis {
    /// Two keys end up on one line when a file lacked its last line feed, or uses only CR.
    pub(super) fn of_comment(&mut self, comment: &[u8]) -> Option<SkipReason> {
        self.within = None;
        let mut words = comment.split(u8::is_ascii_whitespace);
        words.any(is_key_blob).then_some(SkipReason::KeyInComment)
    }

    /// A line of UTF-16 may be blank to sshd, which stops at the first zero byte.
    pub(super) fn of_blank(&mut self, text: &[u8]) -> Option<SkipReason> {
        if is_utf16(text) {
            return self.enter(Span::Utf16, SkipReason::Utf16);
        }
        let hides_a_key = text
            .split(|&byte| byte == b'\r')
            .skip(1)
            .any(|rest| matches!(Line::parse(rest), Ok(Some(_))));
        hides_a_key.then_some(SkipReason::KeyInComment)
    }

    /// `None` if the line only continues something that has been reported.
    pub(super) fn of_failure(
        &mut self,
        reason: SkipReason,
        text: &[u8],
        following: &[&[u8]],
    ) -> Option<SkipReason> {
        let has = |marker: &[u8]| text.windows(marker.len()).any(|window| window == marker);
        match self.within {
            Some(Span::Wrapped(left)) => {
                self.within = (left > 1).then(|| Span::Wrapped(left - 1));
                return None;
            }
            Some(Span::Block) if !has(b" AAAA") && (reason == SkipReason::NoKey || has(b": ")) => {
                self.within = self.within.filter(|_| !has(b"END ") && !has(b"Private-MAC"));
                return None;
            }
            _ => {}
        }

        if is_utf16(text) {
            self.enter(Span::Utf16, SkipReason::Utf16)
        } else if has(b"PuTTY-User-Key-File") || has(b"BEGIN ") && has(b"PRIVATE KEY") {
            self.enter(Span::Block, SkipReason::PrivateKey)
        } else if has(b"BEGIN SSH2 PUBLIC KEY") {
            self.enter(Span::Block, SkipReason::Rfc4716)
        } else if has(b"-----BEGIN ") {
            self.enter(Span::Block, SkipReason::Pem)
        } else if let Some(rest) = text.strip_prefix(b"\xef\xbb\xbf") {
            // Before a comment, the mark does no harm.
            (!matches!(Line::parse(rest), Ok(None))).then_some(SkipReason::ByteOrderMark)
        } else if let Some(lines) = wrapped_lines(&reason, text, following) {
            self.enter(Span::Wrapped(lines), SkipReason::Wrapped)
        } else {
            Some(reason)
        }
    }

    fn enter(&mut self, span: Span, reason: SkipReason) -> Option<SkipReason> {
        (self.within.replace(span) != Some(Span::Utf16) || span != Span::Utf16).then_some(reason)
    }
}

fn is_utf16(text: &[u8]) -> bool {
    matches!(
        text,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [0, 1..=0xff, 0, ..]
            | [1..=0xff, 0, 1..=0xff, 0, ..]
            | [0, b'\n']
    )
}

/// In base64, every key begins with the zero bytes of a short name's length, and has 68 digits or more.
fn is_key_blob(word: &[u8]) -> bool {
    word.starts_with(b"AAAA") && word.len() >= 68
}

/// How many of the following lines complete the key that `text` breaks off in, if any do.
fn wrapped_lines(reason: &SkipReason, text: &[u8], following: &[&[u8]]) -> Option<usize> {
    if !matches!(reason, SkipReason::BadKey(mkem::Error::MalformedKey(_))) {
        return None;
    }
    // The break comes within the key, or between it and its type.
    let mut words = text.trim_ascii().rsplit(u8::is_ascii_whitespace);
    let (name, mut encoded) = match (words.next()?, words.next()) {
        (name, _) if line::is_key_type(name) => (name, Vec::new()),
        (start, name) => (name?, start.to_vec()),
    };
    for (count, next) in (1..).zip(following.iter().take(MAX_WRAPPED_LINES)) {
        let (piece, comment) = line::word(next.trim_ascii());
        if piece.is_empty()
            || line::is_key_type(piece)
            || encoded.len() + piece.len() > 40 * MAX_WRAPPED_LINES
        {
            break;
        }
        encoded.extend(piece);
        if line::read_key(name, &encoded).is_ok() {
            return Some(count);
        } else if !comment.is_empty() {
            break;
        }
    }
    None
}
