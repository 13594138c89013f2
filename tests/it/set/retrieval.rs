//! Lookups with no download: the client's choice, quotas, mirrors, and tables that several machines share.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::{fs, thread};

use serde_json::{Value, json};

use super::by_hand::{bearer, get, post, read_head};
use super::web_server::WebServer;
use super::{Service, TOKEN};
use crate::common::daemon::Daemon;

/// Lines for so many items, each labelled with its double.
pub(super) fn labelled(count: u32) -> String {
    (0..count).map(|number| format!("{number}\t{}\n", 2 * number)).collect::<Vec<_>>().concat()
}

/// The flags of a query that has all from this server.
fn all_from(server: &Daemon) -> String {
    format!("--server {0} --set http://{0}/sets/set", server.address)
}

/// How a query fetched, and what it found.
fn summary(json: &Value) -> Value {
    json!([json["fetch"], json["matches"], json["labels"]])
}

#[test]
fn a_client_retrieves_rows_until_a_download_is_cheaper() {
    let service = Service::new();
    service.publish(labelled(3000), "--labels --label-length 128 --no-tables").assert_prints("");
    let bare = service.serve("--set set");
    service
        .query("7\n", &format!("{} --fetch private", all_from(&bare)))
        .assert_fails_with("no table");
    drop(bare);
    assert_eq!(service.tacita("set update --key key --set set --json").json()["tables"], 1);
    service.write("tokens", format!("{TOKEN} 100\nx{TOKEN} 2"));
    service.write("token", TOKEN);
    let server = service.serve("--set set --tokens tokens");
    let query = |items: &str, flags: &str| {
        service
            .query(items, &format!("{} --token-file token --json {flags}", all_from(&server)))
            .json()
    };

    // The data has 415 kB, the table 213 kB, and a row 57 kB.
    let (first, second) = (query("7\nx\n", ""), query("8\n", ""));
    assert_eq!(
        [summary(&first), summary(&second)],
        [json!(["private", ["7"], ["14"]]), json!(["private", ["8"], ["16"]])]
    );
    assert_eq!([&first["downloaded"], &second["downloaded"]], [212_994, 0]);
    assert!((100_000..110_000).contains(&second["bytes"].as_u64().unwrap()));
    assert_eq!(service.shell("find cache -name '*.data' -o -name '*.index'"), "");

    let table = service.shell("find cache -name '*.table'");
    service.write(table.trim(), vec![0; 212_994]);
    assert_eq!(query("9\n", "")["downloaded"], 212_994);
    assert_eq!(query("1\n2\n3\n", "")["fetch"], "private");
    assert_eq!(summary(&query("9\n", "")), json!(["download", ["9"], ["18"]]));
    assert_eq!(query("9\n", "--fetch private")["fetch"], "private");

    for (flags, fetch) in [
        ("--pad 3", "private"),
        ("--pad 4", "download"),
        ("--fetch download", "download"),
        ("--evidence evidence", "download"),
    ] {
        let _ = fs::remove_dir_all(service.path("empty"));
        assert_eq!(
            summary(&query("7\n", &format!("--cache empty {flags}"))),
            json!([fetch, ["7"], ["14"]]),
            "{flags}"
        );
    }
    service.tacita("set verify --public-key key.pub evidence").assert_prints("present 7\t14\n");
    assert_eq!(query("7\n", "--evidence evidence --fetch private")["error"], "usage");

    // Rows have a quota of their own, so two items still give two answers.
    service.write("token", format!("x{TOKEN}"));
    assert_eq!(query("1\n2\n", "--fetch private")["labels"], json!(["2", "4"]));
    let spent = || service.shell("find cache -name '*.spent' -exec cat {} +");
    let before = spent();
    assert_eq!(query("1\n", "--fetch private")["error"], "over_quota");
    assert!(!before.is_empty() && spent() == before);
    let id = service.files("set", ".table").concat().replace(".table", "");
    let message =
        [&[0x5b, 1][..], &base16ct::lower::decode_vec(&id).unwrap(), &[1], &vec![0; 36_864]]
            .concat();
    let path = format!("/v1/rows/{id}");
    let post = |token: &str, body: &[u8]| post(&server.address, &path, &bearer(token), body).status;
    assert_eq!([0; 3].map(|_| post(&format!("x{TOKEN}"), &message)), [200, 200, 429]);
    assert_eq!(post("stranger", &message), 401);
    assert_eq!(
        [post(TOKEN, &message), post(TOKEN, &message[..999]), post(TOKEN, &vec![0; 600_000])],
        [200, 400, 413]
    );
    assert_eq!(
        get(&server.address, &format!("/v1/rows/{}", "0".repeat(64)), &bearer(TOKEN)).status,
        404
    );

    // A static host and a server without the set can offer only the download.
    let web = WebServer::start(service.path("set"));
    service
        .query("7\n", &format!("{} --fetch private", web.flag))
        .assert_fails_with("no server retrieves rows");
    let output = service.query("7\n", &web.flag);
    output.assert_prints("7\t14\n");
    assert!(output.stderr.contains("for want of its rows") && web.data_sent() > 400_000);

    // Whoever copied the set to its host left the table out.
    service.shell("cp -r set copy && rm copy/*.table");
    let partial = WebServer::start(service.path("copy"));
    let flags = format!("{} --server {} --token-file token --json", partial.flag, server.address);
    service.write("token", TOKEN);
    assert_eq!(summary(&service.query("7\n", &flags).json()), json!(["download", ["7"], ["14"]]));

    // A proxy says that there are rows, and lets no request for them through. The values are paid for once.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, host) = (listener.local_addr().unwrap(), web.address);
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head = read_head(&stream);
            let reply = match head.split(' ').collect::<Vec<_>>()[..] {
                ["POST", ..] => {
                    stream.read_exact(&mut vec![0; 36_899]).unwrap();
                    "405 No\r\n\r\n".into()
                }
                [_, path, ..] if path.contains(".rows") => {
                    format!("200 OK\r\nConnection: close\r\n\r\n{id}\n")
                }
                [_, path, ..] => format!("302 There\r\nLocation: http://{host}{path}\r\n\r\n"),
                _ => unreachable!(),
            };
            stream.write_all(format!("HTTP/1.1 {reply}").as_bytes()).unwrap();
        }
    });
    let json = service.query("7\n", &format!("--set http://{address}/set --json")).json();
    assert_eq!(summary(&json), json!(["download", ["7"], ["14"]]));
    assert!(json["bytes"].as_u64() < Some(50_000) && json["downloaded"].as_u64() > Some(600_000));
    service.tacita(&format!("set audit --public-key key.pub {}", web.flag)).assert_prints("");
}

