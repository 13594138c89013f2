//! What the device does. The build script does the same on the host, from the same seeds.

use kem_pop::{KeyPair, Parameters, Preset, key_proof};
use kemtls_ss::{ClientConfig, Identity, Kem, PrivateKey};
use tacita_core::{Label, Prg, Transcript};

pub const SERVER_NAME: &str = "hub.example";
pub const REQUEST: &[u8] = b"21.5 degrees";
pub const RESPONSE: &[u8] = b"noted";

const LABEL: Label = Label::new("tacita/cortex-m4");

#[must_use]
pub fn client_key(kem: Kem) -> PrivateKey {
    PrivateKey::generate(kem, &mut Prg::new(&[1; 32]))
}

/// The client's configuration, and the randomness for its connection.
pub fn client(kem: Kem) -> (ClientConfig, Prg) {
    (ClientConfig::new().group(kem).identity(Identity::new(client_key(kem))), Prg::new(&[2; 32]))
}

/// Makes an ML-KEM-512 key and its proof, and returns a hash of both.
#[must_use]
pub fn prove() -> Option<[u8; 32]> {
    let parameters = Parameters::new(kem_pop::Kem::MlKem512, Preset::Default).ok()?;
    let (key, proof) = kem_pop::generate(parameters, b"sensor 17", &mut Prg::new(&[3; 32]));
    let (key, proof) = (key.public_key().as_bytes(), proof.as_bytes());
    Some(Transcript::new(LABEL).absorb(LABEL, key).absorb(LABEL, proof).digest(LABEL))
}

/// Proves an ML-KEM-512 key from a seed, and returns a hash of the proof.
#[must_use]
pub fn prove_key() -> Option<[u8; 32]> {
    let key = KeyPair::from_seed(kem_pop::Kem::MlKem512, &[4; 64]).ok()?;
    let proof = key_proof::prove(&key, b"renewal", b"sensor 17", &mut Prg::new(&[5; 32])).ok()?;
    Some(Transcript::new(LABEL).absorb(LABEL, proof.as_bytes()).digest(LABEL))
}
