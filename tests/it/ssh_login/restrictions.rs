//! What sshd would have enforced on the real key, and the bounds of a grant.

use std::thread;
use std::time::Duration;

use super::host::{Host, MIGRATING};

const NO_MATCH: &str = "none of your keys is authorized";

#[test]
#[ignore = "needs root and sshd"]
fn a_keys_options_bind_its_session() {
    let host = Host::new();
    let with =
        |options: &str| host.authorize("alice", &format!("printf '%s ' '{options}'; cat key.pub"));

    with(r#"command="echo \"forced, not $SSH_ORIGINAL_COMMAND\"""#);
    assert_eq!(host.shell("$T -i key host id"), "forced, not id\n");

    let (terminal, forward) =
        ("$T -i key -tt host tty", format!("$T -i key -W 127.0.0.1:{} host", host.port));
    with("restrict");
    assert!(
        !host.run(terminal).stdout.contains("/dev/pts")
            && !host.run(&forward).stdout.contains("SSH-2.0")
    );
    with("restrict,pty,port-forwarding");
    assert!(
        host.run(terminal).stdout.contains("/dev/pts")
            && host.run(&forward).stdout.contains("SSH-2.0")
    );

    with(r#"from="127.0.0.2""#);
    host.assert_refused("$T -i key host true", NO_MATCH);
    host.shell("$T -i key -b 127.0.0.2 host true");

    with(r#"expiry-time="20200101""#);
    host.assert_refused("$T -i key host true", NO_MATCH);
    with(r#"expiry-time="29990101""#);
    host.shell("$T -i key host true");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_restricted_key_never_shares_a_login_with_a_free_one() {
    let host = Host::new();
    host.shell("ssh-keygen -q -N '' -t ed25519 -f free");
    host.authorize("alice", "sed 's/^/command=\"true\" /' key.pub; cat free.pub key.pub");
    host.assert_refused("$T -i key host id -un", NO_MATCH);
    assert_eq!(host.shell("$T -i free host id -un"), "alice\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_revoked_key_is_refused() {
    let host = Host::prepare();
    host.shell("for k in other ca; do ssh-keygen -q -N '' -t ecdsa -f $k; done; ssh-keygen -q -s ca -I id key.pub; touch revoked; chmod 644 revoked");
    host.authorize("alice", "cat key.pub other.pub");
    let settings = format!("RevokedKeys {}", host.dir.path("revoked").display());
    let host = host.start(&settings, "");
    host.shell("$T -i key host true");

    let krl = |directive: &str| {
        format!("rm revoked; {directive} | ssh-keygen -q -k -f revoked /dev/stdin")
    };
    for revoke in [
        r"{ echo '# lost'; echo; sed 's/$/\r/' key.pub; } > revoked".into(),
        r"{ echo '# lost'; cat key.pub; } | tr '\n' '\r' > revoked".into(),
        "cp key-cert.pub revoked".into(),
        krl("sed 's/^/key: /' key.pub"),
        krl("sed 's/^/sha1: /' key.pub"),
        krl("sed 's/^/sha256: /' key.pub"),
        "ssh-keygen -q -k -u -f revoked key-cert.pub".into(),
    ] {
        host.shell(&revoke);
        host.assert_refused("$T -i key host true", NO_MATCH);
        host.shell("$T -i other host true");
    }
    for spoil in ["truncate -s -1 revoked", "echo junk > revoked", "rm revoked"] {
        host.shell(spoil);
        host.assert_refused("$T -i other host true", NO_MATCH);
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn the_hosts_limits_on_type_and_size_hold() {
    let host = Host::prepare()
        .start("RequiredRSASize 2048\nPubkeyAcceptedAlgorithms -ecdsa-sha2-nistp384", "");
    let keys = [
        ("rsa -b 1024", false),
        ("rsa -b 2048", true),
        ("ecdsa -b 384", false),
        ("ecdsa -b 256", true),
    ];
    for (key_type, is_accepted) in keys {
        host.shell(&format!("rm key*; ssh-keygen -q -N '' -t {key_type} -f key"));
        host.authorize("alice", "cat key.pub");
        assert_eq!(host.run("$T -i key host true").code == 0, is_accepted, "{key_type}");
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn a_file_that_sshd_would_not_trust_or_could_not_read_admits_nobody() {
    let (host, file) = (Host::new(), "run/home/alice/.ssh/authorized_keys");
    for spoil in [
        format!("chmod g+w {file}"),
        format!("chmod 644 {file}; chown 20002 {file}"),
        "chmod o+w run/home/alice/.ssh".into(),
        "chmod g+w run/home/alice".into(),
        format!("rm {file}; mkfifo {file}"),
        format!("install -m 600 key.pub run/roots; ln -sf /run/roots {file}"),
    ] {
        host.shell("chmod 700 run/home/alice run/home/alice/.ssh");
        host.authorize("alice", "cat key.pub");
        host.shell(&format!("$T -i key host true; {spoil}"));
        host.assert_refused("$T -i key host true", NO_MATCH);
    }
    host.shell("chmod 644 run/roots; $T -i key host true");
}

/// Under the strict configuration a grant is of no use without a second exchange, so this takes the other.
#[test]
#[ignore = "needs root and sshd"]
fn a_grant_serves_one_user_at_one_address_for_a_while() {
    let host = Host::prepare().start(MIGRATING, "grace=8");
    host.authorize("bob", "cat key.pub");
    // An ssh that keeps a copy of the one-time key.
    host.shell(
        r#"mkdir bin; printf '#!/bin/sh\n[ "$1" != -N ] || cp "${3%%/*}/key" once\nexec %s "$@"\n' $(command -v ssh) > bin/ssh
        chmod +x bin/ssh; PATH=$PWD/bin:$PATH $T -i key host true"#,
    );
    let reuse = "$S -i once -o IdentitiesOnly=yes -o BatchMode=yes";
    assert_eq!(host.shell(&format!("{reuse} host id -un")), "alice\n");
    host.assert_refused(&format!("{reuse} bob@host true"), "Permission denied");
    host.assert_refused(&format!("{reuse} -b 127.0.0.2 host true"), "Permission denied");
    assert_eq!(
        host.shell("stat -c '%u %g %a' run/tacita run/tacita/alice"),
        "0 0 711\n0 20001 640\n"
    );

    thread::sleep(Duration::from_secs(10));
    assert_eq!(host.grants(), ["alice"]);
    host.assert_refused(&format!("{reuse} host true"), "Permission denied");
    host.shell("$T -i key bob@host true");
    assert_eq!(host.grants(), ["bob"]);
}
