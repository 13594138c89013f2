//! Proves an ML-KEM-512 key that exists already. The proof must equal the host's.

#![no_std]
#![no_main]

use tacita_cortex_m4::{recorded, run, stack, work};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("ML-KEM-512 key proof", 160 << 10, || {
        assert_eq!(work::prove_key().unwrap(), recorded!("key-proof-hash"));
        stack::assert_wiped();
    })
}