#[test]
fn machines_share_the_preparation_and_the_serving_of_a_table() {
    let service = Service::new();
    let flags = "--labels --label-length 1024 --function voprf --no-tables";
    service.publish(labelled(1500), flags).assert_prints("");
    let prepare = |share: &str| {
        service.tacita(&format!("set prepare --set set --out parts --blocks {share}"))
    };
    let join = || service.tacita("set update --key key --set set --tables parts");
    prepare("1/2").assert_prints("");
    join().assert_fails_with("block 0 is missing");
    prepare("2/2").assert_prints("");

    let part = format!("parts/{}", service.files("parts", ".blocks")[0]);
    let whole = fs::read(service.path(&part)).unwrap();
    service.write(&part, [&whole[..15], &[!whole[15]], &whole[16..]].concat());
    join().assert_fails_with("the table was not made from this data");
    service.write(&part, whole);
    join().assert_prints("");
    prepare("1/2").assert_fails_with("lacks no table");

    // The front has no key either, so it is a mirror that the client finds by the set's URL.
    let workers = ["2/2", "1/2"]
        .map(|share| service.daemon(&format!("set serve --set set --listen 0 --blocks {share}")));
    let front = |[a, b]: [usize; 2]| {
        let [a, b] = [&workers[a].address, &workers[b].address];
        service.daemon(&format!("set serve --set set --listen 0 --worker {a} --worker {b}"))
    };
    let query = |host: &Daemon| {
        service.query(
            "7\nx\n1499\n",
            &format!("--set http://{}/sets/set --fetch private", host.address),
        )
    };
    query(&front([1, 0])).assert_prints("7\t14\n1499\t2998\n");

    // A proxy's 503 to the question says that there are no rows there. To a request, it costs no quota.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (proxy, mirror) = (listener.local_addr().unwrap(), front([0, 1]));
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            read_head(&stream);
            stream
                .write_all(b"HTTP/1.1 503 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                .unwrap();
            let _ = stream.read_to_end(&mut Vec::new());
        }
    });
    let flags = format!(
        "--set http://{}/sets/set --server {proxy} --timeout 1 --cache fresh",
        mirror.address
    );
    let output = service.query("7\n", &flags);
    output.assert_fails_with("503");
    assert!(
        !output.stderr.contains("charged")
            && service.shell("find fresh -name '*.table'").contains(".table")
    );

    query(&workers[0]).assert_fails_with("no server retrieves rows");
    let confused = front([0, 0]);
    query(&confused).assert_fails_with("does not hold this table");
    confused.wait_for("a share of their own");
}
