//! A publisher that spoils the row of one guess, and a host that changes its answers.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use ovuf::PrivateKey;
use ovuf::set::{Files, Manifest, SigningKey};
use tacita_pir::{Block, Draft, Request, Shape};

use super::by_hand::read_head;
use super::formats::{key, seeded_service};
use super::retrieval::labelled;

const GUESS: &str = "7";

#[test]
fn a_spoilt_row_looks_the_same_to_its_publisher_and_fails_the_audit() {
    let service = seeded_service();
    service
        .publish(labelled(2000), "--name set --labels --label-length 128 --no-tables")
        .assert_prints("");
    let read = |name: &str| fs::read(service.path(&format!("set/{name}"))).unwrap();
    let signer = SigningKey::from_bytes(&key(0x61)).unwrap();
    let honest = Manifest::from_bytes(&read("manifest"), &signer.verifying_key()).unwrap();
    let files: Files =
        service.files("set", "").into_iter().map(|name| (name.clone(), read(&name))).collect();

    // The row claims four billion tags, and has none.
    let (mut set, segment) = (honest.contents().clone(), &honest.contents().segments()[0]);
    let rows = segment.rows().unwrap();
    let mut all: Vec<_> =
        (0..rows.groups()).flat_map(|group| rows.read(group, &files).unwrap()).collect();
    all[rows.place_of(PrivateKey::from_bytes(&key(0x60)).unwrap().tags([GUESS])[0])] =
        vec![0xff; 4096];
    let shape = Shape::new(rows.bits(), 1).unwrap();
    let (blocks, mut draft) = (Block::all(shape, &all).unwrap(), Draft::new(shape));
    draft.add(&blocks[0]).unwrap();
    let (id, table) = draft.finish().unwrap();
    set.clear();
    set.append(&[segment.with_table(1, id).unwrap()]).unwrap();
    let hex = base16ct::lower::encode_string(&id);
    service.write(&format!("set/{hex}.table"), table);
    service.write(
        "set/manifest",
        Manifest::sign(&set, honest.validity(), Some(&honest), &signer).unwrap().as_bytes(),
    );

    // Our own server would not serve it, so the publisher has its own. It notes all that it can see.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--set http://{}/set --fetch private", listener.local_addr().unwrap());
    let (root, (note, seen), lies) =
        (service.path("set"), mpsc::channel(), Arc::new(AtomicBool::new(false)));
    let is_lying = Arc::clone(&lies);
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head = read_head(&stream);
            let len =
                head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; len.unwrap_or(0)];
            stream.read_exact(&mut body).unwrap();
            let reply = match head.split([' ', '/']).nth(3).unwrap() {
                _ if len.is_some() => {
                    let mut answer =
                        Request::from_bytes(shape, &id, &body).unwrap().answer(&blocks).unwrap();
                    answer[99] ^= u8::from(is_lying.load(Relaxed));
                    answer
                }
                name => fs::read(root.join(name)).unwrap_or(format!("{hex}\n").into()),
            };
            note.send((head, reply.len())).unwrap();
            let head = format!(
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                reply.len()
            );
            stream.write_all(&[head.as_bytes(), &reply].concat()).unwrap();
        }
    });
    let ask = |item: &str| {
        let _ = fs::remove_dir_all(service.path("cache"));
        let output = service.query(format!("{item}\n1\n"), &flags);
        (output, seen.try_iter().collect::<Vec<_>>())
    };

    let [(victim, of_victim), (other, of_other)] = [GUESS, "x"].map(ask);
    victim.assert_prints("1\t2\n");
    other.assert_prints("1\t2\n");
    assert_eq!((victim.stderr, &of_victim, of_victim.len()), (other.stderr, &of_other, 4));

    lies.store(true, Relaxed);
    for (output, requests) in [GUESS, "8"].map(ask) {
        output.assert_fails_with("does not match the published table");
        assert_eq!(requests, of_other);
    }

    let audit = service.tacita("set audit --public-key key.pub --set set --json");
    assert!(
        audit.code == 1
            && audit.json()["valid"] == false
            && audit.stderr.contains("not made from this data")
    );
    service.tacita("set serve --set set --listen 0").assert_fails_with("not made from this data");
}
