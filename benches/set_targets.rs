//! `tacita set` beside openmined.psi, as the tables of `docs/benchmarks.md`.
//!
//! Ours are whole commands on one thread, with their files and sockets. It needs GNU `time`, `pkill`, and a
//! `python3` that has openmined.psi. With a number as its argument, it runs one set of that size instead.

#![expect(clippy::cast_precision_loss, reason = "the counts are small")]

mod common;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use common::process::{Usage, numbers, stdout, tacita};
use serde_json::Value;
use tempfile::TempDir;

const ROUNDS: usize = 3;
const LISTED: usize = 1 << 16;
const ASKED: usize = 1024;

fn main() {
    match std::env::args().find_map(|argument| argument.parse().ok()) {
        Some(listed) => at_scale(listed),
        None => beside_the_peer(),
    }
}

fn beside_the_peer() {
    let directory = prepare(LISTED);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/openmined.py");
    let (mut peer, mut ours) = ([f64::MAX; 4], [(Usage::WORST, 0.0); 3]);
    for _ in 0..ROUNDS {
        let sizes = [LISTED, ASKED].map(|size| size.to_string());
        let figures: [_; 4] = numbers(&stdout(Command::new("python3").arg(script).args(sizes)));
        peer = std::array::from_fn(|index| peer[index].min(figures[index]));
        let path = directory.path();
        let runs = [publish(path, 1), best_query(path), query(path, "paper", 1)];
        ours = std::array::from_fn(|index| (ours[index].0.best(runs[index].0), runs[index].1));
    }

    println!(
        "| Work | CPU per item | openmined.psi | Ours / theirs | Bytes per item | openmined.psi | Peak memory |"
    );
    println!("|---|---|---|---|---|---|---|");
    let rows = [("Publish", LISTED, 0), ("Query, `vole`", ASKED, 2), ("Query, `paper`", ASKED, 2)];
    for ((work, count, column), (usage, bytes)) in rows.into_iter().zip(ours) {
        let [time, peers_time] =
            [usage.cpu_seconds, peer[column]].map(|time| time * 1e6 / count as f64);
        let [bytes, peers_bytes] = [bytes, peer[column + 1]].map(|bytes| bytes / count as f64);
        println!(
            "| {work} | {time:.1} µs | {peers_time:.1} µs | {:.3} | {bytes:.2} | {peers_bytes:.2} | {:.0} MB |",
            time / peers_time,
            usage.peak_megabytes
        );
    }
}

fn at_scale(listed: usize) {
    let (directory, threads) = (prepare(listed), rayon::current_num_threads());
    let path = directory.path();
    println!(
        "| {listed} items, {threads} threads | Elapsed | CPU | Peak memory | Bytes |\n|---|---|---|---|---|"
    );
    let row = |work: &str, (usage, bytes): (Usage, f64)| {
        let Usage { cpu_seconds: cpu, elapsed_seconds: elapsed, peak_megabytes: peak } = usage;
        println!("| {work} | {elapsed:.2} s | {cpu:.2} s | {peak:.0} MB | {bytes} |");
    };
    row("Publish", publish(path, threads));
    row("First query, with the check", query(path, "vole", threads));
    row("Later query", query(path, "vole", threads));
}

/// Keys, a list of items, and a query that is half in the list.
fn prepare(listed: usize) -> TempDir {
    let directory = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let write = |name: &str, mut numbers: Range<usize>| {
        let mut file = BufWriter::new(File::create(directory.path().join(name)).unwrap());
        numbers.try_for_each(|number| writeln!(file, "item-{number}")).unwrap();
    };
    write("listed", 0..listed);
    write("asked", listed - ASKED / 2..listed + ASKED / 2);
    stdout(&mut tacita("set keygen --out key", &directory.path().join("usage")));
    directory
}

/// The usage, and the length of the set's files.
fn publish(directory: &Path, threads: usize) -> (Usage, f64) {
    let report = directory.join("usage");
    stdout(&mut tacita(
        &format!("set publish --key key --out set listed --threads {threads}"),
        &report,
    ));
    let files = fs::read_dir(directory.join("set")).unwrap();
    let len: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    (Usage::read(&report), len as f64)
}

/// A query is short, so like the peer's it gets several tries in each round.
fn best_query(directory: &Path) -> (Usage, f64) {
    let tries = [(); 8].map(|()| query(directory, "vole", 1));
    (tries.iter().fold(Usage::WORST, |best, (usage, _)| best.best(*usage)), tries[0].1)
}

/// The usage of both sides together, and the traffic.
fn query(directory: &Path, protocol: &str, threads: usize) -> (Usage, f64) {
    let reports = ["client", "server"].map(|side| directory.join(side));
    let both = format!("--protocol {protocol} --threads {threads}");
    let mut server = tacita(&format!("set serve --key key --listen 0 {both}"), &reports[1]);
    let mut server = server.stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(server.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = line.strip_prefix("listening on ").unwrap();

    let query =
        format!("set query --public-key key.pub --set set --cache cache --json asked {both}");
    let output = stdout(tacita(&query, &reports[0]).args(["--server", address]));
    stdout(Command::new("pkill").args(["--parent", &server.id().to_string()]));
    server.wait().unwrap();

    let json: Value = serde_json::from_slice(&output).unwrap();
    assert_eq!(json["matches"].as_array().unwrap().len(), ASKED / 2);
    let [mut usage, server] = reports.map(|report| Usage::read(&report));
    usage.cpu_seconds += server.cpu_seconds;
    usage.peak_megabytes += server.peak_megabytes;
    (usage, json["bytes"].as_f64().unwrap())
}
