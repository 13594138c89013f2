//! Items and labels that wait until the longest label is known.
//!
//! They are secret, so their file has no name, and is encrypted under a key that never leaves memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use tacita_core::codec::{Reader, Writer};
use tacita_core::rand_core::Rng;
use tacita_core::{Buffer, Prg, Secret};
use tacita_system::files::{cannot_read, cannot_write};

use super::encode::Batch;
use crate::error::Result;
use crate::system;

/// Batches come out in the order in which they went in, once all have.
pub(super) struct Spool {
    directory: PathBuf,
    file: File,
    /// One key stream, for writing and for reading.
    streams: [Prg; 2],
    /// The bytes of each batch that is waiting.
    lens: VecDeque<usize>,
    is_rewound: bool,
}

impl Spool {
    pub(super) fn new(directory: &Path) -> Result<Self> {
        let key = Secret::new(system::rng()?.bytes());
        Ok(Self {
            file: tempfile::tempfile_in(directory).map_err(cannot_write(directory))?,
            directory: directory.into(),
            streams: [Prg::new(&key), Prg::new(&key)],
            lens: VecDeque::new(),
            is_rewound: false,
        })
    }

    pub(super) fn push(&mut self, batch: &Batch) -> Result<()> {
        let fields = batch.items.iter().zip(&batch.labels).flat_map(<[_; 2]>::from);
        let mut writer = Writer::with_capacity(fields.clone().map(|field| 4 + field.len()).sum());
        fields.for_each(|field| _ = writer.string(field));
        let mut bytes = Buffer::from(writer.finish());
        apply(&mut self.streams[0], &mut bytes);
        self.lens.push_back(bytes.len());
        Ok(self.file.write_all(&bytes).map_err(cannot_write(&self.directory))?)
    }

    /// It is empty at the end.
    pub(super) fn pop(&mut self) -> Result<Batch> {
        if !std::mem::replace(&mut self.is_rewound, true) {
            self.file.rewind()?;
        }
        let mut bytes = Buffer::zeros(self.lens.pop_front().unwrap_or(0));
        self.file.read_exact(&mut bytes).map_err(cannot_read(&self.directory))?;
        apply(&mut self.streams[1], &mut bytes);
        Reader::exact(&bytes, |reader| {
            let mut batch = Batch::default();
            while !reader.is_empty() {
                batch.items.push(Secret::new(reader.string()?.into()));
                batch.labels.push(Secret::new(reader.string()?.into()));
            }
            Ok(batch)
        })
    }
}

fn apply(stream: &mut Prg, bytes: &mut [u8]) {
    let mut pad = Buffer::zeros(bytes.len());
    stream.fill_bytes(&mut pad);
    bytes.iter_mut().zip(pad.iter()).for_each(|(byte, pad)| *byte ^= pad);
}
