//! `tacita ssh setup --check`. Every other test here follows what `tacita ssh setup` prints.

use crate::host::{Host, MIGRATING};

const CHECK: &str = "./inside tacita ssh setup --check --sshd-config sshd_config";

/// Checks a host that is set up as instructed, but for `settings` above sshd's lines and an edit to PAM's.
fn problems(host: &Host, settings: &str, edit: impl Fn(String) -> String) -> String {
    let (auth, lines) = host.instructions("");
    host.configure(&format!("{settings}\n{lines}"), &edit(auth));
    let output = host.run(CHECK);
    assert_eq!(output.code, i32::from(!output.stdout.is_empty()), "{}", output.stderr);
    output.stdout
}

#[test]
#[ignore = "needs root and sshd"]
fn a_host_set_up_as_instructed_has_no_problem_and_nothing_is_changed() {
    let host = Host::prepare();
    host.shell("touch revoked");
    let settings = format!(
        "RevokedKeys {}\nRequiredRSASize 2048\nPubkeyAcceptedAlgorithms ssh-ed25519",
        host.dir.path("revoked").display()
    );
    let (auth, lines) = host.instructions(&settings);
    host.configure(&format!("{lines}\n{settings}"), &auth);

    let snapshot = || host.shell("find . -printf '%p %T@ %m\n' | sort");
    let before = snapshot();
    host.run(CHECK).assert_prints("");
    host.shell("./inside tacita ssh setup --sshd-config sshd_config");
    assert_eq!(snapshot(), before);
}

