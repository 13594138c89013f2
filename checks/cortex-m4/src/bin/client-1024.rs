//! A KEMTLS client with ML-KEM-1024.

#![no_std]
#![no_main]

use tacita_cortex_m4::{pinned, run};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("KEMTLS client, ML-KEM-1024", 44_000, || pinned!(kemtls_ss::Kem::MlKem1024, "1024"))
}
