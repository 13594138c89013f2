//! `mkem`: one ciphertext gives three SSH keys a secret each, and an outsider none of them.

use mkem::KeyType::{EcdsaP256, Ed25519, Rsa};
use mkem::rand_core::UnwrapErr;
use mkem::{Ciphertext, Error, Padding, PrivateKey};

const CONTEXT: &[u8] = b"example/mkem/v1";

fn main() -> Result<(), Error> {
    let rng = &mut UnwrapErr(getrandom::SysRng);
    let mut keys = Vec::new();
    for key_type in [Ed25519, EcdsaP256, Rsa, Ed25519] {
        keys.push(PrivateKey::generate(key_type, rng)?);
    }

    // The sender leaves out the last key.
    let recipients: Vec<_> = keys[..3].iter().map(|key| key.public_key().clone()).collect();
    let (encapsulation, ciphertext) = mkem::encapsulate(&recipients, Padding::ROUNDED, rng)?;
    let secrets = encapsulation.secrets(CONTEXT);
    let bytes = ciphertext.to_bytes();
    println!("the ciphertext has {} bytes", bytes.len());

    let ciphertext = Ciphertext::from_bytes(&bytes)?;
    for key in &keys {
        let secret = key.decapsulate(&ciphertext, CONTEXT, rng)?;
        let shared = secret.is_some_and(|secret| secrets.contains(&secret));
        println!("{} shares a secret with the sender: {shared}", key.public_key().fingerprint());
    }
    Ok(())
}
