//! KEMTLS beside rustls, and the paper's Table 2, as the tables of `docs/benchmarks.md`.
//!
//! Both run in memory, on one thread, with mutual authentication and AES-128-GCM on AWS-LC.

#![expect(clippy::cast_precision_loss, reason = "the counts are small")]

#[path = "../tests/common/latency.rs"]
mod latency;

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Connection, Identity, Kem, KeyRing, KnownServer,
    PrivateKey, Schedule, SemiStaticKeys, ServerConfig, Time,
};
use rustls::crypto::aws_lc_rs;
use rustls::server::WebPkiClientVerifier;
use tacita_core::Prg;

const RUNS: usize = 1000;
const CHUNK_LEN: usize = 1 << 14;

/// One end of a connection, of either kind.
trait End {
    fn is_ready(&self) -> bool;
    /// Appends all that it has to send.
    fn send(&mut self, wire: &mut Vec<u8>);
    /// Takes bytes, and returns how much data it read into `buffer`.
    fn receive(&mut self, wire: &[u8], buffer: &mut [u8]) -> usize;
    fn write(&mut self, data: &[u8]);
}

/// Makes the client's end, or the server's.
type Maker = Box<dyn Fn(usize) -> Box<dyn End>>;

fn main() {
    let configs = Box::leak(Box::new([Kem::MlKem768, Kem::Hybrid].map(kemtls)));
    let [ours, hybrid] = configs.each_ref().map(|(client, server, known)| -> Maker {
        Box::new(move |side| {
            let (now, rng) =
                (Time::SkipDateChecks, &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng));
            Box::new(if side == 0 {
                Connection::client(client, known, now, rng).unwrap()
            } else {
                Connection::server(server, now, rng)
            })
        })
    });
    let rows = [
        ("Matching, ML-KEM-768", ours),
        ("Matching, hybrid", hybrid),
        ("rustls, Ed25519", rustls(&rcgen::PKCS_ED25519)),
        ("rustls, ML-DSA-65", rustls(&rcgen::PKCS_ML_DSA_65)),
    ];
    // Medians, since an ML-DSA signature takes a random number of tries. The rows take turns against noise.
    let mut samples = rows.each_ref().map(|_| [const { Vec::new() }; 4]);
    for _ in 0..RUNS {
        for ((_, make), samples) in rows.iter().zip(&mut samples) {
            samples.iter_mut().zip(run(make)).for_each(|(samples, sample)| samples.push(sample));
        }
    }
    println!(
        "| Handshake | Client | Server | Bytes | Bulk data, both ends |\n|---|---|---|---|---|"
    );
    for ((name, _), samples) in rows.iter().zip(samples) {
        let [client, server, bytes, speed] = samples.map(median);
        println!("| {name} | {client:.0} µs | {server:.0} µs | {bytes} | {speed:.2} GB/s |");
    }

    println!(
        "\n| Round trip | Handshake | Request sent | Response received | Server authenticated | Client authenticated |"
    );
    println!("|---|---|---|---|---|---|");
    for round_trip in [30_900, 195_500].map(Duration::from_micros) {
        for (name, period) in latency::CASES {
            let runs = [(); 5].map(|()| latency::measure(period, round_trip));
            let times = runs.map(|t| {
                [
                    t.request_sent,
                    t.response_received,
                    t.server_authenticated,
                    t.client_authenticated,
                ]
            });
            let cell = |column: usize| {
                format!(
                    "{:.1}",
                    median(times.iter().map(|t| t[column].as_secs_f64() * 1e3).collect())
                )
            };
            println!("| {round_trip:?} | {name} | {} |", [0, 1, 2, 3].map(cell).join(" | "));
        }
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Each side's microseconds, the handshake's bytes, and then gigabytes a second.
fn run(make: &Maker) -> [f64; 4] {
    let (mut times, mut bytes, mut wire, mut buffer) =
        ([Duration::ZERO; 2], 0, Vec::with_capacity(1 << 15), vec![0; CHUNK_LEN]);
    let mut ends = [0, 1].map(|side| {
        let (start, end) = (Instant::now(), make(side));
        times[side] += start.elapsed();
        end
    });
    for side in [0, 1].into_iter().cycle() {
        let start = Instant::now();
        ends[side].receive(&wire, &mut buffer);
        wire.clear();
        ends[side].send(&mut wire);
        times[side] += start.elapsed();
        bytes += wire.len();
        if wire.is_empty() && ends.iter().all(|end| end.is_ready()) {
            break;
        }
    }
    let (data, start) = (vec![7; CHUNK_LEN], Instant::now());
    for _ in 0..64 {
        wire.clear();
        ends[0].write(&data);
        ends[0].send(&mut wire);
        assert_eq!(ends[1].receive(&wire, &mut buffer), CHUNK_LEN);
    }
    let [client, server] = times.map(|time| time.as_secs_f64() * 1e6);
    [client, server, bytes as f64, (64 * CHUNK_LEN) as f64 / start.elapsed().as_secs_f64() / 1e9]
}

fn kemtls(kem: Kem) -> (ClientConfig, ServerConfig, KnownServer) {
    let (rng, mut keys) = (&mut Prg::new(&[0; 32]), KeyRing::new(kem));
    let [server_key, client_key] = [(); 2].map(|()| PrivateKey::generate(kem, rng));
    keys.rotate(&Schedule::default(), 0, rng);
    let known = KnownServer::pinned(server_key.public_key().clone())
        .with_semi_static(keys.announced().unwrap())
        .unwrap();
    let clients: AllowList = [client_key.public_key()].into_iter().collect();
    let server =
        ServerConfig::new(Identity::new(server_key), ClientAuth::required(clients)).ring(keys);
    (ClientConfig::new().group(kem).identity(Identity::new(client_key)), server, known)
}

/// Each side has one certificate from a common CA. Nothing is resumed.
fn rustls(algorithm: &'static rcgen::SignatureAlgorithm) -> Maker {
    let (key, mut parameters) =
        (|| rcgen::KeyPair::generate_for(algorithm).unwrap(), rcgen::CertificateParams::default());
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (ca, mut roots) = (
        rcgen::CertifiedIssuer::self_signed(parameters, key()).unwrap(),
        rustls::RootCertStore::empty(),
    );
    roots.add(ca.der().clone()).unwrap();
    let [(near_chain, near_key), (far_chain, far_key)] = [key(), key()].map(|key| {
        let certificate = rcgen::CertificateParams::new(["a.example".into()])
            .unwrap()
            .signed_by(&key, &ca)
            .unwrap();
        (vec![certificate.into()], key.into())
    });
    let provider = Arc::new(rustls::crypto::CryptoProvider {
        cipher_suites: vec![aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256],
        kx_groups: vec![aws_lc_rs::kx_group::X25519MLKEM768],
        ..aws_lc_rs::default_provider()
    });
    let versions = &[&rustls::version::TLS13];
    let verifier =
        WebPkiClientVerifier::builder_with_provider(roots.clone().into(), provider.clone())
            .build()
            .unwrap();
    let client = rustls::ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(versions)
        .unwrap();
    let mut client =
        client.with_root_certificates(roots).with_client_auth_cert(near_chain, near_key).unwrap();
    let server = rustls::ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)
        .unwrap();
    let mut server =
        server.with_client_cert_verifier(verifier).with_single_cert(far_chain, far_key).unwrap();
    (client.resumption, server.send_tls13_tickets) = (rustls::client::Resumption::disabled(), 0);

    let (client, server) = (Arc::new(client), Arc::new(server));
    Box::new(move |side| {
        Box::new(match side {
            0 => rustls::ClientConnection::new(client.clone(), "a.example".try_into().unwrap())
                .unwrap()
                .into(),
            _ => rustls::Connection::from(rustls::ServerConnection::new(server.clone()).unwrap()),
        })
    })
}

