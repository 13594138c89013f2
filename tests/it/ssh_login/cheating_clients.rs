//! Clients with no authorized key, and clients that are not ours.

use super::host::Host;

/// Has plain ssh answer each prompt with what `answer` prints, where `$n` counts the prompts after the
/// greeting. Returns the length of each.
fn probe(host: &Host, user: &str, answer: &str) -> String {
    host.dir.write("answer", format!("#!/bin/sh\ncase $1 in *'] ') printf %256s; exit;; esac\nprompt=${{1#*) }}; echo ${{#prompt}} >> lengths; n=$(wc -l < lengths)\n{answer}"));
    let options = "-o NumberOfPasswordPrompts=1 -o PubkeyAuthentication=no";
    let script = format!(
        "chmod +x answer; : > lengths; SSH_ASKPASS=./answer SSH_ASKPASS_REQUIRE=force $S {options} {user}@host true"
    );
    host.assert_refused(&script, "Permission denied");
    host.dir.read("lengths")
}

fn with_varied_users() -> Host {
    let host = Host::prepare().start("", "pad=8");
    host.shell("for i in 1 2 3 4 5 6; do ssh-keygen -q -N '' -t ecdsa -f k$i; done; ssh-keygen -q -N '' -t rsa -f k7; ssh-keygen -q -N '' -t ed25519 -f k8");
    host.authorize("bob", "cat k?.pub");
    host
}

#[test]
#[ignore = "needs root and sshd"]
fn a_stranger_an_unknown_user_and_a_wrong_key_fail_alike() {
    let host = with_varied_users();
    host.shell("for i in $(seq 40); do ssh-keygen -q -N '' -t ed25519 -f s$i; done");
    for strangers in ["-i s1", "$(seq -f '-i s%g' 40)"] {
        let report = |user: &str, keys: &str| {
            let output = host.run(&format!("$T -v {keys} {strangers} {user}@host true"));
            let lines = output.stderr.lines().filter(|line| {
                line.starts_with("tacita-ssh:") || line.contains("Permission denied")
            });
            (output.code, lines.collect::<String>().replace(user, "USER"))
        };
        let stranger = report("alice", "");
        assert!(
            stranger.0 == 255
                && stranger.1.contains("bytes received")
                && stranger.1.contains("none of your keys"),
            "{stranger:?}"
        );
        for (user, keys) in
            [("bob", "-i key"), ("repo-a", "-i key"), ("nobody-here", "-i key"), ("root", "-i key")]
        {
            assert_eq!(report(user, keys), stranger, "{user}");
        }
    }
    assert_eq!(host.grants(), [""; 0]);
}

#[test]
#[ignore = "needs root and sshd"]
fn junk_gets_the_usual_prompts_and_a_refusal() {
    let host = with_varied_users();
    let full = "printf %01020d 0";
    for (answer, prompts) in [
        ("echo", 2),
        ("exit 1", 2),
        (r"printf '%%s%%n\377\\ \042'", 2),
        ("head -c 584 /dev/urandom | base64 -w 0", 2),
        ("printf %05000d 0", 2),
        (&format!("[ $n -gt 2 ] || {full}"), 4),
        (full, 12),
    ] {
        let lengths = probe(&host, "alice", answer);
        assert_eq!(lengths.lines().count(), prompts, "{answer}");
        assert_eq!(
            [probe(&host, "bob", answer), probe(&host, "nobody-here", answer)],
            [&*lengths; 2]
        );
    }
    assert_eq!(host.grants(), [""; 0]);
    assert_eq!(host.shell("$T -i key host id -un"), "alice\n");
    assert!(!host.dir.read("sshd.log").contains("signal"), "a process of sshd's died");
}

#[test]
#[ignore = "needs root and sshd"]
fn silence_ends_in_a_refusal() {
    let host = Host::prepare().start("LoginGraceTime 3", "");
    let children = format!("/proc/{0}/task/{0}/children", host.sshd_process());
    host.dir.write(
        "answer",
        format!("#!/bin/sh\ntouch prompted; while grep -q . {children}; do sleep 0.1; done"),
    );
    let output = host.run("chmod +x answer; SSH_ASKPASS=./answer SSH_ASKPASS_REQUIRE=force $S -o PubkeyAuthentication=no host true");
    assert_eq!(
        (output.code, host.dir.path("prompted").exists(), host.grants().len()),
        (255, true, 0)
    );
    assert_eq!(host.shell("$T -i key host id -un"), "alice\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_module_that_is_misconfigured_admits_nobody() {
    let host = Host::prepare().start("", "revoked=/etc/revoked");
    host.assert_refused("$T -i key host true", "no private login took place");
}
