//! Those who come another way: with plain ssh, with a key that cannot take part, or with a second factor.

use super::host::Host;

const CHECK: &str = "./inside tacita ssh setup --check --sshd-config sshd_config";

/// Answers each prompt with the next line of `answers`, and notes it in `asked`.
const ASK: &str = "chmod +x ask; SSH_ASKPASS=$PWD/ask SSH_ASKPASS_REQUIRE=force";

fn with_answers(host: &Host, answers: &str) {
    host.dir
        .write("ask", "#!/bin/sh\necho \"$1\" >> asked; head -n 1 answers; sed -i 1d answers\n");
    host.dir.write("answers", answers);
    host.dir.write("asked", "");
}

#[test]
#[ignore = "needs root and sshd"]
fn plain_ssh_is_told_what_to_use_whatever_it_answers() {
    let host = Host::new();
    for user in ["alice", "nobody-here"] {
        with_answers(&host, "\nhunter2\n\n");
        host.assert_refused(&format!("{ASK} $S -i key {user}@host true"), "Permission denied");
        let asked = host.dir.read("asked");
        assert_eq!(asked.lines().count(), 3);
        assert!(
            asked.lines().all(|line| line.len() < 200 && line.contains("log in with tacita-ssh")),
            "{asked}"
        );
    }

    let host = Host::prepare().start("", "greeting=no");
    assert!(host.run("$T -v -i key host true").stderr.contains("tacita-ssh: 2 prompts"));
    host.assert_refused("$T --scope a -i key host true", "this host takes no scope");
}