impl End for Connection<'_> {
    fn is_ready(&self) -> bool {
        self.is_established()
    }

    fn send(&mut self, wire: &mut Vec<u8>) {
        wire.extend_from_slice(self.outgoing());
        self.consume_outgoing(usize::MAX);
    }

    fn receive(&mut self, wire: &[u8], buffer: &mut [u8]) -> usize {
        assert_eq!(Connection::receive(self, wire), Ok(wire.len()));
        let len = self.readable().read(buffer).unwrap();
        self.consume_readable(len);
        len
    }

    fn write(&mut self, data: &[u8]) {
        Connection::write(self, data).unwrap();
    }
}

impl End for rustls::Connection {
    fn is_ready(&self) -> bool {
        !self.is_handshaking()
    }

    fn send(&mut self, wire: &mut Vec<u8>) {
        while self.wants_write() {
            self.write_tls(wire).unwrap();
        }
    }

    fn receive(&mut self, mut wire: &[u8], buffer: &mut [u8]) -> usize {
        while !wire.is_empty() {
            self.read_tls(&mut wire).unwrap();
            self.process_new_packets().unwrap();
        }
        self.reader().read(buffer).unwrap_or(0)
    }

    fn write(&mut self, data: &[u8]) {
        self.writer().write_all(data).unwrap();
    }
}
