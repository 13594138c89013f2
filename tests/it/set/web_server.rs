//! A static web server that can misbehave. It serves one directory under every path.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;

pub(crate) struct WebServer {
    pub(crate) address: SocketAddr,
    /// The flag that makes a query use it.
    pub(crate) flag: String,
    state: Arc<Mutex<State>>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Manners {
    pub(crate) ignores_range: bool,
    /// Hangs up after so many bytes of a data file. It never announces a length.
    pub(crate) cuts_after: Option<usize>,
    /// Stores its files gzipped, and so counts a range in compressed bytes.
    pub(crate) compresses: bool,
}

#[derive(Default)]
struct State {
    manners: Manners,
    /// Each file sent, and how many bytes of it.
    sent: Vec<(String, usize)>,
    hook: Option<Box<Hook>>,
}

/// Sees each request's head, in lower case. It may give a status and headers to send in place of the file.
type Hook = dyn FnMut(&str) -> Option<String> + Send;

impl WebServer {
    pub(crate) fn start(root: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let flag = format!("--set http://{address}/set/");
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            for stream in listener.incoming() {
                respond(&stream.unwrap(), &root, &mut shared.lock().unwrap());
            }
        });
        Self { address, flag, state }
    }

    pub(crate) fn behave(&self, manners: Manners) {
        self.state.lock().unwrap().manners = manners;
    }

    pub(crate) fn hook(&self, hook: impl FnMut(&str) -> Option<String> + Send + 'static) {
        self.state.lock().unwrap().hook = Some(Box::new(hook));
    }

    /// The bytes of data files that were sent since the last call.
    pub(crate) fn data_sent(&self) -> usize {
        self.state
            .lock()
            .unwrap()
            .sent
            .drain(..)
            .filter(|(name, _)| is_data(name))
            .map(|(_, len)| len)
            .sum()
    }
}

fn is_data(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension == "data")
}

fn respond(mut stream: &TcpStream, root: &Path, state: &mut State) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> =
        lines.take_while(|line| !line.is_empty()).map(|line| line.to_lowercase()).collect();
    let name = head[0].split([' ', '?']).nth(1).unwrap().rsplit('/').next().unwrap();
    let range = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    if let Some(status) = state.hook.as_mut().and_then(|hook| hook(&head.join("\n"))) {
        let _ =
            stream.write_all(format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n").as_bytes());
        return;
    }
    let (mut file, mut coding) = (fs::read(root.join(name)), "identity");
    if let (Ok(plain), true) = (&file, state.manners.compresses) {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        (file, coding) = (gzip.write_all(plain).and_then(|()| gzip.finish()), "gzip");
    }
    let (status, mut body) = match (&file, range.filter(|_| !state.manners.ignores_range)) {
        (Err(_), _) => ("404 Not Found".into(), &[][..]),
        (Ok(file), None) => ("200 OK".into(), &file[..]),
        (Ok(file), Some((first, last))) => {
            let (first, last) = (first.parse().unwrap(), last.parse().unwrap_or(file.len() - 1));
            let status = format!(
                "206 Partial Content\r\nContent-Range: bytes {first}-{last}/{}",
                file.len()
            );
            (status, &file[first..=last])
        }
    };
    if let Some(len) = state.manners.cuts_after.filter(|_| is_data(name)) {
        body = &body[..len.min(body.len())];
    }
    state.sent.push((name.into(), body.len()));
    let _ = stream.write_all(
        &[
            format!("HTTP/1.1 {status}\r\nContent-Encoding: {coding}\r\nConnection: close\r\n\r\n")
                .as_bytes(),
            body,
        ]
        .concat(),
    );
}
