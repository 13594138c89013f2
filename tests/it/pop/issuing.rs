//! What `issue` will and will not sign, and how it writes it.

use crate::common::Dir;

const ISSUE: &str = "pop issue --ca-cert ca --ca-key ca.key";

fn request(dir: &Dir, name: &str, fields: &str) {
    let output = dir.tacita(&format!(
        "pop request --kem ml-kem-512 --key-out {name}.key --out {name}.csr {fields}"
    ));
    output.assert_prints("");
    std::fs::remove_file(dir.path(&format!("{name}.key"))).unwrap();
}

/// A root with these extensions, and below it `ca`, whose file has both.
fn two_cas(dir: &Dir, of_root: &str, of_ca: &str) {
    let start = "[req]\ndistinguished_name = none\n[none]\n[company]\nO = Example\n[v3]\nbasicConstraints = critical,CA:TRUE\nkeyUsage = keyCertSign,cRLSign\n";
    dir.write("root.cnf", format!("{start}{of_root}\n"));
    dir.write("ca.cnf", format!("{start}{of_ca}\n"));
    let new = "req -x509 -newkey ed25519 -noenc -extensions v3 -days 999";
    dir.new_openssl(&format!("{new} -config root.cnf -subj /CN=root -keyout root.key -out root"));
    dir.new_openssl(&format!("{new} -config ca.cnf -subj /O=Example/CN=CA -CA root -CAkey root.key -keyout ca.key -out middle"));
    dir.write("ca", dir.read("root") + &dir.read("middle"));
}

