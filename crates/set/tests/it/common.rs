//! A publisher, a query server and a web server, all on this machine.

use std::fmt::Debug;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;
use std::{fs, thread};

use tacita_set::keys::{self, KeyFiles};
use tacita_set::publisher::Publisher;
use tacita_set::server::{Server, Service};
use tacita_set::{Answers, ClientBuilder, Error, ErrorKind, Event};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

pub(crate) const TOKEN: &str = "0123456789abcdef";

/// A publisher's keys, and room for its set and for a client's cache.
pub(crate) struct Home {
    directory: TempDir,
    pub(crate) keys: KeyFiles,
}

/// A query server, which stops when this is dropped.
pub(crate) struct Running {
    pub(crate) address: String,
    service: Service,
    /// The number of items in each session.
    answered: Arc<(Mutex<Vec<usize>>, Condvar)>,
    runtime: Runtime,
}

/// A static web server that keeps its connections open.
pub(crate) struct Host {
    pub(crate) url: String,
    /// Each file asked for, after the connection that it was asked on.
    requests: Arc<Mutex<Vec<(SocketAddr, String)>>>,
}

impl Home {
    pub(crate) fn new() -> Self {
        let directory = TempDir::new().unwrap();
        Self { keys: keys::generate(directory.path().join("key")).unwrap(), directory }
    }

    /// With these items in the directory `set`.
    pub(crate) fn of(items: &[&str]) -> Self {
        let home = Self::new();
        home.publisher().capacity(100).publish(items.iter()).unwrap();
        home
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(crate) fn publisher(&self) -> Publisher {
        Publisher::new(&self.keys.ring, self.path("set"))
    }

    pub(crate) fn add(&self, item: &str) {
        self.publisher().update().unwrap().add([item].iter()).unwrap().commit().unwrap();
    }

    pub(crate) fn server(&self) -> Server {
        Server::open(&self.keys.ring).unwrap().state(self.path("state"))
    }

    pub(crate) fn client(&self, server: &str) -> ClientBuilder {
        self.client_of(self.path("set"), server)
    }

    pub(crate) fn client_of(&self, set: impl Into<PathBuf>, server: &str) -> ClientBuilder {
        ClientBuilder::new(self.keys.publisher, set, server).cache(self.path("cache"))
    }
}

impl Running {
    pub(crate) fn start(server: Server) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let answered = Arc::<(Mutex<Vec<_>>, Condvar)>::default();
        let shared = Arc::clone(&answered);
        let server = server.on_event(move |event| {
            if let Event::Answered { items, .. } = event {
                shared.0.lock().unwrap().push(items);
                shared.1.notify_all();
            }
        });
        let service = server.into_service().unwrap();
        let serving = service.clone();
        runtime.spawn(async move { serving.serve_until(listener, std::future::pending()).await });
        Self { address, service, answered, runtime }
    }

    /// The sessions so far, which must be `count`. A server tells of one just after it has answered.
    #[track_caller]
    pub(crate) fn sessions(&self, count: usize) -> Vec<usize> {
        let (sessions, changed) = (self.answered.0.lock().unwrap(), &self.answered.1);
        let waited =
            changed.wait_timeout_while(sessions, Duration::from_mins(1), |s| s.len() < count);
        let sessions = waited.unwrap().0.clone();
        assert_eq!(sessions.len(), count);
        sessions
    }

    /// How many connections those came on.
    #[track_caller]
    pub(crate) fn connections(&self, sessions: usize) -> usize {
        self.sessions(sessions);
        let metrics = self.runtime.block_on(self.service.metrics());
        let line =
            metrics.lines().find_map(|line| line.strip_prefix("tacita_set_connections_total "));
        line.unwrap().parse().unwrap()
    }
}

impl Host {
    pub(crate) fn start(root: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/set", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let shared = Arc::clone(&requests);
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (root, requests) = (root.clone(), Arc::clone(&shared));
                thread::spawn(move || respond(&stream.unwrap(), &root, &requests));
            }
        });
        Self { url, requests }
    }

    /// The last part of each name that was asked for so far, such as `manifest` or `data`.
    pub(crate) fn asked(&self) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        requests.iter().map(|(_, name)| name.rsplit('.').next().unwrap().into()).collect()
    }

    pub(crate) fn connections(&self) -> usize {
        distinct(self.requests.lock().unwrap().iter().map(|(peer, _)| *peer))
    }
}

fn respond(mut stream: &TcpStream, root: &Path, requests: &Mutex<Vec<(SocketAddr, String)>>) {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    while let Some(request) = lines.next() {
        lines.by_ref().take_while(|header| !header.is_empty()).for_each(drop);
        let name = request.split(' ').nth(1).unwrap().strip_prefix("/set/").unwrap();
        requests.lock().unwrap().push((stream.peer_addr().unwrap(), name.into()));
        let (status, body) = fs::read(root.join(name))
            .map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
        let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
    }
}

fn distinct(peers: impl Iterator<Item = SocketAddr>) -> usize {
    peers.collect::<std::collections::BTreeSet<_>>().len()
}

pub(crate) fn found(answers: &Answers) -> Vec<bool> {
    answers.iter().map(|answer| answer.is_found()).collect()
}

/// The kind of a failure, whose text must not speak of the command line.
#[track_caller]
pub(crate) fn kind(result: Result<impl Debug, Error>) -> ErrorKind {
    let error = result.unwrap_err();
    let text = format!("{error:#}");
    assert!(!text.contains("--") && !text.contains("tacita set"), "{text}");
    error.kind().clone()
}
