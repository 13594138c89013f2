//! The sender: `MixKEM.Enc` and `MixKEM.Msg` (section 3.2.4).

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use tacita_core::{Prg, Secret, Transcript};

use crate::curve::Curve;
use crate::public_key::Material;
use crate::rand_core::CryptoRng;
use crate::shared_secret::{Binding, KeySecret};
use crate::store::{Record, Store};
use crate::{Ciphertext, Error, Padding, PublicKey, SharedSecret, backend, labels, rsa};

/// The sender's side of a ciphertext, waiting for a context.
#[derive(Debug)]
pub struct Encapsulation {
    ciphertext_digest: [u8; 32],
    secrets: Vec<KeySecret>,
}

/// An [`Encapsulation`] whose ciphertext is ready, and whose secrets are not.
#[derive(Debug)]
pub struct Unfinished<'a> {
    recipients: &'a [PublicKey],
    scalars: Vec<(Curve, Secret<Vec<u8>>)>,
    secrets: Vec<Option<KeySecret>>,
    ciphertext_digest: [u8; 32],
}

/// Makes one ciphertext for all of `recipients`, which may be empty and may repeat. It is the paper's
/// `MixKEM.Enc`.
///
/// # Security
/// The ciphertext shows what `padding` leaves of the recipients' types, and nothing of who they are.
///
/// # Errors
/// [`Error::TooManyRsaKeys`] or [`Error::Fault`].
///
/// # Examples
/// ```
/// use mkem::{KeyType, Padding, PrivateKey};
///
/// let mut rng = mkem::rand_core::UnwrapErr(getrandom::SysRng);
/// let key = PrivateKey::generate(KeyType::EcdsaP256, &mut rng)?.public_key().clone();
/// let (encapsulation, to_one) = mkem::encapsulate(&[key], Padding::ROUNDED, &mut rng)?;
/// assert_eq!(encapsulation.secrets(b"example").len(), 1);
///
/// // With this padding, the length does not show that there was a recipient at all.
/// let (_, to_none) = mkem::encapsulate(&[], Padding::ROUNDED, &mut rng)?;
/// assert_eq!(to_one.to_bytes().len(), to_none.to_bytes().len());
/// # Ok::<(), mkem::Error>(())
/// ```
pub fn encapsulate(
    recipients: &[PublicKey],
    padding: Padding,
    rng: &mut (impl CryptoRng + ?Sized),
) -> Result<(Encapsulation, Ciphertext), Error> {
    let (unfinished, ciphertext) = begin_encapsulation(recipients, padding, rng)?;
    Ok((unfinished.finish()?, ciphertext))
}

/// [`encapsulate`] in two steps, for a sender that would rather not keep its ciphertext waiting.
///
/// The ciphertext needs no work for each recipient on a curve, so that is left for [`Unfinished::finish`].
///
/// # Errors
/// Those of [`encapsulate`].
pub fn begin_encapsulation<'a>(
    recipients: &'a [PublicKey],
    padding: Padding,
    rng: &mut (impl CryptoRng + ?Sized),
) -> Result<(Unfinished<'a>, Ciphertext), Error> {
    begin_from(recipients, padding, &mut Prg::from_rng(rng))
}

fn begin_from<'a>(
    recipients: &'a [PublicKey],
    padding: Padding,
    prg: &mut Prg,
) -> Result<(Unfinished<'a>, Ciphertext), Error> {
    let chunks = recipients.iter().map(|key| match &key.material {
        Material::Ed25519(_) | Material::Ecdsa(..) => 0,
        Material::Rsa(key) => key.chunk_count(),
    });
    let capacity = padding.rsa_capacity(chunks.sum())?;

    // `EdDSA.Enc` and `ECDSA.Enc`: each curve has one scalar r, and the ciphertext holds r·G.
    let mut secrets = vec![None; recipients.len()];
    let (mut scalars, mut points) = (Vec::new(), Vec::new());
    for curve in Curve::ALL {
        if padding.carries_every_curve()
            || recipients.iter().any(|key| key.key_type() == curve.key_type())
        {
            let scalar = curve.random_scalar(prg);
            points.push((curve, backend::multiply_base(curve, &scalar)?.to_vec()));
            scalars.push((curve, scalar));
        }
    }

    let records = encrypt(recipients, &Secret::new(prg.bytes()), &mut secrets)?;
    let store = (capacity > 0).then(|| Store::encode(&records, capacity, prg)).transpose()?;
    let ciphertext = Ciphertext::new(points, store);
    Ok((
        Unfinished { recipients, scalars, secrets, ciphertext_digest: *ciphertext.digest() },
        ciphertext,
    ))
}