#[test]
fn many_requests_are_issued_in_one_run_past_those_that_are_bad() {
    let dir = Dir::new();
    dir.authority("ca", |_| ());
    for name in ["a", "b.example"] {
        request(&dir, name, &format!("--subject CN={name}"));
    }
    dir.write("junk.csr", "junk");
    dir.tacita(&format!("{ISSUE} --out cert a.csr junk.csr")).assert_fails_with("--out-dir");
    dir.tacita(&format!("{ISSUE} --out-dir certs a.csr old/A.der"))
        .assert_fails_with("the same certificate file");
    let output =
        dir.tacita(&format!("{ISSUE} --out-dir certs a.csr junk.csr b.example.csr --json"));
    let results = output.json()["results"].clone();
    assert_eq!(
        (output.code, &results[1]["valid"], &results[1]["request"]),
        (1, &false.into(), &"junk.csr".into())
    );
    for (result, file) in [(&results[0], "certs/a.pem"), (&results[2], "certs/b.example.pem")] {
        assert_eq!(
            (&result["certificate"], &result["file"]),
            (&dir.read(file).into(), &file.into())
        );
        assert_eq!(result["serial"].as_str().unwrap().len(), 40);
    }
    dir.tacita(&format!("{ISSUE} --out-dir certs a.csr")).assert_refuses("exists already");
    assert_eq!(results[0]["certificate"], dir.read("certs/a.pem"));
    dir.tacita(&format!("{ISSUE} --out-dir more a.csr b.example.csr")).assert_prints("");
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn it_signs_within_the_name_constraints_of_every_ca_just_as_openssl_judges_them() {
    let dir = Dir::new();
    let permitted =
        "permitted;DNS:example.com,permitted;IP:192.0.2.0/255.255.255.0,permitted;dirName:company";
    let more = "permitted;email:example.com,permitted;email:ann@example.org,excluded;email:boss@example.com,permitted;URI:.example.com";
    two_cas(
        &dir,
        &format!("nameConstraints = {permitted}"),
        &format!("nameConstraints = excluded;DNS:pay.example.com,{more}"),
    );
    // It has the same name and key, and no limits, so it makes the certificates for OpenSSL to judge.
    dir.new_openssl("req -x509 -key ca.key -subj /O=Example/CN=CA -out free");
    for (number, (fields, is_allowed)) in [
        ("/O=Example/CN=a --dns example.com,A.B.Example.COM --ip 192.0.2.9", true),
        ("/O=EXAMPLE/OU=b/CN=a.example.com --email a@example.com --uri spiffe://a.example.com:8/b", true),
        ("/O=Example/CN=example.org --dns *.a.example.com", true),
        ("/O=Example/CN=a --email ann@example.org", true),
        ("/O=Example/CN=a --dns badexample.com", false),
        ("/O=Example/CN=a --dns a.example.com,example.com.org", false),
        ("/O=Example/CN=a --dns a.PAY.example.com", false),
        ("/O=Example/CN=example.org", false),
        ("/O=Example/CN=a --ip 192.0.3.9", false),
        ("/O=Example/CN=a --ip ::1", false),
        ("/O=Other/CN=a", false),
        ("/CN=a/O=Example", false),
        ("/O=Example/CN=a --email a@a.example.com", false),
        ("/O=Example/CN=a --email boss@example.com", false),
        ("/O=Example/CN=a/emailAddress=a@example.org", false),
        ("/O=Example/CN=a --uri https://example.com/", false),
        ("/O=Example/CN=a --uri urn:a.example.com", false),
    ]
    .into_iter()
    .enumerate()
    {
        request(&dir, &number.to_string(), &format!("--subject {fields}"));
        let output = dir.tacita(&format!("{ISSUE} --out - {number}.csr"));
        assert_eq!((output.code, output.stderr.contains("name constraints")), ((!is_allowed).into(), !is_allowed), "{fields}");
        dir.tacita(&format!("pop issue --ca-cert free --ca-key ca.key --out cert {number}.csr")).assert_prints("");
        let verdict = dir.new_openssl("verify -CAfile root -untrusted middle cert 2>&1 || true");
        assert_eq!(verdict == "cert: OK\n", is_allowed, "{fields}: {verdict}");
    }
    // This one would serve for the excluded host.
    request(&dir, "star", "--subject /O=Example/CN=a --dns *.example.com");
    dir.tacita(&format!("{ISSUE} --out - star.csr")).assert_refuses("name constraints");
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn it_keeps_to_the_other_limits_of_the_cas_above() {
    let dir = Dir::new();
    request(&dir, "a", "--subject CN=a");
    for (of_root, of_ca, reason) in [
        ("extendedKeyUsage = serverAuth", "", "usage of a CA above it"),
        ("", "extendedKeyUsage = serverAuth", "its extended key usage"),
        ("1.2.3.4 = critical,DER:0500", "", "critical extension"),
        ("basicConstraints = critical,CA:TRUE,pathlen:0", "", "path length"),
    ] {
        two_cas(&dir, of_root, of_ca);
        dir.tacita(&format!("{ISSUE} --out cert a.csr")).assert_fails_with(reason);
    }
    // A younger namesake of the root has no limits, but the key's identifier names the real one.
    two_cas(
        &dir,
        "subjectKeyIdentifier = hash\nextendedKeyUsage = serverAuth",
        "authorityKeyIdentifier = keyid",
    );
    let namesake = dir.new_openssl("req -x509 -newkey ed25519 -noenc -days 9999 -subj /CN=root -keyout other.key -addext subjectKeyIdentifier=hash");
    dir.write("ca", dir.read("ca") + &namesake);
    dir.tacita(&format!("{ISSUE} --out cert a.csr")).assert_fails_with("usage of a CA above it");

    two_cas(&dir, "basicConstraints = critical,CA:TRUE,pathlen:300", "");
    dir.tacita(&format!(
        "{ISSUE} --crl-url ldap:///CN=ca?certificateRevocationList;binary --out cert a.csr"
    ))
    .assert_prints("");

    dir.write("ca.cnf", "[ca]\ndefault_ca = a\n[a]\ndatabase = index\ndefault_md = default\n");
    dir.write("index", "");
    for words in ["-revoke middle", "-gencrl -crldays 1 -out crl"] {
        dir.new_openssl(&format!("ca -config ca.cnf -cert root -keyfile root.key {words}"));
    }
    dir.tacita(&format!("{ISSUE} --crl crl --out cert a.csr"))
        .assert_fails_with("it has been revoked");
    dir.new_openssl("req -x509 -key ca.key -subj / -out ca");
    dir.tacita(&format!("{ISSUE} --out cert a.csr")).assert_fails_with("subject is empty");
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn a_certificate_has_its_usage_its_cas_key_id_its_lists_address_and_its_chain() {
    let dir = Dir::new();
    two_cas(&dir, "", "subjectKeyIdentifier = none");
    request(&dir, "a", "--subject CN=a,O=\"Widget,Ltd\",E=a@example.com");
    for (flags, usages) in [
        ("", "Client"),
        ("--usage server", "Server"),
        ("--usage server --usage client", "Client Server"),
    ] {
        dir.tacita(&format!(
            "{ISSUE} {flags} --chain --crl-url http://ca.example/a.crl --out cert a.csr"
        ))
        .assert_prints("");
        let shown = dir.new_openssl("x509 -in cert -noout -ext extendedKeyUsage");
        assert_eq!(
            ["Client", "Server"].map(|usage| shown.contains(usage)),
            ["Client", "Server"].map(|usage| usages.contains(usage))
        );
    }
    assert!(
        dir.read("cert").ends_with(&dir.read("middle"))
            && dir.read("cert").matches("BEGIN").count() == 2
    );
    assert_eq!(dir.new_openssl("verify -CAfile root -untrusted cert cert"), "cert: OK\n");
    dir.tacita(&format!("{ISSUE} --out cert a.csr")).assert_fails_with("exists already");

    let renewed = dir.new_openssl("req -x509 -key ca.key -subj /CN=CA -text");
    let id =
        renewed.split("Subject Key Identifier:").nth(1).unwrap().split_whitespace().next().unwrap();
    let text = dir.new_openssl("x509 -in cert -noout -text -nameopt RFC2253");
    for expected in [id, "URI:http://ca.example/a.crl", "email:a@example.com", "O=Widget\\,Ltd,"] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn a_sound_file_that_is_not_read_is_named_with_a_command_that_converts_it() {
    let dir = Dir::new();
    request(&dir, "a", "--subject CN=a");
    dir.write("passphrase", "correct horse\n");
    dir.new_openssl("req -x509 -newkey rsa:2048 -noenc -subj /CN=CA -keyout ca.key -out ca");
    let issue = |cert: &str, key: &str| {
        dir.tacita(&format!("pop issue --ca-cert {cert} --ca-key {key} --passphrase-file passphrase --out cert a.csr"))
    };
    let pass = "-passout file:passphrase";
    for (make, is_key, name) in [
        (format!("pkcs12 -export -in ca -inkey ca.key {pass}"), true, "PKCS#12"),
        (format!("pkcs12 -export -in ca -inkey ca.key {pass}"), false, "PKCS#12"),
        (format!("pkcs8 -topk8 -in ca.key -v1 PBE-SHA1-3DES {pass}"), true, "not supported"),
        (format!("rsa -in ca.key -traditional -camellia128 {pass}"), true, "CAMELLIA"),
        ("rsa -in ca.key -outform PVK -pvk-none".into(), true, "PVK"),
        ("rsa -in ca.key -outform MSBLOB".into(), true, "Microsoft"),
        ("crl2pkcs7 -nocrl -certfile ca".into(), false, "PKCS#7"),
        ("crl2pkcs7 -nocrl -certfile ca -outform DER".into(), false, "PKCS#7"),
        ("x509 -in ca -trustout -addtrust clientAuth".into(), false, "trust settings"),
    ] {
        dir.new_openssl(&format!("{make} -out FILE"));
        let with = |file| if is_key { issue("ca", file) } else { issue(file, "ca.key") };
        let output = with("FILE");
        output.assert_fails_with(name);
        let command = output.stderr.split('`').nth(1).unwrap().strip_prefix("openssl ").unwrap();
        let is_locked = command.contains("-aes256") || command.starts_with("pkcs12");
        dir.new_openssl(&format!(
            "{command} {}",
            if is_locked { "-passin 'pass:correct horse' -passout file:passphrase" } else { "" }
        ));
        with("FILE.pem").assert_prints("");
    }
    for (algorithm, name) in [
        ("ED448", "Ed448"),
        ("RSA-PSS", "RSA-PSS"),
        ("SLH-DSA-SHA2-128f", "SLH-DSA"),
        ("ML-KEM-768", "ML-KEM"),
        ("RSA -pkeyopt rsa_keygen_bits:1024", "2048 to 8192"),
        ("EC -pkeyopt ec_paramgen_curve:secp256k1", "secp256k1"),
        ("EC -pkeyopt ec_paramgen_curve:brainpoolP256r1 -outform DER", "Brainpool"),
        (
            "EC -pkeyopt ec_paramgen_curve:P-256 -pkeyopt ec_param_enc:explicit",
            "-ec_param_enc named_curve",
        ),
    ] {
        dir.new_openssl(&format!("genpkey -algorithm {algorithm} -out other.key"));
        let output = issue("ca", "other.key");
        output.assert_fails_with(name);
        assert!(!output.stderr.contains("damaged"));
    }
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn a_bare_ml_dsa_key_serves_tls_too_and_a_damaged_one_signs_nothing() {
    let dir = Dir::new();
    request(&dir, "a", "--subject CN=a");
    dir.new_openssl("req -x509 -newkey ML-DSA-44 -noenc -subj /CN=CA -keyout whole -out ca");
    dir.new_openssl(
        "pkey -in whole -provparam ml-dsa.output_formats=bare-priv -outform DER -out ca.key",
    );
    let tls = "set serve --key set.key --listen 127.0.0.1:0 --tls-cert ca --tls-key ca.key";
    dir.tacita("set keygen --out set.key").assert_prints("");
    drop(dir.daemon(tls));
    let whole = std::fs::read(dir.path("ca.key")).unwrap();
    // The hash of the public key, the first entry of the secret, and its last.
    for (offset, byte) in [(64, None), (128, Some(0xff)), (895, Some(0xff))] {
        let (mut key, at) = (whole.clone(), whole.len() - 2560 + offset);
        key[at] = byte.unwrap_or(!key[at]);
        dir.write("ca.key", key);
        dir.tacita(&format!("{ISSUE} --out cert a.csr")).assert_fails_with("damaged");
    }
}
