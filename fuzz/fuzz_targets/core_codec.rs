//! Whatever the reader accepts, the writer gives back.

#![no_main]

use tacita_core::codec::{DecodeError, Header, Reader, Writer};

const HEADER: Header = Header { kind: 1, version: 1 };

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let rewritten = Reader::exact(bytes, |r| {
        r.header(HEADER)?;
        let (name, count) = (r.string()?, r.count(100)?);
        let entries = r.arrays::<3>(count)?.as_flattened();
        Ok::<_, DecodeError>(Writer::new(HEADER).string(name).count(count).bytes(entries).finish())
    });
    assert!(rewritten.ok().is_none_or(|rewritten| rewritten == bytes));
    assert!(tacita_core::text::decode(bytes).len() <= 3 * bytes.len());
});
