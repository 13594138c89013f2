//! A strict byte codec. Integers are big-endian, and lengths are `u32`, as in SSH.
//!
//! A [`Reader`] only lends out parts of its input, so a false length never costs an allocation.

use alloc::vec::Vec;

/// Why bytes are not the message that they should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The input ends too early.
    #[error("it is truncated")]
    Truncated,
    /// The input goes on after the message.
    #[error("it is too long, by {0} bytes")]
    TrailingBytes(usize),
    /// A count is over the reader's limit.
    #[error("it is oversized: {count} entries, where the limit is {limit}")]
    Oversized {
        /// The count in the input.
        count: usize,
        /// The largest count allowed.
        limit: usize,
    },
    /// The input is some other message.
    #[error("it is another kind of message: {found:#04x}, where {expected:#04x} was expected")]
    WrongKind {
        /// The kind in the input.
        found: u8,
        /// The kind that was due.
        expected: u8,
    },
    /// The input has a version that this release does not know.
    #[error("it has version {0}, which this release does not know")]
    UnknownVersion(u8),
    /// The named field has a value that the format does not allow.
    #[error("its {0} is not valid")]
    InvalidField(&'static str),
}

/// The two bytes that open every message.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// Which message this is.
    pub kind: u8,
    /// Which format it is in.
    pub version: u8,
}

/// Takes a message apart.
pub struct Reader<'a>(&'a [u8]);

/// Puts a message together.
#[derive(Default)]
pub struct Writer(Vec<u8>);

impl<'a> Reader<'a> {
    /// Runs `read`, which must consume all of `bytes`.
    ///
    /// # Errors
    /// Those of `read`, or [`DecodeError::TrailingBytes`].
    pub fn exact<T, E: From<DecodeError>>(
        bytes: &'a [u8],
        read: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut reader = Self(bytes);
        let value = read(&mut reader)?;
        match reader.0.len() {
            0 => Ok(value),
            extra => Err(DecodeError::TrailingBytes(extra).into()),
        }
    }

    /// Checks a message's header.
    ///
    /// # Errors
    /// If the input is truncated, or of another kind or version.
    pub fn header(&mut self, expected: Header) -> Result<(), DecodeError> {
        match *self.array()? {
            [found, _] if found != expected.kind => {
                Err(DecodeError::WrongKind { found, expected: expected.kind })
            }
            [_, version] if version != expected.version => {
                Err(DecodeError::UnknownVersion(version))
            }
            _ => Ok(()),
        }
    }

    /// Reads `len` bytes.
    ///
    /// # Errors
    /// If the input is truncated.
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8], DecodeError> {
        self.0.split_off(..len).ok_or(DecodeError::Truncated)
    }

    /// Reads `N` bytes.
    ///
    /// # Errors
    /// If the input is truncated.
    pub fn array<const N: usize>(&mut self) -> Result<&'a [u8; N], DecodeError> {
        self.bytes(N)?.first_chunk().ok_or(DecodeError::Truncated)
    }

    /// Reads `count` entries of `N` bytes.
    ///
    /// # Errors
    /// If the input is truncated.
    pub fn arrays<const N: usize>(&mut self, count: usize) -> Result<&'a [[u8; N]], DecodeError> {
        Ok(self.bytes(count.saturating_mul(N))?.as_chunks().0)
    }

    /// Reads an integer.
    ///
    /// # Errors
    /// If the input is truncated.
    pub fn u32(&mut self) -> Result<u32, DecodeError> {
        Ok(u32::from_be_bytes(*self.array()?))
    }

    /// Reads a long integer.
    ///
    /// # Errors
    /// If the input is truncated.
    pub fn u64(&mut self) -> Result<u64, DecodeError> {
        Ok(u64::from_be_bytes(*self.array()?))
    }

    /// Reads a count of at most `limit`.
    ///
    /// # Errors
    /// If the input is truncated or the count is over the limit.
    pub fn count(&mut self, limit: usize) -> Result<usize, DecodeError> {
        match usize::try_from(self.u32()?).unwrap_or(usize::MAX) {
            count if count > limit => Err(DecodeError::Oversized { count, limit }),
            count => Ok(count),
        }
    }

    /// Reads a length and then as many bytes.
    ///
    /// # Errors
    /// If the input is truncated.
    pub fn string(&mut self) -> Result<&'a [u8], DecodeError> {
        let len = self.count(usize::MAX)?;
        self.bytes(len)
    }

    /// Whether all has been read.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reads all that is left.
    pub fn rest(&mut self) -> &'a [u8] {
        core::mem::take(&mut self.0)
    }
}

impl Writer {
    /// Starts a message.
    #[must_use]
    pub fn new(header: Header) -> Self {
        Self([header.kind, header.version].into())
    }

    /// Starts with no header and room for `len` bytes. Within that room no copy is left behind.
    #[must_use]
    pub fn with_capacity(len: usize) -> Self {
        Self(Vec::with_capacity(len))
    }

    /// Writes bytes as they are.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    /// Writes a long integer.
    pub fn u64(&mut self, number: u64) -> &mut Self {
        self.bytes(&number.to_be_bytes())
    }

    /// Writes a count, which the message's own limit must have kept within a `u32`.
    pub fn count(&mut self, count: usize) -> &mut Self {
        debug_assert!(u32::try_from(count).is_ok());
        self.bytes(&u32::try_from(count).unwrap_or(u32::MAX).to_be_bytes())
    }

    /// Writes a length and then the bytes.
    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).bytes(bytes)
    }

    /// Hands over what was written.
    pub fn finish(&mut self) -> Vec<u8> {
        core::mem::take(&mut self.0)
    }
}

// Key material passes through both types, so neither prints its bytes.
impl core::fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Reader({} bytes left)", self.0.len())
    }
}

impl core::fmt::Debug for Writer {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "Writer({} bytes)", self.0.len())
    }
}
