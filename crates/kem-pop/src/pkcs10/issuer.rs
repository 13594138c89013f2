//! A CA that certifies proven requests. Its key stays with the caller, so it can be anywhere.

use alloc::vec::Vec;
use core::ops::Range;

use der::oid::AssociatedOid;
use der::{Decode, Encode};
use signature::{Keypair, Signer};
use tacita_core::rand_core::CryptoRng;
use tacita_kernels::x509::Authority;
use x509_cert::certificate::{Raw, TbsCertificateInner};
use x509_cert::ext::pkix::{NameConstraints, SubjectKeyIdentifier};
use x509_cert::name::Name;
use x509_cert::spki::{
    AlgorithmIdentifierOwned, DynSignatureAlgorithmIdentifier, EncodePublicKey,
    SignatureBitStringEncoding,
};
use x509_cert::time::Time;

use super::certificate::Terms;
use super::encoding::{Signed, blocks, malformed};
use super::{Certificate, ProvenRequest, SignatureAlgorithm, Unsigned};
use crate::Error;

/// A CA's certificate.
///
/// [`issue`](Self::issue) signs with a key that has the traits of [`signature`]. For any other, such as one in
/// a hardware module, call [`prepare`](Self::prepare) and then [`Unsigned::finish`].
///
/// It applies no policy. Check first that the sender has a right to the request's subject and names.
#[derive(Clone, Debug)]
pub struct Issuer {
    name: Name,
    public_key: Vec<u8>,
    key_id: Option<Vec<u8>>,
    validity: Range<u64>,
    constrains_names: bool,
}

/// The certificates in a file that may issue others, in their order.
#[derive(Clone, Debug)]
pub struct Chain {
    issuers: Vec<Issuer>,
}

