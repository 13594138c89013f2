//! Whole handshake messages, from records that split or join them anywhere.

use tacita_core::Buffer;

use super::{Kind, Message, number};
use crate::{Alert, Error};

const HEADER_LEN: usize = 4;

/// The start of a message whose end has not come yet.
#[derive(Default)]
pub(crate) struct Reassembly {
    bytes: Buffer,
    /// Once the header is in: the kind, and the whole length.
    expected: Option<(Kind, usize)>,
}

/// A message, with its header.
pub(crate) enum Whole<'a> {
    /// It came in one piece, and stays where it is.
    Borrowed(Kind, &'a [u8]),
    /// It came in pieces, which were copied together.
    Gathered(Kind, Buffer),
}

impl Reassembly {
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Takes from `input` up to the end of a message. A length is checked before anything is kept for it.
    pub(crate) fn take<'a>(
        &mut self,
        input: &mut &'a [u8],
        max_certificate_len: usize,
    ) -> Result<Option<Whole<'a>>, Error> {
        // Most messages lie whole in one record, and need no copy.
        if let Some(&header) = input.first_chunk().filter(|_| self.is_empty()) {
            let (kind, len) = read_header(header, max_certificate_len)?;
            if let Some(bytes) = input.split_off(..len) {
                return Ok(Some(Whole::Borrowed(kind, bytes)));
            }
        }
        if self.expected.is_none() {
            self.fill_to(HEADER_LEN, input);
            let Some(&header) = self.bytes.as_array() else { return Ok(None) };
            let (kind, len) = read_header(header, max_certificate_len)?;
            // Sized once, so that growing leaves no copy behind.
            self.bytes.reserve_exact(len - HEADER_LEN);
            self.expected = Some((kind, len));
        }
        let Some((kind, len)) = self.expected else { return Ok(None) };
        self.fill_to(len, input);
        Ok((self.bytes.len() == len).then(|| Whole::Gathered(kind, core::mem::take(self).bytes)))
    }

    fn fill_to(&mut self, len: usize, input: &mut &[u8]) {
        let wanted = (len - self.bytes.len()).min(input.len());
        self.bytes.extend_from_slice(input.split_off(..wanted).unwrap_or_default());
    }
}

impl Whole<'_> {
    pub(crate) fn message(&self) -> Message<'_> {
        let (kind, bytes) = match self {
            Self::Borrowed(kind, bytes) => (*kind, *bytes),
            Self::Gathered(kind, bytes) => (*kind, bytes.as_slice()),
        };
        Message { kind, body: bytes.split_at(HEADER_LEN).1, bytes }
    }
}

/// The kind, and the whole length.
fn read_header(
    [kind, len @ ..]: [u8; HEADER_LEN],
    max_certificate_len: usize,
) -> Result<(Kind, usize), Error> {
    let (kind, len) = (Kind::from_byte(kind).ok_or(Error::OUT_OF_ORDER)?, number(&len));
    let limit = match kind {
        Kind::ClientHello => 1 << 13,
        Kind::Certificate => max_certificate_len,
        _ => 1 << 12,
    };
    Alert::ILLEGAL_PARAMETER.unless(len <= limit, "a handshake message is over its limit")?;
    Ok((kind, HEADER_LEN + len))
}
