//! Clients that stall, flood or cheat, and what that costs the others.

use std::io::Write;
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use ovuf::Protocol;

use super::by_hand::{UPGRADE, bearer, get, metric, read_head, send};
use super::{Service, TOKEN};
use crate::common::daemon::{Daemon, poll};

const OTHER: &str = "fedcba9876543210";
/// The codes with which the server closes a socket.
const CHEATED: u16 = 1008;
const ASK_AGAIN: u16 = 1013;

/// A server on which both tokens have this quota. The file `token` has the other one.
fn with_tokens(quota: u64, flags: &str) -> (Service, Daemon) {
    let service = Service::of("a\n");
    service.write("tokens", format!("{TOKEN} {quota}\n{OTHER} {quota}"));
    service.write("token", OTHER);
    let server = service.serve(&format!("--tokens tokens --admin 0 {flags}"));
    (service, server)
}

/// Nothing times out here, so the query is answered while all of them are still there. They share its address.
#[test]
fn stalled_sessions_and_silent_sockets_shut_nobody_out() {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most.min(1 << 16), most).unwrap();
    let (service, server) = with_tokens(9999, "--timeout 1h");
    let (admin, line) =
        (server.admin(), format!("GET {}", service.opening(Protocol::Vole, 4096).1));
    let _stalled = [(); 64].map(|()| send(&server.address, &line, &(bearer(TOKEN) + UPGRADE)));
    poll(|| metric(&admin, "sessions_open").filter(|&open| open == 16)).unwrap();
    let _silent: Vec<_> = (0..5000).map(|_| TcpStream::connect(&server.address).unwrap()).collect();

    service.query("a\n", &format!("{} --token-file token", server.flag())).assert_prints("a\n");
    poll(|| metric(&admin, "connections_open").filter(|&open| open <= 512)).unwrap();
    poll(|| metric(&admin, "sessions_open").filter(|&open| open == 16)).unwrap();
    assert!(metric(&admin, "connections_shed").unwrap() >= 5000 - 512);
    #[cfg(target_os = "linux")]
    {
        let peak = service
            .shell(&format!("awk '/VmHWM/ {{ print $2 }}' /proc/{}/status", server.child.id()));
        assert!(peak.trim().parse::<u32>().unwrap() < 100_000, "{peak} kB");
    }
}

#[test]
fn a_server_that_runs_out_of_descriptors_sheds_silent_sockets() {
    let service = Service::of("a\n");
    let script = format!(
        "ulimit -n 100; exec '{}' set serve --key key --listen 0 --timeout 1h",
        crate::common::TACITA
    );
    let server = service.spawn(service.command("sh").args(["-c", &script]));
    let address = server.wait_for("listening on ");
    let _silent: Vec<_> = (0..200).map(|_| TcpStream::connect(&address).unwrap()).collect();
    service.query("a\n", &format!("--server {address}")).assert_prints("a\n");
    server.wait_for("cannot accept");
}

#[test]
fn an_address_has_a_cap_and_only_a_trusted_proxy_can_name_another() {
    for (flags, status) in
        [("", 429), ("--trusted-proxy 127.0.0.1 --address-header X-Real-IP", 101)]
    {
        let (service, server) =
            with_tokens(9, &format!("--max-per-address 1 --timeout 2s {flags}"));
        let from =
            |token: &str, host: u8| format!("{}X-Real-IP: 192.0.2.{host}\r\n", bearer(token));
        let path = service.opening(Protocol::Vole, 1).1;
        let mut holder = service.session(&server.address, &from(TOKEN, 1));
        thread::scope(|scope| {
            let others = [1, 2].map(|host| {
                let (address, path, headers) =
                    (&server.address, &path, from(OTHER, host) + UPGRADE);
                scope.spawn(move || get(address, path, &headers))
            });
            // It stays for longer than they wait.
            while !others.iter().all(thread::ScopedJoinHandle::is_finished) {
                holder.socket.send(tungstenite::Message::Pong(vec![].into())).unwrap();
                thread::sleep(Duration::from_millis(50));
            }
            let [same, other] = others.map(|response| response.join().unwrap());
            assert_eq!(
                (same.refusal(), same.header("retry-after")),
                ((429, "too_many_requests"), "1")
            );
            assert_eq!(other.status, status);
        });
    }
}

