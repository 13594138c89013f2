//! Requests that fail in passing, or lead elsewhere.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::Service;
use super::distribution::hosted;
use super::web_server::WebServer;
use crate::common::{Output, TACITA};

#[test]
fn every_request_for_a_file_is_tried_again_even_after_the_answers() {
    let (service, web, ..) = hosted();
    let mut statuses = [Some("503 Busy"), Some("429 Slow Down"), None].into_iter().cycle();
    web.hook(move |_| statuses.next().unwrap().map(String::from));
    for flags in ["--fetch-buckets", ""] {
        service.query("7\n", &format!("{} {flags}", web.flag)).assert_prints("7\n");
    }
    assert_eq!(service.server.log().matches("answered").count(), 2);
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
    let relay = super::by_hand::relay(&service.server.address, move |number, _| {
        tell.send(number).unwrap();
        number == 0 || dropped.swap(true, std::sync::atomic::Ordering::Relaxed)
    });
    service.query("a\n", &format!("--server {relay}")).assert_prints("a\n");
    assert!(numbers.try_iter().eq([0, 1, 0, 1, 2]));
}

#[test]
fn a_compaction_during_a_download_starts_it_afresh() {
    let (service, web, data, _) = hosted();
    service.update("new\n", "", "").assert_prints("");
    let script =
        format!("for _ in 1 2; do '{TACITA}' set update --key key --set set --compact; done");
    let mut compact = service.command("sh");
    compact.args(["-ec", &script]);
    web.hook(move |head| {
        if head.contains(&data) {
            Output::of(&mut compact).assert_prints("");
        }
        None
    });
    let output = service.query("7\nnew\n", &format!("{} --json", web.flag));
    assert_eq!((output.code, output.json()["set"]["epoch"].as_u64()), (0, Some(4)), "{output:?}");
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
