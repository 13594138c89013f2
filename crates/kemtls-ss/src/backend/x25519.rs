//! X25519, put off until its result is needed. With IFMA, all the products that are due then cost as much as one.

#[cfg(any(test, not(feature = "aws-lc")))]
use curve25519_dalek::MontgomeryPoint;
use tacita_core::Secret;

const BASE: [u8; 32] = curve25519_dalek::constants::X25519_BASEPOINT.0;

/// A scalar times a point. A point of small order gives zero.
///
/// It has flags where options would do, since the room in a `None` could carry old bytes of the stack to the heap.
#[derive(Clone)]
pub(crate) struct Product {
    scalar: Secret<[u8; 32]>,
    point: [u8; 32],
    value: Secret<[u8; 32]>,
    has_base: bool,
    is_due: bool,
}

impl Product {
    /// A key pair, whose value is its public point.
    pub(crate) fn with_base(scalar: &[u8; 32]) -> Self {
        let (scalar, value) = (Secret::new(*scalar), Secret::new([0; 32]));
        Self { scalar, point: BASE, value, has_base: true, is_due: true }
    }

    /// The same scalar times another point.
    pub(crate) fn with(&self, point: &[u8; 32]) -> Self {
        Self { point: *point, has_base: false, ..Self::with_base(&self.scalar) }
    }

    pub(crate) fn point(&self) -> &[u8; 32] {
        &self.point
    }

    /// Takes a value that is known from elsewhere.
    pub(crate) fn set_value(&mut self, value: &[u8; 32]) {
        (*self.value, self.is_due) = (*value, false);
    }

    pub(crate) fn value(&self) -> Secret<[u8; 32]> {
        if self.is_due {
            alone(&self.scalar, (!self.has_base).then_some(&self.point))
        } else {
            self.value.clone()
        }
    }
}

/// Gives each product its value, if that is quicker together than one by one.
pub(crate) fn work_out(products: &mut [&mut Product]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) =
        tacita_kernels::cpu::Ifma::detect().and(tacita_kernels::curve25519::ladders())
    {
        use alloc::vec::Vec;

        let mut due: Vec<_> = products.iter_mut().filter(|it| it.is_due).collect();
        if due.len() > 1 {
            let clamp = curve25519_dalek::scalar::clamp_integer;
            let scalars: Secret<Vec<_>> = due.iter().map(|it| clamp(*it.scalar)).collect();
            let points: Secret<Vec<_>> = due.iter().map(|it| *it.point()).collect();
            for (product, value) in due.iter_mut().zip(kernel.multiply(&scalars, &points).iter()) {
                product.set_value(value);
            }
        }
    }
    let _ = products;
}

/// The safe wrapper in `aws-lc-rs` refuses a point of small order, which X-Wing must take. The C function always writes
/// its result.
#[cfg(feature = "aws-lc")]
#[expect(unsafe_code, reason = "it calls C")]
fn alone(scalar: &[u8; 32], point: Option<&[u8; 32]>) -> Secret<[u8; 32]> {
    let mut value = Secret::new([0; 32]);
    // SAFETY: `CRYPTO_library_init` may be called at any time, and each pointer is to the 32 bytes that are expected.
    unsafe {
        aws_lc_sys::CRYPTO_library_init();
        if let Some(point) = point {
            aws_lc_sys::X25519(value.as_mut_ptr(), scalar.as_ptr(), point.as_ptr());
        } else {
            aws_lc_sys::X25519_public_from_private(value.as_mut_ptr(), scalar.as_ptr());
        }
    }
    value
}

#[cfg(not(feature = "aws-lc"))]
fn alone(scalar: &[u8; 32], point: Option<&[u8; 32]>) -> Secret<[u8; 32]> {
    let with_base = || Secret::new(MontgomeryPoint::mul_base_clamped(*scalar).0);
    point.map_or_else(with_base, |point| portable(scalar, point))
}

#[cfg(any(test, not(feature = "aws-lc")))]
fn portable(scalar: &[u8; 32], point: &[u8; 32]) -> Secret<[u8; 32]> {
    Secret::new(MontgomeryPoint(*point).mul_clamped(*scalar).0)
}

#[cfg(test)]
mod tests {
    use curve25519_dalek::constants::EIGHT_TORSION;
    use tacita_core::Prg;

    use super::*;

    #[test]
    fn every_path_gives_the_same_bytes() {
        #[cfg(target_arch = "x86_64")]
        let _ = tacita_kernels::detect_or_report!(Ifma);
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
            let key = Product::with_base(&scalar);
            assert_eq!(*key.value(), MontgomeryPoint::mul_base_clamped(scalar).0);
            for point in small.into_iter().chain(high.clone()).chain(random) {
                let mut batch = [key.with(&point), key.clone(), key.with(&BASE)];
                assert_eq!(*batch[0].value(), *portable(&scalar, &point));
                work_out(&mut batch.each_mut());
                let expected = [point, BASE, BASE].map(|point| *portable(&scalar, &point));
                assert_eq!(batch.map(|product| *product.value()), expected);
            }
            assert!(small.iter().all(|point| *key.with(point).value() == [0; 32]));
        }
    }
}
