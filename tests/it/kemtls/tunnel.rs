//! The tunnel under load, and when things go wrong.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;
use std::{fs, thread};

use kemtls_ss::blocking::Stream;
use kemtls_ss::{
    ClientAuth, ClientConfig, Identity, Kem, KnownServer, PrivateKey, PublicKey, ServerConfig,
};
use tacita_core::{Prg, pem};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{CLIENT, connect, keys, serve};
use crate::common::Dir;
use crate::common::daemon::Daemon;

/// A service's socket, and the two ends of a tunnel to it.
fn tunnel(dir: &Dir) -> (TcpListener, Daemon, Daemon) {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let far = serve(
        dir,
        &format!("--key server --clients client.pub --forward {}", service.local_addr().unwrap()),
    );
    let near = dir.daemon(&format!("kemtls connect {} {CLIENT} --listen 0", far.address));
    (service, near, far)
}

fn dialer(dir: &Dir, server: &Daemon) -> impl FnMut() -> Stream<TcpStream> + use<> {
    let der = pem::decode_all(dir.read("server.pub").as_bytes(), &["PUBLIC KEY"]).unwrap();
    let mut known = KnownServer::pinned(PublicKey::from_spki_der(&der[0]).unwrap());
    let (address, mut rng) = (server.address.clone(), Prg::new(&[0; 32]));
    move || {
        Stream::connect(&ClientConfig::new(), &mut known, || TcpStream::connect(&address), &mut rng)
            .unwrap()
    }
}

fn peak_kibibytes(daemon: &Daemon) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", daemon.child.id())).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_gigabyte_passes_unchanged_in_constant_memory() {
    const BLOCKS: u32 = 1 << 14;
    let dir = keys();
    let (service, near, far) = tunnel(&dir);
    let pattern = Prg::new(&[0; 32]).bytes::<4096>().repeat(16);
    let block = |number: u32| [&number.to_be_bytes()[..], &pattern[4..]].concat();
    let mut client = TcpStream::connect(&near.address).unwrap();
    let (mut served, mut early) = (service.accept().unwrap().0, [0; 2]);
    thread::scope(|scope| {
        scope.spawn(|| {
            (0..BLOCKS).for_each(|number| (&client).write_all(&block(number)).unwrap());
            client.shutdown(Shutdown::Write).unwrap();
        });
        let mut received = vec![0; 1 << 16];
        for number in 0..BLOCKS {
            served.read_exact(&mut received).unwrap();
            assert!(received == block(number));
            if number == 100 {
                early = [&near, &far].map(peak_kibibytes);
                // A reader that stalls must not make anything pile up.
                thread::sleep(Duration::from_millis(300));
            }
        }
    });
    // The other direction is still open after the first has ended.
    assert_eq!(served.read(&mut [0]).unwrap(), 0);
    served.write_all(b"thanks").unwrap();
    drop(served);
    assert_eq!(io::read_to_string(&mut client).unwrap(), "thanks");
    assert!(
        [&near, &far]
            .map(peak_kibibytes)
            .into_iter()
            .zip(early)
            .all(|(peak, early)| peak < early + 2048)
    );
}

#[test]
fn a_thousand_connections_are_held_and_slow_ones_delay_nobody() {
    let (_, most) =
        nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE).unwrap();
    nix::sys::resource::setrlimit(
        nix::sys::resource::Resource::RLIMIT_NOFILE,
        most.min(4096),
        most,
    )
    .unwrap();
    let dir = keys();
    let server = serve(&dir, "--key server --no-client-auth --echo --timeout 1h");
    let mut dial = dialer(&dir, &server);

    // One stops in the middle of its hello. Another writes until the server can take no more, and never reads.
    let mut silent = TcpStream::connect(&server.address).unwrap();
    silent.write_all(&[22, 3, 3, 1]).unwrap();
    let mut deaf = dial();
    deaf.socket().set_write_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!(io::copy(&mut io::repeat(0), &mut deaf).is_err());

    let mut streams: Vec<_> = (0..1000u16).map(|number| (dial(), number.to_be_bytes())).collect();
    for (stream, number) in &mut streams {
        stream.write_all(number).unwrap();
    }
    for (mut stream, number) in streams {
        let mut echoed = Vec::new();
        stream.close().and_then(|()| stream.read_to_end(&mut echoed)).unwrap();
        assert_eq!(echoed, number);
    }
}

