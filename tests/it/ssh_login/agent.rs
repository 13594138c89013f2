//! The agent.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use super::host::{Host, wait_until};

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
