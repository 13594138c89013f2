//! Replicas that share their semi-static keys.

use std::io::Read;
use std::net::TcpListener;
use std::time::Duration;

use kemtls_ss::tokio::Stream;
use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Fleet, Identity, Kem, KnownServer, Mode, PrivateKey,
    Schedule, ServerConfig,
};
use tacita_core::Prg;
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
use tokio::time::sleep;

use super::{CLIENT, handshake, keys, serve};
use crate::common::daemon::{free_port, poll};

const SERVER: &str = "--key server --clients client.pub --echo";

#[test]
fn a_client_matches_at_every_replica_and_a_source_gets_its_keys_back() {
    let (dir, link) = (keys(), free_port());
    let start = |flags: &str| serve(&dir, &format!("{SERVER} {flags} {link}"));
    let mut replicas = ["--share-keys", "--keys-from", "--key other --keys-from"].map(start);
    let visit = |replica: &_| handshake(&dir, replica, &format!("{CLIENT} --state state"));
    assert_eq!(replicas.each_ref().map(visit), ["retry", "matching", "matching"]);

    for (index, flags) in [(0, "--share-keys"), (1, "--keys-from")] {
        replicas[index].child.kill().and_then(|()| replicas[index].child.wait()).unwrap();
        assert_eq!(visit(&replicas[2]), "matching");
        replicas[index] = start(flags);
        assert_eq!(replicas.each_ref().map(visit), ["matching"; 3]);
    }
}

#[test]
fn without_their_source_the_others_erase_on_time_and_refuse_nobody() {
    let (dir, link) = (keys(), free_port());
    let start = |flags: &str| serve(&dir, &format!("{SERVER} --period 4s {flags} {link}"));
    let (source, follower) = (start("--share-keys"), start("--keys-from"));
    let visit = |replica: &_| handshake(&dir, replica, &format!("{CLIENT} --state state"));
    assert_eq!([visit(&source), visit(&follower)], ["retry", "matching"]);
    drop(source);
    std::thread::sleep(Duration::from_secs(8));
    assert_eq!([visit(&follower), visit(&follower)], ["retry"; 2]);

    let late = start("--keys-from");
    late.wait_for("no keys have come");
    assert_eq!(visit(&late), "retry");
    let _source = start("--share-keys");
    assert!(poll(|| [visit(&follower), visit(&late)].eq(&["matching"; 2]).then_some(())).is_some());
}

#[test]
fn keys_go_only_to_a_holder_of_the_servers_key_with_the_same_period() {
    let (dir, link) = (keys(), free_port());
    let source = serve(&dir, &format!("{SERVER} --share-keys {link}"));
    let follow =
        |flags: &str| {
            dir.spawn(dir.command(crate::common::TACITA).args(
                format!("kemtls serve --listen 0 --no-client-auth --echo {flags}").split(' '),
            ))
        };
    follow(&format!("--key other --keys-from {link}"))
        .wait_for("it has none of this server's keys");
    follow(&format!("--key server --period 1h --keys-from {link}"))
        .wait_for("its periods have 86400 s");

    // A follower that is pointed at a clients' port must not hand its keys to the service behind.
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let open = serve(
        &dir,
        &format!("--key server --no-client-auth --forward {}", service.local_addr().unwrap()),
    );
    follow(&format!("--key server --keys-from {}", open.address))
        .wait_for("that is the clients' side");
    assert!(!service.accept().unwrap().0.read(&mut [0]).is_ok_and(|len| len > 0));

    // A link does not outlive the key that it was made under.
    dir.write("copy", dir.read("server"));
    let follower = follow(&format!("--key copy --keys-from {link}"));
    follower.wait_for("sharing keys with 1 replica");
    dir.write("server", dir.read("other"));
    source.wait_for("its key is no longer one of this server's");
}

fn identity(seed: u8) -> Identity {
    Identity::new(PrivateKey::from_seed(Kem::MlKem512, &[seed; 64]).unwrap())
}

fn member() -> Fleet {
    let fleet = Fleet::new(Schedule::default());
    drop(fleet.join(ServerConfig::new(identity(1), ClientAuth::none())).unwrap());
    fleet
}

/// A follower that speaks the link's protocol by hand.
async fn link_as(
    own: Option<Identity>,
    source: &Fleet,
) -> std::io::Result<Stream<tokio::io::DuplexStream>> {
    let ((near, far), source) = (duplex(1 << 16), source.clone());
    tokio::spawn(async move { source.serve(far).await });
    let config = own
        .into_iter()
        .fold(ClientConfig::new().add_protocol(b"tacita-keys/1"), ClientConfig::identity);
    let mut known = KnownServer::pinned(identity(1).public_key().clone());
    Stream::connect(&config, &mut known, || async { Ok(near) }, &mut Prg::new(&[0; 32])).await
}

