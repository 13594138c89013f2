//! X25519, on AWS-LC or on its portable twin.

#[cfg(feature = "aws-lc")]
pub(super) use self::aws_lc::Key;
#[cfg(not(feature = "aws-lc"))]
pub(super) use self::portable::Key;

#[cfg(feature = "aws-lc")]
mod aws_lc {
    use aws_lc_rs::agreement::{self, PrivateKey, UnparsedPublicKey, X25519};
    use tacita_core::Secret;

    use super::portable;

    pub(in crate::keys) struct Key {
        fast: PrivateKey,
        twin: portable::Key,
    }

    impl Key {
        pub(in crate::keys) fn new(scalar: &[u8; 32]) -> Self {
            let fast = PrivateKey::from_private_key(&X25519, scalar)
                .unwrap_or_else(|_| unreachable!("any 32 bytes are a key"));
            Self { fast, twin: portable::Key::new(scalar) }
        }

        pub(in crate::keys) fn public_point(&self) -> [u8; 32] {
            let point = self.fast.compute_public_key().ok();
            let point = point.and_then(|point| point.as_ref().try_into().ok());
            point.unwrap_or_else(|| self.twin.public_point())
        }

        /// AWS-LC refuses a point of small order, which X-Wing must take. It does not say why it failed,
        /// so the twin answers then. Only the point decides that, and it is public.
        pub(in crate::keys) fn agree(&self, point: &[u8; 32]) -> Secret<[u8; 32]> {
            let copy = |product: &[u8]| product.try_into().map(Secret::new).or(Err(()));
            agreement::agree(&self.fast, UnparsedPublicKey::new(&X25519, point), (), copy)
                .unwrap_or_else(|()| self.twin.agree(point))
        }
    }
}

mod portable {
    use alloc::boxed::Box;

    use curve25519_dalek::MontgomeryPoint;
    use tacita_core::Secret;

    pub(in crate::keys) struct Key(Box<Secret<[u8; 32]>>);

    impl Key {
        pub(in crate::keys) fn new(scalar: &[u8; 32]) -> Self {
            Self(Box::new(Secret::new(*scalar)))
        }

        pub(in crate::keys) fn public_point(&self) -> [u8; 32] {
            MontgomeryPoint::mul_base_clamped(**self.0).0
        }

        pub(in crate::keys) fn agree(&self, point: &[u8; 32]) -> Secret<[u8; 32]> {
            Secret::new(MontgomeryPoint(*point).mul_clamped(**self.0).0)
        }
    }
}

#[cfg(all(test, feature = "aws-lc"))]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;
    use tacita_core::Prg;

    use super::{aws_lc, portable};

    #[test]
    fn both_backends_give_the_same_bytes() {
        let mut prg = Prg::new(&[0; 32]);
        let small = EIGHT_TORSION.map(|point| point.to_montgomery().0);
        // From p - 1 up to 2^255 - 1, and then the same with the bit that is ignored.
        let high = (0xec..=0xff).flat_map(|first| {
            [0x7f, 0xff].map(|last| {
                let mut point = [0xff; 32];
                (point[0], point[31]) = (first, last);
                point
            })
        });
        let random = [(); 16].map(|()| prg.bytes());
        for scalar in [[0; 32], [0xff; 32], prg.bytes(), prg.bytes()] {
            let (fast, plain) = (aws_lc::Key::new(&scalar), portable::Key::new(&scalar));
            assert_eq!(fast.public_point(), plain.public_point());
            for point in small.into_iter().chain(high.clone()).chain(random) {
                assert_eq!(*fast.agree(&point), *plain.agree(&point));
            }
            assert!(small.iter().all(|point| *fast.agree(point) == [0; 32]));
        }
    }
}
