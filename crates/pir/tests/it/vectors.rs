//! A seeded run. A change to its hashes is a change to the format, which needs a new version.

use sha2::{Digest, Sha256};
use tacita_pir::Query;

use crate::common::{PUBLISHED, answer, rng};

#[test]
fn the_table_and_the_messages_are_frozen() {
    let (_, message) = Query::new(&PUBLISHED.table, &[1, 2047], &mut rng(1)).unwrap();
    let answer = answer(&PUBLISHED.table, &message);
    let all = [&PUBLISHED.file, &PUBLISHED.drafts[1].to_bytes(), &message, &answer];
    assert_eq!(
        all.map(|bytes| hex::encode(&Sha256::digest(bytes)[..16])),
        [
            "47b504c6f9a63dc0c8d756deaddda798",
            "4bc6808d552d144f94a868e8471ea518",
            "16079af684cb8cad888c2ed25f68b0c5",
            "228fc67b6a1ea8994a369a60d5fbd660"
        ]
    );
}
