//! Whole handshake messages, from records that split or join them anywhere.

use super::{Kind, Message, number};
use crate::wipe::Buffer;
use crate::{Alert, Error};

const HEADER_LEN: usize = 4;

#[derive(Default)]
pub(crate) struct Reassembly {
    bytes: Buffer,
    /// Once the header is in: the kind, and the whole length.
    expected: Option<(Kind, usize)>,
}

pub(crate) struct Whole(Kind, Buffer);

impl Reassembly {
    pub(crate) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Takes from `input` up to the end of a message. A length is checked before anything is kept for it.
    pub(crate) fn take(
        &mut self,
        input: &mut &[u8],
        max_certificate_len: usize,
    ) -> Result<Option<Whole>, Error> {
        if self.expected.is_none() {
            self.fill_to(HEADER_LEN, input);
            let Some(&[kind, ref len @ ..]) = self.bytes.as_array::<HEADER_LEN>() else {
                return Ok(None);
            };
            let (kind, len) = (Kind::from_byte(kind).ok_or(Error::OUT_OF_ORDER)?, number(len));
            let limit = match kind {
                Kind::ClientHello => 1 << 13,
                Kind::Certificate => max_certificate_len,
                _ => 1 << 12,
            };
            Alert::ILLEGAL_PARAMETER
                .unless(len <= limit, "a handshake message is over its limit")?;
            self.bytes.reserve_exact(len);
            self.expected = Some((kind, HEADER_LEN + len));
        }
        let Some((kind, len)) = self.expected else { return Ok(None) };
        self.fill_to(len, input);
        Ok((self.bytes.len() == len).then(|| Whole(kind, core::mem::take(self).bytes)))
    }

    fn fill_to(&mut self, len: usize, input: &mut &[u8]) {
        let wanted = (len - self.bytes.len()).min(input.len());
        self.bytes.extend_from_slice(input.split_off(..wanted).unwrap_or_default());
    }
}

impl Whole {
    pub(crate) fn message(&self) -> Message<'_> {
        Message { kind: self.0, body: self.1.split_at(HEADER_LEN).1, bytes: &self.1 }
    }
}
