//! One direction's key and sequence number, on AWS-LC or on its portable twin.

use alloc::boxed::Box;
use alloc::vec::Vec;

use tacita_core::{Buffer, ct};

#[cfg(feature = "aws-lc")]
use self::aws_lc::Aead;
#[cfg(not(feature = "aws-lc"))]
use self::portable::Aead;
use super::{HEADER_LEN, TAG_LEN};
use crate::key_schedule::TrafficSecret;

pub(super) struct Cipher {
    /// What the key came from, and the next one will.
    pub(super) traffic: TrafficSecret,
    aead: Box<Aead>,
    iv: Buffer,
    pub(super) sequence: u64,
}

impl Cipher {
    #[inline(never)]
    pub(super) fn new(traffic: TrafficSecret) -> Self {
        let (key, iv) = traffic.key_and_iv();
        Self { aead: Box::new(Aead::new(traffic.suite, &key)), traffic, iv, sequence: 0 }
    }

    /// Appends the ciphertext of `data` and `trailer`, and then the tag. `out` has room for them.
    pub(super) fn seal(
        &mut self,
        header: [u8; HEADER_LEN],
        data: &[u8],
        trailer: &[u8],
        out: &mut Vec<u8>,
    ) {
        self.aead.seal(self.nonce(), &header, [data, trailer], out);
        self.sequence += 1;
    }

    /// Decrypts into `text`, from a `source` of its length or else in place. A failure spoils the text, and
    /// keeps the sequence number.
    pub(super) fn open(
        &mut self,
        header: [u8; HEADER_LEN],
        source: Option<&[u8]>,
        text: &mut [u8],
        tag: &[u8; TAG_LEN],
    ) -> bool {
        // The peer learns the verdict from whether the connection goes on.
        let opened = ct::declassified(self.aead.open(self.nonce(), &header, source, text, tag));
        self.sequence += u64::from(opened);
        opened
    }

    /// The exclusive or of the IV and the sequence number (RFC 8446, Section 5.3).
    fn nonce(&self) -> [u8; 12] {
        let mut nonce = [0; 12];
        nonce[4..].copy_from_slice(&self.sequence.to_be_bytes());
        nonce.iter_mut().zip(self.iv.iter()).for_each(|(byte, iv)| *byte ^= iv);
        nonce
    }
}

#[cfg(feature = "aws-lc")]
mod aws_lc {
    use alloc::vec::Vec;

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

        pub(super) fn seal(
            &self,
            nonce: [u8; 12],
            header: &[u8],
            [data, trailer]: [&[u8]; 2],
            out: &mut Vec<u8>,
        ) {
            let (nonce, header) = (Nonce::assume_unique_for_key(nonce), Aad::from(header));
            self.0
                .seal_out_of_place_append(nonce, header, data, trailer, out)
                .unwrap_or_else(|_| unreachable!("a record is never too long to seal"));
        }

        pub(super) fn open(
            &self,
            nonce: [u8; 12],
            header: &[u8],
            source: Option<&[u8]>,
            text: &mut [u8],
            tag: &[u8; 16],
        ) -> bool {
            let (nonce, header) = (Nonce::assume_unique_for_key(nonce), Aad::from(header));
            match source {
                Some(source) => {
                    self.0.open_separate_gather(nonce, header, source, tag, text).is_ok()
                }
                None => self.0.open_in_place_separate_tag(nonce, header, tag, text).is_ok(),
            }
        }
    }
}

#[cfg(any(test, not(feature = "aws-lc")))]
mod portable {
    use alloc::vec::Vec;

    use aes_gcm::aead::consts::{U12, U16};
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

        pub(super) fn seal(
            &self,
            nonce: [u8; 12],
            header: &[u8],
            [data, trailer]: [&[u8]; 2],
            out: &mut Vec<u8>,
        ) {
            let start = out.len();
            out.extend_from_slice(data);
            out.extend_from_slice(trailer);
            let (nonce, text) = (&nonce.into(), out.split_at_mut(start).1.into());
            let tag = match self {
                Self::Aes128(aead) => aead.encrypt_inout_detached(nonce, header, text),
                Self::Aes256(aead) => aead.encrypt_inout_detached(nonce, header, text),
                Self::ChaCha(aead) => aead.encrypt_inout_detached(nonce, header, text),
            };
            out.extend(tag.unwrap_or_else(|_| unreachable!("a record is never too long to seal")));
        }

        pub(super) fn open(
            &self,
            nonce: [u8; 12],
            header: &[u8],
            source: Option<&[u8]>,
            text: &mut [u8],
            tag: &[u8; 16],
        ) -> bool {
            if let Some(source) = source {
                text.copy_from_slice(source);
            }
            match self {
                Self::Aes128(aead) => check_tag_and_decrypt(aead, nonce, header, text, tag),
                Self::Aes256(aead) => check_tag_and_decrypt(aead, nonce, header, text, tag),
                Self::ChaCha(aead) => check_tag_and_decrypt(aead, nonce, header, text, tag),
            }
        }
    }

    /// The library branches on its verdict. That must stay here, where the constant-time check expects it.
    #[inline(never)]
    fn check_tag_and_decrypt(
        aead: &impl AeadInOut<NonceSize = U12, TagSize = U16>,
        nonce: [u8; 12],
        header: &[u8],
        text: &mut [u8],
        tag: &[u8; 16],
    ) -> bool {
        aead.decrypt_inout_detached(&nonce.into(), header, text.into(), tag.into()).is_ok()
    }
}

#[cfg(all(test, feature = "aws-lc"))]
mod tests {
    use alloc::vec;
    use alloc::vec::Vec;

    use super::{aws_lc, portable};
    use crate::Suite;

    #[test]
    fn each_backend_opens_what_the_other_seals() {
        let lens =
            (0..=112).chain([255, 384, 16_384]).flat_map(|len| [1, 2, 100].map(|more| (len, more)));
        for (&suite, (len, more)) in
            Suite::ALL.iter().flat_map(|suite| lens.clone().map(move |lens| (suite, lens)))
        {
            let key = &[3; 32][..suite.key_len()];
            let (fast, plain) = (aws_lc::Aead::new(suite, key), portable::Aead::new(suite, key));
            let whole: Vec<u8> = (0..251).cycle().take(len + more).collect();
            let (parts, mut a, mut b) = (whole.split_at(len).into(), vec![9], vec![9]);
            fast.seal([1; 12], b"head", parts, &mut a);
            plain.seal([1; 12], b"head", parts, &mut b);
            assert!(a == b && a[0] == 9);

            let (sealed, tag) = a[1..].split_last_chunk().unwrap();
            for (source, start) in [(None, sealed.to_vec()), (Some(sealed), vec![0; sealed.len()])]
            {
                let open = |nonce, header: &[u8]| {
                    let (mut a, mut b) = (start.clone(), start.clone());
                    [
                        fast.open(nonce, header, source, &mut a, tag).then_some(a),
                        plain.open(nonce, header, source, &mut b, tag).then_some(b),
                    ]
                };
                assert_eq!(open([1; 12], b"head"), [Some(whole.clone()), Some(whole.clone())]);
                assert_eq!(open([2; 12], b"head"), [None, None]);
                assert_eq!(open([1; 12], b"other"), [None, None]);
            }
        }
    }
}
