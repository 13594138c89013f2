//! HTTP and sessions made by hand, for clients that our own would never be.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use base64ct::{Base64UrlUnpadded, Encoding};
use ovuf::{Client, Protocol, Step};
use tacita_core::Prg;
use tacita_set::keys::KeyRing;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use super::Service;

/// The key is the example of RFC 6455.
pub(crate) const UPGRADE: &str = "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n\
    Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";

pub(crate) struct Response {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: Vec<u8>,
    pub(crate) stream: TcpStream,
}

/// A session whose request has been granted.
pub(crate) struct Session {
    pub(crate) socket: WebSocket<TcpStream>,
    client: Option<Client>,
}

pub(crate) fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}\r\n")
}

/// Each header ends in CRLF. It does not wait for the response.
pub(crate) fn send(address: &str, line: &str, headers: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
    stream
        .write_all(format!("{line} HTTP/1.1\r\nHost: {address}\r\n{headers}\r\n").as_bytes())
        .unwrap();
    stream
}

pub(crate) fn get(address: &str, path: &str, headers: &str) -> Response {
    Response::read(send(address, &format!("GET {path}"), headers))
}

pub(crate) fn post(address: &str, path: &str, headers: &str, body: &[u8]) -> Response {
    let headers = format!("{headers}Content-Length: {}\r\n", body.len());
    let mut stream = send(address, &format!("POST {path}"), &headers);
    stream.write_all(body).unwrap();
    Response::read(stream)
}

/// The sum of the series that start so.
pub(crate) fn metric(admin: &str, name: &str) -> Option<u64> {
    let text = get(admin, "/metrics", "").text();
    let lines = text.lines().filter(|line| line.starts_with(&format!("tacita_set_{name}")));
    lines.map(|line| line.rsplit(' ').next()?.parse::<u64>().ok()).reduce(|a, b| Some(a? + b?))?
}

/// Reads no further than the empty line.
pub(crate) fn read_head(stream: impl Read) -> String {
    let lines = BufReader::with_capacity(1, stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).map(|line| line + "\r\n").collect()
}

impl Response {
    pub(crate) fn read(stream: TcpStream) -> Self {
        let head = read_head(&stream);
        let mut response =
            Self { status: head[9..12].parse().unwrap(), head, body: Vec::new(), stream };
        response.body = vec![0; response.header("content-length").parse().unwrap_or(0)];
        response.stream.read_exact(&mut response.body).unwrap();
        response
    }

    /// Empty if there is none.
    pub(crate) fn header(&self, name: &str) -> &str {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub(crate) fn refusal(&self) -> (u16, &str) {
        (self.status, self.header("tacita-refusal"))
    }
}

impl Service {
    /// A client for so many items under the newest key, and the path that asks for its session.
    pub(crate) fn opening(&self, protocol: Protocol, items: usize) -> (Client, String) {
        let keys = KeyRing::read(self.path("key")).unwrap();
        let (key, rng) = (keys.keys().last().unwrap().public_key(), &mut Prg::new(&[0; 32]));
        let (client, request) = Client::start(key, protocol, &vec!["a"; items], rng).unwrap();
        let request = Base64UrlUnpadded::encode_string(&request);
        (client, format!("/v1/session?request={request}&planned={items}"))
    }

    pub(crate) fn session(&self, address: &str, headers: &str) -> Session {
        let (client, path) = self.opening(Protocol::Vole, 1);
        let response = get(address, &path, &format!("{UPGRADE}{headers}"));
        assert_eq!(
            response.header("sec-websocket-accept"),
            "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=",
            "{}",
            response.text()
        );
        Session {
            socket: WebSocket::from_raw_socket(response.stream, Role::Client, None),
            client: Some(client),
        }
    }
}

impl Session {
    /// Reads the server's message. Returns the client's next, or else `None` for answers that verify.
    pub(crate) fn next(&mut self) -> Result<Option<Vec<u8>>, u16> {
        let reply = match self.socket.read().unwrap() {
            Message::Close(frame) => return Err(frame.unwrap().code.into()),
            message => message.into_data(),
        };
        let Step::Send(client, message) = self.client.take().unwrap().step(&reply).unwrap() else {
            return Ok(None);
        };
        self.client = Some(client);
        Ok(Some(message))
    }

    pub(crate) fn send(&mut self, message: &[u8]) {
        self.socket.send(message.to_vec().into()).unwrap();
    }

    /// Fails with the code that the server closes the socket with.
    pub(crate) fn finish(&mut self) -> Result<(), u16> {
        while let Some(message) = self.next()? {
            self.send(&message);
        }
        Ok(())
    }
}

/// Passes sessions on, and shows `tamper` each of the server's messages after its number. It hangs up if
/// that says no. Returns its address.
pub(crate) fn relay(
    server: &str,
    tamper: impl Fn(usize, &mut [u8]) -> bool + Send + Sync + 'static,
) -> String {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.to_owned());
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for client in listener.incoming() {
            let (client, server) = (client.unwrap(), TcpStream::connect(&server).unwrap());
            thread::scope(|scope| {
                scope.spawn(|| {
                    (io::copy(&mut &client, &mut &server), server.shutdown(Shutdown::Write))
                });
                (&client).write_all((read_head(&server) + "\r\n").as_bytes()).unwrap();
                let mut from = WebSocket::from_raw_socket(&server, Role::Client, None);
                let mut to = WebSocket::from_raw_socket(&client, Role::Server, None);
                for number in 0.. {
                    let Ok(Message::Binary(message)) = from.read() else { break };
                    let mut message = message.to_vec();
                    if !tamper(number, &mut message) {
                        break;
                    }
                    to.send(message.into()).unwrap();
                }
                let _ = client.shutdown(Shutdown::Both);
            });
        }
    });
    address
}
