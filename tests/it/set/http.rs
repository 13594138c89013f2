//! What the server says to any HTTP client: statuses, files, health, metrics and its log.

use std::fs;

use ovuf::Protocol;
use serde_json::{Value, json};

use super::by_hand::{Response, UPGRADE, bearer, get, metric, send};
use super::{Service, TOKEN};

#[test]
fn each_refusal_has_its_status_and_its_code() {
    let (service, stranger) = (Service::of("a\n"), Service::new());
    service.write("tokens", format!("{TOKEN} 5000"));
    let server = service.serve("--tokens tokens --quota-period 1h");
    let ask = |path: &str, token: &str| get(&server.address, path, &format!("{UPGRADE}{token}"));
    let (token, path) = (bearer(TOKEN), service.opening(Protocol::Vole, 2).1);
    for (path, token, refusal) in [
        // Without a token, nothing else about a request is judged.
        ("/v1/session", "", (401, "no_token")),
        (&path, "Authorization: Basic eDp5\r\n", (401, "no_token")),
        ("/v1/session", &bearer("0123456789abcdeg"), (401, "unknown_token")),
        ("/v1/session", &token, (400, "bad_request")),
        (&path.replace("planned=2", "planned=1"), &token, (400, "bad_request")),
        (&format!("{path}&planned=2"), &token, (400, "bad_request")),
        (&service.opening(Protocol::Paper, 1).1, &token, (422, "unsupported_protocol")),
        (&service.opening(Protocol::Vole, 4097).1, &token, (413, "batch_too_large")),
        (&stranger.opening(Protocol::Vole, 1).1, &token, (409, "unknown_key")),
        (&path.replace("planned=2", "planned=5001"), &token, (429, "over_quota")),
        (&format!("{path}&via=gateway"), &token.replace("Bearer", "bearer "), (101, "")),
    ] {
        let response = ask(path, token);
        assert_eq!(response.refusal(), refusal, "{path}");
        assert_eq!(response.header("www-authenticate").starts_with("Bearer"), refusal.0 == 401);
        assert_eq!(response.header("retry-after"), if refusal.0 == 429 { "3600" } else { "" });
    }
    assert_eq!(get(&server.address, &path, &token).status, 426);
    assert_eq!(get(&server.address, &path, "").status, 401);
    assert_eq!(get(&server.address, "/metrics", &token).status, 404);
    assert_eq!(Response::read(send(&server.address, &format!("POST {path}"), &token)).status, 405);
}

#[test]
fn a_failure_is_json_with_a_code() {
    let service = Service::of("a\n");
    service.write("tokens", format!("{TOKEN} 0"));
    service.write("token", TOKEN);
    let server = service.serve("--tokens tokens");
    let failure = |flags: &str| {
        let output = service.query("a\n", &format!("{flags} --json"));
        let mut json = output.json();
        assert!(
            output.code == 2 && output.stderr.contains(json["message"].take().as_str().unwrap())
        );
        json
    };
    let flags = format!("{} --token-file token", server.flag());
    assert_eq!(
        failure(&flags),
        json!({ "error": "over_quota", "message": null, "retry_after": 86_400 })
    );
    assert_eq!(failure(&server.flag())["error"], "no_token");
    assert_eq!(failure(&format!("{}/lookup", server.flag()))["error"], "not_a_server");
    assert_eq!(failure("--public-key missing")["error"], "io");
    for flags in ["--no-such-flag", "--pad 99999999", "--digests"] {
        assert_eq!(failure(flags)["error"], "usage");
    }
    for output in [service.query("", "--json"), service.publish(b"\xff\n", "--json")] {
        assert_eq!(output.json()["error"], "bad_items");
    }
    drop(server);
    assert_eq!(
        failure(&(flags + " --timeout 1s")),
        json!({ "error": "unreachable", "message": null })
    );
    assert_eq!(service.tacita("pop verify missing --json").json()["error"], "io");
}

#[test]
fn one_command_serves_a_sets_files_and_its_queries_under_any_prefix() {
    let service = Service::of("a\n");
    service.tacita("set publish --key key --out second --name café listed").assert_prints("");
    let server = service.serve("--set set --set second --prefix api/leaks/");
    let url = format!("http://{}/api/leaks", server.address);
    let query = |name: &str, flags: &str| {
        service.query("a\nb\n", &format!("--server {url}/ --set {url}/sets/{name} {flags}"))
    };
    query("set", "").assert_prints("a\n");
    query("café", "").assert_prints("a\n");
    service.update("b\n", "", "").assert_prints("");
    query("set", "").assert_prints("a\nb\n");

    service.publish("b\n", "--name renamed").assert_prints("");
    for name in ["renamed", "set"] {
        query(name, "--name renamed").assert_prints("b\n");
    }
    for (flags, message) in
        [("--set second --set second/.", "same name"), ("--set .", "holds no set")]
    {
        service
            .tacita(&format!("set serve --key key --listen 0 {flags}"))
            .assert_fails_with(message);
    }
}

