//! BLS12-381 in vector lanes agrees with blst, and both with the portable backend.

#![no_main]

type Quad = [[u8; 48]; 4];

libfuzzer_sys::fuzz_target!(|input: (u8, [Quad; 2], Option<[u8; 48]>)| {
    let (choice, elements, other) = input;
    ovuf::fuzzing::field(&elements);
    // Whole products are a thousand times slower.
    if choice < 6 {
        let scalars = elements.as_flattened().as_flattened().as_chunks().0;
        ovuf::fuzzing::points(&scalars[..choice.into()], other.as_slice());
    }
});
