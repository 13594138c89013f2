//! Key files from the tools that people make them with. `ssh-keygen` says what each one holds.

#![cfg(unix)]

use crate::common::Dir;

const TYPES: [&str; 5] = ["ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048"];
const PASSPHRASE: &str = "pass phrasé ";

/// Makes the key `k`, authorizes it, and puts the passphrase in the file `pass`.
fn keygen(arguments: &str) -> Dir {
    let dir = Dir::new();
    dir.write("pass", format!("{PASSPHRASE}\n"));
    dir.shell(&format!("ssh-keygen -q -N '' -f k -t {arguments}; cp k.pub authorized_keys"));
    dir
}

/// Runs `script`, which makes the file `f` from `k`, and logs in with that.
#[track_caller]
fn assert_loads(dir: &Dir, script: &str) {
    dir.shell(&format!("rm -f f; umask 077; {script}"));
    let output = dir.check("-i f --passphrase-file pass");
    let fingerprint = dir.shell("ssh-keygen -l -f k.pub | cut -d ' ' -f 2");
    assert_eq!((output.code, output.stdout), (0, fingerprint), "{script}: {}", output.stderr);
}

/// The same, for a script that encrypts.
#[track_caller]
fn assert_unlocks(dir: &Dir, script: &str) {
    assert_loads(dir, script);
    dir.write("wrong", "guess");
    dir.check("-i f --passphrase-file wrong").assert_fails_with("f: the passphrase is wrong");
    dir.check("-i f").assert_fails_with("f: the key is encrypted, and needs a passphrase");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn every_type_logs_in_alone_and_in_a_mixture() {
    let dir = Dir::new();
    let types = [&TYPES[..], &["rsa", "rsa -b 1024", "rsa -b 2050", "rsa -b 4096"]].concat();
    for (i, key_type) in types.iter().enumerate() {
        dir.shell(&format!(
            "for k in k s; do ssh-keygen -q -N '' -t {key_type} -f ${{k}}{i}; done"
        ));
    }
    dir.shell("cat k?.pub > authorized_keys");
    let listing = dir.shell("ssh-keygen -l -f authorized_keys");

    let mut all = String::new();
    for (i, line) in listing.lines().enumerate() {
        let words: Vec<_> = line.split(' ').collect();
        let file = dir.read(&format!("k{i}"));
        let key = mkem::PrivateKey::from_file_contents(file.as_bytes(), None).unwrap();
        assert!(dir.read(&format!("k{i}.pub")).starts_with(&(key.public_key().to_openssh() + " ")));
        assert_eq!(key.public_key().bits().to_string(), words[0]);

        let fingerprint = format!("{}\n", words[1]);
        dir.check(&format!("-i k{i}")).assert_prints(&fingerprint);
        assert_eq!(dir.check(&format!("-i s{i}")).code, 1);
        dir.check(&format!("-i k{i}.pub")).assert_fails_with("this is a public key");
        all += &fingerprint;
    }
    assert_eq!(all.lines().count(), types.len());
    dir.check(&(0..types.len()).fold("-i".into(), |list, i| format!("{list} s{i} k{i}")))
        .assert_prints(&all);
}

#[test]
#[ignore = "needs ssh-keygen and openssl"]
fn the_tools_read_the_keys_that_mkem_writes() {
    use mkem::pkcs8::{DecodePublicKey, EncodePrivateKey, EncodePublicKey};
    use mkem::{KeyType, PrivateKey, PublicKey};

    let (dir, rng) = (Dir::new(), &mut tacita_core::Prg::new(&[1; 32]));
    for &key_type in KeyType::ALL {
        let key = PrivateKey::generate(key_type, rng).unwrap();
        let line = format!("{} a comment\n", key.public_key().to_openssh());
        let encrypted = key.to_encrypted_openssh("a comment", PASSPHRASE.as_bytes(), rng).unwrap();
        dir.write("k", key.to_openssh("a comment").unwrap().as_bytes());
        dir.write("e", encrypted.as_bytes());
        dir.write("signers", format!("me {line}"));
        assert_eq!(dir.shell("chmod 600 k e; ssh-keygen -y -f k"), line);
        assert_eq!(dir.shell(&format!("ssh-keygen -y -P '{PASSPHRASE}' -f e")), line);
        // Only a signature shows that the private half arrived too.
        dir.shell("echo text | ssh-keygen -q -Y sign -n test -f k > signature");
        dir.shell("echo text | ssh-keygen -Y verify -n test -I me -f signers -s signature");

        let public = key.public_key().to_public_key_der().unwrap();
        dir.write("k.der", key.to_pkcs8_der().unwrap().as_bytes());
        dir.write("public.der", public.as_bytes());
        dir.shell("openssl pkey -inform DER -in k.der -check -noout");
        dir.shell("openssl pkey -inform DER -in k.der -pubout -outform DER | cmp - public.der");
        dir.shell("openssl pkcs8 -topk8 -nocrypt -inform DER -in k.der -outform DER | cmp - k.der");
        assert_eq!(PublicKey::from_public_key_der(public.as_bytes()).unwrap(), *key.public_key());
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn text_survives_editors_and_copying() {
    let dir = keygen(r#"ed25519 -C "$(printf 'a\262')""#);
    for script in [
        r"sed 's/$/\r/' k > f",
        r#"printf %s "$(cat k)" > f"#,
        r"{ printf '\357\273\277'; cat k; } > f",
        r"{ printf '\377\376'; iconv -t UTF-16LE k; } > f",
        r"{ echo 'My key:'; echo; sed 's/.*/  & /' k; echo; } > f",
    ] {
        assert_loads(&dir, script);
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn every_openssh_cipher_unlocks() {
    let dir = keygen("ed25519");
    let ciphers = dir.shell("ssh -Q cipher");
    assert!(ciphers.lines().count() >= 10);
    for cipher in ciphers.lines() {
        assert_unlocks(
            &dir,
            &format!("cp k f; ssh-keygen -p -a 2 -Z {cipher} -N '{PASSPHRASE}' -f f"),
        );
    }
    for passphrase_file in [PASSPHRASE.into(), format!("\u{feff}{PASSPHRASE}\r\n")] {
        dir.write("pass", passphrase_file);
        assert_loads(&dir, &format!("cp k f; ssh-keygen -p -N '{PASSPHRASE}' -f f"));
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn pkcs1_sec1_and_pkcs8_load_plain_and_encrypted() {
    for dir in TYPES[1..].iter().map(|key_type| keygen(key_type)) {
        for format in ["PEM", "PKCS8"] {
            assert_loads(&dir, &format!("cp k f; ssh-keygen -p -m {format} -N '' -f f"));
            assert_unlocks(
                &dir,
                &format!("cp k f; ssh-keygen -p -m {format} -N '{PASSPHRASE}' -f f"),
            );
            assert!(!dir.read("f").contains("OPENSSH"));
        }
    }
}

#[test]
#[ignore = "needs ssh-keygen and openssl"]
fn what_openssl_writes_loads() {
    let dir = keygen("ecdsa -b 384 -m PEM");
    for script in [
        "{ openssl ecparam -name secp384r1; cat k; } > f",
        "openssl ec -in k -out f -param_enc explicit",
        "openssl ec -in k -param_enc explicit | openssl pkcs8 -topk8 -nocrypt -out f",
        "openssl ec -in k -out f -no_public",
        "openssl ec -in k -out f -conv_form compressed",
    ] {
        assert_loads(&dir, script);
    }
    for command in [
        "ec -des3",
        "ec -aes192",
        "ec -aes256",
        "pkcs8 -topk8 -v2 des3 -v2prf hmacWithSHA1",
        "pkcs8 -topk8 -scrypt",
    ] {
        assert_unlocks(&dir, &format!("openssl {command} -in k -out f -passout file:pass"));
    }

    for exponent in ["3", "35", "0x7fffffffffffffffffffffffffffffff"] {
        let options =
            format!("-pkeyopt rsa_keygen_bits:1024 -pkeyopt rsa_keygen_pubexp:{exponent}");
        let publish = "ssh-keygen -y -f f | tee k.pub > authorized_keys";
        assert_loads(&dir, &format!("openssl genpkey -algorithm RSA {options} -out f; {publish}"));
    }
}

#[test]
#[ignore = "needs ssh-keygen and puttygen"]
fn what_puttygen_writes_loads() {
    for dir in TYPES.map(keygen) {
        for version in [
            "version=2",
            "version=3",
            "version=3,kdf=argon2d",
            "version=3,kdf=argon2i,parallelism=2",
        ] {
            let convert = format!(
                "puttygen k -o f -C \"$(printf 'a\\262 ')\" --ppk-param {version},passes=1"
            );
            assert_loads(&dir, &format!("{convert}; sed -i 's/$/\\r/' f"));
            assert_unlocks(&dir, &format!("{convert} -P --new-passphrase pass"));
        }
    }
    let dir = keygen("ed25519");
    assert_loads(&dir, "puttygen k -o f; sed -i 's/$/  /' f");
    // Some length of comment makes the export end in a whole block of padding.
    for len in 1..=16 {
        let export = format!("puttygen k -O private-openssh-new -o f -C {}", "c".repeat(len));
        assert_loads(&dir, &export);
        assert_loads(&dir, &format!("{export} -P --new-passphrase pass"));
    }
}

#[test]
#[ignore = "needs ssh-keygen and openssl"]
fn a_key_that_cannot_be_used_names_the_cause() {
    let dir = keygen("rsa -b 1024 -m PEM");
    for (script, cause) in [
        ("ssh-keygen -e -f k.pub > f", "this is a public key"),
        ("ssh-keygen -e -m PKCS8 -f k.pub > f", "this is a public key"),
        ("ssh-keygen -q -s k -I id k.pub; cp k-cert.pub f", "this is a public key"),
        ("openssl genpkey -algorithm ed448 -out f", "keys of type Ed448 are not supported"),
        (
            "openssl ecparam -name secp256k1 -genkey -out f",
            "keys of type secp256k1 are not supported",
        ),
        ("openssl dsaparam -genkey -out f 1024", "keys of type DSA are not supported"),
        ("openssl genrsa -out f 768", "the RSA key has 768 bits"),
        (
            "openssl rsa -in k -out f -traditional -camellia128 -passout file:pass",
            "with CAMELLIA-128-CBC",
        ),
        (
            "openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in k -out f -passout file:pass",
            "other than PBES2",
        ),
    ] {
        dir.shell(script);
        dir.check("-i f --passphrase-file pass").assert_fails_with(cause);
    }
}

#[test]
#[ignore = "needs puttygen"]
fn dsa_is_refused_before_its_passphrase_is_asked_for() {
    let dir = keygen("ed25519");
    dir.shell("puttygen -q -t dsa -b 1024 -o f --new-passphrase pass");
    dir.shell("puttygen f --old-passphrase pass -O private-openssh-new -o g");
    for file in ["f", "g"] {
        dir.check(&format!("-i {file}"))
            .assert_fails_with("keys of type ssh-dss are not supported");
    }
}
