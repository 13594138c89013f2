//! From a file's bytes to its text, through gzip and a decoder.

use std::io::{self, BufReader, Cursor, Read};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::args::set::{Encoding, Format};

const BUFFER_LEN: usize = 1 << 16;
const GZIP: &[u8] = b"\x1f\x8b";

type Source = Box<dyn Read + Send>;
pub(super) type Text = BufReader<Source>;

pub(super) fn open(mut source: Source, format: &Format) -> Result<Text> {
    let mut start = Vec::new();
    io::copy(&mut source.by_ref().take(GZIP.len() as u64), &mut start).context("cannot read it")?;
    let is_gzip = start == GZIP;
    source = Box::new(Cursor::new(start).chain(source));
    if is_gzip {
        source = Box::new(MultiGzDecoder::new(source));
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.bom_override(true).utf8_passthru(true).strip_bom(true);
    source = match format.encoding {
        Some(Encoding::Text(encoding)) => Box::new(decoder.encoding(Some(encoding)).build(source)),
        None if !format.null => Box::new(decoder.build(source)),
        None | Some(Encoding::Raw) => source,
    };
    Ok(BufReader::with_capacity(BUFFER_LEN, source))
}

/// A decoder, ours or an earlier one, leaves U+FFFD where it has lost a character.
pub(super) fn ensure_text(bytes: &[u8]) -> Result<()> {
    ensure!(
        str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0') && !text.contains('\u{fffd}')),
        "it is not text in UTF-8, or in the encoding named: give --encoding, such as windows-1252, \
         utf-16le, or raw for any bytes. An archive or a spreadsheet must be turned into text first"
    );
    Ok(())
}
