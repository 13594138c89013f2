//! What a tunnel's server reads beside KEMTLS: a balancer's header, another replica's keys, and patterns for names.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for start in [&b""[..], b"PROXY ", b"\r\n\r\n\0\r\nQUIT\n"] {
        tacita_tunnel::fuzz(&[start, bytes].concat());
    }
    kemtls_ss::fuzzing::fleet(bytes);
    drop(String::from_utf8_lossy(bytes).parse::<kemtls_ss::NamePattern>());
});
