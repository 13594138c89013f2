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

use crate::{Credential, Error, Peer, Time, Verify};

/// Trusts the peers that some CAs have certified.
///
/// It checks signatures (ML-DSA, ECDSA, Ed25519 and RSA), dates, key usages, and each CA's flag, path length
/// and name constraints. It does not check for revocation.
#[derive(Clone, Debug)]
pub struct Authorities {
    roots: Vec<(TrustAnchor<'static>, Limits)>,
    /// The server that a client wants. A server has none.
    server: Option<ServerName<'static>>,
}

/// What a certificate says of its own use.
#[derive(Clone, Debug)]
struct Limits {
    dates: RangeInclusive<u64>,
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
        let root = |der: &[u8]| {
            let anchor =
                webpki::anchor_from_trusted_cert(&CertificateDer::from(der)).ok()?.to_owned();
            Some((anchor, Limits::read(der).filter(|limits| limits.may_issue)?))
        };
        let roots = roots.iter().map(|der| root(der.as_ref())).collect::<Option<_>>();
        Ok(Self {
            roots: roots.ok_or(Error::InvalidKey("it is not a CA's certificate"))?,
            server: None,
        })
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

    /// The last second at which all of a path is valid, unless one of its CAs was not allowed to issue.
    fn end_of(&self, path: &VerifiedPath<'_>, now: Time) -> Option<u64> {
        let depth = path.intermediate_certificates().count();
        let fits = |limits: &Limits| {
            limits.path_len.is_none_or(|len| depth <= len.into())
                && !matches!(now, Time::Unix(now) if !limits.dates.contains(&now))
        };
        let (_, root) =
            self.roots.iter().find(|(anchor, limits)| anchor == path.anchor() && fits(limits))?;
        path.intermediate_certificates().try_fold(*root.dates.end(), |end, certificate| {
            Some(end.min(
                *Limits::read(&certificate.der()).filter(|limits| limits.may_issue)?.dates.end(),
            ))
        })
    }
}

impl Verify for Authorities {
    fn verify(&self, credential: Credential<'_>, now: Time) -> Result<Peer, Error> {
        let Credential::Chain(chain @ [leaf, rest @ ..]) = credential else {
            return Err(Error::Refused("it shows no certificate"));
        };
        let limits = Limits::read(leaf).ok_or(Error::Refused("its certificate is damaged"))?;
        if !limits.may_encipher {
            return Err(Error::Refused("its certificate's key usage lacks keyEncipherment"));
        }
        let seconds = match now {
            Time::Unix(seconds) => seconds,
            // The first moment at which the whole chain can have been valid.
            Time::SkipDateChecks => chain
                .iter()
                .filter_map(|der| Some(*Limits::read(der)?.dates.start()))
                .max()
                .unwrap_or(0),
        };

        let (leaf, rest): (_, Vec<_>) =
            (CertificateDer::from(*leaf), rest.iter().map(|&der| der.into()).collect());
        let leaf = EndEntityCert::try_from(&leaf).map_err(refusal)?;
        let anchors: Vec<_> = self.roots.iter().map(|(anchor, _)| anchor.clone()).collect();
        let usage = if self.server.is_some() {
            webpki::KeyUsage::server_auth()
        } else {
            webpki::KeyUsage::client_auth()
        };
        let check = |path: &VerifiedPath<'_>| {
            self.end_of(path, now).map(drop).ok_or(webpki::Error::EndEntityUsedAsCa)
        };
        let time = UnixTime::since_unix_epoch(Duration::from_secs(seconds));
        let path = leaf.verify_for_usage(
            webpki::ALL_VERIFICATION_ALGS,
            &anchors,
            &rest,
            time,
            usage,
            None,
            Some(&check),
        );
        let expires =
            self.end_of(&path.map_err(refusal)?, now).map(|end| end.min(*limits.dates.end()));
        self.server
            .iter()
            .try_for_each(|name| leaf.verify_is_valid_for_subject_name(name))
            .map_err(refusal)?;
        Ok(Peer {
            key: credential.key()?,
            chain: chain.iter().map(|der| der.to_vec()).collect(),
            expires,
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
            .map(|t| t.to_unix_duration().as_secs());
        Some(Self {
            dates: start..=end,
            may_issue,
            may_encipher: usage.is_none_or(|usage| usage.key_encipherment()),
            path_len,
        })
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it maps errors")]
fn refusal(error: webpki::Error) -> Error {
    use webpki::Error as E;
    Error::Refused(match error {
        E::CertExpired { .. } => "a certificate has expired",
        E::CertNotValidYet { .. } => "a certificate is not valid yet",
        E::CertNotValidForName(_) => {
            "its certificate does not have this among its alternative names"
        }
        E::UnknownIssuer | E::InvalidSignatureForPublicKey => {
            "its certificate is not from a trusted CA"
        }
        E::EndEntityUsedAsCa | E::PathLenConstraintViolated | E::NameConstraintViolation => {
            "a CA in its chain has expired, or was not allowed to issue it"
        }
        _ => "its certificate is not valid for this use",
    })
}
