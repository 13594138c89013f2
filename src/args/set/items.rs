//! The arguments that say how to read a file of items.

use std::path::PathBuf;

use tacita_set::Region;

#[derive(clap::Args)]
pub(crate) struct Items {
    /// A file with one item on each line, perhaps gzipped, or `-` for stdin
    #[arg(value_name = "ITEMS")]
    pub(crate) path: PathBuf,

    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(clap::Args, Default)]
pub(crate) struct Format {
    /// Read CSV with a header row, and take this column
    #[arg(long, value_name = "NAME")]
    pub(crate) column: Option<String>,

    /// Such as windows-1252 or utf-16le, or `raw` for bytes that are not text [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub(crate) encoding: Option<Encoding>,

    /// Each item ends in a zero byte and not a line end, and is taken just as it is
    #[arg(long, short = '0', conflicts_with = "column")]
    pub(crate) null: bool,

    /// Take items that look like rows of a table, or like digests, just as they are
    #[arg(long)]
    pub(crate) literal: bool,

    /// For a set of phone numbers, the country of those with no calling code, such as GB
    #[arg(long, value_name = "COUNTRY")]
    pub(crate) region: Option<Region>,
}

// Where a publisher's labels are.
#[derive(clap::Args)]
pub(crate) struct Labels {
    /// Give each item a label: the count of a DIGEST:count line, or else what follows its first tab [default: if the set has labels]
    #[arg(long)]
    pub(crate) labels: bool,

    /// Take each label from this column
    #[arg(long, value_name = "NAME", requires = "column")]
    pub(crate) label_column: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Raw,
    Text(&'static encoding_rs::Encoding),
}

fn encoding(name: &str) -> Result<Encoding, &'static str> {
    if name.eq_ignore_ascii_case("raw") {
        return Ok(Encoding::Raw);
    }
    (encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).map(Encoding::Text))
        .ok_or("give a name such as utf-8, utf-16le, windows-1252 or shift_jis, or `raw`")
}
