//! One column of a CSV file.

use anyhow::{Result, bail, ensure};
use tacita_core::Secret;

use super::lines::Lines;
use super::row::{DELIMITERS, Fields, Row};
use super::{Bytes, text};

/// How many rows that are not blank may stand above the header.
const MAX_TITLE_ROWS: usize = 100;

pub(super) struct Column {
    name: String,
    /// That of a second column, which has the labels.
    pub(super) label_name: Option<String>,
    literal: bool,
    row: Row,
    /// One for each delimiter. Once the header is found, its own is the first.
    fields: [Fields; DELIMITERS.len()],
    header: Option<Header>,
    /// The line on which the last row starts.
    pub(super) line: u64,
}

struct Header {
    row: Bytes,
    index: usize,
    /// The columns that have the name of the labels'.
    labels: Vec<usize>,
    width: usize,
    /// How many of its fields are not blank.
    names: usize,
    /// How many fields reach to the last of those.
    named_width: usize,
    /// How many rows that are not blank have followed it.
    rows: usize,
}

impl Column {
    pub(super) fn new(name: &str, literal: bool) -> Self {
        let fields = DELIMITERS.map(Fields::new);
        Self {
            name: name.into(),
            label_name: None,
            literal,
            row: Row::new(),
            fields,
            header: None,
            line: 0,
        }
    }

    /// The field of the next row, which is empty if the row is blank.
    pub(super) fn next(&mut self, lines: &mut Lines) -> Result<Option<&[u8]>> {
        let header = self.header.take().map_or_else(|| self.find_header(lines), Ok)?;
        self.line = lines.number + 1;
        if !self.row.read(lines, &[self.fields[0].delimiter])? {
            self.header = Some(header);
            return Ok(None);
        }
        // What was taken for the header may prove to be a title that has the name in it.
        let may_yield = header.names == 1 && header.rows == 0;
        if (may_yield || (!self.literal && header.rows < MAX_TITLE_ROWS))
            && let Some(fuller) = self.as_header(header.names + 1)?
        {
            ensure!(
                may_yield,
                "it names the column {:?} again: delete the titles above it, or give --literal if it is data",
                self.name
            );
            self.header = Some(fuller);
            return Ok(Some(&[]));
        }
        let Header { row: header, index, labels, width, named_width, rows, .. } =
            self.header.insert(header);
        let (row, fields) = (self.row.as_bytes(), &mut self.fields[0]);
        fields.split(row)?;
        if fields.is_blank_from(0) {
            return Ok(Some(&[]));
        }
        *rows = rows.saturating_add(1);
        ensure!(
            self.literal || *width == 1 || row != **header,
            "it repeats the header: delete it, or give --literal if it is data"
        );
        // A field too many or too few shifts the column, so that another's text would be the item.
        let field = fields.iter().nth(*index).filter(|_| fields.is_blank_from(*width));
        let Some(field) = field else {
            bail!(
                "it has {} fields, but the header has {width}: is a quote missing?",
                fields.len()
            );
        };
        ensure!(
            self.literal
                || *index == 0 && labels.iter().all(|&at| at <= 1)
                || fields.len() >= *named_width,
            "it has {} fields, but the header has {width}: give --literal if only the last are missing",
            fields.len()
        );
        // Two stray quotes make one valid row of all the rows between them.
        let is_row = |line| memchr::memchr_iter(fields.delimiter, line).count() + 1 >= *width;
        let mut parts = row.split_inclusive(|&byte| byte == b'\n');
        let spans = row[..row.len() - 1].contains(&b'\n');
        ensure!(
            self.literal || !spans || !(field.contains(&b'\n') || parts.all(is_row)),
            "a quote joins several lines into this row: give --literal if that is meant"
        );
        Ok(Some(field))
    }

    /// That of the row whose field [`next`](Self::next) has just given, if a column has the labels.
    pub(super) fn label(&self) -> Result<Option<&[u8]>> {
        let (Some(name), Some(header)) = (&self.label_name, &self.header) else { return Ok(None) };
        match *header.labels {
            [at] => {
                let label = self.fields[0].iter().nth(at).unwrap_or_default();
                Ok(Some(if self.literal { label } else { label.trim_ascii() }))
            }
            [] => bail!("the header above it names no column {name:?}"),
            _ => bail!("the header above it names more than one column {name:?}"),
        }
    }

    /// The header is the first row that names the column. It is never quoted back: in a file that has
    /// none, it would be an item.
    fn find_header(&mut self, lines: &mut Lines) -> Result<Header> {
        let (mut above, mut titles, mut first_fault) = (Bytes::default(), 0, None);
        self.line = lines.number + 1;
        while titles <= MAX_TITLE_ROWS && self.row.read(lines, &DELIMITERS)? {
            if let Some(header) = self.as_header(1)? {
                ensure!(
                    !self.looks_like_data(&above, &header),
                    "it names the column {:?}, but the row above looks like data: if that is a title, \
                     put an empty line after it",
                    self.name
                );
                return Ok(header);
            }
            let row = self.row.as_bytes();
            if first_fault.is_none() {
                let splits = self.fields.each_mut().map(|fields| fields.split(row));
                let split = if splits.iter().any(Result::is_ok) {
                    Ok(())
                } else {
                    splits.into_iter().collect()
                };
                first_fault =
                    text::ensure_text(row).and(split).err().map(|fault| (self.line, fault));
            }
            titles += usize::from(!row.trim_ascii().is_empty());
            (above, self.line) = (Secret::new(row.into()), lines.number + 1);
        }
        self.line = first_fault.as_ref().map_or(1, |(line, _)| *line);
        match first_fault {
            Some((_, fault)) => Err(fault),
            None if titles == 0 => bail!(super::NO_ITEMS),
            None => bail!("its start names no column {:?}: is it CSV with a header?", self.name),
        }
    }

    /// The last row as a header of so many names or more, under the first delimiter that makes it one.
    fn as_header(&mut self, least_names: usize) -> Result<Option<Header>> {
        let row = self.row.as_bytes();
        let names = |fields: &mut Fields| {
            fields.split(row).is_ok()
                && fields.filled().count() >= least_names
                && !fields.named(&self.name).is_empty()
        };
        let Some(found) = self.fields.iter_mut().position(names) else { return Ok(None) };
        self.fields.swap(0, found);
        let fields = &self.fields[0];
        let [index] = *fields.named(&self.name) else {
            bail!("it names more than one column {:?}", self.name);
        };
        Ok(Some(Header {
            row: Secret::new(row.into()),
            index,
            labels: self.label_name.iter().flat_map(|name| fields.named(name)).collect(),
            width: fields.len(),
            names: fields.filled().count(),
            named_width: fields.filled().last().map_or(0, |(at, _)| at + 1),
            rows: 0,
        }))
    }

    /// In a file without a header, an item that happens to be the name must not hide the rows above it.
    fn looks_like_data(&mut self, row: &[u8], header: &Header) -> bool {
        let fields = &mut self.fields[0];
        if row.starts_with(b"sep=") || fields.split(row).is_err() || fields.len() != header.width {
            return false;
        }
        match header.width {
            1 => fields.filled().any(|(_, field)| !field.contains(&b' ')),
            width => fields.filled().count() == width,
        }
    }
}
