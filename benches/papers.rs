//! The papers' own tables, measured again: a login's bytes, and when each KEMTLS milestone is reached.

mod common;
#[path = "../tests/it/kemtls/latency.rs"]
mod latency;

use std::time::Duration;

use common::KEY_TYPES;
use tacita_core::Prg;

/// Table 1 of the login's paper, for each of `KEY_TYPES`: with 10 and 100 authorized keys and 20 client
/// keys, and for an ordinary login. Its figures are of whole SSH connections.
const PAPER_BYTES: [[usize; 3]; 3] =
    [[9228, 12174, 8242], [8972, 12116, 8582], [13340, 54188, 9642]];

fn main() {
    login_bytes();
    kemtls_latency();
}

fn login_bytes() {
    println!(
        "| Key type | Bytes, 10 keys | Paper | Bytes, 100 keys | Paper | Paper, ordinary login |"
    );
    println!("|---|---|---|---|---|---|");
    let rng = &mut Prg::new(&[2; 32]);
    for (key_type, [paper_10, paper_100, ordinary]) in KEY_TYPES.into_iter().zip(PAPER_BYTES) {
        let keys = common::private_keys(key_type, 20, rng);
        let [ours_10, ours_100] = [10, 100]
            .map(|count| common::login(&common::authorized_keys(&keys[0], count, rng), &keys, rng));
        println!("| {key_type} | {ours_10} | {paper_10} | {ours_100} | {paper_100} | {ordinary} |");
    }
}

fn kemtls_latency() {
    println!(
        "\n| Round trip | Handshake | Request sent | Response received | Server authenticated | Client authenticated |"
    );
    println!("|---|---|---|---|---|---|");
    for round_trip in [30_900, 195_500].map(Duration::from_micros) {
        for (name, period) in latency::CASES {
            let runs = [(); 5].map(|()| {
                let t = latency::measure(period, round_trip);
                [
                    t.request_sent,
                    t.response_received,
                    t.server_authenticated,
                    t.client_authenticated,
                ]
            });
            let cells = [0, 1, 2, 3].map(|column| {
                format!("{:.1}", common::median(runs.map(|run| run[column].as_secs_f64() * 1e3)))
            });
            println!("| {round_trip:?} | {name} | {} |", cells.join(" | "));
        }
    }
}
