//! A CA that certifies proven requests. Its key stays with the caller, so it can be anywhere.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::iter;
use core::ops::Range;

use der::oid::AssociatedOid;
use signature::{Keypair, Signer};
use tacita_core::pem;
use tacita_core::rand_core::CryptoRng;
use x509_cert::ext::pkix::NameConstraints;
use x509_cert::spki::{
    AlgorithmIdentifierOwned, DynSignatureAlgorithmIdentifier, EncodePublicKey,
    SignatureBitStringEncoding,
};

use super::authority::Ca;
use super::certificate::{Grant, Terms};
use super::revoked::{self, Revoked};
use super::{
    Certificate, Chain, Name, ProvenRequest, SignatureAlgorithm, Unsigned, Usage, constraints,
    profile,
};
use crate::Error;

/// A CA's certificate, and how it issues others.
///
/// [`issue`](Self::issue) signs with a key that has the traits of [`signature`]. For any other, such as one in
/// a hardware module, call [`prepare`](Self::prepare) and then [`Unsigned::finish`].
///
/// It keeps to RFC 5280 and to the CA's own limits. Check first that the sender has a right to the request's subject
/// and names.
#[derive(Clone, Debug)]
pub struct Issuer {
    own: Ca,
    /// Its parent first, as far as they are known.
    above: Vec<Ca>,
    usages: Vec<Usage>,
    crl_addresses: Vec<Name>,
    revoked: Revoked,
}

