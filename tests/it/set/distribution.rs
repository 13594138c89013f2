//! Downloading a set, and noticing when it is not the one that others get.

use std::fs;
use std::net::TcpListener;

use super::web_server::{Manners, WebServer};
use super::{Service, numbers};

/// A set of four buckets on a web server, and the path and length of its data file.
pub(super) fn hosted() -> (Service, WebServer, String, usize) {
    let service = Service::of(&numbers(0..9000));
    let data = format!("set/{}", service.files("set", ".data")[0]);
    let (web, len) =
        (WebServer::start(service.path("set")), fs::read(service.path(&data)).unwrap().len());
    (service, web, data, len)
}

fn flip_last_byte(service: &Service, name: &str) {
    let mut bytes = fs::read(service.path(name)).unwrap();
    *bytes.last_mut().unwrap() ^= 0x80;
    service.write(name, bytes);
}

#[test]
fn a_client_downloads_only_what_is_new() {
    let (service, web, _, len) = hosted();
    for expected in [len, 0] {
        service.query("7\nnew\n", &web.flag).assert_prints("7\n");
        assert_eq!(web.data_sent(), expected);
    }
    service.update("new\n", "", "").assert_prints("");
    service.update("", "7\n", "").assert_prints("");
    service.query("7\nnew\n", &web.flag).assert_prints("new\n");
    assert!((1..50).contains(&web.data_sent()));
}

#[test]
fn a_download_resumes_and_a_part_is_never_taken_for_the_whole() {
    for ignores_range in [false, true] {
        let (service, web, _, len) = hosted();
        web.behave(Manners { ignores_range, cuts_after: Some(500), compresses: false });
        service.query("7\n", &web.flag).assert_fails_with(&format!("of {len} bytes"));
        let before = web.data_sent();
        web.behave(Manners {
            ignores_range,
            cuts_after: (!ignores_range).then_some(5000),
            compresses: false,
        });
        service.query("7\n", &web.flag).assert_prints("7\n");
        assert_eq!(web.data_sent(), if ignores_range { len } else { len - before });
    }
}

#[test]
fn a_changed_bucket_fails_every_query_before_the_server_is_asked() {
    let (service, web, data, _) = hosted();
    service.query("7\n", "").assert_prints("7\n");
    flip_last_byte(&service, &data);
    for (item, flags) in ["1", "2", "3", "4"].into_iter().zip(["", "", &web.flag, &web.flag]) {
        service.query(item, flags).assert_fails_with("do not match its manifest");
    }
    assert_eq!(service.server.log().matches("answered").count(), 1);
    flip_last_byte(&service, &data);
    service.query("7\n", &web.flag).assert_prints("7\n");
}

#[test]
fn a_damaged_cache_mends_itself() {
    let (service, web, _, len) = hosted();
    service.query("7\n", &web.flag).assert_prints("7\n");
    flip_last_byte(&service, service.shell("find cache -name '*.data'").trim());
    service.query("7\n", &web.flag).assert_prints("7\n");
    assert_eq!(web.data_sent(), 2 * len);
}

#[test]
fn a_damaged_record_is_named_and_the_publisher_is_not_blamed() {
    let (service, web, ..) = hosted();
    service.query("7\n", &web.flag).assert_prints("7\n");
    for record in service.shell("find cache -name '*manifest'").lines() {
        flip_last_byte(&service, record);
        let output = service.query("7\n", &format!("{} --json", web.flag));
        let (json, start) =
            (output.json(), format!("{}: the cache is damaged", service.path(record).display()));
        assert!(
            json["error"] == "damaged_cache"
                && json["message"].as_str().unwrap().starts_with(&start),
            "{json}"
        );
        fs::remove_file(service.path(record)).unwrap();
        service.query("7\n", &web.flag).assert_prints("7\n");
    }
}

#[test]
fn a_host_that_compresses_works_even_for_a_download_that_broke_off() {
    let (service, web, ..) = hosted();
    web.behave(Manners { compresses: true, cuts_after: Some(40_000), ..Manners::default() });
    assert_eq!(service.query("7\n", &web.flag).code, 2);
    assert_ne!(service.shell("find cache -name '*.data.part' -size +0"), "");
    web.behave(Manners { compresses: true, ..Manners::default() });
    service.query("7\n", &web.flag).assert_prints("7\n");
}

