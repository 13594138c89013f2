//! The count of a key's answers, on disk and in a store.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Stdio};
use std::thread;

use super::by_hand::{bearer, get, metric, read_head};
use super::{Service, TOKEN, free_port};
use crate::common::TACITA;
use crate::common::daemon::{Daemon, poll};

const LIMIT: u64 = 1 << 30;

impl Service {
    /// Starts `$TACITA_VALKEY`, or else `valkey-server`, with its data on disk.
    pub(super) fn valkey(&self, port: u16, flags: &str) -> Daemon {
        let script = format!(
            "exec \"${{TACITA_VALKEY:-valkey-server}}\" --bind 127.0.0.1 --port {port} --save '' \
             --appendonly yes --appendfsync always {flags} >&2"
        );
        let mut valkey = self.spawn(self.command("sh").args(["-c", &script]));
        valkey.wait_for("Ready to accept connections");
        valkey.address = format!("127.0.0.1:{port}");
        valkey
    }

    /// Returns a server, its address, and its log, which cannot be a file.
    fn serve_on_a_full_disk(&self, flags: &str) -> (Child, String, Lines<BufReader<ChildStderr>>) {
        let script = format!(
            "trap '' XFSZ; ulimit -f 0; exec '{TACITA}' set serve --key key --listen 0 {flags}"
        );
        let mut server =
            self.command("sh").args(["-c", &script]).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
        let address = log.next().unwrap().unwrap().replace("listening on ", "");
        (server, address, log)
    }

    /// Has the key answer once, and returns the path of its count in `state`.
    fn count_file(&self) -> String {
        self.query("a\n", &self.serve("--state state").flag()).assert_prints("a\n");
        format!("state/{}", self.files("state", "").concat())
    }
}

/// A verdict on the health stands for a moment.
#[track_caller]
fn await_health(server: &Daemon, status: u16) {
    poll(|| (get(&server.address, "/healthz", "").status == status).then_some(())).unwrap();
}

/// Returns the reply's first line.
fn tell(valkey: &Daemon, command: &str) -> String {
    let mut stream = TcpStream::connect(&valkey.address).unwrap();
    stream.write_all(format!("{command}\r\nQUIT\r\n").as_bytes()).unwrap();
    read_head(stream).lines().next().unwrap().into()
}

#[test]
fn a_key_is_counted_across_restarts_and_stops_at_its_limit_until_it_is_rotated() {
    let service = Service::of("a\n");
    let file = service.count_file();
    let query = |items: &str| {
        let server = service.serve("--state state");
        (service.query(items, &server.flag()), server)
    };
    let (_, server) = query("a\nb\n");
    assert_eq!(service.read(&file), "tacita-set-answers-v1 3\n");
    assert!(!server.log().contains("rotate"));

    service.write(&file, format!("\u{feff}tacita-set-answers-v1  {} \r\n\r\n", LIMIT - 2));
    let (output, server) = query("a\nb\nc\n");
    output.assert_fails_with("its publisher must rotate it");
    server.wait_for("run `tacita set rotate`");
    query("a\nb\n").0.assert_prints("a\n");
    assert_eq!(
        service.query("a\n", &format!("{} --json", server.flag())).json()["error"],
        "worn_key"
    );

    service.tacita("set rotate --key key --set set listed").assert_prints("");
    service.query("a\n", &server.flag()).assert_prints("a\n");
    assert_eq!(service.files("state", "").len(), 2);
}

