//! Key files that no tool would write, and our own. Those that tools write or read are tested with the
//! command line.

use base64ct::{Base64, Encoding};
use curve25519_dalek::EdwardsPoint;
use hmac::{Hmac, KeyInit, Mac};
use mkem::{DecodeError, Error, MAX_KEY_FILE_LEN, PrivateKey, PublicKey};
use num_bigint::BigUint;
use pkcs8::der::Encode;
use pkcs8::der::asn1::{OctetStringRef, UintRef};
use pkcs8::pkcs5::pbes2;
use pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, spki};
use sha2::{Digest, Sha256, Sha512};
use tacita_core::Prg;

use crate::plain;
use crate::plain::blob;

use crate::properties::KEYS;

/// Its last byte is zero, which some versions of PuTTY drop.
fn seed() -> [u8; 32] {
    std::array::from_fn(|i| 31 - u8::try_from(i).unwrap())
}

fn point(seed: &[u8; 32]) -> [u8; 32] {
    EdwardsPoint::mul_base_clamped(Sha512::digest(seed)[..32].try_into().unwrap()).compress().0
}

fn public_blob() -> Vec<u8> {
    blob(&[b"ssh-ed25519", &point(&seed())])
}

fn load(contents: impl AsRef<[u8]>) -> Result<Vec<u8>, Error> {
    PrivateKey::from_file_contents(contents.as_ref(), Some(b"any"))
        .map(|key| key.public_key().as_blob().into())
}

fn pem(kind: &str, contents: &[u8]) -> String {
    let label = format!("{kind} PRIVATE KEY");
    format!(
        "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n",
        label.trim(),
        Base64::encode_string(contents)
    )
}

fn openssh(encryption: [&[u8]; 3], private: &[u8]) -> Vec<u8> {
    [b"openssh-key-v1\0", &blob(&encryption)[..], &[0, 0, 0, 1], &blob(&[&public_blob(), private])]
        .concat()
}

fn plain_openssh(seed: &[u8; 32], padding: &[u8]) -> Vec<u8> {
    let pair = [*seed, point(seed)].concat();
    let key = blob(&[b"ssh-ed25519", &point(seed), &pair, b"\xb2"]);
    openssh([b"none", b"none", b""], &[&[7; 8], &key[..], padding].concat())
}

fn putty(stored_seed: &[u8], encryption: &str, derivation: &str) -> String {
    let private = blob(&[stored_seed]);
    let covered = blob(&[b"ssh-ed25519", encryption.as_bytes(), b"c ", &public_blob(), &private]);
    let mac = Hmac::<Sha256>::new_from_slice(b"").unwrap().chain_update(covered).finalize();
    format!(
        "PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: {encryption}\nComment: c \nPublic-Lines: 1\n{}\n\
         {derivation}Private-Lines: 1\n{}\nPrivate-MAC: {}\n",
        Base64::encode_string(&public_blob()),
        Base64::encode_string(&private),
        hex::encode(mac.into_bytes()),
    )
}

fn scrypt(cost_parameter: u64, block_size: u16) -> pbes2::Kdf {
    let salt = pbes2::Salt::new(b"salt").unwrap();
    pbes2::ScryptParams { salt, cost_parameter, block_size, parallelization: 1, key_length: None }
        .into()
}

fn aes_cbc(kdf: pbes2::Kdf) -> pbes2::Parameters {
    pbes2::Parameters { kdf, encryption: pbes2::EncryptionScheme::Aes128Cbc { iv: [0; 16] } }
}

fn encrypted_pkcs8(kdf: pbes2::Kdf, len: usize) -> String {
    pkcs8_around(kdf, &vec![0; len])
}

fn pkcs8_around(kdf: pbes2::Kdf, ciphertext: &[u8]) -> String {
    let info = pkcs8::EncryptedPrivateKeyInfoRef {
        encryption_algorithm: aes_cbc(kdf).into(),
        encrypted_data: OctetStringRef::new(ciphertext).unwrap(),
    };
    pem("ENCRYPTED", &info.to_der().unwrap())
}

fn field(name: &'static str) -> Result<Vec<u8>, Error> {
    Err(Error::MalformedKey(DecodeError::InvalidField(name)))
}

#[test]
fn padding_may_have_any_length_but_must_count_up() {
    for len in [0, 3, 8, 16] {
        let padding: Vec<u8> = (1..=len).collect();
        assert_eq!(load(pem("OPENSSH", &plain_openssh(&seed(), &padding))), Ok(public_blob()));
    }
    assert_eq!(load(pem("OPENSSH", &plain_openssh(&seed(), &[1, 3]))), field("padding"));
}

