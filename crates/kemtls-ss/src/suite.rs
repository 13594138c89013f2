//! The cipher suites, and HKDF over their hashes.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Deref;

use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256, Sha384};
use tacita_core::{Buffer, Secret};
use zeroize::Zeroize;

/// A KEM's shared secret.
pub(crate) type SharedSecret = Secret<Vec<u8>>;

/// A cipher suite of TLS 1.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Suite {
    /// AES-128-GCM with SHA-256.
    Aes128Gcm = 0x1301,
    /// AES-256-GCM with SHA-384.
    Aes256Gcm = 0x1302,
    /// ChaCha20-Poly1305 with SHA-256.
    ChaCha20Poly1305 = 0x1303,
}

/// A running hash. Unboxed, the smaller one would carry whatever the stack held onto the heap.
#[derive(Clone)]
pub(crate) enum Hash {
    Sha256(Box<Sha256>),
    Sha384(Box<Sha384>),
}

/// The output of a hash, or a secret of at most that length. It lives on the stack, and is wiped.
pub(crate) struct HashOutput {
    bytes: [u8; 48],
    len: usize,
}

/// HKDF's pseudorandom key (PRK), set up as HMAC's key. That is half the cost of an expansion, so it is done
/// once for each secret.
#[derive(Clone)]
pub(crate) enum Expander {
    Sha256(Box<Hkdf<Sha256>>),
    Sha384(Box<Hkdf<Sha384>>),
}

impl Suite {
    /// Every suite.
    pub const ALL: &[Self] = &[Self::Aes128Gcm, Self::Aes256Gcm, Self::ChaCha20Poly1305];

    pub(crate) fn from_code(code: u16) -> Option<Self> {
        Self::ALL.iter().copied().find(|&suite| suite as u16 == code)
    }

    pub(crate) fn key_len(self) -> usize {
        if self == Self::Aes128Gcm { 16 } else { 32 }
    }

    pub(crate) fn hash_len(self) -> usize {
        if self == Self::Aes256Gcm { 48 } else { 32 }
    }

    #[inline(never)]
    pub(crate) fn hash(self) -> Hash {
        if self == Self::Aes256Gcm {
            Hash::Sha384(Box::default())
        } else {
            Hash::Sha256(Box::default())
        }
    }

    /// HMAC, which is also HKDF-Extract with the salt as its key.
    pub(crate) fn mac(self, key: &[u8], data: &[u8]) -> HashOutput {
        #[inline(never)]
        fn mac<M: Mac + KeyInit>(key: &[u8], data: &[u8]) -> HashOutput {
            let mac = M::new_from_slice(key).unwrap_or_else(|_| unreachable!("HMAC takes any key"));
            HashOutput::new(mac.chain_update(data).finalize().as_bytes())
        }
        if self == Self::Aes256Gcm {
            mac::<Hmac<Sha384>>(key, data)
        } else {
            mac::<Hmac<Sha256>>(key, data)
        }
    }

    /// Readies a secret, which has the hash's length, for HKDF-Expand.
    #[inline(never)]
    pub(crate) fn expander(self, secret: &[u8]) -> Expander {
        let expander = if self == Self::Aes256Gcm {
            Hkdf::from_prk(secret).map(Box::new).map(Expander::Sha384)
        } else {
            Hkdf::from_prk(secret).map(Box::new).map(Expander::Sha256)
        };
        expander.unwrap_or_else(|_| unreachable!("the suite fixed the secret's length"))
    }
}

impl Expander {
    /// HKDF-Expand-Label (RFC 8446, Section 7.1). The label and the context are short, and `len` is at most
    /// 255 hashes.
    #[inline(never)]
    pub(crate) fn expand(&self, label: &[u8], context: &[u8], len: usize) -> Buffer {
        let mut key = Buffer::zeros(len);
        self.fill(label, context, &mut key);
        key
    }

    /// The same, for at most one hash that is used at once.
    pub(crate) fn expand_short(&self, label: &[u8], context: &[u8], len: usize) -> HashOutput {
        let mut key = HashOutput { bytes: [0; 48], len };
        self.fill(label, context, key.bytes.split_at_mut(len).0);
        key
    }

    #[inline(never)]
    fn fill(&self, label: &[u8], context: &[u8], key: &mut [u8]) {
        // The info is an `HkdfLabel`: the output's length, and then the label and the context as vectors.
        let [low, high, ..] = key.len().to_le_bytes();
        let [label_len, context_len] =
            [6 + label.len(), context.len()].map(|len| len.to_le_bytes()[0]);
        let info = [&[high, low, label_len][..], b"tls13 ", label, &[context_len], context];
        let expanded = match self {
            Self::Sha256(hkdf) => hkdf.expand_multi_info(&info, key),
            Self::Sha384(hkdf) => hkdf.expand_multi_info(&info, key),
        };
        assert!(expanded.is_ok(), "a length is outside HKDF's limits");
    }
}

impl Hash {
    #[inline(never)]
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha256(hash) => hash.update(bytes),
            Self::Sha384(hash) => hash.update(bytes),
        }
    }

    pub(crate) fn with(mut self, bytes: &[u8]) -> Self {
        self.add(bytes);
        self
    }

    #[inline(never)]
    pub(crate) fn digest(&self) -> HashOutput {
        match self {
            Self::Sha256(hash) => HashOutput::new(&Sha256::clone(hash).finalize()),
            Self::Sha384(hash) => HashOutput::new(&Sha384::clone(hash).finalize()),
        }
    }
}

impl HashOutput {
    fn new(bytes: &[u8]) -> Self {
        let mut short = Self { bytes: [0; 48], len: bytes.len() };
        short.bytes.split_at_mut(bytes.len()).0.copy_from_slice(bytes);
        short
    }
}

impl Deref for HashOutput {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes.split_at(self.len).0
    }
}

impl Drop for HashOutput {
    fn drop(&mut self) {
        self.bytes.as_mut_slice().zeroize();
    }
}
