//! KEMTLS beside rustls, in memory. Times are medians, since an ML-DSA signature takes a random number of tries.

use std::time::{Duration, Instant};

use kemtls_ss::Kem;

use crate::common::median;
use crate::cost::Cost;
use crate::ends::{self, End, Maker};
use crate::report::{Report, Target};
use crate::runner::Runner;

const HANDSHAKES: usize = 300;
const CLIENTS: usize = 100;
const CHUNK_LEN: usize = 1 << 14;
const CHUNKS_PER_MEBIBYTE: usize = 64;
const MEBIBYTES: usize = 32;

const SIDES: [&str; 2] = ["client", "server"];

/// Our kind of handshake, rustls's, and how many times faster we mean to be. The first pair is like for like.
const PAIRS: [(&str, &str, &str, &str, f64); 2] = [
    ("hybrid", "hybrid", "rustls, Ed25519", "ed25519", 1.5),
    ("ML-KEM-768", "ml-kem", "rustls, ML-DSA-65", "ml-dsa", 4.0),
];

pub(crate) fn section(runner: &mut Runner, report: &mut Report) {
    let mut job = |part: &str, kind: &str, size| runner.job(&format!("tls {part} {kind} {size}"));
    for (name, ours, peer, theirs, target) in PAIRS {
        for side in SIDES {
            let (ours, peer) = (job(side, ours, CLIENTS), (peer, job(side, theirs, 1)));
            report.add(
                format!("KEMTLS {side}, {name}"),
                ours,
                Some(peer),
                Some(Target::Faster(target)),
            );
        }
    }
    let [ours, theirs] = ["ml-kem", "ed25519"].map(|kind| job("data", kind, MEBIBYTES));
    report.add("KEMTLS data, each MiB", ours, Some(("rustls", theirs)), Some(Target::Faster(1.0)));
}

/// `size` counts the server's clients for a handshake, and mebibytes for data.
pub(crate) fn run(part: &str, kind: &str, size: usize) -> Cost {
    let clients = if part == "data" { 1 } else { size };
    let make = match kind {
        "ml-kem" => ends::kemtls(Kem::MlKem768, clients),
        "hybrid" => ends::kemtls(Kem::MlKem768X25519, clients),
        #[cfg(feature = "aws-lc")]
        "ed25519" => ends::rustls(&rcgen::PKCS_ED25519),
        #[cfg(feature = "aws-lc")]
        "ml-dsa" => ends::rustls(&rcgen::PKCS_ML_DSA_65),
        _ => panic!("this build has no {kind}"),
    };
    let Some(index) = SIDES.iter().position(|side| *side == part) else {
        let mut ends = handshake(&make).0;
        return Cost::of(4, || transfer(&mut ends, size)).per(size);
    };
    let cpu = median((0..HANDSHAKES).map(|_| handshake(&make).1[index].as_secs_f64() * 1e6));
    Cost { cpu, bytes: handshake(&make).2 as f64, ..Cost::default() }.with_peak_of("self")
}

/// The two ends, the time that each took, and their bytes.
fn handshake(make: &Maker) -> ([Box<dyn End>; 2], [Duration; 2], usize) {
    let (mut times, mut bytes, mut wire) = ([Duration::ZERO; 2], 0, Vec::with_capacity(1 << 15));
    let mut ends = [0, 1].map(|side| {
        let (start, end) = (Instant::now(), make(side));
        times[side] += start.elapsed();
        end
    });
    for side in [0, 1].into_iter().cycle() {
        let start = Instant::now();
        ends[side].receive(&wire, &mut []);
        wire.clear();
        ends[side].send(&mut wire);
        times[side] += start.elapsed();
        bytes += wire.len();
        if wire.is_empty() && ends.iter().all(|end| end.is_ready()) {
            break;
        }
    }
    (ends, times, bytes)
}

/// Returns the bytes on the wire.
fn transfer([sender, receiver]: &mut [Box<dyn End>; 2], mebibytes: usize) -> usize {
    let (data, mut buffer, mut wire) = (vec![7; CHUNK_LEN], vec![0; CHUNK_LEN], Vec::new());
    let chunk = |_| {
        wire.clear();
        sender.write(&data);
        sender.send(&mut wire);
        assert_eq!(receiver.receive(&wire, &mut buffer), CHUNK_LEN);
        wire.len()
    };
    (0..mebibytes * CHUNKS_PER_MEBIBYTE).map(chunk).sum()
}
