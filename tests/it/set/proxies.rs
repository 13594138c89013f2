//! Proxies, beside curl, and a gateway that has a WebSocket library of its own.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use super::by_hand::read_head;
use super::{Service, TOKEN, free_port};
use crate::common::daemon::{Daemon, poll};
use crate::common::{Output, TACITA};

/// Speaks SOCKS and HTTP, and takes every request to one server, whatever host it names.
struct Proxy {
    address: String,
    /// What it was asked for.
    asked: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    fn to(server: &str) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_owned());
        let proxy =
            Self { address: listener.local_addr().unwrap().to_string(), asked: Arc::default() };
        let asked = Arc::clone(&proxy.asked);
        thread::spawn(move || {
            for client in listener.incoming() {
                let (client, server) = (client.unwrap(), TcpStream::connect(&server).unwrap());
                asked.lock().unwrap().push(greet(&client, &server));
                for (mut from, mut to) in
                    [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    thread::spawn(move || {
                        (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write))
                    });
                }
            }
        });
        proxy
    }

    fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }
}

fn greet(mut client: &TcpStream, mut server: &TcpStream) -> String {
    let read = |mut client: &TcpStream, len: u8| {
        let mut bytes = vec![0; len.into()];
        client.read_exact(&mut bytes).map(|()| bytes).unwrap()
    };
    let first = read(client, 1);
    if first == [5] {
        read(client, read(client, 1)[0]);
        client.write_all(&[5, 0]).unwrap();
        let host = match read(client, 4)[3] {
            3 => String::from_utf8(read(client, read(client, 1)[0])).unwrap(),
            kind => format!("{:?}", read(client, if kind == 1 { 4 } else { 16 })),
        };
        read(client, 2);
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        return format!("SOCKS {host}");
    }
    if first == [4] {
        let request = read(client, 8);
        client.write_all(&[0, 90, 0, 0, 0, 0, 0, 0]).unwrap();
        return format!("SOCKS4 {:?}", &request[3..7]);
    }
    let head = read_head(first.chain(client));
    if head.starts_with("CONNECT") {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    } else {
        server.write_all(format!("{head}\r\n").as_bytes()).unwrap();
    }
    head.split(" HTTP/").next().unwrap().into()
}

/// Runs a script in which only these variables are set.
fn run(service: &Service, variables: &str, script: &str) -> Output {
    let mut command = service.command("/bin/sh");
    command.env_clear().env("HOME", service.path("home"));
    Output::of(command.args(["-c", &format!("env {variables} {script}")]))
}

/// Has both its files and its answers from `url`.
fn query(service: &Service, variables: &str, url: &str, flags: &str) -> Output {
    let places = format!("--server {url} --set {url}/sets/set {flags}");
    run(service, variables, &format!("'{TACITA}' set query --public-key key.pub {places} listed"))
}

fn by_name(server: &Daemon, scheme: &str) -> String {
    format!("{scheme}://{}", server.address.replace("127.0.0.1", "localhost"))
}

#[test]
fn files_and_queries_both_go_through_the_proxy() {
    let service = Service::of("a\n");
    let server = service.serve("--set set");
    let (proxy, url) = (Proxy::to(&server.address), by_name(&server, "http"));
    let forwarded = [format!("GET {url}/sets/set/manifest"), url.replace("http://", "CONNECT ")];
    for (variable, asked) in [
        ("http_proxy=", forwarded.clone()),
        ("HTTP_PROXY=http://", forwarded),
        ("ALL_PROXY=socks5h://me:unasked@", ["SOCKS localhost"; 2].map(String::from)),
        ("all_proxy=socks4://", ["SOCKS4 [127, 0, 0, 1]"; 2].map(String::from)),
        ("http_proxy=socks5://", ["SOCKS [127, 0, 0, 1]"; 2].map(String::from)),
    ] {
        query(&service, &format!("{variable}{}", proxy.address), &url, "").assert_prints("a\n");
        assert_eq!(proxy.asked(), asked, "{variable}");
    }
    for variables in
        ["https_proxy=", "no_proxy=localhost all_proxy=", "REQUEST_METHOD=GET HTTP_PROXY="]
    {
        query(&service, &format!("{variables}{}", proxy.address), &url, "").assert_prints("a\n");
    }
    let port = service.query_command().replace("127.0.0.1:", "");
    run(&service, &format!("all_proxy={}", proxy.address), &format!("{port} listed"))
        .assert_prints("a\n");
    assert_eq!(proxy.asked(), [""; 0]);
}

