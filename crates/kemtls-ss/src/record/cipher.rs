//! One direction's key and sequence number, on AWS-LC or on its portable twin.

use alloc::boxed::Box;

#[cfg(feature = "aws-lc")]
use self::aws_lc::Aead;
#[cfg(not(feature = "aws-lc"))]
use self::portable::Aead;
use super::{HEADER_LEN, TAG_LEN};
use crate::key_schedule::Traffic;
use crate::suite::Key;

pub(super) struct Cipher {
    pub(super) traffic: Traffic,
    aead: Box<Aead>,
    iv: Key,
    pub(super) sequence: u64,
}

impl Cipher {
    pub(super) fn new(traffic: Traffic) -> Self {
        let (key, iv) = traffic.key_and_iv();
        Self { aead: Box::new(Aead::new(traffic.suite, &key)), traffic, iv, sequence: 0 }
    }

    pub(super) fn seal(&mut self, header: [u8; HEADER_LEN], text: &mut [u8]) -> [u8; TAG_LEN] {
        let tag = self.aead.seal(self.nonce(), &header, text);
        self.sequence += 1;
        tag
    }

    /// A failure spoils the text, and keeps the sequence number.
    pub(super) fn open(
        &mut self,
        header: [u8; HEADER_LEN],
        text: &mut [u8],
        tag: &[u8; TAG_LEN],
    ) -> bool {
        let opened = self.aead.open(self.nonce(), &header, text, tag);
        self.sequence += u64::from(opened);
        opened
    }

    fn nonce(&self) -> [u8; 12] {
        let mut nonce = [0; 12];
        nonce[4..].copy_from_slice(&self.sequence.to_be_bytes());
        nonce.iter_mut().zip(self.iv.iter()).for_each(|(byte, iv)| *byte ^= iv);
        nonce
    }
}

#[cfg(feature = "aws-lc")]
mod aws_lc {
    use aws_lc_rs::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};

    use crate::Suite;

    pub(super) struct Aead(LessSafeKey);

    impl Aead {
        pub(super) fn new(suite: Suite, key: &[u8]) -> Self {
            let algorithm = match suite {
                Suite::Aes128Gcm => &aead::AES_128_GCM,
                Suite::Aes256Gcm => &aead::AES_256_GCM,
                Suite::ChaCha20Poly1305 => &aead::CHACHA20_POLY1305,
            };
            let key = UnboundKey::new(algorithm, key)
                .unwrap_or_else(|_| unreachable!("the suite fixed the key's length"));
            Self(LessSafeKey::new(key))
        }

        pub(super) fn seal(&self, nonce: [u8; 12], header: &[u8], text: &mut [u8]) -> [u8; 16] {
            let tag = self.0.seal_in_place_separate_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(header),
                text,
            );
            let tag = tag.ok().and_then(|tag| tag.as_ref().try_into().ok());
            tag.unwrap_or_else(|| unreachable!("a record is never too long to seal"))
        }

        pub(super) fn open(
            &self,
            nonce: [u8; 12],
            header: &[u8],
            text: &mut [u8],
            tag: &[u8; 16],
        ) -> bool {
            self.0
                .open_in_place_separate_tag(
                    Nonce::assume_unique_for_key(nonce),
                    Aad::from(header),
                    tag,
                    text,
                )
                .is_ok()
        }
    }
}

#[cfg(any(test, not(feature = "aws-lc")))]
mod portable {
    use aes_gcm::{AeadInOut, Aes128Gcm, Aes256Gcm, KeyInit};
    use chacha20poly1305::ChaCha20Poly1305;

    use crate::Suite;

    #[allow(clippy::large_enum_variant, reason = "it is boxed as a whole")]
    pub(super) enum Aead {
        Aes128(Aes128Gcm),
        Aes256(Aes256Gcm),
        ChaCha(ChaCha20Poly1305),
    }

    impl Aead {
        pub(super) fn new(suite: Suite, key: &[u8]) -> Self {
            let aead = match suite {
                Suite::Aes128Gcm => Aes128Gcm::new_from_slice(key).map(Self::Aes128),
                Suite::Aes256Gcm => Aes256Gcm::new_from_slice(key).map(Self::Aes256),
                Suite::ChaCha20Poly1305 => ChaCha20Poly1305::new_from_slice(key).map(Self::ChaCha),
            };
            aead.unwrap_or_else(|_| unreachable!("the suite fixed the key's length"))
        }

        pub(super) fn seal(&self, nonce: [u8; 12], header: &[u8], text: &mut [u8]) -> [u8; 16] {
            let (nonce, text) = (&nonce.into(), text.into());
            let tag = match self {
                Self::Aes128(aead) => aead.encrypt_inout_detached(nonce, header, text),
                Self::Aes256(aead) => aead.encrypt_inout_detached(nonce, header, text),
                Self::ChaCha(aead) => aead.encrypt_inout_detached(nonce, header, text),
            };
            tag.unwrap_or_else(|_| unreachable!("a record is never too long to seal")).into()
        }

        pub(super) fn open(
            &self,
            nonce: [u8; 12],
            header: &[u8],
            text: &mut [u8],
            tag: &[u8; 16],
        ) -> bool {
            let (nonce, text, tag) = (&nonce.into(), text.into(), tag.into());
            let opened = match self {
                Self::Aes128(aead) => aead.decrypt_inout_detached(nonce, header, text, tag),
                Self::Aes256(aead) => aead.decrypt_inout_detached(nonce, header, text, tag),
                Self::ChaCha(aead) => aead.decrypt_inout_detached(nonce, header, text, tag),
            };
            opened.is_ok()
        }
    }
}

#[cfg(all(test, feature = "aws-lc"))]
mod tests {
    use super::{aws_lc, portable};
    use crate::Suite;

    #[test]
    fn each_backend_opens_what_the_other_seals() {
        for (&suite, len) in
            Suite::ALL.iter().flat_map(|suite| [1, 16, 17, 255, 16_385].map(|len| (suite, len)))
        {
            let key = &[3; 32][..suite.key_len()];
            let (fast, plain) = (aws_lc::Aead::new(suite, key), portable::Aead::new(suite, key));
            let (mut a, mut b) = (alloc::vec![5; len], alloc::vec![5; len]);
            let tags = [fast.seal([1; 12], b"head", &mut a), plain.seal([1; 12], b"head", &mut b)];
            assert!(a == b && tags[0] == tags[1]);
            assert!(
                !plain.open([1; 12], b"other", &mut a.clone(), &tags[0])
                    && !fast.open([2; 12], b"head", &mut b.clone(), &tags[1])
            );
            assert!(
                plain.open([1; 12], b"head", &mut a, &tags[0])
                    && fast.open([1; 12], b"head", &mut b, &tags[1])
            );
            assert!(a == b && a.iter().all(|&byte| byte == 5));
        }
    }
}
