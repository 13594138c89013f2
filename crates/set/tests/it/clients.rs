//! Both clients, and what they keep and notice over a long life.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use tacita_set::evidence::{self, Output};
use tacita_set::{ErrorKind, Event, Refusal, Task, ovuf};
use tokio::runtime::Builder;

use crate::common::{Home, Host, Running, found, kind};

const NEVER: Duration = Duration::MAX;

#[test]
fn a_client_keeps_its_manifest_its_files_and_its_connection() {
    let home = Home::of(&["ash", "oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let client = home.client_of(&host.url, &server.address).refresh_after(NEVER).build().unwrap();
    assert!(client.contains("oak").unwrap());
    // Nothing on disk is opened again either.
    fs::remove_dir_all(home.path("cache")).unwrap();
    assert!(!client.contains("fir").unwrap());
    assert_eq!(found(&client.lookup(["fir", "ash"]).unwrap()), [false, true]);
    assert_eq!(host.asked(), ["manifest", "index", "data"]);
    assert_eq!(server.connections(3), 1);
}

#[test]
fn an_async_client_does_too_and_runs_many_lookups_at_once() {
    let home = Home::of(&["0", "2", "4"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let client = home.client_of(&host.url, &server.address).refresh_after(NEVER);
    let client = client.build_async().unwrap();
    Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        for _ in 0..2 {
            let tasks: Vec<_> = (0..4)
                .map(|number| (number.to_string(), client.clone()))
                .map(|(text, client)| tokio::spawn(async move { client.contains(text).await }))
                .collect();
            for (number, task) in tasks.into_iter().enumerate() {
                assert_eq!(task.await.unwrap().unwrap(), number % 2 == 0);
            }
        }
    });
    assert_eq!(host.asked(), ["manifest", "index", "data"]);
    assert!(server.connections(8) <= 4);
}

#[tokio::test]
async fn an_async_task_can_lend_a_blocking_client_out_and_drop_it() {
    let home = Home::of(&["oak"]);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client =
        Arc::new(home.client(&listener.local_addr().unwrap().to_string()).build().unwrap());
    tokio::spawn(home.server().serve(listener));
    let lent = Arc::clone(&client);
    assert!(tokio::task::spawn_blocking(move || lent.contains("oak")).await.unwrap().unwrap());
    drop(Arc::into_inner(client).unwrap());
}

#[tokio::test]
async fn a_lookup_that_is_dropped_leaves_the_client_usable() {
    let home = Home::of(&["oak"]);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = home.client(&listener.local_addr().unwrap().to_string()).build_async().unwrap();
    tokio::select! {
        _ = client.contains("oak") => panic!("nobody has answered"),
        accepted = listener.accept() => drop(accepted.unwrap()),
    }
    tokio::spawn(home.server().serve(listener));
    assert!(client.contains("oak").await.unwrap());
}

#[test]
fn threads_share_a_blocking_client() {
    let home = Home::of(&["oak"]);
    let server = Running::start(home.server());
    let client = &home.client(&server.address).build().unwrap();
    thread::scope(|scope| {
        for text in ["oak", "fir", "oak"] {
            scope.spawn(move || assert_eq!(client.contains(text).unwrap(), text == "oak"));
        }
    });
}

#[test]
fn a_connection_is_not_kept_unless_the_client_wants_it() {
    let home = Home::of(&["oak"]);
    let server = Running::start(home.server());
    let client = home.client(&server.address).keep_connections(false).build().unwrap();
    for _ in 0..3 {
        assert!(client.contains("oak").unwrap());
    }
    assert_eq!(server.connections(3), 3);
}

#[test]
fn an_update_is_noticed_when_the_manifest_is_due_and_only_it_is_downloaded() {
    let home = Home::of(&["oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let client =
        |age| home.client_of(&host.url, &server.address).refresh_after(age).build().unwrap();
    let (eager, lazy) = (client(Duration::ZERO), client(NEVER));
    assert!(!eager.contains("fir").unwrap() && !lazy.contains("fir").unwrap());
    let first = lazy.refresh().unwrap();

    let before = host.asked().len();
    home.add("fir");
    assert!(eager.contains("fir").unwrap());
    assert_eq!(host.asked()[before..], ["manifest", "index", "data"]);
    assert!(!lazy.contains("fir").unwrap());
    assert_eq!(lazy.refresh().unwrap().manifest().epoch(), 2);
    assert!(lazy.contains("fir").unwrap());
    assert_eq!(found(&lazy.lookup_in(&first, ["fir", "oak"]).unwrap()), [false, true]);

    // The older version did not push the newer one's files out of the cache.
    assert!(eager.contains("fir").unwrap());
    assert_eq!(host.asked().iter().filter(|kind| *kind == "data").count(), 2);
    assert_eq!(host.connections(), 2);
}

#[test]
fn a_version_is_not_used_past_its_expiry() {
    let home = Home::of(&["oak"]);
    let server = Running::start(home.server());
    let client = home.client(&server.address).refresh_after(NEVER).build().unwrap();
    let renew = |seconds| {
        let publisher = home.publisher().expires_after(Duration::from_secs(seconds));
        publisher.update().unwrap().commit().unwrap().manifest.validity().end
    };
    // On a slow machine, a version may expire before the client has read it.
    let at = (2..60).map(renew).find(|_| client.refresh().is_ok()).unwrap();
    let expiry = SystemTime::UNIX_EPOCH + Duration::from_secs(at);
    thread::sleep(expiry.duration_since(SystemTime::now()).unwrap_or_default());
    assert_eq!(kind(client.contains("oak")), ErrorKind::Expired { at });
    renew(3600);
    assert!(client.contains("oak").unwrap());
}

#[test]
fn a_rotation_is_noticed_once_the_server_drops_the_old_key() {
    let home = Home::of(&["oak"]);
    let server = Running::start(home.server());
    let client = home.client(&server.address).refresh_after(NEVER).build().unwrap();
    assert!(client.contains("oak").unwrap());
    let old = fs::read_to_string(&home.keys.ring).unwrap();
    home.publisher().rotate(["fir"].iter()).unwrap();
    assert_eq!(found(&client.lookup(["oak", "fir"]).unwrap()), [true, false]);

    let both = fs::read_to_string(&home.keys.ring).unwrap();
    fs::write(&home.keys.ring, both.strip_prefix(&old).unwrap()).unwrap();
    assert_eq!(found(&client.lookup(["oak", "fir"]).unwrap()), [false, true]);

    fs::write(&home.keys.ring, old + "# The server is behind.\n").unwrap();
    assert_eq!(kind(client.contains("fir")), ErrorKind::Refused(Refusal::UnknownKey));
}

#[test]
fn a_rollback_is_refused_from_the_cache_and_from_memory() {
    let (home, path) = (Home::of(&["oak"]), "set/manifest");
    let server = Running::start(home.server());
    let old = fs::read(home.path(path)).unwrap();
    home.add("fir");
    let new = fs::read(home.path(path)).unwrap();
    let start = || home.client(&server.address).refresh_after(NEVER).build().unwrap();
    let running = start();
    assert!(running.contains("fir").unwrap());

    fs::write(home.path(path), old).unwrap();
    let rollback = ErrorKind::NotASuccessor(ovuf::Error::Rollback { found: 1, seen: 2 });
    assert_eq!(kind(start().contains("fir")), rollback);
    fs::remove_dir_all(home.path("cache")).unwrap();
    assert_eq!(kind(running.refresh()), rollback);
    assert_eq!(kind(running.contains("fir")), rollback);

    fs::write(home.path(path), new).unwrap();
    assert!(running.contains("fir").unwrap());
}

#[test]
fn a_host_that_lags_is_passed_over_only_while_the_newer_version_is_valid() {
    let home = Home::of(&["oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let start = || home.client_of(&host.url, &server.address).build().unwrap();
    let old = fs::read(home.path("set/manifest")).unwrap();
    let renew = |seconds| {
        let publisher = home.publisher().expires_after(Duration::from_secs(seconds));
        publisher.update().unwrap().commit().unwrap().manifest
    };
    let newer = (2..60).map(renew).find(|_| start().refresh().is_ok()).unwrap();
    fs::write(home.path("set/manifest"), old).unwrap();
    let expiry = SystemTime::UNIX_EPOCH + Duration::from_secs(newer.validity().end);
    thread::sleep(expiry.duration_since(SystemTime::now()).unwrap_or_default());
    let rollback = ovuf::Error::Rollback { found: 1, seen: newer.epoch() };
    assert_eq!(kind(start().contains("oak")), ErrorKind::NotASuccessor(rollback));
}

#[test]
fn a_compaction_that_deletes_the_files_moves_a_lookup_to_the_new_version() {
    let home = Home::of(&["oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let clients = [host.url.clone().into(), home.path("set")].map(|set: std::path::PathBuf| {
        let client = home.client_of(set, &server.address).refresh_after(NEVER).build().unwrap();
        (client.refresh().unwrap(), client)
    });
    for item in ["fir", "yew"] {
        home.publisher().publish(["oak", item].iter()).unwrap();
    }
    for (first, client) in clients {
        assert!(client.lookup_in(&first, ["oak"]).is_err());
        assert_eq!(found(&client.lookup(["fir", "yew"]).unwrap()), [false, true]);
    }
}

#[test]
fn files_that_are_damaged_while_open_fail_one_lookup_and_are_fetched_again() {
    let home = Home::of(&["oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let client = home.client_of(&host.url, &server.address).refresh_after(NEVER).build().unwrap();
    let answers = client.lookup(["oak"]).unwrap();
    let (data, len) = answers.manifest().contents().segments()[0].data_file();
    let places = fs::read_dir(home.path("cache/v1")).unwrap();
    let mut copies = places.map(|place| place.unwrap().path().join(data));
    fs::write(copies.find(|path| path.exists()).unwrap(), vec![0; len.try_into().unwrap()])
        .unwrap();
    assert_eq!(kind(client.contains("oak")), ErrorKind::DamagedCache);
    assert!(client.contains("oak").unwrap());
}

#[test]
fn each_task_tells_of_its_progress_and_its_end() {
    let home = Home::of(&["oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let ended = Arc::new(Mutex::new(Vec::new()));
    let (shared, last) = (Arc::clone(&ended), Mutex::new(None));
    let client = home.client_of(&host.url, &server.address).on_event(move |event| match event {
        Event::Progress { done, total, .. } => *last.lock().unwrap() = Some(Some(done) == total),
        Event::Ended(task) => shared.lock().unwrap().push((task, last.lock().unwrap().take())),
        _ => {}
    });
    assert!(client.build().unwrap().contains("oak").unwrap());
    // A check tells where each bucket starts, so it never reaches its total.
    let (download, check) = ((Task::Download, Some(true)), (Task::Check, Some(false)));
    assert_eq!(*ended.lock().unwrap(), [download, download, check, (Task::Ask, Some(true))]);
}

#[test]
fn failures_can_be_told_apart_and_show_no_password() {
    let home = Home::of(&["oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("none")));
    let address = server.address.clone();
    let with_password = home.client_of(host.url.replace("//", "//me:hunter2@"), &address);
    let error = with_password.clone().build().unwrap().refresh().unwrap_err();
    assert!(!format!("{error:#} {error:?} {with_password:?}").contains("hunter2"));
    assert_eq!(
        format!("{error:#}"),
        format!("{}/manifest: cannot fetch it: the web server says 404 Not Found", host.url)
    );
    assert_eq!(kind(home.client("me:hunter2@localhost:1").build()), ErrorKind::PasswordInAddress);
    assert_eq!(kind(home.client("ftp://localhost:1").build()), ErrorKind::Address);
    for token in ["", "a\r\nHost: b", " a"] {
        assert_eq!(kind(home.client(&address).token(token).build()), ErrorKind::Setting);
    }
    assert_eq!(
        kind(home.client(&format!("http://{address}/x")).build().unwrap().lookup(["oak"])),
        ErrorKind::NotAServer
    );
    let no_cache = home.client(&address).cache(&home.keys.public).build().unwrap();
    assert_eq!(kind(no_cache.contains("oak")), ErrorKind::NoCache);

    let client = home.client(&address).build().unwrap();
    assert!(client.contains("oak").unwrap());
    drop(server);
    assert_eq!(kind(client.contains("oak")), ErrorKind::Unreachable);
}

#[test]
fn evidence_from_a_lookup_verifies_with_the_public_key_alone() {
    let home = Home::of(&["oak"]);
    let server = Running::start(home.server());
    let answers = home.client(&server.address).build().unwrap().lookup(["fir", "oak"]).unwrap();
    Output::create(home.path("evidence")).unwrap().write(&answers).unwrap();
    let (file, publisher) = (fs::read(home.path("evidence")).unwrap(), &home.keys.publisher);
    let verified = evidence::verify(&*file, publisher).unwrap();
    assert!(
        verified
            .findings()
            .map(|f| (f.text(), f.is_found()))
            .eq([(&b"fir"[..], false), (b"oak", true)])
    );
    assert_eq!(verified.manifest().id(), answers.manifest().id());

    assert_eq!(kind(evidence::verify(&file[..file.len() - 1], publisher)), ErrorKind::Malformed);
    assert_eq!(kind(evidence::verify(&file[1..], publisher)), ErrorKind::NotEvidence);
    assert_eq!(kind(Output::create(&home.keys.public)), ErrorKind::Io);
}

#[test]
fn lookups_that_wait_for_a_silent_host_fail_together() {
    let (home, host) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/set", host.local_addr().unwrap());
    let client = home.client_of(url, "127.0.0.1:0").timeout(Duration::from_secs(1));
    let client = client.build_async().unwrap();
    Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (a, b, c) =
            tokio::join!(client.contains("a"), client.contains("b"), client.contains("c"));
        let [a, b, c] = [a, b, c].map(kind);
        assert!(a == b && b == c);
    });
    host.set_nonblocking(true).unwrap();
    assert_eq!(host.incoming().map_while(Result::ok).count(), 1);
}

#[test]
fn the_longest_time_out_is_no_error() {
    let home = Home::of(&["oak"]);
    let (server, host) = (Running::start(home.server()), Host::start(home.path("set")));
    let client = home.client_of(&host.url, &server.address).timeout(NEVER).build().unwrap();
    assert!(client.contains("oak").unwrap());
}