#[test]
fn files_have_ranges_and_cache_headers_and_nothing_else_is_served() {
    let service = Service::of("a\n");
    service.shell("cp key set/key; cp key set/key.data");
    let (server, data) = (service.serve("--set set"), service.files("set", ".index").remove(0));
    let file =
        |name: &str, headers: &str| get(&server.address, &format!("/sets/set/{name}"), headers);
    let bytes = fs::read(service.path("set").join(&data)).unwrap();

    let (whole, part) = (file(&data, ""), file(&data, "Range: bytes=3-6\r\n"));
    assert_eq!((whole.status, &whole.body, whole.header("accept-ranges")), (200, &bytes, "bytes"));
    assert_eq!((part.status, &part.body[..]), (206, &bytes[3..7]));
    assert_eq!(part.header("content-range"), format!("bytes 3-6/{}", bytes.len()));
    assert!(
        [whole, part].iter().all(|response| response.header("cache-control").contains("immutable"))
    );
    let beyond = file(&data, "Range: bytes=9999-\r\n");
    assert_eq!((beyond.status, beyond.header("cache-control")), (416, "no-store"));

    assert_eq!(file(&data, "Range: bytes=-9999\r\n").body, bytes);
    assert_eq!(file("manifest", "Range: bytes=3-\r\nIf-Range: \"old\"\r\n").status, 200);
    assert_eq!(file("manifest", &format!("Cookie: {}\r\n", "a".repeat(30_000))).status, 200);

    let manifest = file("manifest", "");
    assert!(manifest.header("cache-control").starts_with("no-cache"));
    let [by_tag, by_date] = [("If-None-Match", "etag"), ("If-Modified-Since", "last-modified")]
        .map(|(condition, name)| format!("{condition}: {}\r\n", manifest.header(name)));
    assert_eq!(file("manifest", &by_tag).status, 304);
    // The new manifest has the same length, and most likely the same date.
    service.tacita("set update --key key --set set").assert_prints("");
    assert_eq!([by_tag, by_date].map(|condition| file("manifest", &condition).status), [200; 2]);

    for name in [
        "key",
        "key.data",
        "",
        "../key",
        "..%2fkey",
        "../set/manifest",
        &format!("{}.data", "0".repeat(64)),
    ] {
        let response = file(name, "");
        assert_eq!(
            (response.status, response.header("cache-control")),
            (404, "no-store"),
            "{name}"
        );
    }
}

#[test]
fn a_server_without_tokens_answers_nobody_from_afar() {
    let service = Service::new();
    let path = service.opening(Protocol::Vole, 1).1;
    let public = service.serve("--public");
    for (header, status) in [
        ("X-Forwarded-For: 127.0.0.1", 101),
        ("Origin: http://localhost:8000", 101),
        ("X-Forwarded-For: 192.0.2.1, 127.0.0.1", 403),
        ("X-Real-IP: 192.0.2.1", 403),
        ("Forwarded: for=192.0.2.1", 403),
        ("Origin: https://example.com", 403),
        ("Origin: null", 403),
    ] {
        let ask = |address| get(address, &path, &format!("{UPGRADE}{header}\r\n")).status;
        assert_eq!((ask(&service.server.address), ask(&public.address)), (status, 101), "{header}");
    }
    let output = service.tacita("set serve --key key --listen 0 --trusted-proxy 127.0.0.1");
    output.assert_fails_with("give --tokens, or --public");
}

#[test]
fn health_and_metrics_follow_the_work() {
    let service = Service::of("a\n");
    let server = service.serve("--admin 0");
    let admin = server.admin();
    for address in [&server.address, &admin] {
        assert_eq!(get(address, "/healthz", "").text(), "ok\n");
    }
    assert_eq!(get(&admin, &service.opening(Protocol::Vole, 1).1, UPGRADE).status, 404);
    service.query("a\nb\nc\n", &server.flag()).assert_prints("a\n");
    service
        .query("a\n", &format!("{} --protocol paper", server.flag()))
        .assert_fails_with("protocol");
    server.wait_for("answered 3");
    let _open = service.session(&server.address, "");
    for (name, value) in [
        ("sessions_total{outcome=\"answered\"}", 1),
        ("sessions_total{outcome=\"unsupported_protocol\"}", 1),
        ("items_total", 3),
        ("session_seconds_count", 1),
        ("sessions_open", 1),
        ("key_answers{", 3),
        ("key_answers_limit", 1 << 30),
        ("store_up", 1),
    ] {
        assert_eq!(metric(&admin, name), Some(value), "{name}");
    }
}

#[test]
fn the_log_has_times_and_no_item_or_token() {
    let service = Service::of("hunter2\n");
    service.write("tokens", format!("\n{TOKEN} 1"));
    service.write("token", TOKEN);
    for format in ["text", "json"] {
        let server = service
            .serve(&format!("--tokens tokens --log-format {format} --trusted-proxy 127.0.0.0/8"));
        let flags = format!("{} --token-file token", server.flag());
        service.query("hunter2\n", &flags).assert_prints("hunter2\n");
        server.wait_for("answered");
        let headers = format!("{}X-Forwarded-For: 192.0.2.7\r\n", bearer("hunter2"));
        assert_eq!(
            get(&server.address, &format!("/v1/session?hunter2&{TOKEN}"), &headers).status,
            401
        );
        server.wait_for("does not know");

        let log = server.log();
        assert!(!log.contains("hunter2") && !log.contains(TOKEN), "{log}");
        let [_, answered, failed] = log.lines().collect::<Vec<_>>()[..] else { panic!("{log}") };
        let time = if format == "text" {
            assert!(failed.ends_with(" tacita: 192.0.2.7: no answer: it does not know this token"));
            answered
                .strip_suffix(" tacita: 127.0.0.1: answered 1 item for the token on line 2")
                .unwrap()
                .to_owned()
        } else {
            let [answered, failed] =
                [answered, failed].map(|line| serde_json::from_str::<Value>(line).unwrap());
            assert_eq!(
                json!([failed["event"], failed["error"], failed["client"]]),
                json!(["failed", "unknown_token", "192.0.2.7"])
            );
            assert_eq!(
                json!([answered["level"], answered["items"], answered["token_line"]]),
                json!(["info", 1, 2])
            );
            answered["time"].as_str().unwrap().to_owned()
        };
        assert!(humantime::parse_rfc3339(&time).unwrap().elapsed().unwrap().as_secs() < 600);
    }
}
