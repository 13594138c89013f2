//! A holder asks for its own certificate to be revoked, with no signing key and no shared password.
//!
//! The paper's Section 7 leaves this open, since a proof of generation can be made only once. A key proof can be made
//! at any time, by whoever has the key. That includes a thief, whose request is as good a reason to revoke.

use kem_pop::rand_core::UnwrapErr;
use kem_pop::{Error, Kem, Parameters, Preset, Proof, key_proof};

/// With its own context, no proof for another purpose can revoke, and this one can do nothing else.
const CONTEXT: &[u8] = b"ca.example.com revocation";

fn main() -> Result<(), Error> {
    // At enrolment the device made its key, and the CA kept the public half beside the serial number.
    let rng = &mut UnwrapErr(getrandom::SysRng);
    let (key, _) =
        kem_pop::generate(Parameters::new(Kem::MlKem768, Preset::Default)?, b"sensor 17", rng);
    let certified = key.public_key().clone();

    // Later the device sends this message and its proof. Sending them again revokes nothing more, so no nonce is needed.
    let message = b"revoke 41D2C0A7: keyCompromise";
    let sent: Vec<u8> = key_proof::prove(&key, CONTEXT, message, rng)?.into();

    // The CA finds the key by the serial number, and checks the proof against that.
    let proof = Proof::from_bytes(Parameters::new(certified.kem(), Preset::KeyProof)?, &sent)?;
    let holder = key_proof::verify(&certified, CONTEXT, message, &proof)?;
    println!(
        "the holder of this {} key asks for its revocation, in {} bytes",
        holder.kem(),
        sent.len()
    );

    let other = key_proof::verify(&certified, CONTEXT, b"revoke 41D2C0A8: keyCompromise", &proof);
    assert!(other.is_err());
    println!("the same proof revokes no other certificate");
    Ok(())
}
