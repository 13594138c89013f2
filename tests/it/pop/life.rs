//! A device's whole life under a CA that OpenSSL keeps, and a hand-over to a CA by CMP.

use crate::common::daemon::{Daemon, poll};
use crate::common::{Dir, Output};

const ISSUE: &str = "pop issue --ca-cert ca.pem --ca-key ca.key";
const DEVICE: &str = "--subject /O=Example/CN=sensor --dns sensor.example";
const GENCRL: &str = "ca -config ca.cnf -gencrl";

/// With a CA, the guide's configuration for its lists, and a server's `hub.key` and `hub.pem`.
fn fleet(ca_key: &str, more_config: &str) -> Dir {
    let dir = Dir::new();
    dir.new_openssl(&format!(
        "req -x509 -newkey {ca_key} -noenc -subj /CN=CA -days 3650 -keyout ca.key -out ca.pem"
    ));
    let guide = include_str!("../../../docs/certificate-requests.md");
    let config = guide.split("```ini\n").nth(1).unwrap().split("```").next().unwrap();
    for (name, text) in [
        ("ca.cnf", &*format!("{config}{more_config}")),
        ("index.txt", ""),
        ("number", "01\n"),
        ("line", "hello\n"),
    ] {
        dir.write(name, text);
    }
    dir.tacita("pop request --kem ml-kem-768 --subject CN=hub --dns hub.example --key-out hub.key --out hub.csr").assert_prints("");
    dir.tacita(&format!("{ISSUE} --usage server --out hub.pem hub.csr")).assert_prints("");
    dir.new_openssl(&format!("{GENCRL} -out crl.pem"));
    dir
}

fn serve(dir: &Dir, trust: &str) -> Daemon {
    dir.daemon(&format!(
        "kemtls serve --listen 127.0.0.1:0 --key hub.key --cert hub.pem --echo {trust}"
    ))
}

fn connect(dir: &Dir, server: &Daemon, cert: &str, trust: &str) -> Output {
    let own = format!("--key sensor.key --cert {cert} --state state --name hub.example");
    dir.tacita(&format!("kemtls connect {} {own} {trust} < line", server.address))
}

fn assert_server_refuses(dir: &Dir, trust: &str, cert: &str, reason: &str) {
    let server = serve(dir, trust);
    connect(dir, &server, cert, "--ca ca.pem").assert_refuses("bad_certificate");
    assert!(poll(|| server.log().contains(reason).then_some(())).is_some(), "{}", server.log());
}

