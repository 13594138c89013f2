//! Private retrieval's files and messages, each with one part changed. No other answer than the true one passes.

#![no_main]

use std::sync::LazyLock;

use tacita_core::Prg;
use tacita_pir::{Block, Draft, Query, Request, Shape, Table};

struct Honest {
    blocks: Vec<Block>,
    table: Table,
    /// The draft, the table's file, a query and its answer.
    bytes: [Vec<u8>; 4],
}

static HONEST: LazyLock<Honest> = LazyLock::new(|| {
    let shape = Shape::new(11, 1).unwrap();
    let (blocks, mut draft) = (Block::all(shape, &["a row"]).unwrap(), Draft::new(shape));
    draft.add(&blocks[0]).unwrap();
    let (part, (id, file)) = (draft.to_bytes(), draft.finish().unwrap());
    let table = Table::from_bytes(shape, &id, &file).unwrap();
    let (_, query) = ask(&table);
    let answer = Request::from_bytes(shape, &id, &query).unwrap().answer(&blocks).unwrap();
    Honest { blocks, table, bytes: [part, file, query, answer] }
});

fn ask(table: &Table) -> (Query, Vec<u8>) {
    Query::new(table, &[0], &mut Prg::new(&[0; 32])).unwrap()
}

libfuzzer_sys::fuzz_target!(|input: (u8, u32, bool, &[u8])| {
    let (target, offset, keeps_len, inserted) = input;
    let (Honest { blocks, table, bytes: all }, target) = (&*HONEST, usize::from(target % 4));
    let (mut bytes, shape) = (all[target].clone(), table.shape());
    let start = offset as usize % bytes.len();
    let end = if keeps_len { bytes.len().min(start + inserted.len()) } else { start + 1 };
    bytes.splice(start..end, inserted.iter().copied());
    match target {
        0 => _ = Draft::from_bytes(&bytes).and_then(Draft::finish),
        1 => {
            if let Ok(table) = Table::from_bytes(shape, &Table::id_of(&bytes), &bytes) {
                let _ = ask(&table).0.finish(&all[3]);
            }
        }
        2 => {
            _ = Request::from_bytes(shape, table.id(), &bytes)
                .and_then(|query| query.answer(blocks))
        }
        _ => {
            let _ = Request::from_bytes(shape, table.id(), &all[2]).unwrap().join(&[&bytes]);
            assert_eq!(ask(table).0.finish(&bytes).is_ok(), bytes == all[3]);
        }
    }
});
