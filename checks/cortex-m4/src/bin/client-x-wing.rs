//! A KEMTLS client with X-Wing.

#![no_std]
#![no_main]

use tacita_cortex_m4::{pinned, run};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("KEMTLS client, X-Wing", 44_000, || pinned!(kemtls_ss::Kem::MlKem768X25519, "x-wing"))
}
