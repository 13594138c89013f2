//! `ControlMaster`, `ControlPath`, `ControlPersist` and `-O`.

use super::host::{Host, MIGRATING, wait_until};

const AUTO: &str = "-o ControlMaster=auto -S $PWD/socket -i key";

fn logins(host: &Host) -> usize {
    host.dir.read("sshd.log").matches("Accepted publickey").count()
}

#[test]
#[ignore = "needs root and sshd"]
fn a_master_in_the_background_serves_commands_until_it_is_told_to_exit() {
    let host = Host::new();
    for stop in ["$T -S socket -O exit", "$S -S socket -O exit", "$T -S socket -O stop"] {
        host.shell(": > sshd.log; $T -i key -M -S socket -fN host; test -S socket");
        assert!(host.run("$T -S socket -O check host").stderr.contains("Master running"));
        assert_eq!(
            host.shell("for i in 1 2 3; do echo $i | $T -S socket host cat; done"),
            "1\n2\n3\n"
        );
        assert_eq!((host.run("$T -S socket host exit 7").code, logins(&host)), (7, 1));
        host.shell(&format!("{stop} host"));
        host.wait_until_nothing_is_left();
        assert!(!host.dir.path("socket").is_symlink());
    }
    host.assert_refused("$T -S socket -O check host", "No such file");
    host.assert_refused("$T -O check host", "-O needs a ControlPath");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_master_persists_for_as_long_as_it_is_told() {
    let host = Host::new();
    // The shell waits for the end of all output, so nothing that is left may hold it open.
    let login = format!("$T {AUTO} -o ControlPersist=3 host id -un");
    assert_eq!(host.shell(&format!("{login} 3>&1; {login}")), "alice\nalice\n");
    assert_eq!(logins(&host), 1);
    host.wait_until_nothing_is_left();

    host.shell(&format!("$T {AUTO} -o ControlPersist=yes -N host; {login}"));
    let port = host.shell("$T -S socket -O forward -R 127.0.0.1:0:127.0.0.1:1 host");
    assert!(port.trim().parse::<u16>().is_ok() && logins(&host) == 2);
    // A master that is killed leaves its socket.
    host.shell(r"kill -9 $($T -S socket -O check host 2>&1 | tr -dc 0-9)");
    assert_eq!(host.shell(&format!("{login}; $T -S socket -O exit host")), "alice\n");
    host.wait_until_nothing_is_left();
}

#[test]
#[ignore = "needs root and sshd"]
fn the_first_command_waits_for_those_that_joined_it() {
    let host = Host::new();
    let script = format!(
        "$T {AUTO} host 'until [ -e joined ]; do sleep 0.05; done; touch left' &
        until [ -S socket ]; do sleep 0.05; done
        $T {AUTO} host 'touch joined; until [ -e left ]; do sleep 0.05; done; sleep 0.5; echo whole'; wait $!"
    );
    assert_eq!((host.shell(&script).as_str(), logins(&host)), ("whole\n", 1));
    host.wait_until_nothing_is_left();
}

#[test]
#[ignore = "needs root and sshd"]
fn commands_that_race_or_find_no_room_log_in_privately_by_themselves() {
    let host = Host::prepare().start(&format!("MaxSessions 1\n{MIGRATING}"), "");
    host.shell("echo \"IdentityFile $PWD/key\" >> ssh_config");
    let four = format!(
        "for i in 1 2 3 4; do $T {AUTO} -o ControlPersist=yes host 'sleep 1; echo in' & done; wait"
    );
    for _ in 0..2 {
        assert_eq!(host.shell(&four), "in\n".repeat(4));
    }
    assert!(!host.log_names("key.pub"));
    host.shell("$T -S socket -O exit host");
    host.wait_until_nothing_is_left();
}

#[test]
#[ignore = "needs root and sshd"]
fn a_connection_that_has_died_unnoticed_gives_way_to_a_new_login() {
    let host = Host::new();
    let login = format!("$T {AUTO} -o ControlPersist=yes -i key host");
    let session = host.shell(&format!("{login} 'echo $PPID'"));
    // The master learns of the end only after it has taken the request.
    let script = format!("kill -STOP {0}; (sleep 1; kill -9 {0}) & {login} id -un", session.trim());
    assert_eq!((host.shell(&script).as_str(), logins(&host)), ("alice\n", 2));
    host.shell("$T -S socket -O exit host");
}

#[test]
#[ignore = "needs root and sshd"]
fn no_socket_appears_without_a_match() {
    let settings = "UsePAM yes\nPasswordAuthentication yes\nPermitEmptyPasswords yes";
    let host = Host::prepare().start_as_given(settings, "auth required pam_permit.so");
    for options in ["-M -fN", "-M -N -o ControlPersist=yes", "-o ControlPersist=yes"] {
        // The directory's time would show even a link that was removed at once.
        let login = format!("mkdir -p d; touch -d @0 d; $T {options} {AUTO} -S d/socket host");
        host.assert_refused(&login, "let us in without proving");
        assert_eq!(host.shell("stat -c %Y d"), "0\n");
        host.wait_until_nothing_is_left();
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn a_master_that_showed_the_real_key_is_never_joined_and_no_request_logs_in() {
    let host = Host::prepare().start(MIGRATING, "");
    // Under -M, ssh takes no notice of -O and connects.
    host.assert_refused("$T -M -S socket -i key -O check host", "No such file");
    assert_eq!(logins(&host), 0);

    host.shell(&format!("$S {AUTO} -o ControlPersist=yes host true; : > sshd.log"));
    let output = host.run(&format!("$T {AUTO} host id -un"));
    output.assert_prints("alice\n");
    assert!(output.stderr.contains("plain ssh made it") && logins(&host) == 1, "{}", output.stderr);
    host.assert_refused("$T -S socket -O forward -R 0:host:1 host", "plain ssh made it");
    host.shell("$T -S socket -O exit host");

    host.shell("echo precious > file; $T -M -S file -i key host true");
    assert_eq!(host.dir.read("file"), "precious\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn each_scope_has_its_own_master_and_a_bound_on_the_set_still_holds() {
    let host = Host::prepare();
    host.dir.write("run/keys", "#!/bin/sh\nsed \"s/^/command=\\\"echo $2\\\" /\" /run/key.pub\n");
    host.shell("chmod 755 run/keys; install -m 644 key.pub run");
    let host = host.start("", "keys_command=/run/keys keys_command_user=bob");
    let login = format!("$T {AUTO} -o ControlPersist=yes");
    assert_eq!(
        host.shell(&format!("for s in a b a b; do {login} --scope $s host id; done")),
        "a\nb\na\nb\n"
    );
    assert_eq!(logins(&host), 2);
    host.assert_refused(
        &format!("{login} --scope a --min-set-size 17 host id"),
        "smaller than your least",
    );
    host.shell("$T -S socket --scope a -O exit host; $T -S socket -O exit host");
    host.wait_until_nothing_is_left();
}

#[test]
#[ignore = "needs root and sshd"]
fn under_ask_each_later_session_is_confirmed() {
    let host = Host::new();
    host.dir.write("ask", "#!/bin/sh\ncd ${0%/*}; echo \"$1\" >> asked; test -e allowed\n");
    let login = "SSH_ASKPASS=$PWD/ask $T -o ControlMaster=autoask -o ControlPersist=yes -S socket";
    assert_eq!(
        host.shell(&format!("chmod +x ask; : > asked; {login} -i key host id -un; cat asked")),
        "alice\n"
    );
    host.assert_refused(&format!("{login} -o IdentityFile=none host true"), "Permission denied");
    assert_eq!(
        host.shell(&format!("touch allowed; {login} host id -un; {login} -O exit host")),
        "alice\n"
    );
    assert!(host.dir.read("asked").starts_with("Allow shared connection") && logins(&host) == 1);
    wait_until("the link goes", || !host.dir.path("socket").is_symlink());
}
