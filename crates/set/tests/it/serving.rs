//! The server, inside another program.

use std::net::Ipv4Addr;
use std::time::Duration;

use tacita_set::keys::KeyRing;
use tacita_set::server::{Server, Tokens};
use tacita_set::{ErrorKind, Protocol, Query, Refusal};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::common::{Home, Running, TOKEN, kind};

#[tokio::test]
async fn a_server_shares_one_thread_with_its_client_and_stops_though_a_connection_is_idle() {
    let (home, (stop, stopped)) = (Home::of(&["oak"]), oneshot::channel());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = home.client(&listener.local_addr().unwrap().to_string()).build_async().unwrap();
    let server = Server::new(KeyRing::read(&home.keys.ring).unwrap()).timeout(Duration::MAX);
    let service = server.state(home.path("state")).into_service().unwrap();
    let serving = tokio::spawn(async move {
        service.serve_until(listener, async { stopped.await.unwrap() }).await
    });
    assert!(client.contains("oak").await.unwrap());

    stop.send(()).unwrap();
    tokio::time::timeout(Duration::from_mins(1), serving).await.unwrap().unwrap().unwrap();
    assert_eq!(kind(client.contains("oak").await), ErrorKind::Unreachable);
}

#[test]
fn each_session_on_a_connection_is_charged_and_each_refusal_has_its_type() {
    let home = Home::of(&["oak"]);
    let server = Running::start(home.server().tokens(Tokens::new([(TOKEN, 3)]).unwrap()));
    let builder = || home.client(&server.address);
    let refusal = |result| match kind(result) {
        ErrorKind::Refused(refusal) => refusal,
        other => panic!("{other:?}"),
    };
    assert_eq!(refusal(builder().build().unwrap().lookup(["oak"])), Refusal::NoToken);
    assert_eq!(
        refusal(builder().token("x").build().unwrap().lookup(["oak"])),
        Refusal::UnknownToken
    );

    let client = builder().token(TOKEN).build().unwrap();
    assert_eq!(
        refusal(client.lookup(Query::from(["oak"]).protocol(Protocol::Paper))),
        Refusal::Protocol
    );
    assert!(client.contains("oak").unwrap());
    assert_eq!(client.lookup(["ash", "fir"]).unwrap().asked(), 2);
    // Each refusal took one.
    assert_eq!(server.connections(2), 3 + 1);
    let over = client.lookup(["oak"]);
    assert!(over.as_ref().unwrap_err().retry_after().unwrap() > Duration::from_hours(23));
    assert!(matches!(refusal(over), Refusal::OverQuota(text) if text.contains("0 of 3")));
}

#[test]
fn a_deleted_token_stops_working_on_a_connection_that_it_opened() {
    let home = Home::of(&["oak"]);
    std::fs::write(home.path("tokens"), format!("{TOKEN} 9")).unwrap();
    let server = Running::start(home.server().tokens_file(home.path("tokens")).unwrap());
    let client = home.client(&server.address).token(TOKEN).build().unwrap();
    assert!(client.contains("oak").unwrap());
    std::fs::write(home.path("tokens"), "").unwrap();
    assert_eq!(kind(client.contains("oak")), ErrorKind::Refused(Refusal::UnknownToken));
}

#[test]
fn clients_that_stay_connected_do_not_keep_another_waiting() {
    let home = Home::of(&["oak"]);
    let server = home.server().max_sessions(1.try_into().unwrap()).timeout(Duration::from_hours(1));
    let server = Running::start(server);
    let clients = [(); 3].map(|()| home.client(&server.address).build().unwrap());
    for client in clients.iter().chain(&clients) {
        assert!(client.contains("oak").unwrap());
    }
    assert_eq!(server.connections(6), 3);
}

#[test]
fn beyond_loopback_a_server_needs_tokens_or_must_be_public() {
    let (home, anywhere) = (Home::new(), Ipv4Addr::UNSPECIFIED.into());
    let listen = |server: Server| server.into_service().unwrap().may_listen_on(anywhere);
    assert_eq!(kind(listen(home.server())), ErrorKind::Unguarded(anywhere));
    listen(home.server().public()).unwrap();
    listen(home.server().tokens(Tokens::new([(TOKEN, 1)]).unwrap())).unwrap();
    for tokens in [&[][..], &[("short", 1)], &[(TOKEN, 1), (TOKEN, 2)]] {
        assert_eq!(kind(Tokens::new(tokens.iter().copied())), ErrorKind::Malformed);
    }
}
