//! What could name the user around the login: jump hosts, `ssh_config`, and plain ssh.

use super::host::{Host, MIGRATING};

/// A host that takes both kinds of login, where `key` is the default identity.
fn migrating() -> Host {
    let host = Host::prepare().start(MIGRATING, "");
    host.shell("echo \"IdentityFile $PWD/key\" >> ssh_config");
    host
}

#[test]
#[ignore = "needs root and sshd"]
fn every_hop_gets_a_private_login() {
    let host = migrating();
    host.authorize("bob", "cat key.pub");
    assert_eq!(host.shell("$T -J bob@host,host host id -un"), "alice\n");
    assert_eq!(host.shell(r#"$T -o "ProxyCommand=$T -W %h:%p bob@host" host id -un"#), "alice\n");
    host.shell("printf 'Host target\nHostName 127.0.0.1\nProxyJump %%r@host\n' >> ssh_config");
    assert_eq!(host.shell(&format!("$T -p {} bob@target id -un", host.port)), "bob\n");
    host.shell("printf 'Host _gate\nHostName 127.0.0.1\n' >> ssh_config");
    assert_eq!(host.shell(&format!("$T -J bob@_gate:{} host id -un", host.port)), "alice\n");
    assert!(!host.log_names("key.pub"));

    host.shell("printf 'Host one\nProxyJump two\nHost two\nProxyJump one\n' >> ssh_config");
    host.assert_refused("$T one true", "does ProxyJump go in a circle?");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_plain_host_and_a_private_one_can_each_lead_to_the_other() {
    let (private, plain) = (migrating(), migrating());
    plain.authorize("alice", &format!("cat {}", private.dir.path("key.pub").display()));
    private.shell(&format!(
        "printf 'Host legacy\nHostName 127.0.0.1\nPort {}\n' >> ssh_config; cat {} >> known_hosts",
        plain.port,
        plain.dir.path("known_hosts").display()
    ));
    private.mark("plain legacy");
    for route in ["legacy", "-J host legacy", "-o ProxyJump=host legacy", "-J legacy host"] {
        private.run(&format!("$T {route} id -un")).assert_prints("alice\n");
    }
    // The plain hop gets the user's ssh-agent, though the master has none.
    let by_agent = "ssh-agent sh -ec 'ssh-add -q key; mv key moved; $T -J legacy -i moved host id -un; mv moved key'";
    private.run(by_agent).assert_prints("alice\n");
    private.shell("echo 'ProxyJump host' >> ssh_config");
    private.run("$T -J none legacy id -un").assert_prints("alice\n");
    assert!(!private.log_names("key.pub") && plain.grants().is_empty());
}

#[test]
#[ignore = "needs root and sshd"]
fn a_host_that_has_given_a_private_login_goes_to_plain_ssh_only_if_the_user_says_just_that() {
    let (host, refusal) = (migrating(), "has given you a private login");
    host.shell("$T host true");
    host.mark("plain *");
    host.assert_refused("$T host true", refusal);
    let other_name = format!("-p {0} -o HostKeyAlias=[127.0.0.1]:{0} bob@localhost", host.port);
    host.assert_refused(&format!("$T {other_name} true"), refusal);
    // A set size alone shows that there was one.
    host.shell("rm -r .local/state/tacita/private-hosts");
    host.assert_refused("$T host true", refusal);

    host.mark("plain *\nplain !host");
    host.shell("$T host true");
    assert!(!host.log_names("key.pub"));
    host.mark("formerly-private host");
    host.shell("$T host true");
    assert!(host.log_names("key.pub"));
}

#[test]
#[ignore = "needs root and sshd"]
fn ssh_config_alone_sends_no_agent_display_or_variable() {
    let host = Host::prepare().start("X11Forwarding yes", "");
    host.shell("printf '%s\n' 'ForwardAgent yes' 'ForwardX11 yes' 'ForwardX11Trusted yes' 'SendEnv TEST_*' 'SetEnv TEST_SET=set' >> ssh_config");
    let received = |options: &str| {
        host.shell(&format!(
            ": > sshd.log; DISPLAY=:9 TEST_A=a TEST_B=b ssh-agent $T {options} -i key host 'echo ${{SSH_AUTH_SOCK:+agent}} $TEST_A $TEST_B $TEST_SET'
            ! grep -q 'req x11-req' sshd.log || echo display"
        ))
    };
    assert_eq!(received(""), "\n");
    assert_eq!(received("-A -o SendEnv=TEST_B"), "agent b\n");
    assert_eq!(received("-Y -o 'SetEnv TEST_SET=\"1 2\"'"), "1 2\ndisplay\n");
    host.mark("agent other\nenv 127.0.0.*");
    assert_eq!(received(""), "a b set\n");
    host.mark("agent host\nx11 host");
    assert_eq!(received(""), "agent\ndisplay\n");
}

/// From 10.1, ssh warns of a key exchange that is not post-quantum.
#[test]
#[ignore = "needs root and sshd"]
fn the_wrapper_warns_of_a_weak_key_exchange_whenever_ssh_does() {
    let host = Host::prepare().start(&format!("KexAlgorithms curve25519-sha256\n{MIGRATING}"), "");
    let can_warn = host.shell("$S -G host").contains("warnweakcrypto");
    for (option, warns) in [("", can_warn), ("-o KexAlgorithms=curve25519-sha256", false)] {
        for client in ["$S", "$T"] {
            let output = host.run(&format!("{client} {option} -i key host true"));
            assert_eq!(
                (output.code, output.stderr.contains("post-quantum")),
                (0, warns),
                "{client} {option}"
            );
        }
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn a_host_that_could_not_be_remembered_gets_no_proof() {
    let host = migrating();
    for blocked in ["state", "state/tacita/set-sizes", "state/tacita/private-hosts"] {
        host.shell(&format!("rm -rf state; install -D /dev/null {blocked}"));
        host.assert_refused("XDG_STATE_HOME=$PWD/state $T host true", "set XDG_STATE_HOME");
        assert!(host.grants().is_empty());
    }
    assert_eq!(host.shell("rm -r state; XDG_STATE_HOME=$PWD/state $T host id -un"), "alice\n");
}
