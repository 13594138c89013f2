//! One column of a CSV file.

use std::io::{BufRead, BufReader, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use csv_core::{ReadRecordResult, ReaderBuilder};
use tacita_core::Secret;

use super::text::{self, Text};
use super::{Bytes, MAX_LINE_LEN};

const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_COLUMNS: usize = 1 << 16;

pub(super) struct Column {
    rows: Rows,
    index: usize,
    width: usize,
    /// The line of the first row with a line end in it. Two stray quotes make one of all between them.
    pub(super) first_long_row: Option<u64>,
}

struct Rows {
    text: Text,
    parser: csv_core::Reader,
    /// The last row's fields, back to back, and where each ends.
    bytes: Bytes,
    ends: Vec<usize>,
    len: usize,
}

impl Column {
    /// The delimiter is the one under which the header has a column of this name.
    pub(super) fn new(text: Text, name: &str) -> Result<Self> {
        let (start, text) = text::peek(Box::new(text))?;
        let has_column = |&delimiter: &u8| {
            let mut rows = Rows::new(Cursor::new(start.clone()), delimiter);
            rows.advance_to_header().is_ok() && !rows.columns_named(name).is_empty()
        };
        let delimiter = DELIMITERS.into_iter().find(has_column).unwrap_or(b',');

        let mut rows = Rows::new(text, delimiter);
        rows.advance_to_header()?;
        // The header is not quoted back: in a file that has none, it would be an item.
        match *rows.columns_named(name) {
            [index] => Ok(Self { index, width: rows.len, rows, first_long_row: None }),
            [] => bail!("its first row names no column {name:?}: is it CSV with a header?"),
            _ => bail!("its first row names more than one column {name:?}"),
        }
    }

    /// The next row's field, after its line number.
    pub(super) fn next(&mut self) -> (u64, Result<Option<&[u8]>>) {
        let line = self.rows.skip_line_ends();
        (line, self.field(line))
    }

    fn field(&mut self, line: u64) -> Result<Option<&[u8]>> {
        if !self.rows.advance()? {
            return Ok(None);
        }
        let (rows, width) = (&self.rows, self.width);
        if rows.fields().flatten().any(|byte| matches!(byte, b'\r' | b'\n')) {
            self.first_long_row.get_or_insert(line);
        }
        if rows.is_blank_from(0) {
            return Ok(Some(&[]));
        }
        // A field too many or too few shifts the column, so that another's text would be the item.
        ensure!(
            rows.is_blank_from(width) && self.index < rows.len,
            "it has {} fields, but the header has {width}: is a quote missing?",
            rows.len
        );
        Ok(rows.fields().nth(self.index))
    }
}

impl Rows {
    fn new(text: impl Read + Send + 'static, delimiter: u8) -> Self {
        Self {
            // With a last line end, only an open quote can leave a row unfinished.
            text: BufReader::new(Box::new(text.chain(&b"\n"[..]))),
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            bytes: Secret::new(vec![0; MAX_LINE_LEN + 1]),
            ends: vec![0; MAX_COLUMNS],
            len: 0,
        }
    }

    /// Passes blank rows, and the `sep=` line that spreadsheets write.
    fn advance_to_header(&mut self) -> Result<()> {
        let is_hint = |rows: &Self| rows.fields().next().is_some_and(|f| f.starts_with(b"sep="));
        while self.advance()? && (self.is_blank_from(0) || is_hint(self)) {}
        Ok(())
    }

    /// Returns the number of the line on which the next row starts.
    fn skip_line_ends(&mut self) -> u64 {
        while let Ok(&[end @ (b'\r' | b'\n'), ..]) = self.text.fill_buf() {
            self.parser.set_line(self.parser.line() + u64::from(end == b'\n'));
            self.text.consume(1);
        }
        self.parser.line()
    }

    fn advance(&mut self) -> Result<bool> {
        let mut written = 0;
        self.len = 0;
        loop {
            let input = self.text.fill_buf().context("cannot read it")?;
            if input.is_empty() {
                ensure!(written == 0, "a quote is never closed");
                return Ok(false);
            }
            let (result, read, bytes, ends) = self.parser.read_record(
                input,
                &mut self.bytes[written..],
                &mut self.ends[self.len..],
            );
            self.text.consume(read);
            (written, self.len) = (written + bytes, self.len + ends);
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::Record | ReadRecordResult::End => return Ok(true),
                ReadRecordResult::OutputFull => {
                    bail!("it is over the limit of 1 MiB: is a quote open?")
                }
                ReadRecordResult::OutputEndsFull => bail!("it has over {MAX_COLUMNS} fields"),
            }
        }
    }

    fn fields(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        self.ends[..self.len]
            .iter()
            .map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }

    fn is_blank_from(&self, column: usize) -> bool {
        self.fields().skip(column).all(|field| field.trim_ascii().is_empty())
    }

    /// Those of exactly this name or, if there are none, of this name in another case or with spaces.
    fn columns_named(&self, name: &str) -> Vec<usize> {
        let matching = |same: &dyn Fn(&[u8]) -> bool| -> Vec<_> {
            self.fields()
                .enumerate()
                .filter(|(_, field)| same(field))
                .map(|(index, _)| index)
                .collect()
        };
        let exact = matching(&|field| field == name.as_bytes());
        let fold = |text: &[u8]| super::to_text(text).trim().to_lowercase();
        if exact.is_empty() {
            matching(&|field| fold(field) == fold(name.as_bytes()))
        } else {
            exact
        }
    }
}
