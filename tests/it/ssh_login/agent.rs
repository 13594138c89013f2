//! The agent.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use super::host::{Host, MIGRATING, wait_until};

fn with_locked_key() -> Host {
    let host = Host::new();
    host.shell("ssh-keygen -q -N secret -t rsa -f locked; echo secret > passphrase; echo 'IdentityFile none' >> ssh_config");
    host.authorize("alice", "cat locked.pub");
    host
}

#[test]
#[ignore = "needs root and sshd"]
fn a_passphrase_is_given_once() {
    let host = with_locked_key();
    let fingerprint = host.shell("ssh-keygen -l -f locked.pub | cut -d ' ' -f 2");
    let line = format!("{} ssh-rsa {}\n", fingerprint.trim(), host.dir.path("locked").display());
    assert!(host.run("tacita ssh list").stderr.contains("start one with `tacita ssh agent`"));
    host.shell(r#"eval "$(tacita ssh agent)"; kill -0 $TACITA_AGENT_PID"#);
    host.run("tacita ssh agent").assert_fails_with("an agent is already running");
    assert_eq!(host.run("tacita ssh list").code, 1);

    host.run("tacita ssh add locked --passphrase-file key.pub")
        .assert_fails_with("the passphrase is wrong");
    for _ in 0..2 {
        host.run("tacita ssh add locked --passphrase-file passphrase").assert_prints(&line);
    }
    host.run("tacita ssh list").assert_prints(&line);
    for keys in ["", "-i locked", "-i locked.pub", "-i key -i locked"] {
        assert_eq!(host.shell(&format!("$T {keys} host id -un")), "alice\n");
    }
    host.assert_refused("$T -i key host true", "none of your keys is authorized");
    host.assert_refused("$T -o IdentitiesOnly=yes host true", "there is no key");

    host.shell("tacita ssh agent --stop");
    wait_until("the socket goes", || !host.dir.path("agent/socket").exists());
}

#[test]
#[ignore = "needs root and sshd"]
fn without_the_agent_the_passphrase_is_asked_for() {
    let host = with_locked_key();
    let type_into = |command: &str| {
        host.shell(&format!(
            r#"rm -f screen; {{ until grep -qi passphrase screen; do sleep 0.05; done; sleep 0.2; echo secret; }} 2> /dev/null |
            script -qefc "{command}" screen"#
        ))
    };
    assert!(type_into("$T -n -i locked host id -un").contains("alice"));
    assert!(
        type_into("tacita ssh check --authorized-keys locked.pub -i locked")
            .contains("1 key matched")
    );

    host.shell(r"printf '#!/bin/sh\necho secret\n' > ask; chmod +x ask");
    let ask = "SSH_ASKPASS=$PWD/ask SSH_ASKPASS_REQUIRE=force $T -i locked";
    assert_eq!(host.shell(&format!("{ask} host id -un")), "alice\n");
    host.assert_refused(&format!("{ask} -o BatchMode=yes host true"), "needs a passphrase");
}

#[test]
#[ignore = "needs root and sshd"]
fn only_its_user_can_reach_it() {
    let host = Host::prepare();
    host.shell("mkdir -m 755 agent; cp $(command -v tacita) .");
    host.run("tacita ssh agent")
        .assert_fails_with("must be a directory of this user's, with mode 700");
    assert_eq!(
        host.shell("rmdir agent; tacita ssh agent > /dev/null; stat -c %a agent agent/socket"),
        "700\n600\n"
    );

    // Even if the modes are opened up, each end checks the other.
    host.shell("tacita ssh add key; chmod 777 agent agent/socket");
    let as_bob = "setpriv --reuid 20002 --regid 20002 --clear-groups";
    host.run(&format!("{as_bob} ./tacita ssh list"))
        .assert_fails_with("another user is at the other end");
    let list = r#"perl -MIO::Socket::UNIX -e '$SIG{PIPE} = "IGNORE"; $s = IO::Socket::UNIX->new("agent/socket") or die;
        print $s "\0\0\0\3\x40\1\1"; shutdown $s, 1; print <$s>'"#;
    assert!(host.shell(list).contains("ssh-ed25519"));
    assert_eq!(host.shell(&format!("{as_bob} {list}")), "");
}

#[test]
#[ignore = "needs root and sshd"]
fn junk_and_idle_clients_do_not_disturb_it() {
    let host = Host::prepare();
    host.shell("tacita ssh agent; tacita ssh add key");
    let connect = || UnixStream::connect(host.dir.path("agent/socket")).unwrap();
    let _idle = connect();
    // The last is ssh-agent's request for a signature.
    for (junk, expected) in [
        (&b"\xff\xff\xff\xff"[..], ""),
        (b"\0\0\0\x03\x40\x01\x09", "operation"),
        (b"\0\0\0\x02\x0d\0", "another kind"),
    ] {
        let (mut stream, mut reply) = (connect(), Vec::new());
        stream.write_all(junk).and_then(|()| stream.shutdown(std::net::Shutdown::Write)).unwrap();
        stream.read_to_end(&mut reply).unwrap();
        assert!(String::from_utf8_lossy(&reply).contains(expected));
    }
    assert_eq!(host.shell("tacita ssh list").lines().count(), 1);
}

const BOTH: &str = "SSH_AUTH_SOCK=$PWD/agent/socket.ssh; export SSH_AUTH_SOCK";

/// A host that takes both kinds of login, and an agent that has a key only once ssh-add has loaded it.
fn with_front() -> Host {
    let host = Host::prepare().start(MIGRATING, "");
    host.shell(r#"echo 'IdentityFile none' >> ssh_config; eval "$(tacita ssh agent)"; test -S $SSH_AUTH_SOCK; echo $TACITA_AGENT_PID > pid"#);
    host
}

/// Whether the wrapper, and plain ssh, can log in after this script.
fn logins_after(host: &Host, script: &str) -> [bool; 2] {
    host.shell(&format!("{BOTH}; {script}"));
    ["$T", "$S"]
        .map(|client| host.run(&format!("{BOTH}; {client} -o BatchMode=yes host true")).code == 0)
}

#[test]
#[ignore = "needs root and sshd"]
fn ssh_add_loads_locks_and_removes_a_key_for_both_kinds_of_login() {
    let host = with_front();
    host.shell(r"for t in rsa ecdsa; do ssh-keygen -q -N '' -t $t -f $t; done; printf '#!/bin/sh\necho secret\n' > ask; chmod +x ask");
    host.authorize("alice", "cat key.pub rsa.pub ecdsa.pub");
    let ask = "SSH_ASKPASS=./ask SSH_ASKPASS_REQUIRE=force";
    for (script, expected) in [
        ("ssh-add key", [true, true]),
        (&format!("{ask} ssh-add -x"), [false, false]),
        (
            "! SSH_ASKPASS=echo SSH_ASKPASS_REQUIRE=force ssh-add -X && ! tacita ssh add key",
            [false, false],
        ),
        (&format!("{ask} ssh-add -X"), [true, true]),
        ("ssh-add -d key", [false, false]),
        ("ssh-add rsa", [true, true]),
        ("ssh-add -D; ssh-add -t 1h ecdsa", [true, true]),
        // A private login could keep neither to one host nor to a confirmation.
        (
            r#"echo "there $(cat host_key.pub)" > hosts; ssh-add -H hosts -h there ecdsa"#,
            [false, true],
        ),
        ("ssh-add -D; ssh-add key; ssh-add -c key", [false, false]),
        ("ssh-add -t 1 key; sleep 2.5", [false, false]),
        // Past our socket.
        ("ssh-add key; SSH_AUTH_SOCK=$(echo agent/socket.[0-9]*) ssh-add -D", [false, false]),
        ("tacita ssh add key", [true, false]),
        (&format!("{ask} ssh-add -x"), [false, false]),
        (&format!("{ask} ssh-add -X; ssh-add -D"), [false, false]),
    ] {
        assert_eq!(logins_after(&host, script), expected, "{script}");
    }
    host.shell("kill -9 $(cat pid)");
    wait_until("its ssh-agent ends too", || host.run("ls agent/socket.[0-9]*").code != 0);
}

#[test]
#[ignore = "needs root and sshd"]
fn a_host_that_the_agent_is_forwarded_to_can_neither_use_nor_change_the_private_logins_keys() {
    let host = with_front();
    host.shell("ssh-keygen -q -N '' -t ed25519 -f planted; install -o 20001 -m 600 planted key.pub run/home/alice; tacita ssh add key");
    // Our own request for the list, by way of the forwarded socket.
    let list = r"TACITA_AGENT_SOCK=$SSH_AUTH_SOCK /run/tacita-copy ssh list 2>&1";
    let remote =
        format!("! ssh-add -l; ! ssh-add -d key.pub; ! {list}; ! ssh-add -D && ! ssh-add planted");
    let seen = host
        .shell(&format!("cp $(command -v tacita) run/tacita-copy; {BOTH}; $T -A host '{remote}'"));
    assert!(seen.contains("no identities") && seen.contains("reply is malformed"), "{seen}");

    assert_eq!(host.run(&format!("{BOTH}; ssh-add -l")).code, 1);

    // Forwarded as a bare socket, it does not say that it is remote.
    let bare = "/run/home/alice/bare";
    host.shell(&format!("{BOTH}; $T -R {bare}:$SSH_AUTH_SOCK host 'export SSH_AUTH_SOCK={bare}; ssh-add -D && ssh-add planted'"));
    let held = host.shell("tacita ssh list");
    assert!(held.lines().count() == 1 && held.ends_with("/key\n"), "{held}");
}

#[test]
#[ignore = "needs root and sshd"]
fn it_stands_in_front_of_the_users_agent_and_names_keys_that_only_that_one_has() {
    let host = with_locked_key();
    host.shell(r"printf '#!/bin/sh\necho secret\n' > ask; chmod +x ask");
    let add = "SSH_ASKPASS=./ask SSH_ASKPASS_REQUIRE=force ssh-add -q locked";
    for keys in ["", "-i key", "-i locked", "-i locked.pub"] {
        host.assert_refused(
            &format!("ssh-agent sh -ec '{add}; $T {keys} host true'"),
            "only in your ssh-agent",
        );
    }
    // The file is known for the agent's key by its public half, even with no .pub file.
    let script = format!(
        r#"own=$SSH_AUTH_SOCK; eval "$(tacita ssh agent)"; {add}; rm locked.pub; $T -i locked host id -un; SSH_AUTH_SOCK=$own ssh-add -l"#
    );
    let printed = host.shell(&format!("ssh-agent sh -ec '{script}'"));
    assert!(printed.starts_with("alice\n") && printed.ends_with("(RSA)\n"), "{printed}");
}

#[test]
#[ignore = "needs root and sshd"]
fn only_the_key_that_matched_last_time_is_asked_for() {
    let host = Host::new();
    host.dir.write("ask", "#!/bin/sh\necho \"$1\" | tr -dc 0-9 >> asked; echo secret\n");
    host.shell("chmod +x ask; for i in 1 2; do ssh-keygen -q -a 1 -N secret -t ed25519 -f k$i; done; for i in $(seq 14); do ssh-keygen -q -N '' -t ed25519 -f p$i; done");
    let login = |options: &str| {
        let keys = "-i k1 -i k2 -i key $(seq -f '-i p%g' 14)";
        let output = host.run(&format!(": > asked; SSH_ASKPASS=./ask SSH_ASKPASS_REQUIRE=force $T -v {options} {keys} host true"));
        // There are 17 keys, so one less would shrink the request.
        let sent = output
            .stderr
            .split_once("bytes received, ")
            .unwrap()
            .1
            .split(' ')
            .next()
            .unwrap()
            .to_owned();
        ((output.code, host.dir.read("asked"), output.stderr.contains("run this again")), sent)
    };
    let (first, size) = login("");
    assert_eq!(first, (0, "12".into(), false));
    assert_eq!(login(""), ((0, String::new(), false), size.clone()));
    host.authorize("alice", "cat k2.pub");
    assert_eq!(login(""), ((255, String::new(), true), size.clone()));
    assert_eq!(login("").0, (0, "12".into(), false));
    assert_eq!(login(""), ((0, "2".into(), false), size));

    host.shell("tacita ssh agent");
    assert_eq!([login("-o AddKeysToAgent=yes").0.1, login("").0.1], ["2", ""]);
}