#[tokio::test]
async fn knowing_the_servers_public_key_gets_no_keys() {
    let source = member();
    for (own, is_supplied) in [(None, false), (Some(identity(2)), false), (Some(identity(1)), true)]
    {
        let mut link = link_as(own, &source).await.unwrap();
        assert_eq!(link.read_u16().await.is_ok(), is_supplied);
    }
}

#[tokio::test]
async fn no_key_is_announced_until_every_link_has_accepted_it() {
    let source = member();
    let mut link = link_as(Some(identity(1)), &source).await.unwrap();
    let nothing = [&[0, 14, 0x72, 1][..], &86_400u64.to_be_bytes(), &[0; 4]].concat();
    let follower = async {
        loop {
            let mut message = vec![0; link.read_u16().await.unwrap().into()];
            link.read_exact(&mut message).await.unwrap();
            match message.get(24) {
                Some(1) => break,
                Some(_) => {
                    sleep(Duration::from_millis(1200)).await;
                    assert_eq!(source.period(), None);
                    link.write_all(&nothing).await.unwrap();
                    source.ready().await;
                    continue;
                }
                None => {}
            }
            link.write_all(&nothing).await.unwrap();
        }
    };
    tokio::select! {
        never = source.make_keys(Duration::from_millis(50)) => match never {},
        () = follower => assert!(source.period().is_some() && source.links() == 1),
    }
}

#[tokio::test]
async fn a_source_that_made_new_keys_alone_goes_back_to_the_fleets() {
    async fn link(source: &Fleet, follower: &Fleet) {
        let (near, far) = duplex(1 << 16);
        let mut near = Some(near);
        let dial = || std::future::ready(Ok(near.take().unwrap()));
        tokio::select! {
            never = source.make_keys(Duration::ZERO) => match never {},
            ended = source.serve(far) => panic!("{ended:?}"),
            ended = follower.follow(dial) => panic!("{ended:?}"),
            () = sleep(Duration::from_millis(1500)) => {}
        }
    }
    async fn visit(fleet: &Fleet, known: &mut KnownServer) -> Option<Mode> {
        let config = fleet.join(ServerConfig::new(identity(1), ClientAuth::none())).unwrap();
        let ((near, far), client) = (duplex(1 << 16), ClientConfig::new());
        let [mut first, mut second] = [1, 2].map(|seed| Prg::new(&[seed; 32]));
        let (stream, _) = tokio::join!(
            Stream::connect(&client, known, || async { Ok(near) }, &mut first),
            Stream::accept(&config, far, &mut second)
        );
        stream.unwrap().connection().mode()
    }

    let [source, follower, restarted] = [(); 3].map(|()| member());
    let mut known = KnownServer::pinned(identity(1).public_key().clone());
    link(&source, &follower).await;
    assert_eq!(visit(&source, &mut known).await, Some(Mode::Retry));
    link(&restarted, &member()).await;
    assert_eq!(visit(&restarted, &mut known.clone()).await, Some(Mode::Retry));
    link(&restarted, &follower).await;
    for replica in [&restarted, &follower] {
        assert_eq!(visit(replica, &mut known.clone()).await, Some(Mode::Matching));
    }
}

#[tokio::test]
async fn a_follower_that_cannot_keep_a_key_does_not_accept_it() {
    let (near, far) = duplex(1 << 16);
    let holders = ClientAuth::required(AllowList::from_iter([identity(1).public_key()]));
    let config = ServerConfig::new(identity(1), holders).add_protocol(b"tacita-keys/1");
    let source = async {
        let mut link = Stream::accept(&config, far, &mut Prg::new(&[0; 32])).await.unwrap();
        let key = [&[0xfe, 0x20][..], &(1u64 << 30).to_be_bytes(), &[0; 9 + 64]].concat();
        let head = [&[0, 97, 0x72, 1][..], &86_400u64.to_be_bytes(), &[0, 0, 0, 1]].concat();
        link.write_all(&[head, key].concat()).await.unwrap();
        link.read_u8().await
    };
    let (follower, mut near) = (member(), Some(near));
    let (answer, ended) =
        tokio::join!(source, follower.follow(|| std::future::ready(Ok(near.take().unwrap()))));
    assert!(answer.is_err());
    assert!(ended.unwrap_err().to_string().contains("the clocks are a period apart"));
}
