//! Files that change under open tunnels.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use super::pki::{Pki, TRUST, client};
use super::{CLIENT, assert_refused, connect, keys, serve};
use crate::common::daemon::Daemon;
use crate::common::{Dir, TACITA};

const TRUST_READ: &str = "read the trusted peers again";
const IDENTITY_READ: &str = "read the keys and certificates again";

/// A tunnel that stays open to a server that echoes.
struct Open(TcpStream, Daemon);

impl Open {
    fn new(dir: &Dir, server: &Daemon, flags: &str) -> Self {
        let near = dir.daemon(&format!("kemtls connect {} {flags} --listen 0", server.address));
        let mut open = Self(TcpStream::connect(&near.address).unwrap(), near);
        assert!(open.echoes());
        open
    }

    fn echoes(&mut self) -> bool {
        self.0.write_all(b"x").and_then(|()| self.0.read_exact(&mut [0])).is_ok()
    }

    fn assert_ends(&mut self) {
        assert_eq!(self.0.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
    }
}

#[test]
fn only_a_client_that_is_removed_loses_its_tunnel() {
    let dir = keys();
    dir.write(
        "clients",
        format!("# As an old Mac ends lines\n{}", dir.read("client.pub")).replace('\n', "\r"),
    );
    let server = serve(&dir, "--key server --clients clients --echo");
    let (mut first, other) =
        (Open::new(&dir, &server, CLIENT), "--key other --server-key server.pub");

    dir.write("clients", dir.read("client.pub") + &dir.read("other.pub"));
    server.wait_for_count(TRUST_READ, 1);
    let mut second = Open::new(&dir, &server, other);
    for (count, bad) in [(1, "garbage\n"), (2, &dir.read("client.pub")[..900])] {
        dir.write("clients", bad);
        server.wait_for_count("keeping the trusted peers as before", count);
        connect(&dir, &server, other).assert_prints("hello\n");
    }

    dir.write("clients", dir.read("other.pub"));
    first.assert_ends();
    server.wait_for("the tunnel is ended, since the peer is refused: its key is not on the list");
    assert_refused(&connect(&dir, &server, CLIENT), "does not admit this client");
    for end in [&server, &second.1] {
        end.signal("HUP");
        end.wait_for(IDENTITY_READ);
    }
    assert!(second.echoes());

    dir.write("clients", "\u{feff}# nobody\r\n\r\n");
    second.assert_ends();
}

#[test]
fn certificates_and_lists_change_and_a_bad_one_holds_no_other_up() {
    let dir = keys();
    let (pki, rogue) = (Pki::new(&dir, "ca"), Pki::new(&dir, "rogue"));
    let [_, ann, _] = ["hub", "ann", "ben"].map(|name| pki.enrol(name, name));
    let server = serve(&dir, "--key hub --cert hub.cert --client-ca ca --crl ca.crl --echo");
    let [mut first, mut second] =
        ["ann", "ben"].map(|name| Open::new(&dir, &server, &client(name)));

    rogue.revoke("ca.crl", &[ann], 2100);
    server.wait_for("could not be checked, since its CA's revocation list does not verify");
    pki.revoke("ca.crl", &[], 2001);
    server.wait_for("could not be checked, since its CA's revocation list has expired");
    pki.enrol_with("hub", "hub", |parameters| {
        parameters.not_after = rcgen::date_time_ymd(2001, 1, 1);
    });
    server.wait_for(
        "hub.cert: a certificate in it expired at 2001-01-01T00:00:00Z; keeping the keys",
    );
    connect(&dir, &server, &client("ann")).assert_prints("hello\n");

    pki.revoke("ca.crl", &[ann], 2100);
    first.assert_ends();
    pki.enrol("hub", "hub");
    server.wait_for(IDENTITY_READ);
    // The revoked client's own end takes up a new key, and learns the server's.
    pki.enrol("ann", "ann");
    first.1.wait_for(IDENTITY_READ);
    first.0 = TcpStream::connect(&first.1.address).unwrap();
    assert!(first.echoes() && second.echoes());
}

#[test]
fn a_certificate_that_has_run_out_ends_no_tunnel_and_hides_no_revocation() {
    let dir = keys();
    let pki = Pki::new(&dir, "ca");
    pki.enrol("hub", "hub");
    let server = serve(&dir, "--key hub --cert hub.cert --client-ca ca --crl ca.crl --echo");
    let end = std::time::SystemTime::now() + std::time::Duration::from_secs(6);
    let serial = pki.enrol_with("brief", "brief", |parameters| parameters.not_after = end.into());
    let mut open = Open::new(&dir, &server, &client("brief"));
    std::thread::sleep(
        end.duration_since(std::time::SystemTime::now()).unwrap_or_default()
            + std::time::Duration::from_secs(1),
    );

    server.signal("HUP");
    server.wait_for(TRUST_READ);
    assert_refused(
        &connect(&dir, &server, &client("brief")),
        "brief.cert: a certificate in it expired at",
    );
    assert!(open.echoes());
    pki.revoke("ca.crl", &[serial], 2100);
    open.assert_ends();
}

#[test]
fn a_key_from_stdin_outlasts_a_hangup() {
    let dir = keys();
    let mut command = dir.command(TACITA);
    command
        .args("kemtls serve --listen 0 --key - --clients client.pub --echo".split(' '))
        .stdin(Stdio::piped());
    let mut server = dir.spawn(&mut command);
    server.child.stdin.take().unwrap().write_all(dir.read("server").as_bytes()).unwrap();
    server.address = server.wait_for("listening on ");
    server.signal("HUP");
    server.wait_for(IDENTITY_READ);
    connect(&dir, &server, CLIENT).assert_prints("hello\n");
}

#[test]
fn names_are_allowed_and_denied() {
    let dir = keys();
    let pki = Pki::new(&dir, "ca");
    for name in ["hub", "ann.ops", "ben.ops", "cat"] {
        pki.enrol(name, name);
    }
    let flags = "--key hub --cert hub.cert --client-ca ca --echo --allow-name *.OPS.example --deny-name CN=ben.ops";
    let server = serve(&dir, flags);
    connect(&dir, &server, &client("ann.ops")).assert_prints("hello\n");
    for (name, cause) in [("ben.ops", "a name that is denied"), ("cat", "no name that is allowed")]
    {
        assert_refused(&connect(&dir, &server, &client(name)), "bad_certificate");
        server.wait_for(cause);
    }
    // OpenSSL would read this common name, and so might a service.
    pki.enrol_with("odd", "ann.ops", |parameters| {
        let name = rcgen::DnValue::Ia5String("ben.ops".try_into().unwrap());
        parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
    });
    assert_refused(&connect(&dir, &server, &client("odd")), "bad_certificate");
    assert_refused(&connect(&dir, &server, TRUST), "give --key");
    dir.tacita(&format!("kemtls serve --listen 0 {flags} --deny-name a,b"))
        .assert_fails_with("one name");
}

#[test]
#[ignore = "needs root and PostgreSQL"]
fn postgresql_is_reached_while_its_clients_and_certificates_change() {
    let dir = keys();
    let nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    let programs = dir.shell("ls -d /usr/lib/postgresql/*/bin | tail -n 1").trim().to_owned();
    dir.shell(&format!(
        "chmod 755 .; install -d -o 65534 db; {nobody} {programs}/initdb -N -A trust -U app db"
    ));
    let script =
        format!("exec {nobody} --pdeathsig QUIT {programs}/postgres -D db -h '' -k $PWD/db -F");
    let database = dir.spawn(dir.command("sh").args(["-c", &script]));
    database.wait_for("ready to accept connections");

    let pki = Pki::new(&dir, "ca");
    let [_, _, ben] = ["hub", "ann", "ben"].map(|name| pki.enrol(name, name));
    let server = serve(
        &dir,
        "--key hub --cert hub.cert --client-ca ca --crl ca.crl --forward db/.s.PGSQL.5432",
    );
    let tunnel = |name| {
        dir.daemon(&format!("kemtls connect {} {} --listen 0", server.address, client(name)))
    };
    let psql = |near: &Daemon| {
        format!(
            "{programs}/psql -XAt -v ON_ERROR_STOP=1 postgresql://app@{}/postgres",
            near.address
        )
    };
    let [ann_end, ben_end] = ["ann", "ben"].map(tunnel);
    // Each session waits for a lock that the test holds, and so is open until that is let go.
    let mut holder = dir
        .command("sh")
        .args(["-c", &psql(&ann_end)])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(holder.stdin.as_mut().unwrap(), "select pg_advisory_lock(1);").unwrap();
    holder.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let mut sessions = [&ann_end, &ann_end, &ben_end].map(|near| {
        dir.spawn(
            dir.command("sh")
                .args(["-c", &format!("{} -c 'select pg_advisory_xact_lock(1)'", psql(near))])
                .stdout(Stdio::null()),
        )
    });
    server.wait_for_count("subject CN=ben", 1);
    let waiting =
        format!("{} -c 'select count(*) from pg_locks where not granted'", psql(&ann_end));
    assert!(crate::common::daemon::poll(|| (dir.shell(&waiting) == "3\n").then_some(())).is_some());

    for name in ["hub", "ann", "cat"] {
        pki.enrol(name, name);
    }
    pki.revoke("ca.crl", &[ben], 2100);
    assert_eq!(sessions[2].child.wait().unwrap().code(), Some(2));
    server.wait_for(IDENTITY_READ);
    ann_end.wait_for(IDENTITY_READ);
    for near in [&ann_end, &tunnel("cat")] {
        assert_eq!(dir.shell(&format!("{} -c 'select 6 * 7'", psql(near))), "42\n");
    }
    drop(holder.stdin.take());
    assert!(holder.wait().unwrap().success());
    assert!(sessions[..2].iter_mut().all(|session| session.child.wait().unwrap().success()));
    assert_eq!(server.log().matches("the tunnel is ended").count(), 1);
    database.signal("QUIT");
}
