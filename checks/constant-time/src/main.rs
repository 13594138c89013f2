//! Runs one case with its secrets marked, for Valgrind to follow. With no argument it lists the cases.
//!
//! All randomness is secret, so all that is made from it is too, until a library declassifies it or it is
//! [`sent`]. Each case ends with a [`planted_branch`] on its result. If Valgrind does not see that one, it
//! had lost the secrets on the way.

mod kemtls;
mod login;
mod pop;
mod set;

use std::hint::black_box;

use kem_pop::Preset;
use kemtls_ss::Suite;
use ovuf::Protocol;
use tacita_core::{Prg, ct};
use tacita_ssh_auth::KeyType;

type Case = fn(&mut Prg);

const CASES: &[(&str, Case)] = &[
    ("login-ed25519", |rng| login::run(KeyType::Ed25519, rng)),
    ("login-p256", |rng| login::run(KeyType::EcdsaP256, rng)),
    ("login-p384", |rng| login::run(KeyType::EcdsaP384, rng)),
    ("login-p521", |rng| login::run(KeyType::EcdsaP521, rng)),
    ("login-rsa", |rng| login::run(KeyType::Rsa, rng)),
    ("set-publish", set::publish),
    ("set-vole", |rng| set::query(Protocol::Vole, rng)),
    ("set-paper", |rng| set::query(Protocol::Paper, rng)),
    ("set-voprf", set::voprf),
    ("set-row", set::row),
    ("pop-ml-kem-512", |rng| pop::run(kem_pop::Kem::MlKem512, Preset::Default, rng)),
    ("pop-ml-kem-768", |rng| pop::run(kem_pop::Kem::MlKem768, Preset::Fast, rng)),
    ("pop-ml-kem-1024", |rng| pop::run(kem_pop::Kem::MlKem1024, Preset::Paper8, rng)),
    ("pop-frodokem-640", |rng| pop::run(kem_pop::Kem::Frodo640Aes, Preset::Default, rng)),
    ("pop-frodokem-976", |rng| pop::run(kem_pop::Kem::Frodo976Shake, Preset::Paper4, rng)),
    ("key-proof-512", |rng| pop::key_proof(kem_pop::Kem::MlKem512, rng)),
    ("key-proof-x-wing", |rng| pop::key_proof(kem_pop::Kem::XWing, rng)),
    ("kemtls-512", |rng| kemtls::run(kemtls_ss::Kem::MlKem512, Suite::Aes128Gcm, rng)),
    ("kemtls-1024", |rng| kemtls::run(kemtls_ss::Kem::MlKem1024, Suite::Aes256Gcm, rng)),
    ("kemtls-hybrid", |rng| {
        kemtls::run(kemtls_ss::Kem::MlKem768X25519, Suite::ChaCha20Poly1305, rng);
    }),
];

fn main() {
    let Some(wanted) = std::env::args().nth(1) else {
        return CASES.iter().for_each(|(name, _)| println!("{name}"));
    };
    let (_, case) = CASES.iter().find(|(name, _)| *name == wanted).expect("no such case");
    case(&mut Prg::new(&secret([1; 32])));
}

fn secret<T: AsMut<[u8]>>(mut bytes: T) -> T {
    ct::classify(bytes.as_mut());
    bytes
}

/// A message, as the other side gets it.
fn sent(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = bytes.as_ref().to_vec();
    ct::declassify(bytes.as_mut_slice());
    bytes
}

/// Parsing a key is not constant-time. `suppressions` lets this function off, and what it returns stays secret.
#[inline(never)]
fn while_parsing<T>(parse: impl FnOnce() -> T) -> T {
    black_box(parse())
}

#[inline(never)]
fn planted_branch(secret: &[u8]) {
    if secret.iter().fold(0, |sum, byte| sum ^ byte) & 1 == 1 {
        black_box(secret);
    }
}
