//! The sender: `MixKEM.Enc` and `MixKEM.Msg` (section 3.2.4).

use alloc::vec::Vec;

use tacita_core::{Prg, Secret, Transcript};

use crate::curve::Curve;
use crate::public_key::Material;
use crate::rand_core::CryptoRng;
use crate::shared_secret::{Binding, KeySecret};
use crate::store::{Record, Store};
use crate::{Ciphertext, Error, Padding, PublicKey, SharedSecret, backend, labels};

/// The sender's side of a ciphertext, waiting for a context.
#[derive(Debug)]
pub struct Encapsulation {
    ciphertext_digest: [u8; 32],
    secrets: Vec<KeySecret>,
}

/// Makes one ciphertext for all of `recipients`, which may be empty and may repeat.
///
/// # Security
/// The ciphertext shows what `padding` leaves of the recipients' types, and nothing of who they are.
///
/// # Errors
/// [`Error::TooManyRsaKeys`] or [`Error::Fault`].
pub fn encapsulate(
    recipients: &[PublicKey],
    padding: Padding,
    rng: &mut (impl CryptoRng + ?Sized),
) -> Result<(Encapsulation, Ciphertext), Error> {
    let prg = &mut Prg::from_rng(rng);
    let chunks = recipients.iter().map(|key| match &key.material {
        Material::Ed25519(_) | Material::Ecdsa(..) => 0,
        Material::Rsa(key) => key.chunk_count(),
    });
    let capacity = padding.rsa_capacity(chunks.sum())?;

    let is_used = |curve: Curve| recipients.iter().any(|key| key.key_type() == curve.key_type());
    let scalars: Vec<_> = (Curve::ALL.into_iter())
        .filter(|&curve| padding.carries_every_curve() || is_used(curve))
        .map(|curve| (curve, curve.random_scalar(prg)))
        .collect();
    // An RSA key's randomness follows from the key, so a key that is listed twice has one secret.
    let mut coins = Transcript::new(labels::PROTOCOL);
    coins.absorb(labels::SEED, &*Secret::new(prg.bytes::<32>()));

    let agreed = (scalars.iter())
        .map(|(curve, scalar)| Ok((*curve, agree(*curve, scalar, recipients)?)))
        .collect::<Result<Vec<_>, Error>>()?;
    let mut agreed: Vec<_> = (agreed.iter())
        .map(|(curve, values)| (curve.key_type(), values.chunks(curve.secret_len())))
        .collect();

    let mut secrets = Vec::with_capacity(recipients.len());
    let mut records = Vec::new();
    for key in recipients {
        secrets.push(if let Material::Rsa(rsa) = &key.material {
            let mut coins =
                coins.clone().absorb(labels::PUBLIC_KEY, &**key.id).prg(labels::RSA_COINS);
            let encapsulated = rsa.encapsulate(&mut coins)?;
            records.push(Record { name: &key.id, chunks: encapsulated.chunks });
            KeySecret::new(key, &encapsulated.plaintext)
        } else {
            let of_type = agreed.iter_mut().find(|(key_type, _)| *key_type == key.key_type());
            KeySecret::new(key, of_type.and_then(|(_, values)| values.next()).ok_or(Error::Fault)?)
        });
    }

    let points = (scalars.iter())
        .map(|(curve, scalar)| Ok((*curve, backend::multiply_base(*curve, scalar)?.to_vec())))
        .collect::<Result<_, Error>>()?;
    let store = (capacity > 0).then(|| Store::encode(&records, capacity, prg)).transpose()?;
    let ciphertext = Ciphertext::new(points, store);
    Ok((Encapsulation { ciphertext_digest: *ciphertext.digest(), secrets }, ciphertext))
}

/// The values that `scalar` agrees on with the recipients on `curve`, in their order and joined.
fn agree(curve: Curve, scalar: &[u8], recipients: &[PublicKey]) -> Result<Secret<Vec<u8>>, Error> {
    let materials = recipients.iter().map(|key| &key.material);
    match curve {
        Curve::Ed25519 => {
            let keys = materials.filter_map(|material| match material {
                Material::Ed25519(key) => Some(key),
                _ => None,
            });
            backend::multiply_ed25519(scalar, &keys.collect::<Vec<_>>())
        }
        Curve::Nist(curve) => {
            let points = materials.filter_map(|material| match material {
                Material::Ecdsa(own, point) if *own == curve => Some(point.as_slice()),
                _ => None,
            });
            backend::multiply_nist(curve, scalar, &points.collect::<Vec<_>>())
        }
    }
}

impl Encapsulation {
    /// Each recipient's secret under `context`, in the order of the recipients.
    ///
    /// The context should name your application, so that secrets serve no other.
    #[must_use]
    pub fn secrets(self, context: &[u8]) -> Vec<SharedSecret> {
        let binding = Binding::new(&self.ciphertext_digest, context);
        self.secrets.iter().map(|secret| binding.bind(secret)).collect()
    }
}