#[test]
fn an_edge_that_lags_is_passed_over_and_one_that_forks_is_not() {
    let service = Service::of("a\nz\n");
    let point = |to: &str| service.shell(&format!("ln -sfn {to} edge"));
    service.shell("cp -r set first; cp -r set fork");
    service.update("b\n", "", "").assert_prints("");
    service.shell("cp -r set second");
    service.update("c\n", "", "").assert_prints("");
    point("first");
    let [web, mirror] = [(); 2].map(|()| WebServer::start(service.path("edge")));
    service.query("a\n", &mirror.flag).assert_prints("a\n");
    point("set");
    let query = |flags: &str| service.query("a\nb\nc\n", &format!("{} {flags}", web.flag));
    let id = query("--json").json()["set"]["id"].as_str().unwrap().to_owned();

    // The first lacks the manifest between it and the newest.
    for (edge, flags) in [("second", ""), ("first", ""), ("second", &format!("--expect {id}"))] {
        point(edge);
        let output = query(flags);
        output.assert_prints("a\nb\nc\n");
        assert!(output.stderr.contains("going on with epoch 3"), "{output:?}");
    }

    // This place was last seen at the first version, and the newest came from another.
    point("first");
    service.query("a\nb\nc\n", &mirror.flag).assert_fails_with("404");
    service.shell("cp set/*.data set/*.index first");
    service.query("a\nb\nc\n", &mirror.flag).assert_prints("a\nb\nc\n");

    service.tacita("set update --key key --set fork --expires 1d").assert_prints("");
    service.shell("sleep 1");
    service.tacita("set publish --key key --out anew --name set listed").assert_prints("");
    for (edge, code) in [("fork", "fork"), ("anew", "rollback")] {
        point(edge);
        let json = query("--json").json();
        assert!(json["error"] == code && !json.to_string().contains("delete"), "{json}");
    }
}

#[test]
fn an_edge_may_lag_behind_a_new_name() {
    let service = Service::of("a\n");
    let (web, old) =
        (WebServer::start(service.path("set")), fs::read(service.path("set/manifest")).unwrap());
    service.publish("b\n", "--name other").assert_prints("");
    service.query("a\nb\n", &format!("{} --name other", web.flag)).assert_prints("b\n");
    service.update("c\n", "", "").assert_prints("");
    service.query("c\n", "").assert_prints("c\n");

    // The newest was seen at another place, and so is recorded only under its new name.
    service.write("set/manifest", old);
    service.query("a\nb\nc\n", &web.flag).assert_prints("b\nc\n");

    service.tacita("set publish --key key --out third listed").assert_prints("");
    service.shell("cp third/* set");
    assert_eq!(service.query("b\n", &format!("{} --json", web.flag)).json()["error"], "other_set");
}

#[test]
fn an_old_or_forked_manifest_is_refused_wherever_it_is() {
    let service = Service::of("a\n");
    service.shell("cp -r set old");
    service.update("b\n", "", "").assert_prints("");
    let id = service.query("a\n", "--json").json()["set"]["id"].as_str().unwrap().to_owned();
    service.query("a\n", "--set old").assert_fails_with("epoch 1, but epoch 2 was seen");

    for _ in 0..3 {
        service.tacita("set update --key key --set old").assert_prints("");
        service.query("a\n", "--set old").assert_fails_with("two different manifests for epoch 2");
    }
    // A client with no memory has only the id to go by.
    service
        .query("a\n", &format!("--set old --cache new --expect {id}"))
        .assert_fails_with("not the one expected");
    service.query("a\n", &format!("--expect {id}")).assert_prints("a\n");

    service.query("a\n", "--name other").assert_fails_with("another set");

    // Nor does a new name at the old place make a new start.
    service.shell("rm -r set");
    service.publish("a\n", "--name other").assert_prints("");
    service.query("a\n", "").assert_fails_with("does not follow the version seen before");
}

#[test]
fn a_missing_or_silent_web_server_is_an_error() {
    let (service, silent) = (Service::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    service.query("a\n", &WebServer::start(service.path("none")).flag).assert_fails_with("404");
    let flags = format!("--set http://{} --timeout 1s", silent.local_addr().unwrap());
    service.query("a\n", &flags).assert_fails_with("timed out");
}

#[test]
fn a_host_cannot_serve_the_publishers_other_set() {
    let service = Service::of("a\n");
    service.write("other", "b\n");
    service.tacita("set publish --key key --out café other").assert_prints("");
    let web = WebServer::start(service.path("café"));
    let query =
        |rest: &str| service.query("a\nb\n", &format!("--set http://{}{rest}", web.address));
    for path in ["/set", "/caf%C3%A9/set", "/", ""] {
        query(path).assert_fails_with("which the URL does not end in");
    }
    query("/caf%C3%A9/?v=1").assert_prints("b\n");
    query("/ --name café").assert_prints("b\n");
    query("/").assert_prints("b\n");
}

#[test]
fn no_query_is_made_without_a_cache_to_remember_the_version() {
    let service = Service::of("a\n");
    service.write("cache", "not a directory");
    service.query("a\n", "").assert_fails_with("give --cache");
    service.query("a\n", "--cache elsewhere").assert_prints("a\n");
}

#[test]
fn two_queries_share_a_cache_in_a_pipe() {
    let service = Service::of("a\nb\n");
    // The pause lets the second query start first, and the padding is more than it would read ahead.
    let query = format!("timeout 20 {} -", service.query_command());
    let first = format!("yes '' | head -n 200000; sleep 0.5; echo a | {query}");
    assert_eq!(service.shell(&format!("({first}) | {query}")), "a\n");
}
