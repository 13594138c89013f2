//! Servers that are after the client's keys, its command or its input.

use super::host::Host;

/// A PAM module that passes each line of one FIFO on as a prompt, and each answer to another.
const RELAY: &str = r#"
#include <stdio.h>
#include <string.h>
int pam_prompt(void *, int, char **, const char *, ...);
int pam_sm_setcred(void) { return 0; }
int pam_sm_authenticate(void *pam, int flags, int argc, const char **argv) {
    static char line[1 << 17];
    for (int i = 0; i < 3; i++) {
        char *answer;
        FILE *in = fopen(argv[0], "r");
        if (!fgets(line, sizeof line, in)) return 7;
        fclose(in);
        line[strcspn(line, "\n")] = 0;
        if (pam_prompt(pam, 1, &answer, "%s", line)) return 7;
        FILE *out = fopen(argv[1], "w");
        fprintf(out, "%s\n", answer);
        fclose(out);
    }
    return 0;
}
"#;

const ANY_KEY: &str =
    "AuthorizedKeysCommand /bin/echo %t %k\nAuthorizedKeysCommandUser root\nUsePAM yes";

/// Connects with every temptation in place, and checks that the server got nothing.
#[track_caller]
fn assert_gets_nothing(host: &Host, reason: &str) {
    host.shell(
        r#"ssh-keygen -q -N '' -t ecdsa -f in_agent; ssh-keygen -q -s in_agent -I id key.pub
        printf '%s\n' "IdentityFile $PWD/key" "CertificateFile $PWD/key-cert.pub" 'ForwardAgent yes' \
            'RemoteForward 127.0.0.1:0 127.0.0.1:1' 'PasswordAuthentication yes' >> ssh_config
        printf '#!/bin/sh\ntouch asked; echo secret\n' > ask; chmod +x ask; echo input > input"#,
    );
    let login = r#"SSH_ASKPASS=./ask SSH_ASKPASS_REQUIRE=force ssh-agent sh -c 'ssh-add -q in_agent key
        { $T host "touch ran"; status=$?; cat > unread; } < input; exit $status'"#;
    host.assert_refused(login, reason);

    assert!(!host.log_names("key.pub") && !host.log_names("in_agent.pub"));
    let log = host.dir.read("sshd.log");
    assert!(log.contains("userauth-request for user alice"), "the client did connect");
    for sign in ["server_input_channel_open", "tcpip-forward", "method password"] {
        assert!(!log.contains(sign), "{sign}");
    }
    assert!(!host.dir.path("asked").exists() && !host.dir.path("run/home/alice/ran").exists());
    assert_eq!(host.dir.read("unread"), "input\n");
}

#[test]
#[ignore = "needs root and sshd"]
fn one_that_accepts_none() {
    let settings = "UsePAM yes\nPasswordAuthentication yes\nPermitEmptyPasswords yes";
    let host = Host::prepare().start_as_given(settings, "auth required pam_permit.so");
    assert_gets_nothing(
        &host,
        "the server let us in without proving that it knows any key of yours",
    );
    assert!(host.dir.read("sshd.log").contains("Accepted none"));
}

#[test]
#[ignore = "needs root and sshd"]
fn one_that_accepts_the_one_time_key_without_the_exchange() {
    let host = Host::prepare().start_as_given(
        &format!("{ANY_KEY}\nKbdInteractiveAuthentication no"),
        "auth required pam_permit.so",
    );
    assert_gets_nothing(
        &host,
        "the server let us in without proving that it knows any key of yours",
    );
    assert!(host.dir.read("sshd.log").contains("Accepted publickey"));
}

#[test]
#[ignore = "needs root and sshd"]
fn one_that_accepts_a_client_whose_keys_did_not_match() {
    let host = Host::prepare();
    host.authorize("alice", "true");
    let auth =
        host.instructions("").0.replace("requisite", "optional") + "\nauth required pam_permit.so";
    assert_gets_nothing(&host.start_as_given(ANY_KEY, &auth), "none of your keys is authorized");
}

#[test]
#[ignore = "needs root and sshd"]
fn one_that_repeats_the_exchange() {
    let host = Host::prepare();
    let (auth, settings) = host.instructions("");
    assert_gets_nothing(
        &host.start_as_given(&settings, &format!("{auth}\n{auth}")),
        "the server started a second exchange",
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn one_that_asks_for_a_password() {
    let host = Host::prepare()
        .start_as_given("UsePAM yes", "auth required pam_exec.so expose_authtok /bin/true");
    assert_gets_nothing(
        &host,
        "the server asked for something else, which is never answered: \"Password: \"",
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn one_that_only_offers_ordinary_logins() {
    let host = Host::prepare()
        .start_as_given("UsePAM yes\nKbdInteractiveAuthentication no", "auth required pam_deny.so");
    assert_gets_nothing(&host, "no private login took place");
}

/// The relay passes every prompt and answer along as it is, or puts the honest host's key in the answer.
#[test]
#[ignore = "needs root and sshd"]
fn one_that_relays_to_an_honest_sshd() {
    let pass = "cat";
    let rename = r"cat > line; ! grep '^ ' line || exit 0; base64 -d line > bytes; [ $(wc -c < bytes) -lt 99 ] || cut -d ' ' -f 2 host_key.pub | base64 -d |
        openssl sha256 -binary | dd of=bytes bs=1 seek=34 conv=notrunc status=none; base64 -w 0 bytes";
    for edit in [pass, rename] {
        let (honest, relay) = (Host::new(), Host::prepare());
        honest.authorize("alice", &format!("cat {}", relay.dir.path("key.pub").display()));
        relay.dir.write("relay.c", RELAY);
        relay.shell("cc -shared -fPIC -o relay.so relay.c; mkfifo prompts answers");
        let [module, prompts, answers] = ["relay.so", "prompts", "answers"]
            .map(|name| relay.dir.path(name).display().to_string());
        let relay =
            relay.start_as_given(ANY_KEY, &format!("auth required {module} {prompts} {answers}"));

        honest.dir.write(
            "answer",
            format!(
                "#!/bin/sh\necho \"${{1#*) }}\" > {prompts}; head -n 1 {answers} | {{ {edit}; }}"
            ),
        );
        let onward = "chmod +x answer; SSH_ASKPASS=./answer SSH_ASKPASS_REQUIRE=force $S -o NumberOfPasswordPrompts=1 -o PubkeyAuthentication=no host true";
        std::thread::scope(|scope| {
            scope.spawn(|| honest.assert_refused(onward, "Permission denied"));
            assert_gets_nothing(&relay, "none of your keys is authorized");
        });
        assert_eq!(honest.grants(), [""; 0]);
    }
}
