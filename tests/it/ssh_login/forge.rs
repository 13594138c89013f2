//! `keys_command=`, scopes, and the example forge.

use std::time::{Duration, Instant};

use super::host::{Host, MIGRATING};

const NO_MATCH: &str = "none of your keys is authorized";

/// A host whose program runs `script` as bob, and notes its arguments in `run/home/bob/calls`.
fn with_program(script: &str, arguments: &str) -> Host {
    let host = Host::prepare();
    host.dir.write("run/keys", format!("#!/bin/sh\nprintf '[%s]' \"$@\" >> ~/calls\n{script}\n"));
    host.shell(
        "chmod 755 run/keys; ssh-keygen -q -N '' -t ed25519 -f other; install -m 644 other.pub run",
    );
    host.start("", &format!("keys_command=/run/keys keys_command_user=bob {arguments}"))
}

/// What the client received before it was refused.
fn bytes_until_refused(host: &Host, arguments: &str) -> usize {
    let output = host.run(&format!("$T -v {arguments} true"));
    assert!(output.code == 255 && output.stderr.contains(NO_MATCH), "{}", output.stderr);
    let (before, _) = output.stderr.split_once(" bytes received").unwrap();
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "needs root and sshd"]
fn the_program_runs_as_its_own_user_with_nothing_of_sshds() {
    let look = "{ grep -E '^(Uid|Gid|Groups|CapPrm|SigIgn)' /proc/self/status; ls /proc/self/fd; env | sort; } | tr -s '\\t\\n ' ' ' > ~/seen";
    let host = with_program(&format!("{look}; cat /run/other.pub"), "");
    host.shell("echo 'ldap:x:30000:bob' >> group");
    for key in ["other", "key"] {
        assert_eq!(host.shell(&format!("$T -i {key} host id -un")), "alice\n");
    }
    assert_eq!(host.dir.read("run/home/bob/calls"), "[alice][alice]");
    // The fourth descriptor is the directory that ls reads.
    let expected = "Uid: 20002 20002 20002 20002 Gid: 20002 20002 20002 20002 Groups: 20002 30000 \
                    SigIgn: 0000000000000000 CapPrm: 0000000000000000 0 1 2 3 HOME=/run/home/bob LOGNAME=bob PATH=";
    // glibc keeps signals 32 and 33 to itself.
    let seen = ["180000000", "080000000", "100000000"]
        .iter()
        .fold(host.dir.read("run/home/bob/seen"), |seen, own| {
            seen.replace(&format!("SigIgn: 0000000{own}"), "SigIgn: 0000000000000000")
        });
    assert!(seen.starts_with(expected), "{seen}");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_program_that_others_could_change_or_that_fails_admits_nobody() {
    let host = with_program("cat /run/other.pub; exit $(cat /run/status)", "");
    for (spoil, mend) in [
        ("chmod g+w run/keys", "chmod g-w run/keys"),
        ("chown 20002 run/keys", "chown 0 run/keys"),
        ("echo 1 > run/status", "echo 0 > run/status"),
    ] {
        host.shell(&format!("echo 0 > run/status; chmod 644 run/status; {spoil}"));
        host.assert_refused("$T -i other host true", NO_MATCH);
        let check = host.run("./inside tacita ssh setup --check --sshd-config sshd_config").stdout;
        assert_eq!(check.contains("keys_command= cannot run"), spoil.contains("keys"), "{check}");
        host.shell(&format!("$T -i key host true; {mend}; $T -i other host true"));
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn a_scope_has_the_programs_keys_alone_and_reaches_no_other_host() {
    let host =
        with_program(r#"[ "$2" != a/b ] || sed 's/^/command="echo in a" /' /run/other.pub"#, "");
    assert_eq!(host.shell("$T --scope a/b -i other host id"), "in a\n");
    host.assert_refused("$T --scope a/b -i key host true", "authorized for alice in a/b");
    host.assert_refused("TACITA_SCOPE=c $T -i other host true", NO_MATCH);
    host.assert_refused("$T --scope '-a b' -i other host true", "cannot be a scope");

    host.shell("rm run/home/bob/calls; echo \"IdentityFile $PWD/key\" >> ssh_config");
    host.authorize("repo-a", "cat key.pub");
    assert_eq!(host.shell("TACITA_SCOPE=a/b $T -J repo-a@host -i other host id"), "in a\n");
    assert_eq!(host.dir.read("run/home/bob/calls"), "[repo-a][alice][a/b]");

    // Only a marked host is told anything of git's command, and of no other.
    host.shell("rm run/home/bob/calls; $T host git-upload-pack secret || true");
    host.mark("forge host");
    host.shell("$T host echo secret; $T host git-receive-pack /x.git || true");
    assert_eq!(host.dir.read("run/home/bob/calls"), "[alice][alice][alice][write:x]");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_scope_is_no_way_round_the_options_in_a_users_file() {
    let host = with_program("cat /run/other.pub", "");
    host.shell("$T --scope a -i other host true");
    host.authorize("alice", r#"sed 's/^/command="echo backup" /' other.pub"#);
    assert_eq!(host.shell("$T -i other host id"), "backup\n");
    host.assert_refused("$T --scope a -i other host id", NO_MATCH);
}

#[test]
#[ignore = "needs root and sshd"]
fn a_scope_that_does_not_exist_looks_like_one_that_the_client_is_not_in() {
    let script = "case $2 in small) cat /run/other.pub;; large) cat /run/many;; decoy) cat /run/many; exit 1;; *) exit 1;; esac";
    let host = with_program(script, "delay=400");
    host.shell("for i in $(seq 20); do ssh-keygen -q -N '' -t ecdsa -f k$i; done; cat k[0-9]*.pub > run/many; chmod 644 run/many");
    let probe = |arguments: &str| {
        let start = Instant::now();
        let bytes = bytes_until_refused(&host, arguments);
        assert!(start.elapsed() >= Duration::from_millis(400));
        bytes
    };
    let small = probe("--scope small -i key host");
    assert_eq!(
        [probe("--scope absent -i key host"), probe("--scope small -i key nobody-here@host")],
        [small; 2]
    );
    // Not even a key that is in the decoy finds itself there.
    let large = probe("--scope large -i key host");
    assert!(large > small && probe("--scope decoy -i k1 host") == large);
    assert_eq!(host.grants(), [""; 0]);
}

#[test]
#[ignore = "needs root and sshd"]
fn setup_hands_sshds_own_command_to_the_module() {
    let host = Host::prepare();
    host.dir.write("run/keys", "#!/bin/sh\n[ \"$*\" != bob ] || cat /run/key.pub\n");
    host.shell("chmod 755 run/keys; install -m 644 key.pub run");
    let settings = "AuthorizedKeysCommand /run/keys %u\nAuthorizedKeysCommandUser repo-a";
    let (auth, lines) = host.instructions(settings);
    let host = host.start_as_given(&format!("{lines}\n{settings}"), &auth);
    assert_eq!(host.shell("$T -i key bob@host id -un"), "bob\n");
    // The program was not written for a second argument, and would print its key for any.
    host.dir.write("run/keys", "#!/bin/sh\n[ $1 != bob ] || cat /run/key.pub\n");
    host.assert_refused("$T --scope a -i key bob@host true", NO_MATCH);
    host.run("./inside tacita ssh setup --check --sshd-config sshd_config").assert_prints("");

    host.configure(&format!("{MIGRATING}\n{settings}\n{lines}"), &auth);
    let check = host.run("./inside tacita ssh setup --check --sshd-config sshd_config").stdout;
    assert!(check.contains("AuthorizedKeysCommand is set, so sshd still takes real keys"));
}

#[test]
#[ignore = "needs root, sshd and Python"]
fn in_the_example_forge_each_member_reaches_only_what_they_may() {
    let host = Host::prepare();
    host.shell(&format!(
        "for name in ann ben cat $(seq -f k%g 20); do ssh-keygen -q -N '' -t ed25519 -f $name; done
        cp -r {}/examples/forge run; chmod -R u=rwX,go=rX run/forge
        ./inside /run/forge/admin.py init repo-a; run/forge/admin.py allow first write k[0-9]*.pub",
        env!("CARGO_MANIFEST_DIR")
    ));
    let host = host.start("", "keys_command=/run/forge/keys.py keys_command_user=repo-a");
    host.mark("forge host");
    let bytes =
        |scope: &str| bytes_until_refused(&host, &format!("--scope {scope} -i key repo-a@host"));
    // While its one team is over the padding, so is every name that is free.
    let first = bytes("read:first");
    assert_eq!(bytes("read:absent"), first);

    host.shell(
        "cd run/forge; ./admin.py samples; ./admin.py allow team/a write ../../ann.pub
        ./admin.py allow team/a read ../../ben.pub; ./admin.py allow sample/everyone write ../../cat.pub",
    );
    let small = bytes("read:team/a");
    assert!(small < 17_000 && small < first && bytes("write:sample/7") == small);

    let git = |name: &str, command: &str| {
        let identity = "-c user.name=a -c user.email=a@example.org";
        host.run(&format!(r#"GIT_SSH_COMMAND="$T -i $PWD/{name}" git {identity} {command}"#))
    };
    for (name, command) in [
        ("ann", "clone -q repo-a@host:team/a.git work"),
        ("ann", "-C work commit -q --allow-empty -m one"),
        ("ann", "-C work push -q origin HEAD:main"),
        ("ben", "clone -q ssh://repo-a@host/team/a copy"),
        ("ben", "-C copy commit -q --allow-empty -m two"),
        ("cat", "clone -q repo-a@host:sample/everyone large"),
    ] {
        git(name, command).assert_prints("");
    }
    for (name, command) in [
        ("ben", "-C copy push"),
        ("cat", "clone repo-a@host:team/a.git stolen"),
        ("ann", "clone repo-a@host:sample/1 stolen"),
        ("ann", "clone repo-a@host:team/absent stolen"),
    ] {
        let output = git(name, command);
        assert!(
            output.code != 0 && output.stderr.contains(NO_MATCH),
            "{name} {command}: {output:?}"
        );
    }
    // A client that names one scope and then asks for something else.
    for (command, reason) in [
        ("git-receive-pack team/a.git", "only for read:team/a"),
        ("git-upload-pack sample/everyone", "only for read:team/a"),
        ("cat /run/forge/forge.db", "serves only git"),
    ] {
        let output = host.run(&format!("$T --scope read:team/a -i ben repo-a@host {command}"));
        assert!(
            output.code == 1 && output.stdout.is_empty() && output.stderr.contains(reason),
            "{output:?}"
        );
    }
    host.assert_refused("$T --scope read:team/a -i ben alice@host true", NO_MATCH);
    assert_eq!(host.shell("git -C copy log --format=%s origin/main"), "one\n");

    host.shell("run/forge/admin.py allow team/a none ben.pub");
    assert!(git("ben", "-C copy fetch").stderr.contains(NO_MATCH));
    // sshd's log has the forced command, with its arguments.
    assert!(host.dir.read("sshd.log").contains("serve.py write:team/a"));
    assert!(["ann.pub", "ben.pub", "cat.pub"].iter().all(|key| !host.log_names(key)));
}
