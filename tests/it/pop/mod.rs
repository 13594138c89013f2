//! `tacita pop`, end to end.

#[cfg(feature = "aws-lc")]
mod issuing;
#[cfg(feature = "aws-lc")]
mod life;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kem_pop::pkcs10::Template;
use kem_pop::{Kem, Parameters, Preset};
use tacita_core::{Prg, pem};

use crate::common::Dir;

const SHOWN: &str = "subject: CN=device,O=Example\nname: DNS:a.example\nname: DNS:b.example\nname: IP:::1\n\
                     algorithm: ML-KEM-768\npreset: default\n";

/// With `key` and `csr`.
fn requested() -> Dir {
    let dir = Dir::new();
    let names = "--subject /O=Example/CN=device --dns a.example --dns b.example,a.example --ip ::1";
    dir.tacita(&format!("pop request --kem ml-kem-768 {names} --key-out key --out csr"))
        .assert_prints("");
    dir
}

fn request_der(dir: &Dir) -> Vec<u8> {
    pem::decode_all(dir.read("csr").as_bytes(), &["CERTIFICATE REQUEST"]).unwrap()[0].to_vec()
}

#[test]
fn a_request_verifies_in_pem_or_der_and_not_once_it_is_changed() {
    let dir = requested();
    assert_eq!(fs::metadata(dir.path("key")).unwrap().permissions().mode() & 0o777, 0o600);
    dir.tacita("pop verify - --public-key-out public < csr").assert_prints(SHOWN);
    assert!(dir.read("public").starts_with("-----BEGIN PUBLIC KEY-----"));
    let mut der = request_der(&dir);
    dir.write("der", &der);
    dir.tacita("pop verify der").assert_prints(SHOWN);

    *der.last_mut().unwrap() ^= 1;
    dir.write("der", &der);
    let output = dir.tacita("pop verify der --public-key-out other --json");
    assert!(output.code == 1 && output.json()["valid"] == false && !dir.path("other").exists());
    dir.tacita("pop verify key").assert_fails_with("holds no certificate request");
}

#[test]
fn nothing_precious_is_overwritten() {
    let dir = requested();
    let before = [dir.read("key"), dir.read("csr")];
    let request =
        |files: &str| dir.tacita(&format!("pop request --kem ml-kem-512 --subject CN=a {files}"));
    request("--key-out key --out new").assert_fails_with("exists already");
    request("--key-out new --out csr").assert_fails_with("exists already");
    request("--key-out new --out ./new").assert_fails_with("a file each");
    request("--key-out new --out missing/csr").assert_fails_with("cannot write");
    request("--key-out new --out missing/").assert_fails_with("cannot write");
    request("--key-out - --out new").assert_fails_with("never printed");
    for file in ["key", "csr"] {
        dir.tacita(&format!("pop verify csr --public-key-out {file}"))
            .assert_fails_with("exists already");
    }
    assert!([dir.read("key"), dir.read("csr")] == before && !dir.path("new").exists());
}

