//! What both servers must do.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use crate::common::{Dir, TACITA};

/// Each server's arguments, and those of a client that prints `a`, less the address.
const SERVERS: [(&str, &str); 2] = [
    ("kemtls serve --key kem --no-client-auth --echo", "kemtls connect --server-key kem.pub"),
    ("set serve --key key", "set query items --public-key key.pub --set set --server"),
];

fn prepare() -> Dir {
    let dir = Dir::new();
    dir.write("items", "a\n");
    for command in
        ["kemtls keygen --out kem", "set keygen --out key", "set publish --key key --out set items"]
    {
        dir.tacita(command).assert_prints("");
    }
    dir
}

#[test]
fn a_server_goes_on_and_can_stop_when_nobody_reads_its_log() {
    let dir = prepare();
    for (server, client) in SERVERS {
        let mut command = dir.command(TACITA);
        let mut child = command
            .args(server.split(' '))
            .args(["--listen", "0"])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = log.next().unwrap().replace("listening on ", "");
        // Each draws a line, and together they fill the pipe and the queue.
        let flood = |count| {
            for _ in 0..count {
                let mut stream = TcpStream::connect(&address).unwrap();
                stream.set_read_timeout(Some(std::time::Duration::from_mins(1))).unwrap();
                stream.write_all(&[0xff; 5]).unwrap();
                let result = stream.read_to_end(&mut Vec::new());
                assert!(!result.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock));
            }
        };
        flood(6000);
        dir.tacita(&format!("{client} {address} < items")).assert_prints("a\n");
        assert!(log.any(|line| line.contains("lines were dropped")));

        flood(1500);
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_cannot_dump_core_and_locks_any_semi_static_key_in_memory() {
    let dir = prepare();
    for (server, _) in SERVERS {
        let daemon = dir.daemon(&format!("{server} --listen 0"));
        let field = |file: &str, name: &str| {
            let text =
                std::fs::read_to_string(format!("/proc/{}/{file}", daemon.child.id())).unwrap();
            text.split_once(name)
                .unwrap()
                .1
                .split_whitespace()
                .take(2)
                .collect::<Vec<_>>()
                .join(" ")
        };
        assert_eq!(field("limits", "Max core file size"), "0 0");
        assert_eq!(field("status", "VmLck:") != "0 kB", server.starts_with("kemtls"));
    }
}
