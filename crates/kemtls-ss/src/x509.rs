//! Verifying certificate chains: webpki builds the path, and the checks that it leaves out are here.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::RangeInclusive;
use core::time::Duration;

use der::Decode;
use rustls_pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use tacita_kernels::x509::Authority;
use webpki::{EndEntityCert, VerifiedPath};
use x509_cert::certificate::{CertificateInner, Raw};
use x509_cert::ext::pkix::KeyUsage;

use crate::{Clock, Credential, Error, KeyError, Peer, Refusal, Time, Verify};

/// Trusts the peers that some CAs have certified.
///
/// It checks signatures (ML-DSA, ECDSA, Ed25519 and RSA), dates, key usages, and each CA's flag, path length
/// and name constraints. It does not check for revocation.
///
/// ```
/// use kemtls_ss::{Authorities, ClientConfig, Error, KeyError, certificates_from_pem};
///
/// /// A client that takes any server which a CA of this file has certified for the name.
/// fn client(ca_file: &[u8], name: &str) -> Result<ClientConfig, Error> {
///     let roots = certificates_from_pem(ca_file)?;
///     Ok(ClientConfig::new().verifier(Authorities::for_server(&roots, name)?))
/// }
///
/// assert_eq!(client(b"", "hub.example").unwrap_err(), KeyError::NoCertificate.into());
/// ```
#[derive(Clone, Debug)]
pub struct Authorities {
    roots: Vec<(TrustAnchor<'static>, Limits)>,
    /// The server that a client wants. A server has none.
    server: Option<ServerName<'static>>,
}

/// What a certificate says of its own use.
#[derive(Clone, Debug)]
struct Limits {
    dates: RangeInclusive<Time>,
    may_issue: bool,
    may_encipher: bool,
    path_len: Option<u8>,
}

impl Authorities {
    /// For a server: trusts every client that one of these roots, in DER, has certified.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if one is not a CA's certificate.
    pub fn for_clients(roots: &[impl AsRef<[u8]>]) -> Result<Self, Error> {
        let roots = roots.iter().map(|der| read_root(der.as_ref()).ok_or(KeyError::NotAnAuthority));
        Ok(Self { roots: roots.collect::<Result<_, _>>()?, server: None })
    }

    /// For a client: trusts a server that one of the roots has certified for this DNS name or IP address.
    ///
    /// # Errors
    /// Those of [`for_clients`](Self::for_clients), or [`Error::Misuse`] if the name is neither.
    pub fn for_server(roots: &[impl AsRef<[u8]>], name: &str) -> Result<Self, Error> {
        let name = ServerName::try_from(String::from(name))
            .or(Err(Error::Misuse("the name is no DNS name or IP address")))?;
        Ok(Self { server: Some(name), ..Self::for_clients(roots)? })
    }

    /// The last second at which all of a path's CAs are valid. It makes the checks that webpki leaves out:
    /// the root's dates and path length, and the key usage of the CAs below it.
    fn end_of(&self, path: &VerifiedPath<'_>, now: Clock) -> Result<Time, webpki::Error> {
        let depth = path.intermediate_certificates().count();
        // A root that was renewed is here twice, and either certificate will do.
        let mut end = Err(webpki::Error::UnknownIssuer);
        for (_, root) in self.roots.iter().filter(|(anchor, _)| anchor == path.anchor()) {
            end = end.or_else(|_| root.check_as_root(depth, now));
        }
        let mut end = end?;
        for certificate in path.intermediate_certificates() {
            let limits = Limits::read(&certificate.der()).filter(|limits| limits.may_issue);
            end = end.min(*limits.ok_or(webpki::Error::EndEntityUsedAsCa)?.dates.end());
        }
        Ok(end)
    }
}

impl Verify for Authorities {
    fn verify(&self, credential: Credential<'_>, now: Clock) -> Result<Peer, Error> {
        let Credential::Chain(chain @ [leaf, intermediates @ ..]) = credential else {
            return Err(Refusal::NoCertificate.into());
        };
        let limits = Limits::read(leaf).ok_or(Refusal::DamagedCertificate)?;
        if !limits.may_encipher {
            return Err(Refusal::WrongKeyUsage.into());
        }
        // webpki always checks dates. With no clock, it gets the first moment at which the whole chain can
        // have been valid.
        let time = now.time().unwrap_or_else(|| {
            let starts = chain.iter().filter_map(|der| Some(*Limits::read(der)?.dates.start()));
            starts.max().unwrap_or(Time::MIN)
        });

        let leaf = CertificateDer::from(*leaf);
        let leaf = EndEntityCert::try_from(&leaf).map_err(refusal)?;
        let intermediates: Vec<_> = intermediates.iter().map(|&der| der.into()).collect();
        let anchors: Vec<_> = self.roots.iter().map(|(anchor, _)| anchor.clone()).collect();
        let usage = if self.server.is_some() {
            webpki::KeyUsage::server_auth()
        } else {
            webpki::KeyUsage::client_auth()
        };
        // When this refuses a path, webpki goes on to look for another.
        let check = |path: &VerifiedPath<'_>| self.end_of(path, now).map(drop);
        let path = leaf.verify_for_usage(
            webpki::ALL_VERIFICATION_ALGS,
            &anchors,
            &intermediates,
            unix_time(time),
            usage,
            None,
            Some(&check),
        );
        let end_of_cas = path.and_then(|path| self.end_of(&path, now)).map_err(refusal)?;
        if let Some(name) = &self.server {
            leaf.verify_is_valid_for_subject_name(name).map_err(refusal)?;
        }
        Ok(Peer {
            key: credential.key()?,
            chain: chain.iter().map(|der| der.to_vec()).collect(),
            expires: Some(end_of_cas.min(*limits.dates.end())),
        })
    }