/// `sensor.key` is there already.
fn live(dir: &Dir) {
    dir.tacita(&format!("pop request --key sensor.key {DEVICE} --out first.csr")).assert_prints("");
    let json =
        dir.tacita(&format!("{ISSUE} --crl crl.pem --out first.pem first.csr --json")).json();
    assert_eq!(
        dir.new_openssl("x509 -in first.pem -noout -serial"),
        format!("serial={}\n", json["serial"].as_str().unwrap())
    );
    let server = serve(dir, "--client-ca ca.pem --crl crl.pem");
    connect(dir, &server, "first.pem", "--ca ca.pem --crl crl.pem").assert_prints("hello\n");

    let renew = |request: &str| {
        dir.tacita(&format!(
            "{ISSUE} --crl crl.pem --renews first.pem --challenge 8f3a --out second.pem {request}"
        ))
    };
    renew("first.csr").assert_refuses("does not answer this challenge");
    for (flags, reason) in [
        (format!("--key sensor.key {DEVICE} --challenge 8f3b"), "does not answer this challenge"),
        (format!("--key hub.key {DEVICE} --challenge 8f3a"), "another key"),
        (format!("--key sensor.key {DEVICE} --dns hub.example --challenge 8f3a"), "a further name"),
        ("--key sensor.key --subject CN=hub --challenge 8f3a".into(), "another subject"),
    ] {
        dir.write("other.csr", dir.tacita(&format!("pop request {flags} --out -")).stdout);
        renew("other.csr").assert_refuses(reason);
    }
    dir.tacita(&format!("pop request --key sensor.key {DEVICE} --challenge 8f3a --out second.csr"))
        .assert_prints("");
    renew("second.csr").assert_prints("");
    connect(dir, &server, "second.pem", "--ca ca.pem").assert_prints("hello\n");

    dir.new_openssl("ca -config ca.cnf -revoke second.pem -crl_reason keyCompromise");
    dir.new_openssl(&format!("{GENCRL} -out crl.pem"));
    dir.new_openssl("crl -in crl.pem -outform DER -out crl.der");
    dir.write("both.pem", (dir.read("ca.pem") + &dir.read("crl.pem")).replace('\n', "\r\n"));
    for trust in [
        "--client-ca ca.pem --crl crl.pem",
        "--client-ca ca.pem --crl crl.der",
        "--client-ca both.pem",
    ] {
        assert_server_refuses(dir, trust, "second.pem", "has been revoked");
    }
    for lists in ["ca.pem --crl crl.der", "both.pem", "ca.pem --revoked first.pem"] {
        for request in ["first.csr", "second.csr"] {
            let output = dir.tacita(&format!(
                "pop issue --ca-key ca.key --ca-cert {lists} --out third.pem {request}"
            ));
            output.assert_refuses("its key has been revoked");
        }
    }
    assert!(!dir.path("third.pem").exists());
    dir.tacita(&format!("{ISSUE} --crl crl.pem --out third.pem hub.csr")).assert_prints("");

    // The client has the server stored, and would not see its certificate again.
    connect(dir, &server, "first.pem", "--ca both.pem").assert_prints("hello\n");
    dir.new_openssl("ca -config ca.cnf -revoke hub.pem");
    dir.new_openssl(&format!("{GENCRL} -out crl.pem"));
    connect(dir, &server, "first.pem", "--ca ca.pem --crl crl.pem")
        .assert_refuses("has been revoked");
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn a_device_with_openssls_key_enrols_renews_and_is_revoked() {
    let dir = fleet("ML-DSA-65", "");
    assert!(dir.new_openssl("crl -in crl.pem -noout -text").contains("Version 1"));
    dir.new_openssl("genpkey -algorithm ML-KEM-768 -out sensor.key");
    live(&dir);
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn so_does_one_with_x_wing() {
    let extensions =
        "crlnumber = number\ncrl_extensions = list\n[list]\nauthorityKeyIdentifier = keyid\n";
    let dir = fleet("EC -pkeyopt ec_paramgen_curve:P-256", extensions);
    dir.tacita(&format!("pop request --kem x-wing {DEVICE} --key-out sensor.key --out new.csr"))
        .assert_prints("");
    assert!(
        dir.tacita("pop verify new.csr").stdout.ends_with("algorithm: X-Wing\npreset: key-proof\n")
    );
    live(&dir);
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn a_list_that_has_expired_or_does_not_verify_refuses() {
    let (dir, namesake) = (fleet("rsa:2048", ""), fleet("rsa:2048", ""));
    dir.write("forged.pem", namesake.read("crl.pem"));
    dir.new_openssl(&format!(
        "{GENCRL} -crl_lastupdate 20200101000000Z -crl_nextupdate 20200201000000Z -out old.pem"
    ));
    dir.tacita(&format!("pop request --kem ml-kem-512 {DEVICE} --key-out sensor.key --out csr"))
        .assert_prints("");
    dir.tacita(&format!("{ISSUE} --out sensor.pem csr")).assert_prints("");
    let server = serve(&dir, "--client-ca ca.pem --crl crl.pem");
    for (list, reason, of_issue) in [
        ("old.pem", "list has expired", "it has expired"),
        ("forged.pem", "does not verify", "does not verify"),
    ] {
        assert_server_refuses(
            &dir,
            &format!("--client-ca ca.pem --crl {list}"),
            "sensor.pem",
            reason,
        );
        connect(&dir, &server, "sensor.pem", &format!("--ca ca.pem --crl {list}"))
            .assert_refuses(reason);
        dir.tacita(&format!("{ISSUE} --crl {list} --out new.pem csr")).assert_fails_with(of_issue);
        dir.write("both.pem", dir.read("ca.pem") + &dir.read(list));
        dir.tacita("pop issue --ca-cert both.pem --ca-key ca.key --out new.pem csr")
            .assert_fails_with(of_issue);
    }
    connect(&dir, &server, "sensor.pem", "--ca ca.pem --crl ca.pem").assert_fails_with("X509 CRL");

    dir.tacita(&format!("{ISSUE} --crl old.pem --crl crl.pem --out new.pem csr")).assert_prints("");

    // The release gave serial numbers like this one, which say nothing of their keys.
    let serial = format!("40{}", "AB".repeat(16));
    dir.tacita("pop verify csr --public-key-out sensor.pub");
    dir.new_openssl(&format!("x509 -new -force_pubkey sensor.pub -subj /CN=a -CA ca.pem -CAkey ca.key -set_serial 0x{serial} -out early.pem"));
    dir.new_openssl("ca -config ca.cnf -revoke early.pem");
    dir.new_openssl(&format!("{GENCRL} -out crl.pem"));
    let issue = |rest: &str| dir.tacita(&format!("{ISSUE} --crl crl.pem --out new.pem {rest}"));
    issue("csr").assert_fails_with(&format!("{serial} is needed"));
    issue("--revoked early.pem csr").assert_refuses("revoked");
    issue("--revoked early.pem hub.csr").assert_prints("");
    issue("--revoked new.pem csr").assert_fails_with("is an input");
    dir.tacita("pop request --key sensor.key --subject CN=a --challenge 1 --out again")
        .assert_prints("");
    issue("--renews early.pem --challenge 1 again").assert_refuses("revoked");
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn the_guides_recipe_hands_a_verified_request_to_a_ca_by_cmp() {
    let dir = fleet("ed25519", "");
    dir.new_openssl("genpkey -algorithm ML-KEM-768 -out sensor.key");
    dir.tacita(&format!("pop request --key sensor.key {DEVICE} --out sensor.csr"))
        .assert_prints("");
    // The mock server signs nothing. It checks the request, and sends back a certificate that it was given.
    dir.tacita(&format!("{ISSUE} --out canned.pem sensor.csr")).assert_prints("");
    dir.write("secret", "0123456789abcdef\n");
    let guide = include_str!("../../../docs/certificate-requests.md");
    let recipe = guide
        .split("```sh\n")
        .find(|block| block.contains("openssl cmp"))
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let run = |mock: &str| {
        let functions = format!(
            "tacita() {{ {} \"$@\"; }}; openssl() {{ command \"${{TACITA_OPENSSL:-openssl}}\" \"$@\"; }}",
            crate::common::TACITA
        );
        let mock = format!(
            "-use_mock_srv -srv_ref ca -srv_secret file:secret -rsp_cert canned.pem -reqout ir.der,ack.der {mock}"
        );
        Output::of(dir.command("sh").args([
            "-ec",
            &format!(
                "{functions}\n{}",
                recipe.replace("-server https://ca.example.com/pkix/", &mock)
            ),
        ]))
    };
    let refused = run("");
    assert!(
        refused.code != 0 && (refused.stdout + &refused.stderr).contains("raverified not accepted")
    );
    let accepted = run("-accept_raverified");
    assert_eq!(
        (accepted.code, dir.read("sensor.pem")),
        (0, dir.read("canned.pem")),
        "{accepted:?}"
    );
    let (sent, key) = (
        std::fs::read(dir.path("ir.der")).unwrap(),
        kem_pop::PublicKey::from_file_contents(dir.read("sensor.pub").as_bytes()).unwrap(),
    );
    assert!(sent.windows(key.as_bytes().len()).any(|window| window == key.as_bytes()));
}
