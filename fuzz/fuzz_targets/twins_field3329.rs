//! Sums of products modulo 3329, on the kernel and on its twin.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: (usize, Vec<u16>)| {
    #[cfg(target_arch = "x86_64")]
    tacita_kernels::field3329::compare_twins(input.0, &input.1);
});