#[test]
fn a_proxy_is_never_bypassed_and_is_shown_no_token() {
    let (service, closed) = (Service::of("a\n"), free_port());
    let command = format!("{} listed --timeout 1s", service.query_command());
    for variable in
        ["ALL_PROXY=socks5", "all_proxy=http", "http_proxy=tor", "http_proxy=http://localhost:x/#"]
    {
        let output =
            run(&service, &format!("{variable}://me:hunter2@127.0.0.1:{closed}"), &command);
        output.assert_fails_with(variable.split('=').next().unwrap());
        assert!(!output.stderr.contains("hunter2"));
    }
    // The name is the proxy's to look up, and ours leads every name to our own server.
    service.write("token", TOKEN);
    let command =
        command.replace(&service.server.address, "lookup.invalid:80") + " --token-file token";
    let variable = format!("http_proxy={}", Proxy::to(&service.server.address).address);
    run(&service, &variable, &command).assert_fails_with("in the clear");
    assert!(!service.server.log().contains("answered"));
}

#[test]
#[ignore = "needs curl"]
fn each_variable_means_what_it_does_to_curl() {
    let service = Service::of("a\n");
    service.certify();
    for (scheme, flags) in [("http", ""), ("https", "--tls-cert cert.pem --tls-key cert.key")] {
        let server = service.serve(&format!("--set set {flags}"));
        let (proxies, url) =
            ([(); 2].map(|()| Proxy::to(&server.address)), by_name(&server, scheme));
        for variables in [
            "http_proxy=$1/ https_proxy=$2/",
            "https_proxy=$1 HTTPS_PROXY=$2",
            "HTTPS_PROXY=socks5h://$1 all_proxy=$2",
            "http_proxy=$1 HTTP_PROXY=$2 ALL_PROXY=$2",
            "all_proxy=$1 ALL_PROXY=$2 HTTP_PROXY=$2",
            "http_proxy= https_proxy= all_proxy=$1",
            "all_proxy=$1 no_proxy='*'",
            "all_proxy=$1 NO_PROXY='example.com, .LocalHost'",
            "all_proxy=$1 no_proxy=host,127.0.0.0/8 NO_PROXY=localhost",
        ] {
            let variables =
                variables.replace("$1", &proxies[0].address).replace("$2", &proxies[1].address);
            let first_requests =
                || proxies.each_ref().map(|proxy| proxy.asked().into_iter().next());
            let curl = format!(
                "/usr/bin/curl -sSf --cacert cert.pem -o /dev/null {url}/sets/set/manifest"
            );
            run(&service, &variables, &curl).assert_prints("");
            let expected = first_requests();
            query(&service, &variables, &url, "--ca cert.pem").assert_prints("a\n");
            assert_eq!(first_requests(), expected, "{url} {variables}");
        }
    }
}

#[test]
#[ignore = "needs tinyproxy and microsocks"]
fn real_proxies_carry_a_query_for_those_who_know_their_password() {
    let (service, [http, socks]) = (Service::of("a\n"), [(); 2].map(|()| free_port()));
    service.certify();
    service
        .write("tinyproxy.conf", format!("Listen 127.0.0.1\nPort {http}\nBasicAuth me hunter2\n"));
    let _proxies = [
        "tinyproxy -d -c tinyproxy.conf".into(),
        format!("microsocks -i 127.0.0.1 -p {socks} -u me -P hunter2"),
    ]
    .map(|proxy| service.spawn(service.command("sh").args(["-c", &format!("exec {proxy} >&2")])));
    for (scheme, flags) in [("http", ""), ("https", "--tls-cert cert.pem --tls-key cert.key")] {
        let server = service.serve(&format!("--set set {flags}"));
        for (kind, port) in [("http", http), ("socks5", socks)] {
            poll(|| TcpStream::connect(("127.0.0.1", port)).ok()).unwrap();
            let through = |password: &str, flags: &str| {
                let variable = format!("all_proxy={kind}://me:{password}@127.0.0.1:{port}");
                query(
                    &service,
                    &variable,
                    &by_name(&server, scheme),
                    &format!("--ca cert.pem {flags}"),
                )
            };
            through("hunter%32", "").assert_prints("a\n");
            let (variable, url) =
                (format!("all_proxy={kind}://127.0.0.1:{port}"), by_name(&server, scheme));
            assert_eq!(
                query(&service, &variable, &url, "--ca cert.pem --json").json()["error"],
                "proxy"
            );
            assert_eq!(through("hunter3", "--timeout 1s").code, 2);
        }
    }
}

#[test]
#[ignore = "needs python3-websockets and python3-prometheus-client"]
fn another_library_speaks_with_both_sides_and_reads_the_metrics() {
    let service = Service::of("a\n");
    let server = service.serve("--admin 0");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/set/gateway.py");
    let gateway =
        service.spawn(service.command("/usr/bin/python3").args([script, &server.address]));
    service
        .query("a\nb\n", &format!("--server {}", gateway.wait_for("listening on ")))
        .assert_prints("a\n");

    server.wait_for("answered 2");
    let read = format!(
        "from urllib.request import urlopen
from prometheus_client.openmetrics.parser import text_string_to_metric_families as parse
families = parse(urlopen('http://{}/metrics').read().decode())
print(*[family.samples[0].value for family in families if family.name == 'tacita_set_items'])",
        server.admin()
    );
    Output::of(service.command("/usr/bin/python3").args(["-c", &read])).assert_prints("2\n");
}
