//! The login beside its targets and the paper's figures, as the tables of `docs/benchmarks.md`.
//!
//! A time is CPU time on one thread, the best of several runs, from the text of `authorized_keys` to the
//! server's verdict. X is one X25519 as `openssl speed` reports it in the same run. Each measurement has a
//! process to itself, so that its peak memory is its own. It needs Linux and `openssl`.

#![expect(clippy::cast_precision_loss, reason = "the counts are small")]

mod common;

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::SystemTime;
use std::{env, fs, io};

use common::KEY_TYPES;
use common::timing::x25519_microseconds;
use cpu_time::ProcessTime;
use mkem::{KeyType, PrivateKey};
use tacita_core::Prg;
use tacita_openssh::{AuthorizedKeys, Origin};

const ROUNDS: usize = 5;
const COUNTS: [usize; 5] = [10, 1000, 1024, 4096, 16384];

/// For each of `KEY_TYPES`, in X per key: our target, and the cost of the authors' code.
const TARGETS: [(f64, f64); 3] = [(3.0, 6.0), (3.0, 6.0), (5.0, 33.0)];

/// Table 1 of the paper, for each of `KEY_TYPES`: with 10 and 100 authorized keys and 20 client keys, and
/// for an ordinary login. Its figures are of whole SSH connections.
const PAPER_BYTES: [[usize; 3]; 3] =
    [[9228, 12174, 8242], [8972, 12116, 8582], [13340, 54188, 9642]];

#[derive(Clone, Copy)]
struct Cost {
    microseconds: f64,
    peak_kilobytes: f64,
}

fn main() {
    if let Ok(key_type) = env::var("TACITA_BENCH_CHILD") {
        return child(KeyType::from_name(key_type).unwrap());
    }
    let files = KEY_TYPES.map(|key_type| {
        let (member, rng) = (member(key_type), &mut Prg::new(&[1; 32]));
        COUNTS.map(|count| {
            common::authorized_keys_file(&common::authorized_keys(&member, count, rng))
        })
    });
    // Noise comes in bursts, so each figure's runs are spread over the whole benchmark.
    let mut x = f64::MAX;
    let mut costs = [[Cost { microseconds: f64::MAX, peak_kilobytes: 0.0 }; COUNTS.len()]; 3];
    for _ in 0..ROUNDS {
        x = x.min(x25519_microseconds());
        for ((key_type, files), costs) in KEY_TYPES.iter().zip(&files).zip(&mut costs) {
            for (file, best) in files.iter().zip(costs) {
                let cost = measure(*key_type, file);
                best.microseconds = best.microseconds.min(cost.microseconds);
                best.peak_kilobytes = best.peak_kilobytes.max(cost.peak_kilobytes);
            }
        }
    }

    println!("X = {x:.1} µs\n");
    println!(
        "| Key type | 10 keys | 1000 keys | Each further key | Target | Authors' code |\n|---|---|---|---|---|---|"
    );
    for ((key_type, [few, many, ..]), (target, peer)) in KEY_TYPES.iter().zip(&costs).zip(TARGETS) {
        let each = (many.microseconds - few.microseconds) / 990.0 / x;
        let [few, many] = [few, many].map(|cost| cost.microseconds / 1000.0);
        let verdict = if each <= target { "met" } else { "MISSED" };
        println!(
            "| {key_type} | {few:.1} ms | {many:.1} ms | {each:.2} X | {target} X, {verdict} | {peer} X |"
        );
    }

    println!(
        "\n| Key type | Per key, of 1024 | Of 4096 | Of 16,384 | Peak memory, 1000 keys |\n|---|---|---|---|---|"
    );
    for (key_type, [few, thousand, large @ ..]) in KEY_TYPES.iter().zip(&costs) {
        print!("| {key_type} |");
        for (cost, count) in large.iter().zip(&COUNTS[2..]) {
            let further = (count - COUNTS[0]) as f64;
            let time = (cost.microseconds - few.microseconds) / further / x;
            print!(
                " {time:.2} X, {:.1} kB |",
                (cost.peak_kilobytes - few.peak_kilobytes) / further
            );
        }
        println!(" {:.1} MB |", thousand.peak_kilobytes / 1000.0);
    }

    println!(
        "\n| Key type | Bytes, 10 keys | Paper | Bytes, 100 keys | Paper | Paper, ordinary login |\n|---|---|---|---|---|---|"
    );
    let rng = &mut Prg::new(&[2; 32]);
    for (key_type, [paper_10, paper_100, ordinary]) in KEY_TYPES.into_iter().zip(PAPER_BYTES) {
        let keys = common::private_keys(key_type, 20, rng);
        let [ours_10, ours_100] = [10, 100]
            .map(|count| common::login(&common::authorized_keys(&keys[0], count, rng), &keys, rng));
        println!("| {key_type} | {ours_10} | {paper_10} | {ours_100} | {paper_100} | {ordinary} |");
    }
}

/// The same key in the parent and in its children.
fn member(key_type: KeyType) -> PrivateKey {
    PrivateKey::generate(key_type, &mut Prg::new(&[0; 32])).unwrap()
}

fn measure(key_type: KeyType, file: &str) -> Cost {
    let mut child = Command::new(env::current_exe().unwrap())
        .env("TACITA_BENCH_CHILD", key_type.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(file.as_bytes()).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let (time, memory) = output.trim().split_once(' ').unwrap();
    Cost { microseconds: time.parse().unwrap(), peak_kilobytes: memory.parse().unwrap() }
}

fn child(key_type: KeyType) {
    let (keys, rng) = ([member(key_type)], &mut Prg::new(&[2; 32]));
    let mut file = Vec::new();
    io::stdin().read_to_end(&mut file).unwrap();

    let mut run = || {
        let start = ProcessTime::now();
        let selection =
            AuthorizedKeys::parse(&file).unwrap().select(&Origin::unchecked(), SystemTime::now());
        common::login(selection.keys(), &keys, rng);
        start.elapsed()
    };
    let first = run();
    // Read now: later runs would add only what the allocator failed to reuse.
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    let best = first.min(run());
    println!("{} {}", best.as_micros(), peak.trim().parse::<f64>().unwrap() * 1.024);
}
