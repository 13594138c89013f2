//! `tacita-ssh` in ssh's place: its terminal, signals, forwardings, configuration and options.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use super::host::{Host, MIGRATING, wait_until};

/// Accepts connections and greets each, and finds another port that is free.
fn greeter_and_free_port() -> (u16, u16) {
    let [greeter, free] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = (greeter.local_addr().unwrap().port(), free.local_addr().unwrap().port());
    thread::spawn(move || {
        greeter.incoming().for_each(|stream| stream.unwrap().write_all(b"hello").unwrap());
    });
    ports
}

fn greeting(port: u16) -> String {
    let mut text = String::new();
    TcpStream::connect(("127.0.0.1", port)).unwrap().read_to_string(&mut text).unwrap();
    text
}

#[test]
#[ignore = "needs root and sshd"]
fn input_output_and_exit_status_pass_through() {
    let host = Host::new();
    // The wrapper asks the master for the first session itself, and leaves the second to ssh.
    for command in
        ["host 'cat; echo err >&2; exit 7'", "-o 'RemoteCommand cat; echo err >&2; exit 7' host"]
    {
        let output = host.run(&format!("echo in | $T -i key {command}"));
        assert_eq!(
            (output.code, output.stdout.as_str(), output.stderr.as_str()),
            (7, "in\n", "err\n")
        );
    }
    assert_eq!(host.shell("echo in | { $T -n -i key host cat; echo then; cat; }"), "then\nin\n");
    assert_eq!(host.run("$T -i key host 'kill -9 $$'").code, 255);
}

