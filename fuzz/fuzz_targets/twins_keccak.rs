//! Four Keccak states in vector lanes agree with the `keccak` crate.

#![no_main]

libfuzzer_sys::fuzz_target!(|states: [[u64; 4]; 25]| {
    #[cfg(target_arch = "x86_64")]
    tacita_kernels::keccak::compare_twins(&states);
});
