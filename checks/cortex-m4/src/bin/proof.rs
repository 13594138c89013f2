//! Makes an ML-KEM-512 key with its proof, which must equal the host's.

#![no_std]
#![no_main]

use tacita_cortex_m4::{recorded, run, stack, work};

#[cortex_m_rt::entry]
fn main() -> ! {
    run!("ML-KEM-512 proof", 80 << 10, || {
        assert_eq!(work::prove().unwrap(), recorded!("proof-hash"));
        stack::assert_wiped();
    })
}