#[test]
fn a_key_makes_further_requests_and_replaces_only_its_own_key_proofs() {
    let dir = requested();
    dir.tacita("kemtls keygen --kem x-wing --out hybrid").assert_prints("");
    dir.tacita("pop request --kem frodokem-640-aes --subject CN=a --key-out frodo --out frodo.csr")
        .assert_prints("");
    let request = |flags: &str| dir.tacita(&format!("pop request --subject CN=a {flags}"));
    for flags in ["--key key --out new", "--key key --kem ml-kem-768 --challenge -a --out new"] {
        request(flags).assert_prints("");
    }
    dir.tacita("pop verify new --challenge -a")
        .assert_prints("subject: CN=a\nalgorithm: ML-KEM-768\npreset: key-proof\n");
    dir.tacita("pop verify new --accept paper").assert_refuses("--accept key-proof");
    dir.tacita("pop verify csr --challenge a").assert_refuses("challenge");
    dir.tacita("pop verify new --challenge=").assert_fails_with("1 to 255");
    for flags in ["--key key --out csr", "--key key --out key", "--key hybrid --out new"] {
        request(flags).assert_fails_with("exists already");
    }
    request("--key key --kem x-wing --out -").assert_fails_with("a key of ML-KEM-768");
    request("--key frodo --out -").assert_fails_with("only the request that it was made with");

    request("--key hybrid --out hybrid.csr").assert_prints("");
    assert_eq!(
        dir.tacita("pop verify hybrid.csr --json").json()["public_key"],
        dir.read("hybrid.pub")
    );
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn a_key_in_each_of_openssls_forms_makes_a_request() {
    let dir = Dir::new();
    dir.write("passphrase", "correct horse\n");
    let forms = ["seed-priv", "seed-only", "priv-only", "bare-seed", "bare-priv", "oqskeypair"];
    let outputs = ["", "-aes128 -pass file:passphrase", "-outform DER"];
    for (number, form) in forms.into_iter().enumerate() {
        for (bits, output) in
            [512, 768, 1024].into_iter().zip(outputs.into_iter().cycle().skip(number))
        {
            dir.new_openssl(&format!("genpkey -algorithm ML-KEM-{bits} -provparam ml-kem.output_formats={form} {output} -out key"));
            dir.write(
                "csr",
                dir.tacita(
                    "pop request --key key --passphrase-file passphrase --subject CN=a --out -",
                )
                .stdout,
            );
            let public = dir.new_openssl("pkey -in key -passin file:passphrase -pubout");
            assert_eq!(
                dir.tacita("pop verify csr --json").json()["public_key"],
                public,
                "{form} {bits}"
            );
        }
    }
}

#[test]
fn the_verifier_chooses_the_presets() {
    let dir = Dir::new();
    let request = "pop request --subject CN=a --key-out key --out - --kem";
    dir.tacita(&format!("{request} frodokem-640-aes --preset small"))
        .assert_fails_with("has no preset small");
    dir.write("csr", dir.tacita(&format!("{request} ml-kem-512 --preset paper-65536")).stdout);
    for flags in ["", "--accept default,paper"] {
        let output = dir.tacita(&format!("pop verify csr {flags}"));
        assert!(output.code == 1 && output.stderr.contains("--accept paper-65536"), "{output:?}");
    }
    assert_eq!(dir.tacita("pop verify csr --accept paper-65536").code, 0);
}

#[test]
#[cfg(feature = "aws-lc")]
fn only_a_valid_ca_issues_and_only_for_a_valid_request() {
    let dir = requested();
    dir.authority("ca", |_| ());
    dir.authority("other", |_| ());
    dir.authority("leaf", |parameters| parameters.is_ca = rcgen::IsCa::ExplicitNoCa);
    dir.authority("old", |parameters| parameters.not_after = rcgen::date_time_ymd(2000, 1, 1));
    dir.authority("crl", |parameters| {
        parameters.key_usages = vec![rcgen::KeyUsagePurpose::CrlSign];
    });
    let issue = |cert: &str, key: &str, rest: &str| {
        dir.tacita(&format!("pop issue --ca-cert {cert} --ca-key {key}.key {rest}"))
    };

    issue("ca", "other", "--out cert csr").assert_fails_with("is not the key of");
    issue("leaf", "leaf", "--out cert csr").assert_fails_with("CA:TRUE");
    issue("old", "old", "--out cert csr").assert_fails_with("expired");
    issue("crl", "crl", "--out cert csr").assert_fails_with("keyCertSign");
    issue("ca", "ca", "--out cert csr --days 4000000000").assert_fails_with("--days");
    issue("ca", "ca", "--out ./ca csr").assert_fails_with("would replace");
    issue("ca", "ca", "--out other csr").assert_fails_with("would replace");
    issue("ca", "ca", "--out ca.key csr").assert_fails_with("exists already");
    let mut der = request_der(&dir);
    der[5000] ^= 1;
    dir.write("forged", der);
    assert!(issue("ca", "ca", "--out cert forged").code == 1 && !dir.path("cert").exists());

    dir.write("chain", dir.read("other") + &dir.read("ca"));
    let certificates = [(); 2].map(|()| {
        issue("chain", "ca", "--out cert csr").assert_prints("");
        dir.read("cert")
    });
    assert_ne!(certificates[0], certificates[1]);
}

#[test]
fn the_demo_refuses_its_thief() {
    let json = Dir::new().tacita("demo pop --json").json();
    assert!(json["pop"]["thief"].as_str().unwrap().contains("not generated"));
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn openssl_reads_the_request_and_uses_the_key() {
    for bits in [512, 768, 1024] {
        let dir = Dir::new();
        let request = format!(
            "pop request --kem ml-kem-{bits} --subject CN=a,O=b --dns c.example --key-out key --out csr"
        );
        dir.tacita(&request).assert_prints("");
        assert_eq!(dir.tacita("pop verify csr --public-key-out public").code, 0);

        let text = dir.new_openssl("req -in csr -noout -text -nameopt RFC2253");
        for expected in ["Subject: CN=a,O=b", "DNS:c.example", &format!("ML-KEM-{bits} Public-Key")]
        {
            assert!(text.contains(expected), "{expected}");
        }
        assert_eq!(dir.new_openssl("req -in csr -noout -pubkey"), dir.read("public"));
        assert_eq!(dir.new_openssl("pkey -in key -pubout"), dir.read("public"));
        assert!(dir.new_openssl("pkey -in key -check -noout").contains("valid"));
        dir.new_openssl("pkeyutl -encap -pubin -inkey public -out ciphertext -secret sent");
        dir.new_openssl("pkeyutl -decap -inkey key -in ciphertext -secret received");
        dir.shell("test -s sent; cmp sent received");
    }
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn openssl_verifies_what_each_kind_of_its_cas_issues() {
    let dir = requested();
    dir.write("passphrase", "correct horse\n");
    let keys = [
        "genpkey -algorithm ML-DSA-44",
        "genpkey -algorithm ML-DSA-65 -aes256 -pass file:passphrase",
        "genpkey -algorithm ML-DSA-65 -provparam ml-dsa.output_formats=seed-only",
        "genpkey -algorithm ML-DSA-87 -provparam ml-dsa.output_formats=priv-only",
        "genpkey -algorithm ML-DSA-44 -provparam ml-dsa.output_formats=bare-seed -outform DER",
        "genpkey -algorithm ML-DSA-65 -provparam ml-dsa.output_formats=bare-priv",
        "genpkey -algorithm ML-DSA-87 -provparam ml-dsa.output_formats=oqskeypair",
        "genpkey -algorithm Ed25519 -outform DER",
        "ecparam -genkey -name prime256v1",
        "genpkey -algorithm EC -pkeyopt group:P-256 -pkeyopt point-format:compressed",
        "genpkey -algorithm EC -pkeyopt group:P-384 -pkeyopt point-format:hybrid",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-384 -des3 -pass file:passphrase",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-521 -outform DER",
        "genrsa -traditional -aes128 -passout file:passphrase",
        "genpkey -algorithm RSA",
    ];
    let issue = "pop issue --ca-cert ca --ca-key ca.key --days 2 --out cert csr";
    for key in keys {
        dir.new_openssl(&format!("{key} -out ca.key"));
        dir.new_openssl("req -x509 -key ca.key -passin file:passphrase -subj /CN=CA -addext keyUsage=keyCertSign -out ca");
        if key.contains("pass") {
            dir.tacita(issue).assert_fails_with("--passphrase-file");
            dir.tacita(&format!("{issue} --passphrase-file csr"))
                .assert_fails_with("passphrase is wrong");
        }
        dir.tacita(&format!("{issue} --passphrase-file passphrase")).assert_prints("");
        let verdict = dir.new_openssl(
            "verify -x509_strict -CAfile ca -verify_hostname b.example -verify_ip ::1 cert",
        );
        assert_eq!(verdict, "cert: OK\n", "{key}");
    }
    assert_eq!(
        dir.new_openssl("x509 -in cert -noout -pubkey"),
        dir.new_openssl("pkey -in key -pubout")
    );

    // A request for CA:TRUE and keyCertSign gets neither.
    let extensions = b"\x30\x1b\x30\x0c\x06\x03\x55\x1d\x13\x04\x05\x30\x03\x01\x01\xff\
                       \x30\x0b\x06\x03\x55\x1d\x0f\x04\x04\x03\x02\x02\x04";
    let template =
        Template::new("CN=greedy").unwrap().attribute("1.2.840.113549.1.9.14", extensions).unwrap();
    let parameters = Parameters::new(Kem::MlKem512, Preset::Default).unwrap();
    dir.write("csr", template.generate(parameters, &mut Prg::new(&[0; 32])).unwrap().1.to_pem());
    assert!(dir.new_openssl("req -in csr -noout -text").contains("CA:TRUE"));
    dir.tacita(issue).assert_prints("");
    let granted = dir.new_openssl("x509 -in cert -noout -ext basicConstraints,keyUsage");
    let values: Vec<_> = granted.lines().skip(1).step_by(2).map(str::trim).collect();
    assert_eq!(values, ["CA:FALSE", "Key Encipherment"]);
}