#[test]
fn a_server_that_cannot_count_does_not_answer() {
    let service = Service::of("a\n");
    let (file, server) = (service.count_file(), service.serve("--state state"));
    for damaged in ["", "tacita-set-answers-v2 1", "tacita-set-answers-v1 -1"] {
        service.write(&file, damaged);
        let path = service.opening(ovuf::Protocol::Vole, 1).1;
        assert_eq!(get(&server.address, &path, "").refusal(), (503, "store_down"));
    }
    await_health(&server, 503);
    service
        .query("a\n", &format!("{} --timeout 4s", server.flag()))
        .assert_fails_with("store of its counts");
    server.wait_for(&format!("{file}: it should hold"));
    service.write(&file, "tacita-set-answers-v1 1");
    service.query("a\n", &server.flag()).assert_prints("a\n");
    server.wait_for("can be counted again");

    service.tacita("set serve --key key --listen 0 --state key").assert_fails_with("give --state");
    let output =
        service.tacita("set serve --key key --listen 0 --quotas redis://:hunter2@127.0.0.1:1");
    assert!(
        output.code == 2
            && output.stderr.contains("no password")
            && !output.stderr.contains("hunter2")
    );
}

#[test]
fn a_server_whose_disk_is_full_stays_unhealthy() {
    let service = Service::of("a\n");
    let (mut server, address, _log) = service.serve_on_a_full_disk("");
    let failure = service.query("a\n", &format!("--server {address} --timeout 5s --json")).json();
    let health = get(&address, "/healthz", "").status;
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!((failure["error"].as_str(), health), (Some("store_down"), 503));
}

#[test]
#[ignore = "needs valkey-server"]
fn a_store_keeps_quotas_across_restarts_and_nothing_is_answered_while_it_is_down() {
    let (service, port) = (Service::of("a\n"), free_port());
    service.write("tokens", format!("{TOKEN} 3"));
    service.write("token", TOKEN);
    let start =
        || service.serve(&format!("--tokens tokens --quotas redis://127.0.0.1:{port} --admin 0"));
    let query = |server: &Daemon| {
        service
            .query("a\n", &format!("{} --token-file token --timeout 5s --json", server.flag()))
            .json()
    };
    let (server, health) = (start(), |server: &Daemon| get(&server.address, "/healthz", ""));
    let down = health(&server);
    assert_eq!((down.refusal(), down.header("retry-after")), ((503, "store_down"), "1"));
    assert_eq!(query(&server)["error"], "store_down");
    assert_eq!(metric(&server.admin(), "store_up"), Some(0));

    let valkey = service.valkey(port, "");
    assert_eq!(query(&server)["matches"][0], "a");
    let mut admitted = service.session(&server.address, &bearer(TOKEN));
    drop(valkey);
    assert!(admitted.finish().is_err());

    let valkey = service.valkey(port, "");
    await_health(&server, 200);
    // A store that hangs, or that can be read and not written, is down too.
    valkey.signal("STOP");
    await_health(&server, 503);
    valkey.signal("CONT");
    await_health(&server, 200);
    assert_eq!(tell(&valkey, "CONFIG SET maxmemory 1"), "+OK");
    await_health(&server, 503);
    assert_eq!(tell(&valkey, "CONFIG SET maxmemory 0"), "+OK");

    drop(server);
    let server = start();
    assert_eq!(
        [(); 3].map(|()| query(&server)["error"].as_str().map(String::from)),
        [None, None, Some("over_quota".into())]
    );
    assert_eq!(metric(&server.admin(), "key_answers{"), Some(3));
    assert!(!service.shell("cat appendonlydir/*").contains(TOKEN));
}

#[test]
#[ignore = "needs valkey-server"]
fn with_a_store_a_full_disk_stops_nothing() {
    let service = Service::of("a\n");
    let valkey = service.valkey(free_port(), "");
    let flags = format!("--quotas redis://{}", valkey.address);
    service
        .query("a\n", &service.serve(&format!("{flags} --state other")).flag())
        .assert_prints("a\n");
    let (mut server, address, mut log) = service.serve_on_a_full_disk(&flags);
    assert!(log.any(|line| line.unwrap().contains("cannot keep a copy")));
    service.tacita("set rotate --key key --set set listed").assert_prints("");
    let output = service.query("a\n", &format!("--server {address}"));
    server.kill().and_then(|()| server.wait()).unwrap();
    output.assert_prints("a\n");
}

