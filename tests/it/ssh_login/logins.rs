//! Honest logins, and the tools that run over them.

use std::fmt::Write;

use base64ct::{Base64, Encoding};
use tacita_core::Prg;
use tacita_core::codec::Writer;

use super::host::{Host, MIGRATING};

#[test]
#[ignore = "needs root and sshd"]
fn each_key_type_logs_in_and_sshd_logs_none_of_them() {
    let host = Host::new();
    let types = ["ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa"];
    for (i, key_type) in types.iter().enumerate() {
        host.shell(&format!("ssh-keygen -q -N '' -t {key_type} -f k{i}"));
    }
    host.authorize("alice", "cat k?.pub");
    for i in 0..types.len() {
        let output = host.run(&format!("$T -v -i key -i k{i} host id -un"));
        output.assert_prints("alice\n");
        let fingerprint = host.shell(&format!("ssh-keygen -l -f k{i}.pub | cut -d ' ' -f 2"));
        let expected = format!(
            "tacita-ssh: matched {} k{i}, hidden among up to 16 keys\n",
            fingerprint.trim()
        );
        assert!(output.stderr.contains(&expected), "{}", output.stderr);
        assert!(!host.log_names(&format!("k{i}.pub")));
    }
    assert!(
        !host.log_names("key.pub")
            && host.dir.read("sshd.log").contains("Accepted publickey for alice")
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn during_a_migration_both_kinds_of_client_log_in() {
    let host = Host::prepare().start(MIGRATING, "");
    assert_eq!(host.shell("$T -i key host id -un"), "alice\n");
    assert!(!host.log_names("key.pub"));
    assert_eq!(host.shell("$S -i key host id -un"), "alice\n");
    assert!(host.log_names("key.pub"), "an ordinary login does name its key");
}

#[test]
#[ignore = "needs root and sshd"]
fn forty_client_keys_against_a_thousand_rsa_keys() {
    let (host, prg) = (Host::new(), &mut Prg::new(&[1; 32]));
    let mut others = String::new();
    for _ in 0..999 {
        let modulus = [&[0, 0xc1][..], &prg.bytes::<382>(), &[1]].concat();
        let blob =
            Writer::default().string(b"ssh-rsa").string(&[1, 0, 1]).string(&modulus).finish();
        writeln!(others, "ssh-rsa {}", Base64::encode_string(&blob)).unwrap();
    }
    host.dir.write("others", others);
    host.shell("ssh-keygen -q -N '' -t rsa -f k40; for i in $(seq 39); do ssh-keygen -q -N '' -t ed25519 -f k$i; done");
    host.authorize("alice", "cat others k40.pub");

    let output = host.run("$T -v $(seq -f '-i k%g' 40) host id -un");
    output.assert_prints("alice\n");
    assert!(output.stderr.contains("k40, hidden among up to 1024 keys"), "{}", output.stderr);
    assert!(output.stderr.contains("tacita-ssh: 10 prompts"), "both messages were split");
}

#[test]
#[ignore = "needs root and sshd"]
fn twenty_logins_at_once() {
    let output =
        Host::new().shell("for i in $(seq 20); do $T -i key host echo $i & done | sort -n; wait");
    assert_eq!(
        output.lines().collect::<Vec<_>>(),
        (1..=20).map(|i| i.to_string()).collect::<Vec<_>>()
    );
}

#[test]
#[ignore = "needs root and sshd"]
fn scp_sftp_and_rsync_copy_both_ways() {
    Host::new().shell(
        r#"head -c 3000000 /dev/urandom > original
        scp -q -S tacita-ssh -F ssh_config -i key original host:a
        printf 'get a b\nput b c\n' | sftp -b - -S tacita-ssh -F ssh_config -i key host
        rsync -e "$T -i key" host:c d
        rsync -e "$T -i key" d host:e
        scp -q -O -S tacita-ssh -F ssh_config -i key host:e copy
        cmp original copy"#,
    );
}

/// Section 8 of the paper, with no scopes.
#[test]
#[ignore = "needs root and sshd"]
fn a_git_host_has_one_account_for_each_repository() {
    let host = Host::new();
    host.shell(
        r"for name in ann ben cat; do ssh-keygen -q -N '' -t ed25519 -f $name; done
        for user in repo-a repo-b; do
            git init -q --bare -b main run/home/$user/repo.git; chown -R --reference run/home/$user run/home/$user
        done
        sed '/^repo-/s|/bin/sh|/usr/bin/git-shell|' passwd > edited; cat edited > passwd",
    );
    host.authorize("repo-a", "sed 's/^/restrict /' ann.pub ben.pub");
    host.authorize("repo-b", "sed 's/^/restrict /' ben.pub cat.pub");

    let git = |name: &str| {
        format!(
            r#"GIT_SSH_COMMAND="$T -i $PWD/{name}" git -c user.name=a -c user.email=a@example.org"#
        )
    };
    for (repository, author, reader, outsider) in
        [("repo-a", "ann", "ben", "cat"), ("repo-b", "cat", "ben", "ann")]
    {
        let (url, [author, reader, outsider]) =
            (format!("{repository}@host:repo.git"), [author, reader, outsider].map(git));
        let cloned = host.shell(&format!(
            "{author} clone -q {url} work; {author} -C work commit -q --allow-empty -m {repository}
            {author} -C work push -q origin HEAD:main
            {reader} clone -q {url} copy; git -C copy log --format=%s; rm -rf work copy"
        ));
        assert_eq!(cloned.trim(), repository);
        let refused = host.run(&format!("{outsider} clone -q {url} work"));
        assert!(refused.code != 0 && refused.stderr.contains("none of your keys is authorized"));
    }
    assert!(host.run("$T -i ann repo-a@host id").stderr.contains("unrecognized command"));
    assert!(["ann.pub", "ben.pub", "cat.pub"].iter().all(|key| !host.log_names(key)));
}
