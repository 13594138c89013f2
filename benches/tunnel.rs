//! The tunnel beside stunnel, with both ends of each on loopback, as a table of `docs/benchmarks.md`.
//!
//! Both authenticate both sides by certificate. stunnel has ECDSA on P-256, and otherwise its defaults. It needs Linux,
//! `stunnel` and `openssl`.

#![expect(clippy::cast_precision_loss, reason = "the counts are small")]

#[path = "../tests/it/common/mod.rs"]
mod common;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};
use std::{fs, thread};

use common::Dir;
use common::daemon::{Daemon, free_port, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const ROUNDS: usize = 5;
const CLIENTS: usize = 8;
const CONNECTIONS: usize = 2000;
const HELD: usize = 1000;
const BLOCK: usize = 1 << 18;
const BYTES: usize = 1 << 30;

/// A tunnel's two ends, and where to connect.
struct Tunnel([Daemon; 2], String);

type Start = fn(&Dir, u16) -> Tunnel;

fn main() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 14), most).unwrap();
    let (dir, service) = (credentials(), service());
    println!(
        "{}",
        dir.shell("stunnel -version 2>&1 | grep '^stunnel [0-9]\\|^Running\\|^Compiled'")
    );

    let tunnels: [(&str, Start); 3] = [
        ("tacita, ML-KEM-768", |dir, service| ours(dir, service, "ml-kem-768")),
        ("tacita, X-Wing", |dir, service| ours(dir, service, "x-wing")),
        ("stunnel", stunnel),
    ];
    let mut best = [(0f64, 0f64, f64::MAX); 3];
    for _ in 0..ROUNDS {
        for ((_, start), (rate, speed, size)) in tunnels.iter().zip(&mut best) {
            let tunnel = start(&dir, service);
            *size = size.min(memory(&tunnel));
            *rate = rate.max(connections(&tunnel.1));
            *speed = speed.max(throughput(&tunnel.1));
        }
    }
    println!(
        "| Tunnel | New connections a second | Throughput | Memory for each connection |\n|---|---|---|---|"
    );
    for ((name, _), (rate, speed, size)) in tunnels.iter().zip(best) {
        println!("| {name} | {rate:.0} | {speed:.0} MB/s | {size:.0} kB |");
    }
}

fn credentials() -> Dir {
    let dir = Dir::new();
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2";
    dir.shell(&format!("{new} -subj /CN=ca -keyout ca.key -out ca"));
    for (name, usage) in [("hub", "server"), ("sensor", "client")] {
        dir.shell(&format!(
            "{new} -subj /CN={name} -CA ca -CAkey ca.key -addext basicConstraints=CA:false -keyout {name} -out {name}.cert"
        ));
        for kem in ["ml-kem-768", "x-wing"] {
            let file = format!("{name}-{kem}");
            let request = format!(
                "pop request --kem {kem} --subject CN={name} --dns {name} --key-out {file} --out {file}.csr"
            );
            let issue = format!(
                "pop issue --ca-cert ca --ca-key ca.key --days 1 --usage {usage} --out {file}.cert {file}.csr"
            );
            for command in [request, issue] {
                dir.tacita(&command).assert_prints("");
            }
        }
    }
    dir
}

fn ours(dir: &Dir, service: u16, kem: &str) -> Tunnel {
    let own = |name: &str| format!("--listen 0 --key {name}-{kem} --cert {name}-{kem}.cert");
    let far =
        dir.daemon(&format!("kemtls serve {} --client-ca ca --forward {service}", own("hub")));
    let near =
        dir.daemon(&format!("kemtls connect {} {} --ca ca --name hub", far.address, own("sensor")));
    let address = near.address.clone();
    Tunnel([near, far], address)
}

fn stunnel(dir: &Dir, service: u16) -> Tunnel {
    let [near, far] = [(); 2].map(|()| free_port());
    let ends = [("hub", "", far, service), ("sensor", "client = yes\ncheckHost = hub", near, far)];
    let ends = ends.map(|(name, role, from, to)| {
        let route = format!("accept = 127.0.0.1:{from}\nconnect = 127.0.0.1:{to}");
        let trust = format!("cert = {name}.cert\nkey = {name}\nCAfile = ca\nverifyChain = yes");
        dir.write(
            "stunnel.conf",
            format!("foreground = yes\nsyslog = no\n[tunnel]\n{route}\n{trust}\n{role}\n"),
        );
        let end = dir.spawn(dir.command("stunnel").arg("stunnel.conf"));
        assert!(poll(|| TcpStream::connect(("127.0.0.1", from)).ok()).is_some(), "{}", end.log());
        end
    });
    Tunnel(ends, format!("127.0.0.1:{near}"))
}

/// Answers a connection's first byte at once, and its end with the number of bytes that came in between.
fn service() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    listener.set_nonblocking(true).unwrap();
    let serve = async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((mut socket, _)) = listener.accept().await {
            tokio::spawn(async move {
                let (first, mut total) = (socket.read_u8().await?, 0);
                socket.write_u8(first).await?;
                let mut block = Vec::with_capacity(BLOCK);
                while let len @ 1.. = socket.read_buf(&mut block).await? {
                    total += len as u64;
                    block.clear();
                }
                socket.write_u64(total).await
            });
        }
    };
    thread::spawn(|| {
        tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(serve);
    });
    port
}

fn open(address: &str) -> TcpStream {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    socket.write_all(b"x").and_then(|()| socket.read_exact(&mut [0])).unwrap();
    socket
}

fn close(mut socket: TcpStream, sent: usize) {
    let mut total = [0; 8];
    socket.shutdown(Shutdown::Write).and_then(|()| socket.read_exact(&mut total)).unwrap();
    assert_eq!(u64::from_be_bytes(total), sent as u64);
}

/// A second. Each carries a byte both ways, and ends cleanly.
fn connections(address: &str) -> f64 {
    let start = Instant::now();
    thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| (0..CONNECTIONS / CLIENTS).for_each(|_| close(open(address), 0)));
        }
    });
    CONNECTIONS as f64 / start.elapsed().as_secs_f64()
}

/// In MB a second, one way on one connection.
fn throughput(address: &str) -> f64 {
    let (mut socket, block, start) = (open(address), vec![7; BLOCK], Instant::now());
    (0..BYTES / BLOCK).try_for_each(|_| socket.write_all(&block)).unwrap();
    close(socket, BYTES);
    BYTES as f64 / 1e6 / start.elapsed().as_secs_f64()
}

/// The growth of both ends' resident memory, in kB for each connection that has carried 64 kB and stays open.
fn memory(Tunnel(ends, address): &Tunnel) -> f64 {
    let resident = || {
        let of = |end: &Daemon| {
            let status = fs::read_to_string(format!("/proc/{}/status", end.child.id())).unwrap();
            status
                .split_once("VmRSS:")
                .unwrap()
                .1
                .split_whitespace()
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap()
        };
        1.024 * ends.iter().map(of).sum::<f64>()
    };
    (0..20).for_each(|_| close(open(address), 0));
    let (before, data) = (resident(), vec![7; 64_000]);
    let held: Vec<_> = (0..HELD)
        .map(|_| open(address))
        .inspect(|mut socket| socket.write_all(&data).unwrap())
        .collect();
    thread::sleep(Duration::from_millis(200));
    let growth = resident() - before;
    for socket in held {
        close(socket, data.len());
    }
    growth / HELD as f64
}