    fn wants_chain(&self) -> bool {
        true
    }
}

impl Limits {
    fn read(der: &[u8]) -> Option<Self> {
        let certificate = CertificateInner::<Raw>::from_der(der).ok()?;
        let body = certificate.tbs_certificate();
        let usage = body.get_extension::<KeyUsage>().ok()?.map(|(_, usage)| usage);
        let (may_issue, path_len) = match Authority::of(body).ok()? {
            Authority::Ca { path_len } => (true, path_len),
            Authority::NotCa | Authority::NoCertSign => (false, None),
        };
        let [start, end] = [body.validity().not_before, body.validity().not_after]
            .map(|t| Time::MIN + t.to_unix_duration());
        Some(Self {
            dates: start..=end,
            may_issue,
            may_encipher: usage.is_none_or(|usage| usage.key_encipherment()),
            path_len,
        })
    }

    /// The root's last valid second, if it is valid now and allows `depth` CAs below it.
    fn check_as_root(&self, depth: usize, now: Clock) -> Result<Time, webpki::Error> {
        let (start, end) = (*self.dates.start(), *self.dates.end());
        match now {
            _ if self.path_len.is_some_and(|len| depth > len.into()) => {
                Err(webpki::Error::PathLenConstraintViolated)
            }
            Clock::At(now) if now < start => Err(webpki::Error::CertNotValidYet {
                time: unix_time(now),
                not_before: unix_time(start),
            }),
            Clock::At(now) if now > end => {
                Err(webpki::Error::CertExpired { time: unix_time(now), not_after: unix_time(end) })
            }
            _ => Ok(end),
        }
    }
}

/// `None` unless it is a certificate that may issue others.
fn read_root(der: &[u8]) -> Option<(TrustAnchor<'static>, Limits)> {
    let anchor = webpki::anchor_from_trusted_cert(&CertificateDer::from(der)).ok()?.to_owned();
    Some((anchor, Limits::read(der).filter(|limits| limits.may_issue)?))
}

fn unix_time(time: Time) -> UnixTime {
    UnixTime::since_unix_epoch(Duration::from_secs(time.unix_seconds()))
}

#[expect(clippy::needless_pass_by_value, reason = "it maps errors")]
fn refusal(error: webpki::Error) -> Refusal {
    use webpki::Error as E;
    match error {
        E::BadDer | E::BadDerTime | E::TrailingData(_) => Refusal::DamagedCertificate,
        E::CertExpired { .. } => Refusal::Expired,
        E::CertNotValidYet { .. } => Refusal::NotValidYet,
        E::CertNotValidForName(_) => Refusal::WrongName,
        E::UnknownIssuer | E::InvalidSignatureForPublicKey => Refusal::UnknownIssuer,
        E::EndEntityUsedAsCa | E::PathLenConstraintViolated | E::NameConstraintViolation => {
            Refusal::IssuerNotAllowed
        }
        _ => Refusal::UnsuitableCertificate,
    }
}
