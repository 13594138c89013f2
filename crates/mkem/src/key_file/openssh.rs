//! OpenSSH's own format, as in its `PROTOCOL.key`.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;

use ssh_cipher::{Cipher, Tag};
use tacita_core::codec::{Reader, Writer};
use tacita_core::{Prg, Secret, pem};

use super::invalid;
use crate::curve::Curve;
use crate::error::printable;
use crate::private_key::Material;
use crate::public_key::{read_integer, signed, strings};
use crate::{Error, KeyType, PrivateKey, PublicKey, integer, rsa};

const MAGIC: &[u8; 15] = b"openssh-key-v1\0";

/// About a minute's work. `ssh-keygen` uses 16 or 24, and the cautious ask it for 100.
const MAX_BCRYPT_ROUNDS: u32 = 10_000;

/// What `ssh-keygen` uses from OpenSSH 9.4.
const WRITTEN_BCRYPT_ROUNDS: u32 = 24;

/// What comes before the encrypted part.
pub(super) struct Header<'a> {
    cipher: &'a [u8],
    kdf: &'a [u8],
    kdf_options: &'a [u8],
    pub(super) public: PublicKey,
}

pub(super) fn read_header<'a>(r: &mut Reader<'a>) -> Result<Header<'a>, Error> {
    if r.array()? != MAGIC {
        return Err(invalid("header"));
    }
    let (cipher, kdf, kdf_options) = (r.string()?, r.string()?, r.string()?);
    if r.u32()? != 1 {
        return Err(invalid("number of keys"));
    }
    Ok(Header { cipher, kdf, kdf_options, public: PublicKey::from_blob(r.string()?)? })
}

pub(super) fn read(contents: &[u8], passphrase: Option<&[u8]>) -> Result<PrivateKey, Error> {
    Reader::exact(contents, |r| {
        // The public half is read first, so that nobody is asked to unlock a key that cannot be used.
        let Header { cipher, kdf, kdf_options, public } = read_header(r)?;
        let mut private = Secret::new(r.string()?.to_vec());

        let cipher = (str::from_utf8(cipher).ok().and_then(|name| Cipher::new(name).ok()))
            .ok_or_else(|| Error::UnsupportedEncryption(printable(cipher)))?;
        let tag = cipher.has_tag().then(|| r.array().map(|&tag| Tag::from(tag))).transpose()?;
        if let Some((key_len, iv_len)) = cipher.key_and_iv_size() {
            if !private.len().is_multiple_of(cipher.block_size()) {
                return Err(invalid("length"));
            }
            // OpenSSH derives two ChaCha20 keys and no IV. The second key is only for packet lengths.
            let is_chacha = cipher == Cipher::ChaCha20Poly1305;
            let len = if is_chacha { 2 * key_len } else { key_len + iv_len };
            let material = derive(kdf, kdf_options, passphrase, len)?;
            let (key, iv) = material.split_at(key_len);
            let iv = if is_chacha { &[0; 8] } else { iv };
            cipher.decrypt(key, iv, &mut private, tag).or(Err(Error::WrongPassphrase))?;
        }

        Reader::exact(&private, |r| {
            if r.u32()? != r.u32()? {
                return Err(if cipher.is_some() {
                    Error::WrongPassphrase
                } else {
                    invalid("checksum")
                });
            }
            let key = read_key(r)?.matching(&public)?;
            let _comment = r.string()?;
            // Any length will do: PuTTYgen adds a whole block where OpenSSH adds none.
            if !r
                .rest()
                .iter()
                .zip(1..)
                .all(|(&byte, count): (_, usize)| usize::from(byte) == count)
            {
                return Err(invalid("padding"));
            }
            Ok(key)
        })
    })
}