impl Issuer {
    /// Reads the first CA's certificate in a file, in DER or PEM. To pick one by its key, use a [`Chain`].
    ///
    /// # Errors
    /// Those of [`Chain::from_file_contents`].
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        // A chain is never empty.
        Ok(Chain::from_file_contents(contents)?.issuers.swap_remove(0))
    }

    /// Reads a CA's certificate.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::InvalidIssuer`] if no verifier would take it for a CA's.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        let certificate = Signed::from_der(der).map_err(malformed)?;
        let body: &TbsCertificateInner<Raw> = &certificate.body.decode_as().map_err(malformed)?;
        match Authority::of(body).map_err(malformed)? {
            Authority::Ca { .. } => {}
            Authority::NotCa => return Err(Error::InvalidIssuer("it is not marked CA:TRUE")),
            Authority::NoCertSign => {
                return Err(Error::InvalidIssuer("its key usage lacks keyCertSign"));
            }
        }
        let key_id = body.get_extension::<SubjectKeyIdentifier>().map_err(malformed)?;
        let extensions = body.extensions().map_or(&[][..], Vec::as_slice);
        let seconds = |time: Time| time.to_unix_duration().as_secs();
        Ok(Self {
            name: body.subject().clone(),
            public_key: body.subject_public_key_info().to_der().map_err(malformed)?,
            key_id: key_id.map(|(_, id)| id.0.as_bytes().into()),
            constrains_names: extensions.iter().any(|it| it.extn_id == NameConstraints::OID),
            validity: seconds(body.validity().not_before)..seconds(body.validity().not_after),
        })
    }

    /// The CA's key, as a `SubjectPublicKeyInfo`.
    #[must_use]
    pub fn public_key_der(&self) -> &[u8] {
        &self.public_key
    }

    /// When the CA's own certificate is valid, in Unix seconds.
    #[must_use]
    pub fn validity(&self) -> Range<u64> {
        self.validity.clone()
    }

    /// Whether it has name constraints. They are not applied here, but verifiers will apply them.
    #[must_use]
    pub fn constrains_names(&self) -> bool {
        self.constrains_names
    }

    /// Signs the certificate that [`prepare`](Self::prepare) describes. The signer names its own algorithm.
    ///
    /// ```
    /// use kem_pop::pkcs10::{Issuer, Template};
    /// use kem_pop::{Kem, Parameters, Preset};
    ///
    /// # let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
    /// # let parameters = Parameters::new(Kem::MlKem512, Preset::Fast)?;
    /// # let (_, request) = Template::new("CN=sensor 17")?.generate(parameters, rng)?;
    /// # let ca_file = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/ca.pem"));
    /// # let (ca_secret, now) = ([1; 32], 1_800_000_000);
    /// // This needs the features `alloc` and `pkcs8` of `ed25519-dalek`.
    /// let signer = ed25519_dalek::SigningKey::from_bytes(&ca_secret);
    /// let issuer = Issuer::from_file_contents(ca_file)?;
    ///
    /// let proven = request.verify(Preset::CHEAP)?;
    /// assert_eq!(proven.subject(), "CN=sensor 17"); // The CA's policy goes here.
    /// let certificate = issuer.issue(&proven, now..now + 90 * 86_400, &signer, rng)?;
    /// assert!(certificate.to_pem().starts_with("-----BEGIN CERTIFICATE-----"));
    /// # Ok::<(), kem_pop::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`prepare`](Self::prepare), [`Error::SignerFailed`], or [`Error::WrongSigner`] if the signer's
    /// public key is not encoded as the one in the CA's certificate is.
    pub fn issue<S: SignatureBitStringEncoding>(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        signer: &(
             impl Signer<S> + Keypair<VerifyingKey: EncodePublicKey> + DynSignatureAlgorithmIdentifier
         ),
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Certificate, Error> {
        let key = signer.verifying_key().to_public_key_der().or(Err(Error::SignerFailed))?;
        if key.as_bytes() != self.public_key {
            return Err(Error::WrongSigner);
        }
        let algorithm = signer.signature_algorithm_identifier().or(Err(Error::SignerFailed))?;
        let unsigned = self.prepare_with(request, validity, algorithm, &serial(rng))?;
        let signature = signer.try_sign(unsigned.message()).or(Err(Error::SignerFailed))?;
        let bits = signature.to_bitstring().or(Err(Error::SignerFailed))?;
        unsigned.finish(bits.as_bytes().ok_or(Error::SignerFailed)?)
    }

    /// Prepares a certificate with the request's key, subject and names, and a random serial number. It is
    /// never a CA's, and its one key usage is `keyEncipherment`. `validity` is in Unix seconds.
    ///
    /// # Errors
    /// [`Error::InvalidIssuer`] if the CA is not valid when the certificate starts, or [`Error::InvalidField`]
    /// if it would have the CA's own subject, or end before it starts or after the year 9999.
    pub fn prepare(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        algorithm: SignatureAlgorithm,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Unsigned, Error> {
        self.prepare_with(request, validity, algorithm.identifier(), &serial(rng))
    }

    fn prepare_with(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        algorithm: AlgorithmIdentifierOwned,
        serial: &[u8],
    ) -> Result<Unsigned, Error> {
        if !self.validity.contains(&validity.start) {
            return Err(Error::InvalidIssuer("it has expired, or is not valid yet"));
        }
        // Verifiers would take such a certificate for one that the CA issued to itself.
        if request.info.subject == self.name {
            return Err(Error::InvalidField("the subject is the CA's own"));
        }
        let (issuer, issuer_key_id) = (&self.name, self.key_id.as_deref());
        Unsigned::new(request, Terms { issuer, issuer_key_id, serial, validity, algorithm })
    }
}

impl Chain {
    /// Reads a file of certificates, in DER or PEM, and passes over those that cannot issue.
    ///
    /// # Errors
    /// [`Error::Malformed`] if it holds no certificate. If none can issue, what [`Issuer::from_der`] says of
    /// the first.
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        let (mut issuers, mut first_error) = (Vec::new(), None);
        for der in &blocks(contents, &["CERTIFICATE"])? {
            match Issuer::from_der(der) {
                Ok(issuer) => issuers.push(issuer),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        if issuers.is_empty() {
            return Err(first_error.unwrap_or(Error::Malformed("it holds no certificate")));
        }
        Ok(Self { issuers })
    }

    /// The certificate of the CA whose key has this `SubjectPublicKeyInfo`.
    ///
    /// A CA that was renewed has several. This is the last that is valid at `now`, in Unix seconds, or else the
    /// last of all.
    #[must_use]
    pub fn issuer(&self, public_key_der: &[u8], now: u64) -> Option<&Issuer> {
        let own = self.issuers.iter().filter(|issuer| issuer.public_key == public_key_der);
        own.max_by_key(|issuer| issuer.validity.contains(&now))
    }
}

/// 128 random bits, after a byte that keeps the number positive and its length fixed.
fn serial(rng: &mut (impl CryptoRng + ?Sized)) -> [u8; 17] {
    let mut serial = [0x40; 17];
    rng.fill_bytes(&mut serial[1..]);
    serial
}