#[test]
fn the_cap_and_both_time_outs_hold() {
    let dir = keys();
    let server = serve(
        &dir,
        "--key server --no-client-auth --echo --max-connections 1 --timeout 1s --idle-timeout 3s",
    );
    let mut idle = dialer(&dir, &server)();
    connect(&dir, &server, &format!("{CLIENT} --timeout 1s")).assert_fails_with("timed out");
    assert_eq!(idle.read(&mut [0]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
    assert_eq!(TcpStream::connect(&server.address).unwrap().read(&mut [0]).unwrap(), 0);
    connect(&dir, &server, CLIENT).assert_prints("hello\n");
}

#[test]
fn a_broken_tunnel_is_never_taken_for_a_clean_end() {
    let dir = keys();
    for breaks_near in [false, true] {
        let (service, near, far) = tunnel(&dir);
        let mut client = TcpStream::connect(&near.address).unwrap();
        let mut served = service.accept().unwrap().0;
        served.write_all(b"x").and_then(|()| client.read_exact(&mut [0])).unwrap();
        let _alive = if breaks_near { (drop(near), far).1 } else { (drop(far), near).1 };
        for mut socket in [client, served] {
            assert_eq!(socket.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
        }
    }
    let (service, _near, far) = tunnel(&dir);
    drop(service);
    connect(&dir, &far, CLIENT).assert_fails_with("internal_error");
    far.wait_for("cannot reach");
}

#[test]
fn a_pipe_sends_all_its_input_to_a_service_that_has_stopped_talking() {
    let dir = keys();
    let (service, _near, far) = tunnel(&dir);
    dir.write("line", vec![7; 2_000_000]);
    let served = thread::spawn(move || {
        let mut socket = service.accept().unwrap().0;
        socket
            .shutdown(Shutdown::Write)
            .and_then(|()| io::copy(&mut socket, &mut io::sink()))
            .unwrap()
    });
    connect(&dir, &far, CLIENT).assert_prints("");
    assert_eq!(served.join().unwrap(), 2_000_000);
}

#[test]
fn a_reply_outlives_an_upload_that_the_service_cuts_short() {
    let dir = keys();
    let (service, _near, far) = tunnel(&dir);
    dir.write("line", vec![7; 20_000_000]);
    thread::spawn(move || {
        let mut socket = service.accept().unwrap().0;
        socket.read_exact(&mut [0]).and_then(|()| socket.write_all(b"too large")).unwrap();
    });
    let output = connect(&dir, &far, CLIENT);
    assert_eq!((output.code, &*output.stdout), (2, "too large"));
}

#[tokio::test]
async fn cancelled_reads_lose_nothing() {
    let key = PrivateKey::generate(Kem::MlKem512, &mut Prg::new(&[0; 32]));
    let mut known = KnownServer::pinned(key.public_key().clone());
    let (client, server) =
        (ClientConfig::new(), ServerConfig::new(Identity::new(key), ClientAuth::none()));
    // Seven bytes at a time, so that most reads are cancelled in the middle of a record.
    let ((near, far), [a, b]) =
        (tokio::io::duplex(7), &mut [1, 2].map(|seed| Prg::new(&[seed; 32])));
    let (mut near, mut far) = tokio::try_join!(
        kemtls_ss::tokio::Stream::connect(&client, &mut known, || std::future::ready(Ok(near)), a),
        kemtls_ss::tokio::Stream::accept(&server, far, b),
    )
    .unwrap();

    let data: Vec<u8> = (0..=250).cycle().take(20_000).collect();
    let (mut received, mut cancelled) = (Vec::new(), 0);
    let read = async {
        loop {
            tokio::select! {
                biased;
                len = far.read_buf(&mut received) => if len.unwrap() == 0 { break },
                () = tokio::task::yield_now() => cancelled += 1,
            }
        }
    };
    let write = async { near.write_all(&data).await.and(near.shutdown().await).unwrap() };
    tokio::join!(read, write);
    assert!(received == data && cancelled > 100);
}
