//! What the server grants to the pages of other sites.

use base64ct::{Base64UrlUnpadded, Encoding};
use ovuf::Protocol;

use super::by_hand::{Response, UPGRADE, get, send};
use super::{Service, TOKEN};

const GRANT: &str = "access-control-allow-origin";

#[test]
fn only_a_named_origin_may_read_files_and_refusals() {
    let service = Service::of("a\n");
    service.write("tokens", format!("{TOKEN} 1"));
    for (flag, [named, other], vary) in [
        ("", ["", ""], ""),
        (
            " --allow-origin https://b.example,HTTPS://A.example/",
            ["https://a.example", ""],
            "origin",
        ),
        (" --allow-origin *", ["*", "*"], ""),
    ] {
        let server = service.serve(&format!("--set set --tokens tokens{flag}"));
        for (origin, grant) in [("https://a.example", named), ("https://a.example.org", other)] {
            let ask = |line| {
                Response::read(send(&server.address, line, &format!("Origin: {origin}\r\n")))
            };
            for (line, status) in [("GET /sets/set/manifest", 200), ("GET /v1/session", 401)] {
                let response = ask(line);
                assert_eq!((response.status, response.header(GRANT)), (status, grant), "{flag}");
                assert_eq!(response.header("vary"), vary, "{flag}");
                let exposed = response.header("access-control-expose-headers");
                assert_eq!(exposed.contains("tacita-refusal"), !grant.is_empty());
                assert_eq!(response.header("access-control-allow-credentials"), "");
            }
            let preflight = ask("OPTIONS /v1/voprf");
            let allows_tokens =
                preflight.header("access-control-allow-headers").contains("authorization");
            assert_eq!(
                (preflight.status, allows_tokens),
                if grant.is_empty() { (405, false) } else { (204, true) }
            );
        }
    }
    let output = service.tacita("set serve --key key --listen 0 --allow-origin example.com");
    output.assert_fails_with("such as https://example.com");
}

#[test]
fn a_local_server_opens_only_to_named_origins_and_its_metrics_to_none() {
    let service = Service::new();
    let output = service.tacita("set serve --key key --listen 0 --allow-origin *");
    output.assert_fails_with("name each one");
    let server = service.serve("--admin 0 --allow-origin https://a.example");
    let (admin, path) = (server.admin(), service.opening(Protocol::Vole, 1).1);
    for (origin, status) in [("https://a.example", 101), ("https://b.example", 403)] {
        let headers = format!("Origin: {origin}\r\n");
        assert_eq!(get(&server.address, &path, &format!("{UPGRADE}{headers}")).status, status);
        let metrics = get(&admin, "/metrics", &headers);
        assert_eq!((metrics.status, metrics.header(GRANT)), (200, ""));
    }
}

#[test]
fn a_token_can_ride_in_a_subprotocol_and_is_not_sent_back() {
    let service = Service::new();
    service.write("tokens", format!("{TOKEN} 1"));
    let (server, path) = (service.serve("--tokens tokens"), service.opening(Protocol::Vole, 1).1);
    let encode = |token: &str| Base64UrlUnpadded::encode_string(token.as_bytes());
    for (token, refusal, chosen) in [
        (encode(TOKEN), (101, ""), "tacita.v1"),
        (encode("0123456789abcdeg"), (401, "unknown_token"), ""),
        (encode(&format!("{TOKEN}\r\nHost: a")), (401, "no_token"), ""),
        (encode(&"a".repeat(1025)), (401, "no_token"), ""),
        ("!".into(), (401, "no_token"), ""),
    ] {
        let offer = format!("Sec-WebSocket-Protocol: tacita.token.{token}, tacita.v1\r\n");
        let response = get(&server.address, &path, &format!("{UPGRADE}{offer}"));
        assert_eq!(
            (response.refusal(), response.header("sec-websocket-protocol")),
            (refusal, chosen)
        );
    }
    let offer = format!("Sec-WebSocket-Protocol: tacita.token.{}, tacita.v1\r\n", encode(TOKEN));
    let headers = format!("{UPGRADE}{offer}Authorization: Bearer 0123456789abcdeg\r\n");
    assert_eq!(get(&server.address, &path, &headers).refusal(), (401, "unknown_token"));
}