#[test]
#[ignore = "needs valkey-server"]
fn a_shared_quota_fills_up_and_takes_a_shorter_period() {
    let service = Service::of("a\n");
    service.write("tokens", format!("{TOKEN} 1\nx{TOKEN} {}", u64::MAX));
    let valkey = service.valkey(free_port(), "");
    let [long, short] = ["1d", "1s"].map(|period| {
        service.serve(&format!(
            "--tokens tokens --quotas valkey://{}/1 --quota-period {period}",
            valkey.address
        ))
    });
    for token in [TOKEN, &format!("x{TOKEN}")] {
        assert_eq!(service.session(&long.address, &bearer(token)).finish(), Ok(()));
    }
    let path = service.opening(ovuf::Protocol::Vole, 1).1;
    let ask = |server: &Daemon| get(&server.address, &path, &bearer(TOKEN));
    assert!((86_000..=86_400).contains(&ask(&long).header("retry-after").parse().unwrap()));
    assert_eq!(ask(&short).header("retry-after"), "1");
    poll(|| (ask(&short).status == 426).then_some(())).unwrap();
}

#[test]
#[ignore = "needs valkey-server"]
fn replicas_share_a_keys_count_which_starts_from_the_file_and_never_falls() {
    let service = Service::of("a\n");
    service.write(&service.count_file(), format!("tacita-set-answers-v1 {}", LIMIT - 3));
    let valkey = service.valkey(free_port(), "");
    let first = service.serve(&format!("--quotas redis://{} --state state", valkey.address));
    first.wait_for("run `tacita set rotate`");
    let mut second = service.serve(&format!("--quotas redis://{}", valkey.address));

    let sessions =
        [&first, &second].repeat(3).into_iter().map(|server| service.session(&server.address, ""));
    let sessions: Vec<_> = sessions.collect();
    let threads: Vec<_> =
        sessions.into_iter().map(|mut session| thread::spawn(move || session.finish())).collect();
    assert_eq!(threads.into_iter().filter_map(|thread| thread.join().unwrap().ok()).count(), 3);

    service.query("a\n", &second.flag()).assert_fails_with("must rotate");
    assert_eq!(tell(&valkey, "FLUSHALL"), "+OK");
    for server in [&second, &first] {
        service.query("a\n", &server.flag()).assert_fails_with("must rotate");
    }

    // Nor does it fall if no replica outlives the store's data.
    second.signal("TERM");
    drop((second.child.wait(), first));
    assert_eq!(tell(&valkey, "FLUSHALL"), "+OK");
    let later = service.serve(&format!("--quotas redis://{}", valkey.address));
    service.query("a\n", &later.flag()).assert_fails_with("must rotate");
}

#[test]
#[ignore = "needs valkey-server"]
#[cfg(feature = "aws-lc")]
fn a_store_can_need_tls_and_a_password() {
    let (service, port) = (Service::of("a\n"), free_port());
    service.certify();
    let tls = format!(
        "--tls-port {port} --tls-cert-file cert.pem --tls-key-file cert.key --tls-auth-clients no"
    );
    let _valkey = service.valkey(0, &format!("{tls} --requirepass hunter2"));
    for (password, roots, status) in [
        ("hunter2\r\n", "cert.pem", 200),
        ("hunter22", "cert.pem", 503),
        ("hunter2", "key.pub", 503),
    ] {
        service.write("password", password);
        let flags = format!(
            "set serve --key key --listen 0 --quotas rediss://localhost:{port} --quotas-password-file password"
        );
        let mut command = service.command(TACITA);
        let server = service.spawn(command.args(flags.split(' ')).env("SSL_CERT_FILE", roots));
        assert_eq!(
            get(&server.wait_for("listening on "), "/healthz", "").status,
            status,
            "{}",
            server.log()
        );
        assert!(!server.log().contains("hunter2"));
    }
}
