//! A client under a CA, when the server's key is replaced or someone says so.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::{fs, io, thread};

use super::pki::{Pki, client};
use super::{assert_refused, connect, handshake, keys, serve};

const SERVER: &str = "--key hub --cert hub.cert --client-ca ca --echo";

#[test]
fn a_replaced_key_is_learnt_only_from_the_ca() {
    let dir = keys();
    let (pki, rogue) = (Pki::new(&dir, "ca"), Pki::new(&dir, "rogue"));
    pki.enrol("sensor", "sensor");
    for policy in ["--anonymous-retry", "--paper-retry"] {
        let flags = format!("{} --state state {policy}", client("sensor"));
        for _ in 0..2 {
            pki.enrol("hub", "hub");
            let server = serve(&dir, SERVER);
            assert_eq!([(); 2].map(|()| handshake(&dir, &server, &flags)), ["full", "matching"]);
        }
        let stored = fs::read(dir.path("state")).unwrap();
        rogue.enrol("hub", "hub");
        assert_refused(&connect(&dir, &serve(&dir, SERVER), &flags), "not from a trusted CA");
        assert_eq!(fs::read(dir.path("state")).unwrap(), stored);
    }
}

#[test]
fn a_forged_refusal_costs_neither_the_identity_nor_the_stored_keys() {
    let dir = keys();
    let pki = Pki::new(&dir, "ca");
    pki.enrol("sensor", "sensor");
    pki.enrol("hub", "hub");
    let (server, flags) =
        (serve(&dir, SERVER), format!("{} --state state --paper-retry", client("sensor")));
    assert_eq!(handshake(&dir, &server, &flags), "full");
    let stored = fs::read(dir.path("state")).unwrap();

    // It refuses, and then shows the real certificate. Without the key, it cannot go on to the proof.
    let (forger, address) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address.clone());
    let command =
        format!("kemtls connect {} {flags} --timeout 3s < line", forger.local_addr().unwrap());
    let sent = thread::spawn(move || {
        let mut first = forger.accept().unwrap().0;
        first.write_all(&[21, 3, 3, 0, 2, 2, 40]).unwrap();
        let (mut near, mut far) =
            (forger.accept().unwrap().0, TcpStream::connect(address).unwrap());
        let mut header = [0; 5];
        near.read_exact(&mut header).and_then(|()| far.write_all(&header)).unwrap();
        io::copy(&mut (&near).take(u16::from_be_bytes([header[3], header[4]]).into()), &mut far)
            .unwrap();
        let mut back = near.try_clone().unwrap();
        thread::spawn(move || io::copy(&mut far, &mut back));
        io::copy(&mut near, &mut io::sink()).unwrap()
    });
    dir.tacita(&command).assert_fails_with("timed out");
    // One record with a ciphertext for ML-KEM-768, and no certificate.
    assert_eq!(sent.join().unwrap(), 22 + 7 + 1088);
    assert_eq!(fs::read(dir.path("state")).unwrap(), stored);
    assert_eq!(handshake(&dir, &server, &flags), "matching");
}