/// `encryption` is the passphrase, and the source of the salt.
pub(super) fn write(
    key: &PrivateKey,
    comment: &str,
    encryption: Option<(&[u8], &mut Prg)>,
) -> Result<Secret<String>, Error> {
    let (mut cipher, mut kdf, mut kdf_options) = (Cipher::None, &b"none"[..], Vec::new());
    // The private part starts with this twice, which is how a reader tells a wrong passphrase.
    let (mut check, mut material) = ([0; 4], None);
    if let Some((passphrase, prg)) = encryption {
        if passphrase.is_empty() {
            return Err(Error::EmptyPassphrase);
        }
        (cipher, kdf, check) = (Cipher::Aes256Ctr, b"bcrypt", prg.bytes());
        kdf_options = Writer::default()
            .string(&prg.bytes::<16>())
            .bytes(&WRITTEN_BCRYPT_ROUNDS.to_be_bytes())
            .finish();
        material = Some(derive(kdf, &kdf_options, Some(passphrase), 32 + 16)?);
    }

    // Each buffer is sized once, so that it leaves no copy behind.
    let fields = write_key(key)?;
    let len = 2 * check.len() + fields.len() + 4 + comment.len();
    let padding: Vec<u8> = (1..).take(cipher.padding_len(len)).collect();
    let mut private = Writer::with_capacity(len + padding.len());
    private.bytes(&check).bytes(&check).bytes(&fields).string(comment.as_bytes()).bytes(&padding);
    let mut private = Secret::new(private.finish());
    if let Some((key, iv)) = material.as_ref().map(|material| material.split_at(32)) {
        cipher.encrypt(key, iv, &mut private).or(Err(Error::Fault))?;
    }

    let contents = Secret::new(
        [
            MAGIC,
            &strings(&[cipher.as_str().as_bytes(), kdf, &kdf_options])[..],
            &1u32.to_be_bytes(),
            &strings(&[key.public_key().as_blob(), &private]),
        ]
        .concat(),
    );
    Ok(Secret::new(pem::encode("OPENSSH PRIVATE KEY", &contents)))
}

fn derive(
    kdf: &[u8],
    options: &[u8],
    passphrase: Option<&[u8]>,
    len: usize,
) -> Result<Secret<Vec<u8>>, Error> {
    if kdf != b"bcrypt" {
        return Err(Error::UnsupportedEncryption(printable(kdf)));
    }
    let (salt, rounds) = Reader::exact(options, |r| Ok::<_, Error>((r.string()?, r.u32()?)))?;
    if rounds > MAX_BCRYPT_ROUNDS {
        return Err(Error::KeyFileLimit("10,000 bcrypt rounds"));
    }
    let passphrase = passphrase.ok_or(Error::PassphraseRequired)?;
    if passphrase.is_empty() {
        return Err(Error::WrongPassphrase);
    }
    let mut material = Secret::new(vec![0; len]);
    bcrypt_pbkdf::bcrypt_pbkdf(passphrase, salt, rounds, &mut material)
        .or(Err(invalid("salt or round count")))?;
    Ok(material)
}

pub(super) fn read_key(r: &mut Reader<'_>) -> Result<PrivateKey, Error> {
    match Curve::of(KeyType::from_name(r.string()?)?) {
        Some(Curve::Ed25519) => {
            let _point = r.string()?;
            PrivateKey::ed25519(r.string()?.first_chunk().ok_or(invalid("length"))?)
        }
        Some(Curve::Nist(curve)) => {
            let (_curve_name, _point) = (r.string()?, r.string()?);
            PrivateKey::ecdsa(curve, read_integer(r)?)
        }
        None => {
            let public = rsa::PublicKey::new(read_integer(r)?, read_integer(r)?)?;
            let (d, _coefficient) = (read_integer(r)?, r.string()?);
            let primes = [read_integer(r)?, read_integer(r)?];
            rsa::PrivateKey::new(public, d, &primes).map(PrivateKey::rsa)
        }
    }
}

/// The inverse of [`read_key`]. A key on a curve starts as its public half does.
fn write_key(key: &PrivateKey) -> Result<Secret<Vec<u8>>, Error> {
    let blob = key.public_key().as_blob();
    let private = match &key.material {
        Material::Ed25519 { seed, .. } => {
            let point: &[u8; 32] = blob.last_chunk().ok_or(Error::Fault)?;
            strings(&[&Secret::new([seed.as_slice(), point].concat())])
        }
        Material::Ecdsa(_, scalar) => strings(&[&signed(integer::trim(scalar))]),
        Material::Rsa(rsa) => {
            let rsa::PrivateNumbers { d, p, q, q_inverse, .. } = rsa.numbers()?;
            let [n, e, d, q_inverse, p, q] =
                [&*rsa.public.modulus, &rsa.public.exponent, &d, &q_inverse, &p, &q]
                    .map(|number| signed(number));
            return Ok(strings(&[KeyType::Rsa.name().as_bytes(), &n, &e, &d, &q_inverse, &p, &q]));
        }
    };
    Ok(Secret::new([blob, &private].concat()))
}
