//! `tacita ssh setup --check`. Every other test here follows what `tacita ssh setup` prints.

use super::host::{Host, MIGRATING};
use crate::common::Output;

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
        ("pad=16", "\n@include common-auth", "add second_factor=yes"),
        ("pad=16", "second_factor=yes", "no auth line after the module's"),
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
    let printed = instructions(&host, "", "").stdout;
    let before_any_line = printed.split_once("\nUsePAM").unwrap().0;
    for problem in ["user root: its keys need `PermitRootLogin yes`", expected[1], expected[2]] {
        assert!(before_any_line.contains(problem), "{printed}");
    }
}

/// What `setup` prints for a host with these lines in `sshd_config`, and this `auth` stack.
fn instructions(host: &Host, settings: &str, auth: &str) -> Output {
    host.configure(settings, auth);
    host.run("./inside tacita ssh setup --sshd-config sshd_config")
}

#[test]
#[ignore = "needs root and sshd"]
fn the_instructions_stop_before_they_would_weaken_lock_out_or_guess() {
    let host = Host::prepare();
    host.dir.write("pam.d/extra", "auth required /lib/security/pam_oath.so");
    for (settings, auth, reason) in [
        ("AuthorizedKeysFile none", "", "AuthorizedKeysFile is none"),
        ("AuthorizedKeysFile /run/tacita/%u", "", "sshd reads only grants"),
        ("Nonsense 1", "", "`sshd -T` failed"),
        ("AuthenticationMethods publickey,publickey", "", "remove a second factor"),
        (
            "AuthorizedKeysCommand /bin/true %u %f\nAuthorizedKeysCommandUser root",
            "",
            "AuthorizedKeysCommand takes more than the user's name",
        ),
        ("TrustedUserCAKeys /etc/ca", "", "TrustedUserCAKeys is set"),
        (
            "Match Address 10.0.0.0/8\nTrustedUserCAKeys /etc/ca",
            "",
            ": Match Address 10.0.0.0/8: TrustedUserCAKeys is set",
        ),
        (
            "Match User alice\nAuthorizedKeysFile /run/central/%u",
            "",
            "it has its own AuthorizedKeysFile",
        ),
        ("Match LocalPort 2222\nRevokedKeys /etc/revoked", "", "it has its own RevokedKeys"),
        ("Match User alice\nAuthenticationMethods any", "", "it has its own AuthenticationMethods"),
        (
            "AuthenticationMethods any\nMatch User bob\nAuthenticationMethods \"password,password\" # both",
            "",
            "Match User bob: AuthenticationMethods asks for `password,password`",
        ),
        (
            "Match User bob\nChallengeResponseAuthentication no",
            "",
            "its own KbdInteractiveAuthentication",
        ),
        ("PubkeyAcceptedAlgorithms rsa-sha2-512", "", "lacks ssh-ed25519"),
    ] {
        instructions(&host, settings, auth).assert_fails_with(reason);
    }
    for (settings, auth) in [
        ("AuthenticationMethods publickey,password", "auth required pam_unix.so"),
        ("AuthenticationMethods keyboard-interactive,publickey", "auth required pam_unix.so"),
        ("", "auth required pam_unix.so\nauth required pam_google_authenticator.so"),
        ("", "@include extra"),
    ] {
        let printed = instructions(&host, settings, auth).stdout;
        assert!(
            printed.contains("keep the auth lines") && printed.contains(" second_factor=yes\n"),
            "{printed}"
        );
    }
    host.shell("mv host_key.pub moved");
    instructions(&host, "", "").assert_fails_with("the module needs each host key's public half");
    host.shell("mv moved host_key.pub");
    host.shell(
        "cp $(command -v tacita) run/tacita-copy; chmod 644 sshd_config; chmod 600 host_key",
    );
    let as_alice = "./inside setpriv --reuid 20001 /run/tacita-copy ssh setup";
    host.run(as_alice).assert_fails_with("`sshd -T` failed, and needs root");
}

#[test]
#[ignore = "needs root and sshd"]
fn the_instructions_carry_over_what_sshd_enforces_whatever_its_blocks() {
    let host = Host::prepare();
    let settings = "AuthorizedKeysFile /run/central/%u\nRevokedKeys /etc/revoked\nMatch LocalPort 2222\nX11Forwarding no";
    let printed = instructions(&host, settings, "auth required pam_unix.so").stdout;
    assert!(
        printed.contains(".so authorized_keys=/run/central/%u host_key=")
            && printed.contains(" revoked_keys=/etc/revoked")
    );
    assert!(printed.find("Reload sshd").unwrap() < printed.find("auth requisite").unwrap());

    let (auth, lines) = host.instructions("AuthorizedKeysFile /run/central/%u");
    assert!(
        instructions(&host, &lines, &auth)
            .stdout
            .contains(".so authorized_keys=/run/central/%u host_key=")
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn the_printed_padding_hides_the_largest_account_and_its_cost_is_true() {
    let host = Host::prepare();
    host.shell("for i in $(seq 40); do ssh-keygen -q -N '' -t ed25519 -f k$i; done");
    host.authorize("bob", "cat k[0-9]*.pub");
    let printed = instructions(&host, "", "").stdout;
    assert!(printed.contains(" pad=64\n") && printed.contains("the largest needs 40"), "{printed}");

    let host = host.start("", "");
    let [large, unknown] = ["bob", "nobody-here"].map(|user| {
        let log = host.run(&format!("$T -v -i key {user}@host true")).stderr;
        log.split_once("3 prompts: ")
            .unwrap()
            .1
            .split_once(' ')
            .unwrap()
            .0
            .parse::<usize>()
            .unwrap()
    });
    assert_eq!(large, unknown);
    assert!(
        printed.contains(&format!("costs {} kB in 3 prompts", large.div_ceil(1000))),
        "{printed}"
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn the_check_sees_into_every_match_block() {
    let host = Host::prepare();
    host.dir.write(
        "included.conf",
        "Match Address 192.0.2.0/24\nAuthenticationMethods keyboard-interactive\n",
    );
    for (block, expected) in [
        ("Match LocalPort 2222\nX11Forwarding no", ""),
        (
            "Match LocalPort 2222\nRevokedKeys /etc/revoked",
            "Match LocalPort 2222: RevokedKeys /etc/revoked is bypassed",
        ),
        ("Match Group absent\nPubkeyAuthentication no", "Match Group absent: "),
        (
            &format!("Include {}", host.dir.path("*.conf").display()),
            "included.conf:1: Match Address 192.0.2.0/24: AuthenticationMethods allows `keyboard-interactive`",
        ),
    ] {
        problems(&host, "", |auth| auth);
        host.dir.write("sshd_config", host.dir.read("sshd_config") + block);
        let output = host.run(CHECK);
        assert!(
            output.code == i32::from(!expected.is_empty()) && output.stdout.contains(expected),
            "{output:?}"
        );
    }

    problems(&host, MIGRATING, |auth| auth);
    host.shell(r"printf 'Match User alice\nAuthorizedKeysFile /run/central/%%u\n' >> sshd_config");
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
