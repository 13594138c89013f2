//! Honest parties get the right rows, and mistakes get errors.

use tacita_pir::{Audit, Block, Cells, Draft, Error, Query, Shape};

use crate::common::{PUBLISHED, answer, request, rng};

#[test]
fn every_batch_gives_its_rows() {
    let (table, rng) = (&PUBLISHED.table, &mut rng(1));
    let shape = table.shape();
    assert_eq!((PUBLISHED.file.len(), shape.max_batch()), (shape.table_len(), 16));
    let full: Vec<_> = (0..16).map(|n| n * 131).collect();
    for rows in [&[0][..], &[2047], &[1, 2, 3], &[9, 9, 2047, 64], &full] {
        let (query, message) = Query::new(table, rows, rng).unwrap();
        let answer = answer(table, &message);
        assert_eq!(
            (message.len(), answer.len()),
            (shape.query_len(rows.len()), query.answer_len())
        );
        let found = query.finish(&answer).unwrap();
        assert_eq!(found.len(), rows.len());
        for (found, &row) in found.iter().zip(rows) {
            let mut padded = PUBLISHED.rows[row].clone();
            padded.resize(shape.row_len(), 0);
            assert_eq!(**found, padded, "row {row}");
        }
    }
}

#[test]
fn machines_with_some_blocks_each_give_the_same_answer() {
    let (table, blocks) = (&PUBLISHED.table, &PUBLISHED.blocks);
    let (_, message) = Query::new(table, &[5, 2047], &mut rng(2)).unwrap();
    let request = request(table, &message);
    let parts = [&blocks[..1], &[], &blocks[1..]].map(|blocks| request.answer(blocks).unwrap());
    assert_eq!(request.join(&parts).unwrap(), answer(table, &message));
    assert!(request.join(&parts[..2]).is_err() && request.join(&[&parts[0][..999]]).is_err());
}

#[test]
fn an_honest_table_passes_its_audit_once_every_block_is_in() {
    let audit = |blocks: &[Block]| {
        let mut audit = Audit::new(&PUBLISHED.table, &mut rng(3));
        blocks.iter().rev().try_for_each(|block| audit.add(block)).and_then(|()| audit.finish())
    };
    assert_eq!(audit(&PUBLISHED.blocks), Ok(()));
    assert_eq!(audit(&PUBLISHED.blocks[..1]), Err(Error::MissingBlock(1)));
}

#[test]
fn what_does_not_fit_is_refused() {
    let (table, rng) = (&PUBLISHED.table, &mut rng(4));
    for (row_bits, blocks) in [(10, 1), (18, 1), (11, 0), (11, 257)] {
        assert_eq!(Shape::new(row_bits, blocks), Err(Error::BadShape));
    }
    let largest = Shape::new(17, 256).unwrap();
    assert!(largest.max_batch() == 1 && largest.query_len(1) <= Shape::MAX_QUERY_LEN);
    for (rows, error) in
        [(&[][..], Error::BadBatch), (&[0; 17], Error::BadBatch), (&[2048], Error::BadRow)]
    {
        assert_eq!(Query::new(table, rows, rng).unwrap_err(), error);
    }
    let mut cells = Cells::new(table.shape(), 1).unwrap();
    assert_eq!([cells.set_row(2048, b""), cells.set_row(0, &[0; 8193])], [Err(Error::BadRow); 2]);
    assert_eq!(Cells::new(table.shape(), 2).unwrap_err(), Error::OtherTable);

    let mut draft = PUBLISHED.drafts[0].clone();
    assert_eq!(draft.add(&PUBLISHED.blocks[0]), Err(Error::RepeatedBlock(0)));
    assert_eq!(draft.join(draft.clone()), Err(Error::RepeatedBlock(0)));
    assert_eq!(draft.join(Draft::new(Shape::new(11, 1).unwrap())), Err(Error::OtherTable));
    assert_eq!(draft.finish(), Err(Error::MissingBlock(1)));
}
