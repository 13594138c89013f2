//! Reads one entry of a directory from a server that must not learn which, and catches the server out when it lies.

use tacita_pir::rand_core::UnwrapErr;
use tacita_pir::{Block, Draft, Error, Query, Request, Shape, Table};

fn main() -> Result<(), Error> {
    let rng = &mut UnwrapErr(getrandom::SysRng);
    let entries: Vec<_> =
        (0..2048).map(|room| format!("room {room} is on floor {}", room / 100)).collect();

    // The publisher prepares the entries once. Clients must get `id` from it, and not from the server.
    let shape = Shape::new(11, 1)?;
    let (blocks, mut draft) = (Block::all(shape, &entries)?, Draft::new(shape));
    blocks.iter().try_for_each(|block| draft.add(block))?;
    let (id, file) = draft.finish()?;
    let table = Table::from_bytes(shape, &id, &file)?;

    for is_honest in [true, false] {
        let (query, message) = Query::new(&table, &[1204], rng)?;
        let mut answer = Request::from_bytes(shape, &id, &message)?.answer(&blocks)?;
        answer[99] ^= u8::from(!is_honest);
        match query.finish(&answer) {
            Ok(rows) => println!("{}", String::from_utf8_lossy(&rows[0]).trim_end_matches('\0')),
            Err(error) => println!("with one bit changed, {error}"),
        }
    }
    Ok(())
}
