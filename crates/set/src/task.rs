//! What a progress bar is for.

/// Work that may take long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// A client downloads one of the set's files. Its steps are bytes.
    Download,
    /// A client checks one of the set's files. Its steps are bytes.
    Check,
    /// A client asks the query server. Its steps are items, and then rows.
    Ask,
    /// A publisher reads its texts, to find their longest label. Its steps are texts.
    Read,
    /// A publisher turns items into tags. Its steps are items.
    Encode,
    /// A publisher writes a segment. Its steps are tags.
    Write,
    /// A publisher prepares a table. Its steps are blocks.
    Prepare,
    /// A table is compared with its segment. Its steps are blocks.
    Audit,
}