#[test]
#[ignore = "needs root and sshd"]
fn each_harmful_setting_is_named() {
    let host = Host::prepare();
    host.shell("ssh-keygen -q -N '' -t ecdsa -f second");
    for (settings, expected) in [
        ("UsePAM no", "UsePAM is not yes"),
        (
            "KbdInteractiveAuthentication no\nAuthenticationMethods any",
            "KbdInteractiveAuthentication is not yes",
        ),
        ("PasswordAuthentication yes", "PasswordAuthentication is not no"),
        ("AuthenticationMethods any", "WITHOUT ITS KEY'S OPTIONS"),
        ("AuthenticationMethods keyboard-interactive", "WITHOUT ITS KEY'S OPTIONS"),
        ("AuthenticationMethods publickey,keyboard-interactive", "anyone can probe"),
        (MIGRATING, "sshd still takes real keys"),
        ("AuthorizedKeysFile /run/grants/%u", "AuthorizedKeysFile lacks /run/tacita/%u"),
        ("PubkeyAcceptedAlgorithms rsa-sha2-512", "PubkeyAcceptedAlgorithms lacks ssh-ed25519"),
        ("PubkeyAcceptedAlgorithms -ecdsa-sha2-nistp521", "is bypassed for ecdsa-sha2-nistp521"),
        ("RequiredRSASize 3072", "add min_rsa_bits=3072"),
        ("RevokedKeys /etc/revoked", "add revoked_keys=/etc/revoked"),
        ("TrustedUserCAKeys /etc/ca", "TrustedUserCAKeys is set"),
        (
            &format!("HostKey {}", host.dir.path("second").display()),
            "second.pub is not among host_key=",
        ),
    ] {
        let problems = problems(&host, settings, |auth| auth);
        assert!(problems.contains(expected), "{settings}: {problems}");
    }

    problems(&host, "", |auth| auth);
    host.shell(r"printf 'Match User alice\nAuthenticationMethods publickey\n' >> sshd_config");
    assert!(
        host.run(CHECK).stdout.starts_with("user alice: AuthenticationMethods allows `publickey`")
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn each_fault_of_the_pam_service_is_named() {
    let host = Host::prepare();
    host.dir.write(
        "pam.d/common-auth",
        "# passwords\nauth [success=1 default=ignore] \\\n pam_unix.so nullok",
    );
    for (from, to, expected) in [
        ("auth", "# auth", "no auth line names pam_tacita.so"),
        ("requisite", "sufficient", "make it `requisite`"),
        ("requisite /", "requisite /missing/", "is not installed"),
        ("auth req", "@include common-auth\nauth req", "pam_unix.so also authenticates"),
        ("pad=16", "pad=many", "`pad=many` is not valid"),
        ("pad=16", "strict_modes=no", "StrictModes is bypassed"),
        ("/run/tacita", "/tmp/grants", "grants= lies in /tmp"),
        ("host_key.pub", "host_key", "it is not a .pub file"),
    ] {
        let problems = problems(&host, "", |auth| auth.replacen(from, to, 1));
        assert!(problems.contains(expected), "{to}: {problems}");
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn each_key_that_would_be_locked_out_is_named() {
    let host = Host::prepare();
    host.shell("for i in 1 2; do ssh-keygen -q -N '' -t ed25519 -f k$i; done; mkdir -p run/home/root/.ssh; chmod -R 700 run/home/root");
    host.authorize(
        "alice",
        "cat key.pub; sed 's/^/no-pty /' k1.pub; echo sk-ssh-ed25519@openssh.com AAAA",
    );
    host.authorize("bob", "cat key.pub k1.pub k2.pub");
    host.authorize("repo-a", "cat key.pub");
    host.authorize("root", "cat key.pub");
    host.shell("chmod 777 run/home/repo-a; echo junk > run/home/alice/.ssh/authorized_keys2; chmod 644 run/home/alice/.ssh/*2");

    let found = problems(&host, "", |auth| auth + " pad=2");
    let expected = [
        "user root: PermitRootLogin is not yes",
        "user alice: /run/home/alice/.ssh/authorized_keys:2: skipped: its options differ",
        "user alice: /run/home/alice/.ssh/authorized_keys:3: skipped: keys of type sk-ssh-ed25519",
        "user alice: /run/home/alice/.ssh/authorized_keys2:1: skipped: it holds no key",
        "user bob: its 3 keys are more than pad=2",
        "user repo-a: /run/home/repo-a/.ssh/authorized_keys: skipped: others could change /run/home/repo-a",
    ];
    assert_eq!(found.lines().count(), expected.len(), "{found}");
    assert!(found.lines().zip(expected).all(|(line, start)| line.starts_with(start)), "{found}");
    assert_eq!(host.run(&format!("{CHECK} --user bob")).stdout.lines().count(), 1);

    // Before anything is installed, too.
    host.configure("", "auth required pam_unix.so");
    assert!(host.run(CHECK).stdout.contains(expected[1]));
}

#[test]
#[ignore = "needs root and sshd"]
fn the_instructions_never_quietly_admit_more_than_sshd_did() {
    let host = Host::prepare();
    let instructions = |settings: &str, auth: &str| {
        host.configure(settings, auth);
        host.run("./inside tacita ssh setup --sshd-config sshd_config")
    };
    instructions("AuthorizedKeysFile none", "").assert_fails_with("AuthorizedKeysFile is none");
    let two_factors =
        instructions("AuthenticationMethods publickey,keyboard-interactive", "").stdout;
    assert!(two_factors.starts_with("# WARNING: AuthenticationMethods asks for"));
    assert!(two_factors.find("Reload sshd").unwrap() < two_factors.find("auth requisite").unwrap());

    let (auth, lines) = host.instructions("AuthorizedKeysFile /run/central/%u");
    let again = instructions(&lines, &auth).stdout;
    assert!(
        again.contains(".so authorized_keys=/run/central/%u host_key=")
            && !again.contains("WARNING")
    );
    assert!(instructions(&lines, "").stdout.starts_with("# WARNING: sshd reads only grants"));

    problems(&host, MIGRATING, |auth| auth);
    host.shell(r"printf 'Match User alice\nAuthorizedKeysFile /run/central/%%u\n' >> sshd_config");
    let warning = "# WARNING: alice has an AuthorizedKeysFile of its own";
    assert!(host.shell("./inside tacita ssh setup --sshd-config sshd_config").starts_with(warning));
    assert!(
        host.run(CHECK)
            .stdout
            .contains("user alice: the module reads /run/home/alice/.ssh/authorized_keys, which")
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn the_guides_edit_to_debians_own_pam_service_works() {
    let host = Host::new();
    host.shell(
        r#"auth=$(head -n 1 pam.d/sshd); cp /etc/pam.d/* pam.d
        sed -i "s|^@include common-auth|$auth|" pam.d/sshd; grep -q tacita pam.d/sshd"#,
    );
    host.run(CHECK).assert_prints("");
    assert_eq!(host.shell("$T -i key host id -un"), "alice\n");
    host.assert_refused("$T -i key bob@host true", "none of your keys is authorized");
}