#[test]
fn a_session_that_trickles_meets_its_deadline_and_the_next_gets_its_turn() {
    let (service, server) = with_tokens(1, "--max-connections 1 --timeout 1s");
    let mut slow = service.session(&server.address, &bearer(OTHER));
    thread::scope(|scope| {
        let query =
            scope.spawn(|| service.query("a\n", &format!("{} --token-file token", server.flag())));
        // The head of a masked frame of 20,000 bytes, and then the first thousand of them.
        let mut bytes = [0x82, 0xfe, 0x4e, 0x20].into_iter().chain([0; 1000]);
        assert!(bytes.any(|byte| {
            thread::sleep(Duration::from_millis(100));
            slow.socket.get_mut().write_all(&[byte]).is_err()
        }));
        // The session that broke off had the same token, and cost nothing.
        query.join().unwrap().assert_prints("a\n");
    });
    server.wait_for("timed out");
}

#[test]
fn readers_that_stall_have_a_cap_and_are_dropped() {
    let service = Service::of("a\n");
    let file = format!("{}.data", "0".repeat(64));
    std::fs::File::create(service.path("set").join(&file)).unwrap().set_len(1 << 30).unwrap();
    let [patient, hasty] =
        ["1h", "1s"].map(|time| service.serve(&format!("--set set --admin 0 --timeout {time}")));
    let stall = |server: &Daemon| {
        let stream = send(&server.address, &format!("GET /sets/set/{file}"), "");
        assert!(read_head(&stream).starts_with("HTTP/1.1 200"));
        stream
    };
    let mut readers: Vec<_> = (0..64).map(|_| stall(&patient)).collect();
    let next = send(&patient.address, "GET /sets/set/manifest", "");
    service.query("a\n", &patient.flag()).assert_prints("a\n");
    assert_eq!(metric(&patient.admin(), "file_requests_total"), Some(64));
    readers.pop();
    assert!(read_head(&next).starts_with("HTTP/1.1 200"));

    let _reader = stall(&hasty);
    poll(|| metric(&hasty.admin(), "connections_open").filter(|&open| open == 0)).unwrap();
}

#[test]
fn sessions_that_race_for_a_quota_get_no_more_than_it() {
    let (service, server) = with_tokens(3, "");
    let sessions = [(); 8].map(|()| service.session(&server.address, &bearer(TOKEN)));
    let results = sessions
        .map(|mut session| thread::spawn(move || session.finish()))
        .map(|thread| thread.join().unwrap());
    let count = |wanted| results.iter().filter(|&&result| result == wanted).count();
    assert_eq!((count(Ok(())), count(Err(ASK_AGAIN))), (3, 5));
}

/// Two answers from one state would give the key away.
#[test]
fn no_round_can_be_run_twice() {
    let (service, server) = with_tokens(9, "");
    for replayed in 0..2 {
        let mut session = service.session(&server.address, &bearer(TOKEN));
        let mut message = Vec::new();
        for _ in 0..=replayed {
            message = session.next().unwrap().unwrap();
            session.send(&message);
        }
        session.next().unwrap();
        session.send(&message);
        assert!(session.next().is_err());
    }
    // Nor on a new socket with the same request, since the server's half is fresh.
    let [mut first, mut second] =
        [(); 2].map(|()| service.session(&server.address, &bearer(TOKEN)));
    second.next().unwrap();
    second.send(&first.next().unwrap().unwrap());
    assert_eq!(second.next(), Err(CHEATED));
}

#[test]
fn a_client_that_cheats_pays_and_one_that_sends_too_much_is_dropped() {
    let (service, server) = with_tokens(1, "");
    let mut session = service.session(&server.address, &bearer(OTHER));
    session.socket.get_mut().write_all(&[0x82, 0xff, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
    server.wait_for("too long");

    let mut session = service.session(&server.address, &bearer(OTHER));
    let mut message = session.next().unwrap().unwrap();
    let last_scalar = message.len() - 32;
    message[last_scalar] ^= 1;
    session.send(&message);
    assert_eq!(session.next(), Err(CHEATED));
    service
        .query("a\n", &format!("{} --token-file token", server.flag()))
        .assert_fails_with("0 of 1 left");
}