impl Issuer {
    /// Reads the first CA's certificate in a file, in DER or PEM, with any above it. To pick one by its key, use a
    /// [`Chain`].
    ///
    /// # Errors
    /// Those of [`Chain::from_file_contents`].
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        Ok(Chain::from_file_contents(contents)?.first_issuer())
    }

    /// Reads a CA's certificate.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::InvalidIssuer`] if no verifier would take it for a CA's.
    pub fn from_der(der: &[u8]) -> Result<Self, Error> {
        Ok(Self::new(Ca::from_der(der)?, Vec::new()))
    }

    pub(super) fn new(own: Ca, above: Vec<Ca>) -> Self {
        Self {
            own,
            above,
            usages: vec![Usage::Client],
            crl_addresses: Vec::new(),
            revoked: Revoked::default(),
        }
    }

    /// Sets what its certificates are for. With none, as at first, they are for clients only.
    #[must_use]
    pub fn usages(self, usages: &[Usage]) -> Self {
        let mut usages = if usages.is_empty() { vec![Usage::Client] } else { usages.to_vec() };
        usages.sort_unstable();
        usages.dedup();
        Self { usages, ..self }
    }

    /// Adds a URL of its revocation list to its certificates.
    ///
    /// # Errors
    /// [`Error::InvalidField`] if it is none.
    pub fn add_crl_address(mut self, url: &str) -> Result<Self, Error> {
        self.crl_addresses.push(Name::address(url)?);
        Ok(self)
    }

    /// The key that should have signed a revocation list in DER, if that bears the name of this CA or of one above it.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::InvalidList`] if it is not whole.
    pub fn signer_of_list(&self, der: &[u8]) -> Result<Option<&[u8]>, Error> {
        let list = revoked::read_list(der)?;
        Ok(self.path().find(|ca| *ca.body.subject() == list.issuer).map(|ca| &*ca.public_key))
    }

    /// Refuses each key that it certified under a serial number on this list, in DER. The list's signature is not
    /// checked here: [`signer_of_list`](Self::signer_of_list) gives the key for that.
    ///
    /// Keep a revoked number on the list for good, even once its certificate has expired: a request never does.
    ///
    /// # Errors
    /// [`Error::Malformed`], or [`Error::InvalidList`] if it is not whole, or is neither its own nor that of a CA above
    /// it. [`Error::InvalidIssuer`] if it revokes one of those CAs.
    pub fn add_revocation_list(mut self, der: &[u8]) -> Result<Self, Error> {
        let list = revoked::read_list(der)?;
        if self.path().any(|ca| *ca.body.issuer() == list.issuer && list.names(&ca.body)) {
            return Err(Error::InvalidIssuer("it has been revoked, or a CA above it has"));
        }
        if *self.own.body.subject() == list.issuer {
            self.revoked.add_list(&list);
        } else if self.path().all(|ca| *ca.body.issuer() != list.issuer) {
            return Err(Error::InvalidList("it is another CA's"));
        }
        Ok(self)
    }

    /// Refuses the key of each certificate in a file whose number is on one of its lists, whatever software issued it.
    ///
    /// # Errors
    /// [`Error::Malformed`].
    pub fn add_issued(mut self, file: &[u8]) -> Result<Self, Error> {
        self.revoked.add_keys(file, false).map(|()| self)
    }

    /// Refuses the key of each certificate in a file, and each public key. A list says nothing of the keys that
    /// other software certified.
    ///
    /// # Errors
    /// [`Error::Malformed`].
    pub fn add_revoked_keys(mut self, file: &[u8]) -> Result<Self, Error> {
        self.revoked.add_keys(file, true).map(|()| self)
    }

    /// The CA's key, as a `SubjectPublicKeyInfo`.
    #[must_use]
    pub fn public_key_der(&self) -> &[u8] {
        &self.own.public_key
    }

    /// When the CA's own certificate is valid, in Unix seconds.
    #[must_use]
    pub fn validity(&self) -> Range<u64> {
        self.own.validity()
    }

    /// When the first of its certificate and those above it ends. No verifier takes one of its certificates after that.
    #[must_use]
    pub fn end_of_chain(&self) -> u64 {
        self.path().fold(u64::MAX, |end, ca| end.min(ca.validity().end))
    }

    /// Whether it has name constraints, or a CA above it has.
    #[must_use]
    pub fn constrains_names(&self) -> bool {
        self.path()
            .filter_map(|ca| ca.body.extensions())
            .flatten()
            .any(|it| it.extn_id == NameConstraints::OID)
    }

    /// What a holder shows after its own certificate: this CA's and those above it, but no root. It is in PEM.
    #[must_use]
    pub fn intermediates_pem(&self) -> String {
        self.path()
            .filter(|ca| !ca.is_root())
            .map(|ca| pem::encode("CERTIFICATE", &ca.der))
            .collect()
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
        if key.as_bytes() != self.own.public_key {
            return Err(Error::WrongSigner);
        }
        let algorithm = signer.signature_algorithm_identifier().or(Err(Error::SignerFailed))?;
        let unsigned =
            self.prepare_with(request, validity, algorithm, revoked::serial(request.key(), rng))?;
        let signature = signer.try_sign(unsigned.message()).or(Err(Error::SignerFailed))?;
        let bits = signature.to_bitstring().or(Err(Error::SignerFailed))?;
        unsigned.finish(bits.as_bytes().ok_or(Error::SignerFailed)?)
    }

    /// Prepares a certificate with the request's key, subject and names, and a new serial number. It is never a
    /// CA's, and its one key usage is `keyEncipherment`. `validity` is in Unix seconds.
    ///
    /// # Errors
    /// Of the request: [`Error::Revoked`], [`Error::NotPermitted`], or [`Error::InvalidField`] if RFC 5280 forbids a
    /// name or the subject is the CA's own. Of the CA: [`Error::InvalidIssuer`], [`Error::InvalidList`] or
    /// [`Error::UnknownRevokedKey`]. Also [`Error::InvalidField`] if it ends before it starts or after the year 9999.
    pub fn prepare(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        algorithm: SignatureAlgorithm,
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Unsigned, Error> {
        self.prepare_with(
            request,
            validity,
            algorithm.identifier(),
            revoked::serial(request.key(), rng),
        )
    }

    fn prepare_with(
        &self,
        request: &ProvenRequest,
        validity: Range<u64>,
        algorithm: AlgorithmIdentifierOwned,
        serial: [u8; 20],
    ) -> Result<Unsigned, Error> {
        let (subject, issuer) = (&request.info.subject, self.own.body.subject());
        let names = profile::names(subject, request.names())?;
        let grant =
            Grant { subject, public_key: &request.info.public_key, names, usages: &self.usages };
        for (depth, ca) in self.path().enumerate() {
            ca.check(&grant, depth, validity.start)?;
        }
        // Verifiers would take such a certificate for one that the CA issued to itself.
        if constraints::are_alike(subject, issuer) {
            return Err(Error::InvalidField("the subject is the CA's own"));
        }
        self.revoked.check(request.key(), validity.start)?;
        let (issuer_key_id, crl_addresses) = (&self.own.key_id, &self.crl_addresses);
        Unsigned::new(
            &grant,
            Terms { issuer, issuer_key_id, serial, validity, algorithm, crl_addresses },
        )
    }

    fn path(&self) -> impl Iterator<Item = &Ca> {
        iter::once(&self.own).chain(&self.above)
    }
}
