//! X25519 on AWS-LC, which picks its own code for the CPU at run time.

use tacita_core::Secret;

/// X25519 as in RFC 7748, with no check on the result.
///
/// The C function always writes the result, and returns whether it is non-zero. The safe wrapper in
/// `aws-lc-rs` branches on that, which here would be a branch on the sender's set.
pub(crate) fn x25519(scalar: &[u8; 32], point: &[u8; 32]) -> Secret<[u8; 32]> {
    let mut product = Secret::new([0; 32]);
    // SAFETY: `CRYPTO_library_init` may be called at any time, and each pointer is to the 32 bytes
    // that `X25519` expects.
    unsafe {
        aws_lc_sys::CRYPTO_library_init();
        aws_lc_sys::X25519(product.as_mut_ptr(), scalar.as_ptr(), point.as_ptr());
    }
    product
}