#[test]
fn every_truncation_is_an_error() {
    let contents = plain_openssh(&seed(), &[]);
    for len in 0..contents.len() {
        assert_eq!(load(pem("OPENSSH", &contents[..len])), Err(DecodeError::Truncated.into()));
    }
    let (armoured, ppk) = (pem("OPENSSH", &contents), putty(&seed(), "none", ""));
    assert_eq!(load(&armoured[..200]), Err(DecodeError::Truncated.into()));
    assert!((0..ppk.len() - 1).all(|len| load(&ppk[..len]).is_err()));
}

#[test]
fn a_damaged_second_key_does_not_spoil_the_first() {
    let key = pem("OPENSSH", &plain_openssh(&seed(), &[]));
    assert_eq!(load(format!("{key}{}", &key[..100])), Ok(public_blob()));
}

#[test]
fn halves_that_do_not_belong_together_are_refused() {
    let mismatch = Err(Error::InvalidKey("its public and private halves do not belong together"));
    assert_eq!(load(pem("OPENSSH", &plain_openssh(&[9; 32], &[]))), mismatch);
    assert_eq!(load(putty(&[9; 32], "none", "")), mismatch);
}

#[test]
fn putty_may_shorten_its_seed_but_not_change_its_file() {
    assert_eq!(load(putty(&seed(), "none", "")), Ok(public_blob()));
    assert_eq!(load(putty(&seed()[..31], "none", "")), Ok(public_blob()));
    assert_eq!(load(putty(&[1; 33], "none", "")), field("length"));
    assert_eq!(load(putty(&seed(), "none", "").replace("Comment: c", "Comment: d")), field("MAC"));
}

#[test]
fn rsa_primes_may_be_unequal_but_must_fit_the_key() {
    let [p, q] = [521, 607].map(|bits| (BigUint::from(1u8) << bits) - 1u8);
    let (n, e): (BigUint, _) = (&p * &q, BigUint::from(65537u32));
    let d = e.modinv(&((&p - 1u8) * (&q - 1u8))).unwrap();
    let file = |d: &BigUint, p: &BigUint| {
        let numbers = [&BigUint::ZERO, &n, &e, d, p, &q, &e, &e, &e].map(BigUint::to_bytes_be);
        load(pem("RSA", &numbers.each_ref().map(|n| UintRef::new(n).unwrap()).to_der().unwrap()))
    };
    assert_eq!(file(&d, &p).unwrap(), plain::rsa_key(&n, &e).unwrap().as_blob());

    // The file's last three numbers were wrong, and are written as they should be.
    let numbers = [&BigUint::ZERO, &n, &e, &d, &p, &q, &e, &e, &e].map(BigUint::to_bytes_be);
    let der = numbers.each_ref().map(|n| UintRef::new(n).unwrap()).to_der().unwrap();
    let key = PrivateKey::from_file_contents(pem("RSA", &der).as_bytes(), None).unwrap();
    let last = [&d % (&p - 1u8), &d % (&q - 1u8), q.modinv(&p).unwrap()].map(|n| n.to_bytes_be());
    let last = last.map(|n| UintRef::new(&n).unwrap().to_der().unwrap()).concat();
    assert!(key.to_pkcs8_der().unwrap().as_bytes().ends_with(&last));

    let inconsistent = Err(Error::InvalidKey("its RSA numbers do not belong together"));
    for (d, p) in
        [(&d + 2u8, p.clone()), (d.clone(), &p + 2u8), (d.clone(), BigUint::ZERO), (&d << 9000, p)]
    {
        assert_eq!(file(&d, &p), inconsistent);
    }
}

#[test]
fn a_file_that_would_take_hours_is_refused_at_once() {
    let is_over_limit = |contents: String| matches!(load(contents), Err(Error::KeyFileLimit(_)));

    let options = [blob(&[b"salt"]), u32::MAX.to_be_bytes().into()].concat();
    assert!(is_over_limit(pem(
        "OPENSSH",
        &openssh([b"aes256-ctr", b"bcrypt", &options], &[0; 16])
    )));

    for (memory, passes) in [(2_000_000, 1), (8192, 1_000_000)] {
        let derivation = format!(
            "Key-Derivation: Argon2id\nArgon2-Memory: {memory}\nArgon2-Passes: {passes}\nArgon2-Parallelism: 1\n"
        );
        assert!(is_over_limit(putty(&seed(), "aes256-cbc", &derivation)));
    }

    let pbkdf2 = pbes2::Pbkdf2Params::hmac_sha256(99_000_000, b"salt").unwrap();
    assert!(is_over_limit(encrypted_pkcs8(pbkdf2.into(), 16)));
    assert!(is_over_limit(encrypted_pkcs8(scrypt(1 << 40, 8), 16)));

    assert!(is_over_limit(" ".repeat(MAX_KEY_FILE_LEN + 1)));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert_eq!(load(""), Err(Error::NotAPrivateKey));
    assert_eq!(load("Host *\n  User git\n"), Err(Error::NotAPrivateKey));
    let line = format!("ssh-ed25519 {}", Base64::encode_string(&public_blob()));
    assert_eq!(load(line), Err(Error::PublicKeyGiven));
    assert_eq!(load(pem("DSA", b"")), Err(Error::UnsupportedKeyType("DSA".into())));
    let unknown = pem("OPENSSH", &openssh([b"rot13", b"bcrypt", b""], &[]));
    assert_eq!(load(unknown), Err(Error::UnsupportedEncryption("rot13".into())));
}