#[test]
#[ignore = "needs root and sshd"]
fn keys_that_cannot_take_part_keep_their_login_and_the_others_cannot_be_probed() {
    let host = Host::prepare();
    host.shell(
        r"for k in backup lone ca certified; do ssh-keygen -q -N '' -t ed25519 -f $k; done
        ssh-keygen -q -s ca -I id -n alice certified.pub; mkdir run/bin; cp $(command -v tacita) run/bin; chmod -R 755 run/bin
        { printf '\0\0\0\032sk-ssh-ed25519@openssh.com'; cut -d ' ' -f 2 ca.pub | base64 -d | tail -c 36; printf '\0\0\0\4ssh:'; } |
            base64 -w 0 | sed 's/.*/sk-ssh-ed25519@openssh.com &\n/' > token.pub",
    );
    let lines = r#"cat key.pub; sed 's/^/command="echo backup" /; s/$/\r/' backup.pub key.pub
        sed 's/^/cert-authority /' ca.pub; cat token.pub; echo ssh-mldsa44-ed25519@openssh.com AAAA"#;
    host.authorize("alice", lines);
    host.authorize("bob", r#"sed 's/^/command="echo lone" /' lone.pub"#);

    host.configure("", "");
    let setup = "ssh setup --keep-ordinary --sshd-config sshd_config";
    assert!(
        host.shell(&format!("cp run/bin/tacita .; ./inside ./tacita {setup}"))
            .contains("first run: install")
    );
    let printed = host.shell(&format!("./inside /run/bin/tacita {setup}"));
    assert!(
        printed
            .contains("probe for them:\n#   user alice: /run/home/alice/.ssh/authorized_keys:2\n"),
        "{printed}"
    );
    let (auth, settings) = Host::lines_of(&printed);
    let host = host.start_as_given(&settings, &auth);

    let plain = "$S -o IdentitiesOnly=yes -o BatchMode=yes";
    assert_eq!(
        host.shell(&format!("{plain} -i backup host id; {plain} -i lone bob@host id")),
        "backup\nlone\n"
    );
    assert_eq!(
        host.shell(&format!("{plain} -i certified host id -un; $T -i key host id -un")),
        "alice\nalice\n"
    );
    // With only a public key, ssh can ask whether the server would take it.
    let is_accepted = |key: &str| {
        host.run(&format!("cp {key}.pub probe.pub; {plain} -v -i probe.pub host"))
            .stderr
            .contains("Server accepts key")
    };
    assert!(is_accepted("token") && is_accepted("backup") && !is_accepted("key"));
    host.assert_refused(&format!("{plain} -i key host true"), "Permission denied");

    // The private key's second line is all that is left to mend.
    let found = host.run(CHECK).stdout;
    assert!(
        found.lines().count() == 1 && found.contains("authorized_keys:3: skipped: an earlier line"),
        "{found}"
    );
    host.shell("sed -i 3d run/home/alice/.ssh/authorized_keys");
    host.run(CHECK).assert_prints("");
    // A second key with the same options makes a team, which is never given away.
    host.shell(
        r#"sed 's/^/command="echo backup" /' lone.pub >> run/home/alice/.ssh/authorized_keys"#,
    );
    assert!(!is_accepted("backup") && host.run(CHECK).stdout.lines().count() == 2);
    host.run("./inside tacita ssh setup --sshd-config sshd_config")
        .assert_fails_with("give --keep-ordinary");
    host.shell("chmod g+w run/bin");
    assert!(host.run(CHECK).stdout.contains("sshd cannot run /run/bin/tacita"));
}

#[test]
#[ignore = "needs root, sshd and pam_oath"]
fn a_second_factor_is_asked_for_only_by_a_marked_host_and_only_after_a_match() {
    let host = Host::prepare();
    // The secret and the codes of RFC 4226, appendix D.
    host.shell(
        "echo HOTP alice - 3132333435363738393031323334353637383930 > run/oath; chmod 600 run/oath",
    );
    let oath = "auth required pam_oath.so usersfile=/run/oath";
    host.configure("UsePAM yes\nAuthenticationMethods publickey,keyboard-interactive", oath);
    let setup = "./inside tacita ssh setup --sshd-config sshd_config";
    host.run(&format!("{setup} --keep-ordinary")).assert_fails_with("a key alone would log in");
    let printed = host.shell(setup);
    assert!(
        printed.contains("keep the auth lines") && !printed.contains("publickey publickey"),
        "{printed}"
    );
    let (auth, settings) = Host::lines_of(&printed);
    let host = host.start_as_given(&settings, &format!("{auth}\n{oath}"));
    host.run(CHECK).assert_prints("");

    with_answers(&host, "000000\n755224\n");
    let login = format!("{ASK} $T -i key host id -un");
    host.assert_refused(&login, "To answer it, add `second-factor host`");
    host.mark("second-factor host");
    host.assert_refused(&format!("{ASK} $T -i host_key host true"), "none of your keys");
    host.assert_refused(
        &format!("{ASK} $T -o BatchMode=yes -i key host true"),
        "there is no terminal",
    );
    assert_eq!(host.dir.read("asked"), "");
    host.assert_refused(&login, "the server refused the login");
    assert_eq!(host.shell(&login), "alice\n");
    assert!(host.dir.read("asked").starts_with("(alice@127.0.0.1) One-time password"));

    host.configure(&format!("{}\n{settings}", super::host::MIGRATING), &format!("{auth}\n{oath}"));
    assert!(host.run(CHECK).stdout.contains("A KEY ALONE LOGS IN"));
}

#[test]
#[ignore = "needs root and sshd"]
fn even_a_marked_host_gets_no_answer_before_a_match() {
    let host = Host::prepare();
    let (auth, settings) = host.instructions("");
    let ask = "auth required pam_exec.so expose_authtok /bin/true";
    let host = host
        .start_as_given(&settings, &format!("{}\n{ask}", auth.replace("requisite", "optional")));
    host.mark("second-factor host");
    with_answers(&host, "secret\n");
    host.assert_refused(&format!("{ASK} $T -i host_key host true"), "which is never answered");
    assert_eq!(host.dir.read("asked"), "");
}

#[test]
#[ignore = "needs root and sshd"]
fn an_expired_password_is_named_or_changed() {
    let host = Host::prepare();
    let (auth, settings) = host.instructions("");
    host.configure(&settings, &auth);
    // PAM replaces the file of passwords, so this sshd gets the whole of /etc as its own.
    host.shell(
        r#"mkdir -m 755 etc; cp -a /etc/ld.so.cache /etc/nsswitch.conf /etc/login.defs etc; mkdir etc/pam.d; touch etc/passwd etc/group
        echo "alice:$(openssl passwd -6 former):0:0:99999:7:::" > etc/shadow
        sed '/^alice/s/:\*:/:x:/' passwd > edited; cat edited > passwd
        sed -i 's/^account .*/account required pam_unix.so\npassword required pam_unix.so/' pam.d/sshd
        sed -i 's|-ec .|&mount --bind '$PWD'/etc /etc; |' inside"#,
    );
    let host = host.start_as_configured();
    host.assert_refused("$T -i key host true", "a change of an expired password");
    host.mark("second-factor host");
    with_answers(&host, "former\nCorrect-horse-9\nCorrect-horse-9\n");
    assert_eq!(
        host.shell(&format!("{ASK} $T -i key host id -un; $T -i key host id -un")),
        "alice\nalice\n"
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn a_name_with_a_backslash_gets_its_grant_and_no_other_account_does() {
    let host = Host::new();
    host.shell(r"sed -n 's/^alice/CORP\\alice/p' passwd > more; cat more >> passwd");
    assert_eq!(host.shell(r"$T -i key -l 'CORP\alice' host printenv USER"), "CORP\\alice\n");
    assert_eq!(host.grants(), [r"CORP\alice"]);
    host.run(CHECK).assert_prints("");

    host.shell("sed -i 's| /run/tacita/.%U-%u||' sshd_config");
    let has_globs =
        host.shell("./inside /usr/sbin/sshd -T -f sshd_config").contains("sshdauthpath");
    assert_eq!(
        host.run(CHECK).stdout.contains("add /run/tacita/.%U-%u to AuthorizedKeysFile"),
        has_globs
    );
}