impl Unfinished<'_> {
    /// Works out the secrets of the recipients on curves.
    ///
    /// # Errors
    /// [`Error::Fault`].
    pub fn finish(mut self) -> Result<Encapsulation, Error> {
        for (curve, scalar) in &self.scalars {
            agree(*curve, scalar, self.recipients, &mut self.secrets)?;
        }
        // The secrets are cloned, since moving them out would leave the list unwiped.
        let mut secrets = Vec::with_capacity(self.secrets.len());
        for secret in &self.secrets {
            secrets.push(secret.clone().ok_or(Error::Fault)?);
        }
        Ok(Encapsulation { ciphertext_digest: self.ciphertext_digest, secrets })
    }
}

/// `EdDSA.Msg` and `ECDSA.Msg`: fills in the secret of each recipient on `curve`, from r times its key.
fn agree(
    curve: Curve,
    scalar: &[u8],
    recipients: &[PublicKey],
    secrets: &mut [Option<KeySecret>],
) -> Result<(), Error> {
    let materials = recipients.iter().map(|key| &key.material);
    let values = match curve {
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
    }?;
    let on_curve =
        recipients.iter().zip(secrets).filter(|(key, _)| key.key_type() == curve.key_type());
    for ((key, secret), value) in on_curve.zip(values.chunks(curve.secret_len())) {
        *secret = Some(KeySecret::new(key, value));
    }
    Ok(())
}

/// `RSA.Enc`, up to its interpolation, and `RSA.Msg`: fills in the secret of each RSA recipient, and returns
/// their chunks in the order of the recipients.
fn encrypt<'a>(
    recipients: &'a [PublicKey],
    seed: &[u8; 32],
    secrets: &mut [Option<KeySecret>],
) -> Result<Vec<Record<'a>>, Error> {
    // A key's randomness follows from the key, so a key that is listed twice has one secret.
    let mut coins = Transcript::new(labels::PROTOCOL);
    coins.absorb(labels::SEED, seed);
    let coins = |key: &PublicKey| {
        coins.clone().absorb(labels::PUBLIC_KEY, &**key.id).prg(labels::RSA_COINS)
    };

    let mut records: Vec<_> = recipients.iter().map(|_| None).collect();
    let mut by_shape = BTreeMap::<_, Vec<_>>::new();
    for ((key, secret), record) in recipients.iter().zip(secrets).zip(&mut records) {
        if let Material::Rsa(rsa) = &key.material {
            by_shape.entry(rsa.shape()).or_default().push((key, rsa, secret, record));
        }
    }
    for batch in by_shape.values_mut().flat_map(|keys| keys.chunks_mut(backend::RSA_BATCH)) {
        let (keys, draws): (Vec<_>, Vec<_>) =
            batch.iter().map(|(key, rsa, ..)| (*rsa, rsa.draw(&mut coins(key)))).unzip();
        for ((key, _, secret, record), result) in
            batch.iter_mut().zip(rsa::encapsulate(&keys, &draws)?)
        {
            **secret = Some(KeySecret::new(key, &result.plaintext));
            **record = Some(Record { name: &key.id, chunks: result.chunks });
        }
    }
    Ok(records.into_iter().flatten().collect())
}

impl Encapsulation {
    /// Each recipient's secret under `context`, in the order of the recipients. It is the paper's `MixKEM.Msg`.
    ///
    /// The context should name your application, so that secrets serve no other.
    #[must_use]
    pub fn secrets(self, context: &[u8]) -> Vec<SharedSecret> {
        let binding = Binding::new(&self.ciphertext_digest, context);
        self.secrets.iter().map(|secret| binding.bind(secret)).collect()
    }
}
