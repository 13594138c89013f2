//! The kernels of private retrieval against their twins.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<i16>, Vec<i64>)| {
    let (is_tall, cells, entries) = input;
    tacita_pir::compare_twins(if is_tall { 4096 } else { 2048 }, &cells, &entries);
});
