//! One table of two blocks, which all tests share.

use std::sync::LazyLock;

use tacita_core::Prg;
use tacita_pir::{Block, Draft, Request, Shape, Table};

pub(crate) struct Published {
    pub(crate) rows: Vec<Vec<u8>>,
    pub(crate) blocks: Vec<Block>,
    /// Of one block each.
    pub(crate) drafts: Vec<Draft>,
    pub(crate) file: Vec<u8>,
    pub(crate) table: Table,
}

pub(crate) static PUBLISHED: LazyLock<Published> = LazyLock::new(|| {
    let (shape, prg) = (Shape::new(11, 2).unwrap(), &mut rng(0));
    let mut rows: Vec<Vec<u8>> =
        (0..2048).map(|row| prg.bytes::<64>()[..row % 65].into()).collect();
    (rows[1], rows[2]) = ([0x80, 0].repeat(4096), [0x7f, 0xff].repeat(4096));
    (rows[3], rows[2047]) = (vec![0xff; 4097], prg.bytes::<8192>().into());

    let blocks = Block::all(shape, &rows).unwrap();
    let draft = |block| {
        let mut draft = Draft::new(shape);
        draft.add(block).unwrap();
        draft
    };
    let drafts: Vec<_> = blocks.iter().map(draft).collect();
    let mut whole = Draft::from_bytes(&drafts[1].to_bytes()).unwrap();
    whole.join(drafts[0].clone()).unwrap();
    let (id, file) = whole.finish().unwrap();
    let table = Table::from_bytes(shape, &id, &file).unwrap();
    Published { rows, blocks, drafts, file, table }
});

pub(crate) fn rng(seed: u8) -> Prg {
    Prg::new(&[seed; 32])
}

pub(crate) fn request(table: &Table, message: &[u8]) -> Request {
    Request::from_bytes(table.shape(), table.id(), message).unwrap()
}

pub(crate) fn answer(table: &Table, message: &[u8]) -> Vec<u8> {
    request(table, message).answer(&PUBLISHED.blocks).unwrap()
}
