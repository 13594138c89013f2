//! A whole login beside ordinary publickey on the same sshd, as the tables of `docs/benchmarks.md`.
//!
//! CPU time is that of every process on both sides. It needs root, and the module from
//! `cargo build --release -p pam-tacita`.

#[path = "../tests/it/common/mod.rs"]
mod common;
#[path = "../tests/it/ssh_login/host.rs"]
mod host;
#[path = "common/mod.rs"]
mod keys;

use std::fs;
use std::time::Instant;

use host::{Host, MIGRATING};
use mkem::{KeyType, PrivateKey};
use tacita_core::Prg;

const ROUNDS: usize = 5;
const LOGINS: u32 = 20;
const AT_ONCE: u32 = 16;

/// The wrapper, and plain ssh.
const CLIENTS: [&str; 2] = ["$T", "$S -o IdentitiesOnly=yes"];

fn main() {
    let host = Host::prepare().start(&format!("LogLevel INFO\n{MIGRATING}"), "");
    host.shell("ssh-keygen -q -N '' -t rsa -f rsa; for i in 1 2; do ssh-keygen -q -N '' -t ed25519 -f k$i; done");
    println!("{}", host.run("ssh -V").stderr);

    println!(
        "| Key exchange | Private login, CPU | Ordinary, CPU | Ratio | Private, elapsed | Ordinary, elapsed |\n|---|---|---|---|---|---|"
    );
    authorize(&host, "key.pub", &[(KeyType::Ed25519, 99)]);
    for (name, option) in
        [("The default", ""), ("curve25519", "-o KexAlgorithms=curve25519-sha256")]
    {
        let [(cpu, elapsed), (plain_cpu, plain_elapsed)] =
            measure(&host, &format!("{option} -i key"), 1);
        let ratio = cpu / plain_cpu;
        println!(
            "| {name} | {cpu:.0} ms | {plain_cpu:.0} ms | {ratio:.2} | {elapsed:.0} ms | {plain_elapsed:.0} ms |"
        );
    }

    let [private, plain] = multiplexed(&host);
    println!(
        "\nTwenty commands on a shared connection: {private:.0} ms, and {plain:.0} ms with ssh, a ratio of {:.2}",
        private / plain
    );

    println!(
        "\n| Authorized keys | Private logins a second | Ordinary | Private login, CPU | Added round trips |\n|---|---|---|---|---|"
    );
    for (count, others) in [(10, [8, 1, 0]), (1000, [919, 70, 10])] {
        authorize(
            &host,
            "rsa.pub",
            &[KeyType::Rsa, KeyType::Ed25519, KeyType::EcdsaP256]
                .into_iter()
                .zip(others)
                .collect::<Vec<_>>(),
        );
        let keys = "-i rsa -i k1 -i k2";
        let [(cpu, elapsed), (_, plain_elapsed)] = measure(&host, keys, AT_ONCE);
        let [private, plain] = CLIENTS.map(|client| round_trips(&host, client, keys));
        println!(
            "| {count} | {:.1} | {:.1} | {cpu:.0} ms | {} |",
            1000.0 / elapsed,
            1000.0 / plain_elapsed,
            private - plain
        );
    }
}

/// Authorizes so many keys of each type, and then `own`.
fn authorize(host: &Host, own: &str, others: &[(KeyType, usize)]) {
    let rng = &mut Prg::new(&[0; 32]);
    let mut file = String::new();
    for &(key_type, count) in others.iter().filter(|(_, count)| *count > 0) {
        let first = PrivateKey::generate(key_type, rng).unwrap();
        file += &keys::authorized_keys_file(&keys::authorized_keys(&first, count, rng));
    }
    host.dir.write("others", file);
    host.authorize("alice", &format!("cat others {own}"));
    // A client that remembers another size proves nothing.
    host.shell("rm -rf .local/state/tacita");
}

/// ssh waits for a reply to each request (message 50) and to each answer (61) while it authenticates.
fn round_trips(host: &Host, client: &str, keys: &str) -> usize {
    let log = host.run(&format!("{client} -vvv {keys} host true")).stderr;
    ["50", "61"].iter().map(|kind| log.matches(&format!("send packet: type {kind}")).count()).sum()
}

/// For each client, the least CPU time and elapsed time of one login, in milliseconds.
fn measure(host: &Host, options: &str, at_once: u32) -> [(f64, f64); 2] {
    let mut best = [(f64::MAX, f64::MAX); 2];
    let logins = LOGINS.max(3 * at_once);
    for _ in 0..ROUNDS {
        for (client, (cpu, elapsed)) in CLIENTS.iter().zip(&mut best) {
            let (cpu_before, start) = (cpu_milliseconds(host), Instant::now());
            host.shell(&format!(
                "unset TACITA_DELAY; seq {logins} | xargs -P {at_once} -n 1 {client} {options} host true"
            ));
            *elapsed = elapsed.min(start.elapsed().as_secs_f64() * 1000.0 / f64::from(logins));
            *cpu = cpu.min((cpu_milliseconds(host) - cpu_before) / f64::from(logins));
        }
    }
    best
}

/// For each client, the least elapsed time of twenty commands after the first, in milliseconds.
fn multiplexed(host: &Host) -> [f64; 2] {
    let mut best = [f64::MAX; 2];
    for _ in 0..ROUNDS {
        for (client, best) in CLIENTS.iter().zip(&mut best) {
            let client =
                format!("{client} -i key -S socket -o ControlMaster=auto -o ControlPersist=1m");
            host.shell(&format!("{client} host true"));
            let start = Instant::now();
            host.shell(&format!("for i in $(seq 20); do {client} host true; done"));
            *best = best.min(start.elapsed().as_secs_f64() * 1000.0);
            host.shell(&format!("{client} -O exit host; while [ -e socket ]; do sleep 0.01; done"));
        }
    }
    best
}

/// The time of our finished children, and of sshd and its own, once it has none left.
fn cpu_milliseconds(host: &Host) -> f64 {
    let sshd = host.sshd_process();
    let children = format!("/proc/{sshd}/task/{sshd}/children");
    host::wait_until("sshd is idle", || fs::read_to_string(&children).unwrap().is_empty());
    let ticks = |process: &str, fields: std::ops::Range<usize>| -> f64 {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
        let words: Vec<_> = stat.rsplit_once(") ").unwrap().1.split(' ').collect();
        words[fields].iter().map(|word| word.parse::<f64>().unwrap()).sum()
    };
    10.0 * (ticks("self", 13..15) + ticks(&sshd.to_string(), 11..15))
}
