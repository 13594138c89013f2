//! KEMTLS beside rustls, in memory. Times are medians, since an ML-DSA signature takes a random number of tries.

use std::time::{Duration, Instant};

use kemtls_ss::Kem;

use crate::common::median;
use crate::cost::Cost;
use crate::ends::{self, End, Maker};
use crate::primitives::{Counts, Floor};
use crate::report::{Limits, Report, Row};
use crate::runner::Runner;

const HANDSHAKES: usize = 300;
const CLIENTS: usize = 100;
const CHUNK_LEN: usize = 1 << 14;
const CHUNKS_PER_MEBIBYTE: usize = 64;
const MEBIBYTES: usize = 32;

const SIDES: [(&str, Counts); 2] = [("client", CLIENT), ("server", SERVER)];
const CLIENT: Counts = &[
    (1.0, "ML-KEM-768 key generation"),
    (2.0, "ML-KEM-768 encapsulation"),
    (2.0, "ML-KEM-768 decapsulation"),
];
const SERVER: Counts = &[(2.0, "ML-KEM-768 encapsulation"), (2.0, "ML-KEM-768 decapsulation")];
const BULK: Counts = &[(128.0, "AES-128-GCM record")];

const PEERS: [(&str, &str, f64); 2] =
    [("rustls, Ed25519", "ed25519", 2.0), ("rustls, ML-DSA-65", "ml-dsa", 4.0)];

pub(crate) fn section(runner: &mut Runner, report: &mut Report) {
    let job = |part: &str, kind: &str, size: usize| format!("tls {part} {kind} {size}");
    let limits = |runner: &mut Runner, work: &str, part, size, counts| Limits {
        work: work.into(),
        floor: Floor::measure(runner, counts),
        portable: runner.portable_job(&job(part, "ml-kem", size)),
        tenfold: runner.job(&job(part, "ml-kem", 10 * size)),
        ours: runner.job(&job(part, "ml-kem", size)),
    };
    for (side, counts) in SIDES {
        let work = format!("KEMTLS {side}");
        let limits = limits(runner, &work, side, CLIENTS, counts);
        let peers = PEERS.map(|(peer, kind, target)| Row {
            work: work.clone(),
            ours: limits.ours,
            peer,
            theirs: runner.job(&job(side, kind, 1)),
            target: Some(target),
        });
        let (work, ours) = (format!("{work}, hybrid"), runner.job(&job(side, "hybrid", CLIENTS)));
        let hybrid = Row { work, ours, target: None, ..peers[0] };
        report.rows.extend(peers.into_iter().chain([hybrid]));
        report.limits.push(limits);
    }
    let work = "KEMTLS data, each MiB".to_owned();
    let limits = limits(runner, &work, "data", MEBIBYTES, BULK);
    let theirs = runner.job(&job("data", "ed25519", MEBIBYTES));
    report.rows.push(Row { work, ours: limits.ours, peer: "rustls", theirs, target: Some(1.0) });
    report.limits.push(limits);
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
    let Some(index) = SIDES.iter().position(|(side, _)| *side == part) else {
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
