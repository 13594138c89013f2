//! From a file's bytes to its text, through gzip and UTF-16.

use std::io::{self, BufReader, Cursor, Read};

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

const BUFFER_LEN: usize = 1 << 16;

/// How files start that would otherwise be read as a list of nonsense.
const FOREIGN: [(&[u8], &str); 7] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet"),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (b"\xfd7zXZ\0", "compressed with xz"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\x1f\x8b\x08", "gzipped twice"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet"),
    (b"\xff\xfe\0\0", "in UTF-32"),
];

type Source = Box<dyn Read + Send>;
pub(super) type Text = BufReader<Source>;

pub(super) fn open(source: Source) -> Result<Text> {
    let (mut start, mut source) = peek(source)?;
    if start.starts_with(b"\x1f\x8b") {
        (start, source) = peek(Box::new(MultiGzDecoder::new(source)))?;
    }
    if let Some(format) = foreign_format(&start) {
        bail!("it is {format}: unpack or convert it to text, and pipe that to `-`");
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(unmarked_utf16(&start)).bom_override(true).utf8_passthru(true).strip_bom(true);
    Ok(BufReader::with_capacity(BUFFER_LEN, Box::new(decoder.build(source))))
}

/// The first bytes, and a reader that still has them.
pub(super) fn peek(mut source: Source) -> Result<(Vec<u8>, Source)> {
    let mut start = Vec::with_capacity(BUFFER_LEN);
    io::copy(&mut source.by_ref().take(BUFFER_LEN as u64), &mut start).context("cannot read it")?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(source))))
}

fn foreign_format(start: &[u8]) -> Option<&'static str> {
    let has =
        |offset: usize, magic: &[u8]| start.get(offset..).is_some_and(|s| s.starts_with(magic));
    if has(0, b"BZh") && has(4, b"1AY&SY") {
        Some("compressed with bzip2")
    } else if has(257, b"ustar\0") || has(257, b"ustar  \0") {
        Some("a tar archive")
    } else {
        FOREIGN.iter().find(|(magic, _)| has(0, magic)).map(|(_, format)| *format)
    }
}

/// Text in UTF-16 has zero bytes, in its line ends at least, and nearly all on one side.
fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    let units = start.as_chunks::<2>().0;
    let [first, second] = [0, 1].map(|side| units.iter().filter(|unit| unit[side] == 0).count());
    let is_clear = |zeros: usize, others: usize| zeros > 4 * others && zeros > units.len() / 16;
    (is_clear(second, first).then_some(UTF_16LE)).or(is_clear(first, second).then_some(UTF_16BE))
}
