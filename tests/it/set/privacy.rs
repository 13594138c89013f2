//! What a query must not show: the user's address past a proxy, and passwords in URLs.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;

use super::Service;
use super::web_server::WebServer;
use crate::common::Output;

fn query(service: &Service, variables: &str, change: (&str, &str)) -> Output {
    let script =
        format!("echo a | {variables} {} -", service.query_command().replace(change.0, change.1));
    Output::of(
        service.command("sh").env_clear().env("HOME", service.path("home")).args(["-c", &script]),
    )
}

#[test]
fn a_proxy_is_never_bypassed() {
    let (service, proxy) = (Service::of("a\n"), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = proxy.local_addr().unwrap();
    for variable in ["ALL_PROXY=socks5", "all_proxy=http", "HTTPS_PROXY=socks5h", "ALL_PROXY=tor"] {
        let output = query(&service, &format!("{variable}://me:hunter2@{address}"), ("", ""));
        output.assert_fails_with(variable.split('=').next().unwrap());
        assert!(!output.stderr.contains("hunter2"));
    }
    assert!(!service.server.log().contains("answered"));
    for variables in ["NO_PROXY=127.0.0.1 ALL_PROXY=socks5", "HTTPS_PROXY=http"] {
        query(&service, &format!("{variables}://{address}"), ("", "")).assert_prints("a\n");
    }
}

#[test]
fn files_come_through_a_socks_proxy_that_resolves_the_name() {
    let (service, proxy) = (Service::of("a\n"), TcpListener::bind("127.0.0.1:0").unwrap());
    let variables =
        format!("NO_PROXY=127.0.0.1 ALL_PROXY=socks5h://{}", proxy.local_addr().unwrap());
    let (web, (asked, names)) = (WebServer::start(service.path("set")), mpsc::channel());
    let port = web.address.port();
    thread::spawn(move || {
        for mut client in proxy.incoming().map(Result::unwrap) {
            let read = |mut client: &TcpStream, len: u8| {
                let mut bytes = vec![0; len.into()];
                client.read_exact(&mut bytes).map(|()| bytes).unwrap()
            };
            read(&client, read(&client, 2)[1]);
            client.write_all(&[5, 0]).unwrap();
            asked.send(read(&client, read(&client, 5)[4])).unwrap();
            read(&client, 2);
            client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
            let (mut host, mut request) = (TcpStream::connect(web.address).unwrap(), Vec::new());
            while !request.ends_with(b"\r\n\r\n") {
                request.extend(read(&client, 1));
            }
            host.write_all(&request).unwrap();
            io::copy(&mut host, &mut client).unwrap();
        }
    });
    let set = format!("--set http://localhost:{port}/set");
    query(&service, &variables, ("--set set", &set)).assert_prints("a\n");
    assert_eq!(names.try_iter().collect::<Vec<_>>(), [b"localhost"; 3]);
}

#[test]
fn no_error_shows_a_password_in_a_url() {
    let service = Service::of("a\n");
    service.tacita("set keygen --out stranger").assert_prints("");
    let servers = ["set", "none"].map(|name| WebServer::start(service.path(name)));
    let [web, empty] = servers.each_ref().map(|web| web.address);
    for flags in [
        format!("--set http://me:hunter2@{empty}/set"),
        format!("--set http://hunter2@{empty}/set?token=hunter2"),
        format!("--set http://me:hunter2@{web}/set --public-key stranger.pub"),
        format!("--set http://me:a@hunter2@{web}/other"),
        format!("--set ftp://me:hunter2/?x@{web}/set"),
        format!("--set me:hunter2@{web}/set"),
        format!("--server tls://me:hunter2@{web}"),
    ] {
        let output = service.query("a\n", &flags);
        assert!(output.code == 2 && !output.stderr.contains("hunter2"), "{flags}: {output:?}");
    }
}
