//! Requests that fail in passing, or lead elsewhere.

use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use tungstenite::handshake::derive_accept_key;

use super::Service;
use super::by_hand::{read_head, relay};
use super::distribution::hosted;
use super::web_server::WebServer;
use crate::common::{Output, TACITA};

#[test]
fn every_request_for_a_file_is_tried_again() {
    let (service, web, ..) = hosted();
    let mut statuses = [Some("503 Busy"), Some("429 Slow Down"), None].into_iter().cycle();
    web.hook(move |_| statuses.next().unwrap().map(String::from));
    service.query("7\n", &web.flag).assert_prints("7\n");
    assert_eq!(service.server.log().matches("answered").count(), 1);
}

#[test]
fn both_servers_get_the_wait_that_they_ask_for_and_a_last_try() {
    let service = Service::of("a\n");
    let web = WebServer::start(service.path("set"));
    for (flag, code) in
        [(web.flag.clone(), "fetch"), (format!("--server {}", web.address), "unreachable")]
    {
        let (tell, times) = mpsc::channel();
        web.hook(move |_| {
            tell.send(Instant::now()).ok().map(|()| "503 Busy\r\nRetry-After: 2".into())
        });
        let json = service.query("a\n", &format!("{flag} --timeout 3s --json")).json();
        assert_eq!((json["error"].as_str(), json["retry_after"].as_u64()), (Some(code), Some(2)));
        let [first, second] = times.try_iter().collect::<Vec<_>>()[..] else { panic!() };
        assert!(second - first >= Duration::from_secs(2));
    }
}

#[test]
fn a_session_that_is_dropped_starts_again() {
    let service = Service::of("a\n");
    let (tell, numbers) = mpsc::channel();
    let dropped = std::sync::atomic::AtomicBool::new(false);
    let relay = relay(&service.server.address, move |number, _| {
        tell.send(number).unwrap();
        number == 0 || dropped.swap(true, std::sync::atomic::Ordering::Relaxed)
    });
    service.query("a\n", &format!("--server {relay}")).assert_prints("a\n");
    assert!(numbers.try_iter().eq([0, 1, 0, 1, 2]));
}

#[test]
fn answers_that_are_always_lost_are_paid_for_only_twice() {
    let (service, (tell, numbers)) = (Service::of("a\n"), mpsc::channel());
    let relay =
        relay(&service.server.address, move |number, _| tell.send(number).is_ok() && number < 2);
    service.query("a\n", &format!("--server {relay}")).assert_fails_with("may have been charged");
    assert!(numbers.try_iter().eq([0, 1, 2, 0, 1, 2]));
}

#[test]
fn what_is_no_query_server_is_not_tried_again() {
    let service = Service::of("a\n");
    let too_long = [0x82, 0x7f, 0, 0, 0, 1, 0, 0, 0, 0];
    for (is_handshake_right, frame) in [(false, &[][..]), (true, &too_long), (true, b"\x81\x01a")] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let flags = format!("--server {} --json", listener.local_addr().unwrap());
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut stream = listener.accept().unwrap().0;
                let head = read_head(&stream);
                let key = head.lines().find_map(|line| line.strip_prefix("sec-websocket-key: "));
                let proof = derive_accept_key(
                    key.filter(|_| is_handshake_right).unwrap_or_default().as_bytes(),
                );
                let head = format!(
                    "HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: {proof}\r\n\r\n"
                );
                stream.write_all(&[head.as_bytes(), frame].concat()).unwrap();
                read_head(&stream);
            });
            assert_eq!(service.query("a\n", &flags).json()["error"], "not_a_server");
        });
    }
}

#[test]
fn a_range_that_starts_too_late_is_refused() {
    let (service, web, ..) = hosted();
    web.hook(|head| {
        head.contains(".index")
            .then(|| "206 Part\r\nContent-Range: bytes 99999-99999/100000".into())
    });
    service.query("7\n", &web.flag).assert_fails_with("another range");
}

#[test]
fn a_compaction_during_a_download_starts_it_afresh_and_costs_no_more_quota() {
    let (service, web, data, _) = hosted();
    service.update("new\n", "", "").assert_prints("");
    let script =
        format!("for _ in 1 2; do '{TACITA}' set update --key key --set set --compact; done");
    let mut compact = service.command("sh");
    compact.args(["-ec", &script]);
    let mut compact = Some(compact);
    web.hook(move |head| {
        if let Some(mut compact) = compact.take_if(|_| head.contains(&data)) {
            Output::of(&mut compact).assert_prints("");
        }
        None
    });
    let json = service.query("7\nnew\nold\n", &format!("{} --json", web.flag)).json();
    assert_eq!(json!([json["matches"], json["set"]["epoch"]]), json!([["7", "new"], 4]), "{json}");
    service.server.wait_for("answered");
    assert_eq!(service.server.log().matches("answered").count(), 1);
}

#[test]
fn a_password_follows_a_redirect_only_on_its_own_host() {
    let service = Service::of("a\n");
    let [first, second] = [(); 2].map(|()| WebServer::start(service.path("set")));
    let elsewhere = second.address;
    first.hook(move |head| {
        let path = head.split([' ', '?']).nth(1).unwrap();
        Some(
            match (
                head.contains("authorization: basic bwu6ahvudgvymg=="),
                path.strip_prefix("/moved"),
            ) {
                (false, _) => "401 Unauthorized".into(),
                (true, None) => format!("301 Moved\r\nLocation: ../moved{path}"),
                (true, Some(path)) => format!("307 Moved\r\nLocation: //{elsewhere}{path}"),
            },
        )
    });
    second.hook(|head| head.contains("authorization").then(|| "400 Leaked".into()));
    let flag = first.flag.replace("//", "//me:hunter%32@");
    service.query("a\n", &flag).assert_prints("a\n");

    second.hook(|_| Some("302 Found\r\nLocation: again".into()));
    service.query("a\n", &flag).assert_fails_with("redirects too often");
}
