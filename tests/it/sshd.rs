//! Puts the same `authorized_keys` to a real sshd and to `tacita ssh check`, which must agree.

#![cfg(unix)]

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::thread;

use crate::common::{Dir, Output};

/// In a line, `KEY` is the type and the key, and `BLOB` is the key alone.
const ADMITTED: &[&str] = &[
    "KEY",
    "KEY\r\n",
    " \tKEY a comment\n",
    "ssh-rsa\t \tBLOB\t\"\n",
    "rsa-sha2-512 BLOB\n",
    "KEY\0junk\n",
    "junk\n\n#\nssh-dss AAAA\nKEY\n",
    "\u{feff}# comment\nKEY\n",
    "command=\"true a, \\\"b c\\\"\",no-pty KEY\n",
    "RESTRICT,Pty,no-user-rc,X11-forwarding KEY\n",
    ",no-pty,,no-touch-required, KEY\n",
    "verify-required KEY\n",
    "environment=\"A_1=b c\",environment=\"A_1=\" KEY\n",
    "permitopen=\"[::1]:22\",permitopen=\"h/*\",permitopen=\":+1\",permitlisten=\"80\" KEY\n",
    "permitopen=\"localhost:http\" KEY\n",
    "tunnel=\"ANY\",tunnel=\"0\" KEY\n",
    "expiry-time=\"99991231\" KEY\n",
    "expiry-time=\"29990231235961utc\" KEY\n",
    "from=\"127.0.0.1\" KEY\n",
    "from=\"127.0.0.0/8,!127.0.0.2\" KEY\n",
    "from=\"example.org,12?.*\" KEY\n",
    "from=\"127.1\" KEY\n",
    "from=\"0177.0.0.0/8\" KEY\n",
    "from=\"10.*\" KEY\nKEY\n",
    "cert-authority KEY\nKEY\n",
];

const REFUSED: &[&str] = &[
    "",
    "# KEY\n",
    "\u{feff}KEY\n",
    "\rKEY\n",
    "#\rKEY\r",
    "\0KEY\n",
    "BLOB\n",
    "ssh-rsa\nBLOB\n",
    "KEY,comment\n",
    "ssh-rsa\r BLOB\n",
    "KEY=\n",
    "SSH-RSA BLOB\n",
    "ssh-ed25519 BLOB\n",
    "no-pty, no-user-rc KEY\n",
    "no-pty,KEY\n",
    "no-restrict KEY\n",
    "ptyx KEY\n",
    "pty=\"yes\" KEY\n",
    "command KEY\n",
    "command=true KEY\n",
    "command='true' KEY\n",
    "command=\"true KEY\n",
    "command=\"true\\\\\" KEY\n",
    "command=\"true\"no-pty KEY\n",
    "command=\"true\",command=\"true\" KEY\n",
    "cert-authority KEY\n",
    "principals=\"root\" KEY\n",
    "environment=\"A\" KEY\n",
    "environment=\"=a\" KEY\n",
    "permitopen=\"80\" KEY\n",
    "permitopen=\"h:0\" KEY\n",
    "permitopen=\"h:65536\" KEY\n",
    "permitopen=\"::1:22\" KEY\n",
    "permitopen=\"h:no-such-service\" KEY\n",
    "tunnel=\"tun0\" KEY\n",
    "expiry-time=\"20200101\" KEY\n",
    "expiry-time=\"29990101\",expiry-time=\"20200101Z\" KEY\n",
    "expiry-time=\"2999-01-01\" KEY\n",
    "expiry-time=\"29991301\" KEY\n",
    "from=\"10.0.0.0/8\" KEY\n",
    "from=\"localhost\" KEY\n",
    "from=\"::/0\" KEY\n",
    "from=\"\" KEY\n",
    "from=\"*,\" KEY\n",
    "from=\"*,10.0.0.1/8\" KEY\n",
    "from=\"*,10.0.0.0/33\" KEY\n",
    "from=\"*,!127.0.0.0/24\" KEY\n",
    "from=\"*,!0x7f.1\" KEY\n",
    "from=\"!10.0.0.1\" KEY\n",
    "from=\"*\",from=\"*\" KEY\n",
];

/// Serves one connection on loopback, with an sshd that reads nothing of the system's configuration.
fn sshd_admits(dir: &Dir) -> bool {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let mut sshd = dir.command("/usr/sbin/sshd");
    sshd.args(["-i", "-E", "sshd.log", "-f"]).arg(dir.path("sshd_config"));
    let server = thread::spawn(move || {
        let socket = OwnedFd::from(listener.accept().unwrap().0);
        sshd.stdin(socket.try_clone().unwrap())
            .stdout(socket)
            .stderr(Stdio::null())
            .status()
            .unwrap()
    });

    let output =
        Output::of(dir.command("ssh").args(["-F", "ssh_config", "-p", &port, "127.0.0.1", "true"]));
    assert!(output.code == 0 || output.stderr.contains("Permission denied"), "{}", output.stderr);
    server.join().unwrap();
    output.code == 0
}

#[test]
#[ignore = "needs ssh and sshd"]
fn a_line_admits_a_key_here_exactly_when_it_does_in_sshd() {
    let dir = Dir::new();
    dir.shell(
        r#"ssh-keygen -q -N '' -t rsa -b 2048 -f k
        ssh-keygen -q -N '' -t ed25519 -f host
        printf '%s\n' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/authorized_keys" 'StrictModes no' \
            'AuthenticationMethods publickey' 'KexAlgorithms curve25519-sha256' 'ForceCommand true' \
            'PermitUserRC no' > sshd_config
        printf '%s\n' 'IdentityFile k' 'IdentitiesOnly yes' 'IdentityAgent none' 'BatchMode yes' \
            'NoHostAuthenticationForLocalhost yes' > ssh_config"#,
    );
    let blob = dir.shell("cut -d ' ' -f 2 k.pub");

    for (lines, expected) in [(ADMITTED, true), (REFUSED, false)] {
        for line in lines {
            dir.write(
                "authorized_keys",
                line.replace("KEY", "ssh-rsa BLOB").replace("BLOB", blob.trim()),
            );
            assert_eq!(sshd_admits(&dir), expected, "sshd, on {line:?}");
            let output = dir.check("-i k --from 127.0.0.1");
            assert_eq!(output.code, i32::from(!expected), "tacita, on {line:?}: {}", output.stderr);
        }
    }
}
