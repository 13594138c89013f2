//! A KEMTLS client with X-Wing.

#![no_std]
#![no_main]

use tacita_cortex_m4::{client, recorded, run, tape};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("KEMTLS client, X-Wing", 44_000, || {
        client::matching(
            kemtls_ss::Kem::MlKem768X25519,
            recorded!("x-wing.known"),
            tape!("x-wing"),
        )
        .unwrap();
    })
}
