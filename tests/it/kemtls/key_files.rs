//! Keys as OpenSSL writes them.

use std::fs;

use super::{handshake, keys, serve};

#[test]
fn files_of_the_wrong_kind_are_named() {
    let dir = keys();
    dir.tacita("kemtls keygen --out server").assert_fails_with("exists already");
    let start = |flags: &str| dir.tacita(&format!("kemtls serve --listen 0 --echo {flags}"));
    start("--key server.pub --no-client-auth")
        .assert_fails_with("server.pub: it holds no private key");
    start("--key server --clients client")
        .assert_fails_with("client: it has no \"BEGIN PUBLIC KEY\"");
    dir.write("cut", dir.read("other.pub") + &dir.read("client.pub")[..500]);
    start("--key server --clients cut").assert_fails_with("damaged");

    dir.write(
        "list",
        format!("\u{feff}# ours\n{}\nand\n{}", dir.read("other.pub"), dir.read("client.pub"))
            .replace('\n', "\r\n"),
    );
    assert_eq!(
        handshake(&dir, &serve(&dir, "--key server --clients list --echo"), super::CLIENT),
        "retry"
    );
}

#[test]
#[ignore = "needs an OpenSSL with ML-KEM"]
fn each_of_openssls_forms_loads_unless_its_parts_disagree() {
    let dir = keys();
    assert_eq!(dir.new_openssl("pkey -in server -pubout"), dir.read("server.pub"));
    dir.write("passphrase", "correct horse\n");
    let server = serve(&dir, "--key server --clients client.pub --echo");
    for form in ["seed-only", "priv-only", "seed-priv", "bare-seed", "bare-priv", "oqskeypair"] {
        for output in ["-aes128 -passout file:passphrase", "-outform DER"] {
            dir.new_openssl(&format!(
                "pkey -in client -provparam ml-kem.output_formats={form} {output} -out key"
            ));
            assert_eq!(
                handshake(
                    &dir,
                    &server,
                    "--key key --passphrase-file passphrase --server-key server.pub"
                ),
                "retry"
            );
        }
        // From the end of an expanded key: the hash of the public half, that half, and the secret half.
        let whole = fs::read(dir.path("key")).unwrap();
        for from_end in [40, 700, 2000].into_iter().filter(|_| form.contains("priv")) {
            let mut changed = whole.clone();
            changed[whole.len() - from_end] ^= 1;
            dir.write("key", changed);
            super::connect(&dir, &server, "--key key --server-key server.pub")
                .assert_fails_with("do not belong together");
        }
    }
}
