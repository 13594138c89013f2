//! ML-KEM in its three sizes, from the `ml-kem` crate. Its keys are on the heap, with their matrices.

#![expect(deprecated, reason = "a key that came with a proof has no seed")]

use alloc::boxed::Box;
use alloc::vec::Vec;

use ml_kem::{Decapsulate, DecapsulationKey, EncapsulationKey, ExpandedKeyEncoding, KeyExport};
use ml_kem::{MlKem512, MlKem768, MlKem1024};
use tacita_core::Secret;

use crate::Kem;
use crate::suite::SharedSecret;

/// The crate has a type for each size, and we choose the size at run time. So each key is an enum of the three.
macro_rules! sizes {
    ($($size:ident for $kems:pat,)*) => {
        #[derive(Clone)]
        pub(crate) enum Public {
            $($size(Box<EncapsulationKey<$size>>),)*
        }

        pub(crate) enum Private {
            $($size(Box<DecapsulationKey<$size>>),)*
        }

        impl Public {
            #[inline(never)]
            pub(crate) fn new(kem: Kem, bytes: &[u8]) -> Option<Self> {
                Some(match kem {
                    $($kems => Self::$size(EncapsulationKey::new(bytes.try_into().ok()?).ok()?.into()),)*
                })
            }

            #[inline(never)]
            pub(crate) fn encapsulate(&self, coins: &[u8; 32]) -> (Vec<u8>, SharedSecret) {
                match self {
                    $(Self::$size(key) => {
                        let (ciphertext, secret) = key.encapsulate_deterministic(coins.into());
                        (ciphertext.to_vec(), Secret::new(secret.to_vec()))
                    })*
                }
            }
        }

        impl Private {
            #[inline(never)]
            pub(crate) fn from_seed(kem: Kem, seed: &[u8; 64]) -> Self {
                match kem {
                    $($kems => Self::$size(DecapsulationKey::from_seed((*seed).into()).into()),)*
                }
            }

            #[inline(never)]
            pub(crate) fn from_expanded(kem: Kem, bytes: &[u8]) -> Option<Self> {
                Some(match kem {
                    $($kems => Self::$size(DecapsulationKey::from_expanded(bytes.try_into().ok()?).ok()?.into()),)*
                })
            }

            #[inline(never)]
            pub(crate) fn to_expanded(&self) -> SharedSecret {
                match self {
                    $(Self::$size(key) => Secret::new(key.to_expanded_bytes().to_vec()),)*
                }
            }

            #[inline(never)]
            pub(crate) fn public(&self) -> Public {
                match self {
                    $(Self::$size(key) => Public::$size(key.encapsulation_key().clone().into()),)*
                }
            }

            /// The public key's encoding, with more after it.
            #[inline(never)]
            pub(crate) fn public_bytes(&self, more: &[u8]) -> Vec<u8> {
                match self {
                    $(Self::$size(key) => [&key.encapsulation_key().to_bytes(), more].concat(),)*
                }
            }

            #[inline(never)]
            pub(crate) fn decapsulate(&self, ciphertext: &[u8]) -> Option<SharedSecret> {
                match self {
                    $(Self::$size(key) => Some(Secret::new(key.decapsulate(ciphertext.try_into().ok()?).to_vec())),)*
                }
            }
        }
    };
}

sizes! {
    MlKem512 for Kem::MlKem512,
    MlKem768 for Kem::MlKem768 | Kem::MlKem768X25519,
    MlKem1024 for Kem::MlKem1024,
}

#[cfg(feature = "std")]
impl Private {
    /// The crate keeps a key's secrets in allocations of its own, so they cannot be kept out of swap.
    #[expect(
        clippy::unnecessary_wraps,
        clippy::unused_self,
        reason = "it is the twin of one that can"
    )]
    pub(crate) fn lock(&self) -> std::io::Result<bool> {
        Ok(false)
    }
}