#[test]
#[ignore = "needs root and sshd"]
fn a_terminal_passes_through_with_its_size() {
    let typed = r#"echo 'tty; stty size; exit 3' | script -qec "stty rows 33 cols 99; $T -i key host" /dev/null"#;
    let output = Host::new().run(typed);
    assert!(
        output.code == 3 && output.stdout.contains("/dev/pts/") && output.stdout.contains("33 99"),
        "{output:?}"
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn ssh_asks_about_an_unknown_host_on_the_terminal() {
    let host = Host::new();
    host.dir.write("known_hosts", "");
    host.assert_refused("$T -i key host true", "Host key verification failed");

    let typed = r#"{ until grep -q yes/no screen; do sleep 0.05; done; echo yes; } 2> /dev/null |
        script -qefc "$T -n -i key host id -un" screen"#;
    assert!(host.shell(typed).contains("alice"));
    assert_eq!(host.shell("$T -i key host id -un"), "alice\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_signal_ends_the_session_and_leaves_nothing_behind() {
    let host = Host::new();
    for signal in ["TERM", "KILL"] {
        let output = host.shell(&format!(
            "mkdir {signal}; TMPDIR=$PWD/{signal} $T -i key host 'echo up; sleep 60' > up & until [ -s up ]; do sleep 0.05; done
            rm up; ls {signal}/*/control; kill -{signal} $!; wait $! || echo $?"
        ));
        assert!(output.ends_with(if signal == "TERM" { "\n255\n" } else { "\n137\n" }), "{output}");
        let pattern = host.dir.path(signal).display().to_string();
        wait_until("both ssh processes end", || {
            host.run(&format!("pgrep -f '{pattern}/[t]acita'")).code != 0
        });
    }
    assert_eq!(host.shell("ls TERM"), "");
}

#[test]
#[ignore = "needs root and sshd"]
fn ports_are_forwarded() {
    let (host, (greeter, free)) = (Host::new(), greeter_and_free_port());
    assert_eq!(host.shell(&format!("$T -i key -W 127.0.0.1:{greeter} host")), "hello");
    let read = format!("'bash -c \"cat < /dev/tcp/127.0.0.1/{free}\"'");
    assert_eq!(
        host.shell(&format!("$T -i key -R 127.0.0.1:{free}:127.0.0.1:{greeter} host {read}")),
        "hello"
    );

    let picked = host.run("$T -i key -R 127.0.0.1:0:127.0.0.1:1 host echo in");
    picked.assert_prints("in\n");
    assert!(
        picked.stderr.starts_with("Allocated port") && picked.stderr.lines().count() == 1,
        "{picked:?}"
    );

    // The greeter's own port is taken, which is fatal only on request.
    let taken = format!("$T -i key -L 127.0.0.1:{greeter}:127.0.0.1:1");
    assert_eq!(host.shell(&format!("{taken} host echo in")), "in\n");
    host.assert_refused(
        &format!("{taken} -o ExitOnForwardFailure=yes host echo in"),
        "a forwarding failed",
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn a_forwarding_goes_on_in_the_background() {
    let (host, (greeter, free)) = (Host::new(), greeter_and_free_port());
    host.shell(&format!("$T -i key -f -N -L 127.0.0.1:{free}:127.0.0.1:{greeter} host"));
    assert_eq!(greeting(free), "hello");
    host.shell(&format!("pkill -f '^tacita-background.*:{free}:'"));
    wait_until("the port closes", || TcpStream::connect(("127.0.0.1", free)).is_err());
    host.assert_refused("$T -i key -f -N bob@host", "none of your keys is authorized");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_forwarded_connection_outlives_the_command() {
    let (host, (_, free)) = (Host::new(), greeter_and_free_port());
    let far = TcpListener::bind("127.0.0.1:0").unwrap();
    let forward = format!("-L 127.0.0.1:{free}:{}", far.local_addr().unwrap());
    let command = "'until [ -e go ]; do sleep 0.05; done; rm go'";
    host.shell(&format!("$T -i key -f {forward} host {command} > /dev/null 2>&1"));
    let (mut near, mut far) =
        (TcpStream::connect(("127.0.0.1", free)).unwrap(), far.accept().unwrap().0);
    host.shell("cd run/home/alice; touch go; while [ -e go ]; do sleep 0.05; done; sleep 0.5");
    far.write_all(b"late").and_then(|()| near.read_exact(&mut [0; 4])).unwrap();
    drop((near, far));
    host.wait_until_nothing_is_left();
}

#[test]
#[ignore = "needs root and sshd"]
fn a_failed_jump_leaves_nothing_behind() {
    let host = Host::new();
    host.shell("echo \"IdentityFile $PWD/key\" >> ssh_config");
    // A target that accepts the connection and says nothing.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent =
        format!("-J host -o ConnectTimeout=3 -p {} 127.0.0.1", silent.local_addr().unwrap().port());
    for route in [
        "-J bob@host host",
        "-J host bob@host",
        "-J host -p 1 127.0.0.1",
        "-J host,bob@host host",
        &silent,
    ] {
        assert_eq!(host.run(&format!("$T {route} true 2> /dev/null")).code, 255, "{route}");
        host.wait_until_nothing_is_left();
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn ssh_config_is_honoured() {
    let host = Host::new();
    host.shell(
        r#"mkdir 'a b'; mv key 'a b/alice'; mv known_hosts 'a b'
        printf '#!/bin/sh\necho "$1" >> reasons\n' > lookup; chmod +x lookup
        { echo "UserKnownHostsFile \"$PWD/a b/known_hosts\""; echo "KnownHostsCommand $PWD/lookup %I"; cat ssh_config
        printf '%s\n' "IdentityFile \"$PWD/a b/%r\"" 'SetEnv TEST_A="1 2"' 'SendEnv TEST_B' 'BatchMode yes' \
            'FingerprintHash md5' 'EscapeChar ^A' 'RemoteCommand echo $TEST_A $TEST_B $TEST_C'; } > new; mv new ssh_config"#,
    );
    host.mark("env host");
    assert_eq!(host.shell("TEST_B=3 TEST_C=4 $T host"), "1 2 3\n");
    assert_eq!(
        host.shell("$T -o PermitLocalCommand=yes -o 'LocalCommand echo %r' host"),
        "alice\n1 2\n"
    );
    assert!(host.dir.read("reasons").contains("HOSTNAME"));
    assert!(host.shell("$T -G host").contains("hostname 127.0.0.1\n"));
    host.assert_refused("$T -o Nonsense=1 host", "Bad configuration option: nonsense");
    host.assert_refused("$T -w 0 host", "-w and Tunnel are not supported");
}

#[test]
#[ignore = "needs root and sshd"]
fn what_ssh_prints_of_its_configuration_means_the_same_to_the_master() {
    let host = Host::new();
    let timing = "-oIgnoreUnknown=ObscureKeystrokeTiming -oObscureKeystrokeTiming=interval:80";
    assert_eq!(host.shell(&format!("$T -i key {timing} host id -un")), "alice\n");

    host.shell("cp key $($S -G -oControlPath=$PWD/%C host | sed -n 's/^controlpath //p')");
    assert_eq!(host.shell("$T -oIdentityFile=$PWD/%C host id -un"), "alice\n");

    host.shell("sed -n 's/^alice/a%b/p' passwd > more; cat more >> passwd");
    assert_eq!(host.shell("$T -i key -l a%b host 'echo $USER'"), "a%b\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_host_known_by_another_key_type_or_by_a_certificate_is_still_known() {
    let host = Host::prepare();
    host.shell("for k in ecdsa ca; do ssh-keygen -q -N '' -t ecdsa -f $k; done; ssh-keygen -q -s ca -I host -h -n 127.0.0.1 host_key.pub");
    let settings = format!(
        "HostKey {}\nHostCertificate {}",
        host.dir.path("ecdsa").display(),
        host.dir.path("host_key-cert.pub").display()
    );
    let host = host.start(&settings, "");
    for known in ["$(cat ecdsa.pub)", "$(cat ca.pub)", "$(cat host_key.pub)"] {
        let marker = if known.contains("ca.") { "@cert-authority " } else { "" };
        host.shell(&format!("echo \"{marker}[127.0.0.1]:{} {known}\" > known_hosts", host.port));
        for change in [
            "",
            "-oHostKeyAlgorithms=+ssh-rsa",
            "-oHostKeyAlgorithms=-rsa*",
            "-oHostbasedAcceptedAlgorithms=-rsa*",
        ] {
            let login = format!(
                "$T -i key -oStrictHostKeyChecking=yes -oUpdateHostKeys=no '{change}' host id -un"
            );
            assert_eq!(host.shell(&login.replace("''", "")), "alice\n");
        }
    }
    let only_rsa = "-oHostKeyAlgorithms=rsa-sha2-512 -oHostbasedAcceptedAlgorithms=rsa-sha2-512";
    host.assert_refused(&format!("$T -i key {only_rsa} host true"), "no matching host key type");
    host.assert_refused(
        "$T -i key -o NoHostAuthenticationForLocalhost=yes host true",
        "ssh did not report the host key",
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn ssh_agent_is_forwarded_only_on_request_and_with_a_warning() {
    let host = Host::new();
    let list = |option| {
        host.run(&format!("ssh-agent sh -c 'ssh-add -q key; $T {option} -i key host ssh-add -l'"))
    };
    assert!(!list("").stdout.contains("ED25519"));
    let forwarded = list("-A");
    assert!(
        forwarded.stdout.contains("ED25519")
            && forwarded.stderr.contains("warning: ssh-agent is forwarded")
            && forwarded.stderr.lines().count() == 1
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn the_user_bounds_the_set_size_and_a_sharp_change_gets_no_proof() {
    let host = Host::new();
    host.assert_refused(
        "$T --min-set-size 17 -i key host true",
        "set of 16 keys is smaller than your least, 17",
    );
    host.assert_refused("TACITA_MAX_SET_SIZE=15 $T -i key host true", "larger than your most, 15");
    assert_eq!(host.grants(), [""; 0], "the server was not told of the match");

    host.shell("for i in $(seq 32); do ssh-keygen -q -N '' -t ed25519 -f k$i; done");
    let listing = |keys: &str| {
        host.authorize("alice", &format!("cat key.pub {keys}"));
        host.shell("rm -f run/tacita/alice");
    };
    let assert_declines = |option: &str, change: &str| {
        host.assert_refused(&format!("$T {option} -i key host true"), change);
        assert_eq!(host.grants(), [""; 0]);
    };
    host.shell("$T -i key host true");
    // Two small steps make a sharp change too.
    listing("k?.pub k1?.pub");
    host.shell("$T -i key host true");
    listing("k[0-9]*.pub");
    assert_declines("--min-set-size 16", "gone from 16 keys to 64, so nothing was proved");
    // A standing bound is no consent: only one that names the new size is.
    assert_declines("--max-set-size 1000", "log in once with --max-set-size 64");
    host.shell("$T --max-set-size=64 -i key host true; $T -i key host true");
    listing("");
    assert_declines("--max-set-size 64", "log in once with --min-set-size 16");
    assert_declines("--min-set-size 2", "log in once with --min-set-size 16");
    host.shell("TACITA_MIN_SET_SIZE=16 $T -i key host true; $T -i key host true");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_key_that_cannot_be_used_is_named_before_connecting() {
    let host = Host::new();
    host.shell("ssh-keygen -q -N secret -t ed25519 -f locked");
    host.assert_refused("$T -i missing host true", "missing: No such file");
    host.assert_refused("$T -i key.pub host true", "key.pub: this is a public key");
    host.assert_refused(
        "$T -i locked host true",
        "needs a passphrase: unlock it with `tacita ssh add`",
    );
    host.assert_refused("$T -o IdentityFile=none host true", "there is no key to log in with");
    assert!(!host.dir.read("sshd.log").contains("alice"));
}

#[test]
#[ignore = "needs root and sshd"]
fn the_user_and_the_port_are_the_ones_that_ssh_would_take() {
    let host = Host::new();
    let by_address = format!("-p {} ssh://alice@127.0.0.1:1", host.port);
    for destination in ["-l alice bob@host", "alice@host -l bob", &by_address] {
        assert_eq!(host.shell(&format!("$T -i key {destination} id -un")), "alice\n");
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn an_ssh_that_cannot_join_does_not_log_in_by_itself() {
    let host = Host::prepare().start(MIGRATING, "");
    // An ssh that loses the control socket just before it joins.
    host.shell(
        r#"echo "IdentityFile $PWD/key" >> ssh_config; mkdir bin
        printf '#!/bin/sh\nfor a; do case $a in */control) rm $a;; esac; done\nexec %s "$@"\n' $(command -v ssh) > bin/ssh
        chmod +x bin/ssh"#,
    );
    host.assert_refused("PATH=$PWD/bin:$PATH $T -t host id -un", "the connection was lost");
    assert!(host.dir.read("sshd.log").contains("Accepted publickey") && !host.log_names("key.pub"));
}

#[test]
#[ignore = "needs root and sshd"]
fn the_forwarded_agent_is_out_of_reach_until_a_key_has_matched() {
    let host = Host::new();
    // ssh runs this while it checks the host key.
    let look = r"#!/bin/sh
        socket=$(sed -n 's/^forwardagent //p' ${SSH_ASKPASS%/*}/config); echo $socket > named
        [ ! -S $socket ] || touch reachable";
    host.dir.write("look", look);
    let login = "chmod +x look; ssh-agent $T -A -i key -o KnownHostsCommand=$PWD/look host 'test -S $SSH_AUTH_SOCK'";
    host.shell(login);
    assert!(host.dir.read("named").ends_with("/agent\n") && !host.dir.path("reachable").exists());
}