#[test]
fn broken_encryption_is_not_blamed_on_the_passphrase() {
    assert_eq!(load(encrypted_pkcs8(scrypt(2, 1), 16)), Err(Error::WrongPassphrase));
    for (cost, block_size) in [(0, 8), (1, 8), (3, 8), (2, 0)] {
        assert_eq!(load(encrypted_pkcs8(scrypt(cost, block_size), 16)), field("scrypt cost"));
    }
    for len in [0, 15] {
        assert_eq!(load(encrypted_pkcs8(scrypt(2, 1), len)), field("length"));
    }
}

#[test]
fn well_padded_nonsense_is_blamed_on_the_passphrase() {
    let nonsense = [0x30, 3, 2, 1, 0];
    let mut buffer = [0; 16];
    buffer[..5].copy_from_slice(&nonsense);
    let ciphertext = aes_cbc(scrypt(2, 1)).encrypt_in_place(b"any", &mut buffer, 5).unwrap();
    assert_eq!(load(pkcs8_around(scrypt(2, 1), ciphertext)), Err(Error::WrongPassphrase));
    assert_eq!(load(pem("", &nonsense)), field("PKCS#8 structure"));
}

#[test]
fn every_type_of_key_reads_back_as_it_was_written() {
    for key in KEYS.iter() {
        let public = key.public_key();
        // Each length of padding.
        for comment in (0..8).map(|len| &"comments"[..len]) {
            assert_eq!(
                load(key.to_openssh(comment).unwrap().as_bytes()).unwrap(),
                public.as_blob()
            );
        }
        let der = key.to_pkcs8_der().unwrap();
        assert_eq!(load(pem("", der.as_bytes())).unwrap(), public.as_blob());
        assert_eq!(PrivateKey::from_pkcs8_der(der.as_bytes()).unwrap().public_key(), public);
        let der = public.to_public_key_der().unwrap();
        assert_eq!(PublicKey::from_public_key_der(der.as_bytes()).as_ref(), Ok(public));
    }
}

#[test]
fn an_encrypted_key_needs_its_passphrase_which_cannot_be_empty() {
    let (key, rng) = (&KEYS[0], &mut Prg::new(&[1; 32]));
    let file = key.to_encrypted_openssh("", b"any", rng).unwrap();
    assert_eq!(load(file.as_bytes()).unwrap(), key.public_key().as_blob());
    for (passphrase, error) in
        [(None, Error::PassphraseRequired), (Some(&b"other"[..]), Error::WrongPassphrase)]
    {
        assert!(error.wants_passphrase());
        assert_eq!(PrivateKey::from_file_contents(file.as_bytes(), passphrase).err(), Some(error));
    }
    assert_eq!(key.to_encrypted_openssh("", b"", rng).err(), Some(Error::EmptyPassphrase));
}

#[test]
fn a_public_key_in_der_passes_the_same_checks() {
    let read = |algorithm: &str, key: &[u8]| {
        let algorithm = hex::decode(algorithm).unwrap();
        let info = spki::SubjectPublicKeyInfoRef {
            algorithm: pkcs8::der::Decode::from_der(&algorithm).unwrap(),
            subject_public_key: pkcs8::der::asn1::BitStringRef::from_bytes(key).unwrap(),
        };
        PublicKey::try_from(info).map(|key| key.as_blob().to_vec())
    };
    let (ed25519, with_null, x25519) = ("300506032b6570", "300706032b65700500", "300506032b656e");
    let (point, small_order) = (point(&seed()), [0; 32]);
    assert_eq!(read(ed25519, &point), Ok(public_blob()));
    for (algorithm, key) in
        [(ed25519, &small_order[..]), (ed25519, &point[1..]), (with_null, &point)]
    {
        assert_eq!(read(algorithm, key), Err(spki::Error::KeyMalformed));
    }
    assert_eq!(
        read(x25519, &point),
        Err(spki::Error::OidUnknown { oid: "1.3.101.110".parse().unwrap() })
    );
}
