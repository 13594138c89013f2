//! A KEMTLS client with ML-KEM-1024.

#![no_std]
#![no_main]

use tacita_cortex_m4::{client, recorded, run, tape};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("KEMTLS client, ML-KEM-1024", 44_000, || {
        client::matching(kemtls_ss::Kem::MlKem1024, recorded!("1024.known"), tape!("1024"))
            .unwrap();
    })
}
