//! A server, a client and a publisher that cheat.

use tacita_pir::{Audit, Error, Query, Request, Table};

use crate::common::{PUBLISHED, answer, rng};

const Q: i128 = (1 << 48) - (1 << 14) + 1;
const COLUMNS: usize = 4096;

/// Adds to one entry of an answer.
fn add(answer: &mut [u8], entry: usize, error: i128) {
    let bytes = &mut answer[2 + 10 * entry..][..10];
    let old = bytes.iter().fold(0, |sum, &byte| sum << 8 | i128::from(byte));
    bytes.copy_from_slice(&(old + error).to_be_bytes()[6..]);
}

/// The first entry of u for a row.
fn choice(message: &[u8], row: usize) -> i128 {
    message[35 + 6 * row..][..6].iter().fold(0, |sum, &byte| sum << 8 | i128::from(byte)) << 80
        >> 80
}

#[test]
fn any_change_to_an_answer_is_refused_whichever_row_was_asked_for() {
    let (table, target) = (&PUBLISHED.table, 77);
    // One answer is checked alone, and four together.
    for rows in [&[target][..], &[target + 1], &[0, 1, 2, target], &[0, 1, 2, target + 1]] {
        let ask = || Query::new(table, rows, &mut rng(1)).unwrap();
        let (message, last) = (ask().1, rows.len() * COLUMNS - 1);
        let honest = answer(table, &message);
        // Too small to change a cell; one cell; nothing modulo q; the sign; and a change to the target alone.
        for error in [1, 1 << 32, Q, 1 << 79, choice(&message, target)] {
            for entry in [0, last] {
                let mut lie = honest.clone();
                add(&mut lie, entry, error);
                assert_eq!(ask().0.finish(&lie).unwrap_err(), Error::WrongAnswer);
            }
        }
        let other = answer(table, &Query::new(table, rows, &mut rng(2)).unwrap().1);
        assert_eq!(ask().0.finish(&other).unwrap_err(), Error::WrongAnswer);
        for lie in [&honest[..honest.len() - 1], &[&honest[..], &[0]].concat(), &message] {
            assert!(matches!(ask().0.finish(lie), Err(Error::Malformed(_))));
        }
        assert!(ask().0.finish(&honest).is_ok());
    }
}

#[test]
fn errors_cannot_cancel_between_columns_or_between_answers() {
    for (rows, other) in [(1, 1), (1, 2048), (3, COLUMNS), (4, COLUMNS)] {
        let (query, message) = Query::new(&PUBLISHED.table, &vec![5; rows], &mut rng(3)).unwrap();
        let mut lie = answer(&PUBLISHED.table, &message);
        add(&mut lie, 0, 1);
        add(&mut lie, other, -1);
        assert_eq!(query.finish(&lie).unwrap_err(), Error::WrongAnswer);
    }
}

#[test]
fn a_query_of_a_wrong_size_or_for_another_table_is_refused() {
    let table = &PUBLISHED.table;
    let (_, message) = Query::new(table, &[0], &mut rng(4)).unwrap();
    let read = |id, message: &[u8]| Request::from_bytes(table.shape(), id, message).unwrap_err();
    assert_eq!(read(&[0; 32], &message), Error::OtherTable);
    for count in [0, 17] {
        assert_eq!(
            read(table.id(), &[&message[..34], &[count], &message[35..]].concat()),
            Error::BadBatch
        );
    }
}

#[test]
fn a_table_that_is_not_the_signed_one_or_has_a_bad_point_is_refused() {
    let (table, mut file) = (&PUBLISHED.table, PUBLISHED.file.clone());
    *file.last_mut().unwrap() ^= 1;
    assert_eq!(Table::from_bytes(table.shape(), table.id(), &file).unwrap_err(), Error::OtherTable);
    file[2 + 32 * 6143] |= 1;
    let refusal = Table::from_bytes(table.shape(), &Table::id_of(&file), &file);
    assert!(matches!(refusal, Err(Error::Malformed(_))));
}

#[test]
fn a_dishonest_table_fails_its_audit_and_treats_all_rows_alike() {
    let [mut wrong_mask, mut wrong_row] = [(); 2].map(|()| PUBLISHED.file.clone());
    wrong_mask[PUBLISHED.file.len() - 4] ^= 0x40;
    wrong_row.copy_within(2 + 32 * 6..2 + 32 * 7, 2 + 32 * 77);
    for (file, is_accepted) in [(wrong_mask, true), (wrong_row, false)] {
        let table =
            Table::from_bytes(PUBLISHED.table.shape(), &Table::id_of(&file), &file).unwrap();
        for row in [76, 77] {
            let (query, message) = Query::new(&table, &[row], &mut rng(5)).unwrap();
            assert_eq!(query.finish(&answer(&table, &message)).is_ok(), is_accepted);
        }
        let mut audit = Audit::new(&table, &mut rng(6));
        let added = PUBLISHED.blocks.iter().try_for_each(|block| audit.add(block));
        assert_eq!(added.is_ok(), !is_accepted);
        assert_eq!(added.and_then(|()| audit.finish()), Err(Error::WrongTable));
    }
}
