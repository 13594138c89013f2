//! An sshd that would skip the grant, and so a key's options.

use super::host::{Host, module};

const RESTRICTED: &str = r#"printf 'restrict,command="echo forced" '; cat key.pub"#;
const SETTINGS: &str = "UsePAM yes\nKbdInteractiveAuthentication yes\nPermitRootLogin yes\n\
                        AuthorizedKeysFile /run/tacita/%u";
const BOTH_METHODS: &str = "AuthenticationMethods keyboard-interactive:pam,publickey";

/// A host where `user` has a restricted key, and the PAM lines that `setup` prints for it.
fn restricting(user: &str) -> (Host, String) {
    let host = Host::prepare();
    host.shell("mkdir -p run/home/root/.ssh; chmod -R 700 run/home/root");
    host.authorize(user, RESTRICTED);
    let (auth, _) = host.instructions("");
    (host, auth)
}

/// Asks for a command, and for a forwarding in each direction.
#[track_caller]
fn assert_gets_nothing(host: &Host, user: &str) {
    let (login, port) = (format!("$T -i key -l {user}"), host.port);
    for request in [
        format!("{login} host echo free"),
        format!("{login} -W 127.0.0.1:{port} host"),
        format!(
            "timeout 20 {login} -N -o ExitOnForwardFailure=yes -R 127.0.0.1:0:127.0.0.1:{port} host"
        ),
    ] {
        let output = host.run(&request);
        assert_eq!(
            (output.code, output.stdout.as_str()),
            (255, ""),
            "{request}: {}",
            output.stderr
        );
    }
    let log = host.dir.read("sshd.log");
    assert!(
        !log.contains("server_input_channel_open") && !log.contains("server_input_global_request")
    );
    assert_eq!(host.grants(), [user], "the key did match");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_restricted_key_gets_nothing_where_keyboard_interactive_is_enough() {
    let in_a_block = format!(
        "{BOTH_METHODS}\nMatch Address 127.0.0.0/8\nAuthenticationMethods keyboard-interactive"
    );
    for (methods, control) in [
        ("", "requisite"),
        ("", "sufficient"),
        ("AuthenticationMethods keyboard-interactive:pam publickey", "requisite"),
        (&in_a_block, "required"),
    ] {
        let (host, auth) = restricting("alice");
        let auth = auth.replace("requisite", control);
        assert_gets_nothing(
            &host.start_as_given(&format!("{SETTINGS}\n{methods}"), &auth),
            "alice",
        );
    }
}

#[test]
#[ignore = "needs root and sshd"]
fn an_sshd_that_was_not_reloaded_admits_nobody_and_the_check_says_so() {
    let (host, auth) = restricting("alice");
    let host = host.start_as_given(&format!("PidFile /run/sshd.pid\n{SETTINGS}"), &auth);
    let check = || host.run("./inside tacita ssh setup --check --sshd-config sshd_config").stdout;
    host.shell(&format!("until [ -s run/sshd.pid ]; do sleep 0.05; done; sleep 0.1; sed -i '1i {BOTH_METHODS}' sshd_config"));
    assert_gets_nothing(&host, "alice");
    assert!(check().contains("sshd_config has changed since sshd read it: reload sshd"));

    host.shell(&format!(
        "kill -HUP {}; until [ run/sshd.pid -nt sshd_config ]; do sleep 0.05; done",
        host.sshd_process()
    ));
    assert!(!check().contains("reload sshd"));
    assert_eq!(host.shell("$T -i key host id"), "forced\n");
}

/// sshd before 9.8 forwards for root without calling the `auth` line again.
#[test]
#[ignore = "needs root and sshd"]
fn roots_restricted_key_gets_no_forwarding_with_or_without_a_session_line() {
    let (host, lines) = restricting("root");
    let host = host.start_as_given(SETTINGS, lines.lines().next().unwrap());
    let output = host.run(&format!("$T -i key -W 127.0.0.1:{} root@host", host.port));
    assert_eq!((output.code, output.stdout.as_str()), (255, ""));

    let (host, lines) = restricting("root");
    assert_gets_nothing(&host.start_as_given(SETTINGS, &lines), "root");

    let (host, lines) = restricting("root");
    let host = host.start_as_given(&format!("{SETTINGS}\n{BOTH_METHODS}"), &lines);
    assert_eq!(host.shell("$T -i key root@host id"), "forced\n");
}

/// This line fails to authenticate anyone, and succeeds in `pam_setcred`, which then ends before ours.
#[test]
#[ignore = "needs root and sshd"]
fn an_earlier_line_that_can_skip_the_module_needs_a_session_line() {
    let earlier = "auth sufficient pam_listfile.so item=user sense=allow file=/nowhere onerr=fail";
    let (host, auth) = restricting("alice");
    let host = host.start_as_given(SETTINGS, &format!("{earlier}\n{auth}"));
    // The module refuses, which leaves the client only its grant, with the key's options.
    assert_eq!(host.shell("$T -i key host echo free"), "forced\n");
    let check = host.run("./inside tacita ssh setup --check --sshd-config sshd_config").stdout;
    assert!(
        check.contains("user alice: its keys are locked out: since the line of pam_listfile.so")
    );

    let (host, auth) = restricting("alice");
    let host =
        host.start_as_given(&format!("{SETTINGS}\n{BOTH_METHODS}"), &format!("{earlier}\n{auth}"));
    let output = host.run("$T -i key host echo free");
    assert_eq!((output.code, output.stdout.as_str()), (255, ""));
    assert_eq!(host.grants(), ["alice"], "the key did match");

    let with_session_line = |methods: &str| {
        let (host, auth) = restricting("alice");
        let lines = format!("{earlier}\n{auth}\nsession requisite {}", module().display());
        host.start_as_given(&format!("{SETTINGS}\n{methods}"), &lines)
    };
    assert_gets_nothing(&with_session_line(""), "alice");
    let host = with_session_line(BOTH_METHODS);
    assert_eq!(host.shell("$T -i key host id"), "forced\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn a_users_own_environment_cannot_hide_or_forge_the_methods() {
    let (host, auth) = restricting("alice");
    host.dir
        .write("run/home/alice/.pam_environment", "SSH_AUTH_INFO_TACITA=x\nSSH_AUTH_INFO_0=x\n");
    let lines = format!("{auth}\nsession required pam_env.so user_readenv=1 readenv=0");
    assert_gets_nothing(&host.start_as_given(SETTINGS, &lines), "alice");
}

#[test]
#[ignore = "needs root and sshd"]
fn the_receipt_stays_out_of_the_session_and_an_ordinary_login_needs_none() {
    let host = Host::prepare();
    let (auth, _) = host.instructions("");
    let lines = format!("{auth}\nsession requisite {}", module().display());
    let host = host.start_as_given(&format!("{}\n{SETTINGS}", super::host::MIGRATING), &lines);
    for client in ["$T", "$S"] {
        let environment = host.shell(&format!("{client} -i key host env"));
        assert!(environment.contains("USER=alice") && !environment.contains("SSH_AUTH_INFO"));
    }
}
