//! Verifying certificate chains: webpki builds the path, and the checks that it leaves out are here.

mod names;
mod revocation;
mod signatures;
mod trusted;

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::Cell;
use core::mem::discriminant;
use core::ops::RangeInclusive;
use core::time::Duration;

use der::oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};
use der::{Decode, Encode};
use rustls_pki_types::{CertificateDer, ServerName, UnixTime};
use tacita_kernels::x509::{self, Authority};
use webpki::{EndEntityCert, VerifiedPath};
use x509_cert::certificate::{CertificateInner, Raw, TbsCertificateInner};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{KeyUsage, NameConstraints, SubjectAltName};

pub use self::names::NamePattern;
use self::names::Rules;
pub use self::revocation::RevocationList;
use self::trusted::Trusted;
use crate::{Clock, Credential, Error, Identity, Peer, Refusal, Time, Verify};

type Body = TbsCertificateInner<Raw>;

/// So many webpki follows.
const MAX_INTERMEDIATES: usize = 6;

/// Trusts the peers that some CAs have certified.
///
/// It checks signatures (ML-DSA, and with the feature `x509` also ECDSA, Ed25519 and RSA), dates,
/// key usages, critical extensions, each CA's flag and
/// path length, and its constraints on DNS names and IP addresses. A root is held to its own limits too. It checks for
/// revocation once it has [lists](Self::revoking).
///
/// ```
/// use kemtls_ss::{Authorities, ClientConfig, Error, KeyError, RevocationList, certificates_from_pem};
///
/// /// A client that takes any server which a CA of this file has certified for the name, and has not revoked.
/// fn client(ca_file: &[u8], name: &str) -> Result<ClientConfig, Error> {
///     let (roots, lists) = (certificates_from_pem(ca_file)?, RevocationList::all_from_pem(ca_file)?);
///     Ok(ClientConfig::new().verifier(Authorities::for_server(&roots, name)?.revoking(lists)))
/// }
///
/// assert_eq!(client(b"", "hub.example").unwrap_err(), KeyError::NoCertificate.into());
/// ```
#[derive(Clone, Debug)]
pub struct Authorities {
    trusted: Trusted,
    lists: Vec<Arc<RevocationList>>,
    names: Rules,
    /// The server that a client wants. A server has none.
    server: Option<ServerName<'static>>,
}

impl Authorities {
    /// For a server: trusts every client that one of these CAs, in DER, has certified. A CA that another of them has
    /// certified is trusted only as far as that one allows.
    ///
    /// # Errors
    /// [`Error::InvalidKey`] if one is not a CA's certificate, or there are over 4096.
    pub fn for_clients(roots: &[impl AsRef<[u8]>]) -> Result<Self, Error> {
        let trusted = Trusted::new(&roots.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        Ok(Self { trusted, lists: Vec::new(), names: Rules::default(), server: None })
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

    /// Refuses what these lists revoke, beside any that it has already.
    ///
    /// With any list, the CA that issued a peer's certificate must have one, and CAs above it are checked if they have.
    /// A list that has expired, or that its CA did not sign, refuses all that CA's peers. A peer's trust then
    /// [ends](Peer::expires) no later than its lists do.
    #[must_use]
    pub fn revoking(mut self, lists: impl IntoIterator<Item = RevocationList>) -> Self {
        self.lists.extend(lists.into_iter().map(Arc::new));
        self
    }

    /// Once any name is allowed, a peer must have one that is.
    ///
    /// A CA's name constraints do not bind a subject. So if any CA in the peer's chain or among the trusted ones has
    /// constraints, only alternative names count here.
    #[must_use]
    pub fn allowing(mut self, names: impl IntoIterator<Item = NamePattern>) -> Self {
        self.names.allowed.extend(names);
        self
    }

    /// Refuses a peer that has any of these names, whatever others it has.
    #[must_use]
    pub fn denying(mut self, names: impl IntoIterator<Item = NamePattern>) -> Self {
        self.names.denied.extend(names);
        self
    }

    /// Why all the peers of a trusted CA are refused, if one has lists but none that is its own and current.
    #[must_use]
    pub fn unusable_list(&self, now: Time) -> Option<Refusal> {
        let faults = self.cas().filter_map(|ca| revocation::fault(&self.lists, &ca, now));
        { faults }.find(|fault| *fault != Refusal::NoList)
    }

    /// Why these lists should not replace those of `earlier`: a CA's list has gone missing, or has become unusable.
    /// A CA that is no longer trusted, or is revoked, needs none. Losing every list counts, since it would admit all
    /// that they revoke.
    #[must_use]
    pub fn lost_list(&self, earlier: &Self, now: Time) -> Option<Refusal> {
        let lost = |ca: Body| {
            let [before, after] = [earlier, self].map(|it| revocation::fault(&it.lists, &ca, now));
            let is_worse = before != after && before.is_none_or(|fault| fault == Refusal::NoList);
            after.filter(|_| is_worse && !self.is_cut_off(ca))
        };
        // Only the peers may have an intermediate's certificate. Its list's date can be judged without.
        let has_lapsed = revocation::has_lapsed(&earlier.lists, &self.lists, now);
        self.cas().find_map(lost).or(has_lapsed.then_some(Refusal::ExpiredList))
    }

    /// Whether a list names this CA, or one of the trusted CAs above it.
    fn is_cut_off(&self, ca: Body) -> bool {
        let issuer = |ca: &Body| self.cas().find(|above| above.subject() == ca.issuer());
        let mut line = core::iter::successors(Some(ca), issuer).take(MAX_INTERMEDIATES + 1);
        line.any(|ca| revocation::names_root(&self.lists, &ca))
    }

    fn cas(&self) -> impl Iterator<Item = Body> {
        let intermediates = self.trusted.intermediates.iter().filter_map(|der| read(der));
        intermediates.chain(self.trusted.roots.iter().map(|(_, root)| root.clone()))
    }

    fn has_constraints(&self, chain: &[&[u8]]) -> bool {
        let is_constrained = |ca: &Body| !matches!(ca.get_extension::<NameConstraints>(), Ok(None));
        chain.iter().filter_map(|der| read(der)).chain(self.cas()).any(|ca| is_constrained(&ca))
    }

    /// The last second at which a path holds, by the checks that webpki leaves out.
    fn end_of(&self, leaf: &Body, path: &VerifiedPath<'_>, now: Clock) -> Result<Time, Refusal> {
        let (mut verdicts, mut below) = (Vec::new(), Vec::new());
        let vouched = |ca: &Body, below: &[Body]| {
            revocation::check(&self.lists, ca, below.last().unwrap_or(leaf), !below.is_empty(), now)
        };
        for certificate in path.intermediate_certificates() {
            let ca = read(&certificate.der()).filter(may_issue).ok_or(Refusal::IssuerNotAllowed)?;
            verdicts.push(vouched(&ca, &below).map(|end| end.min(dates(&ca).1)));
            below.push(ca);
        }
        // A root that was renewed is here twice, and either certificate will do.
        let mut of_root = Err(Refusal::UnknownIssuer);
        for (_, root) in self.trusted.roots.iter().filter(|(anchor, _)| anchor == path.anchor()) {
            of_root = of_root.or_else(|_| {
                Ok(self.check_root(root, below.len(), now)?.min(vouched(root, &below)?))
            });
        }
        verdicts.push(of_root);
        // A CA that was revoked often has no list any more. That must not hide the revocation.
        if verdicts.contains(&Err(Refusal::Revoked)) {
            return Err(Refusal::Revoked);
        }
        verdicts.into_iter().try_fold(dates(leaf).1, |end, verdict| Ok(end.min(verdict?)))
    }

    /// The root's last valid second, if it is valid now, for this use and with `depth` CAs below it.
    fn check_root(&self, root: &Body, depth: usize, now: Clock) -> Result<Time, Refusal> {
        let (start, end) = dates(root);
        let purpose = if self.server.is_some() { ID_KP_SERVER_AUTH } else { ID_KP_CLIENT_AUTH };
        let is_too_deep = matches!(Authority::of(root), Ok(Authority::Ca { path_len: Some(len) }) if depth > len as usize);
        match now {
            _ if is_too_deep || !x509::serves(root, purpose) => Err(Refusal::IssuerNotAllowed),
            _ if revocation::names_root(&self.lists, root) => Err(Refusal::Revoked),
            _ if x509::has_unknown_critical_extension(root) => Err(Refusal::UnknownExtension),
            Clock::At(now) if now < start => Err(Refusal::NotValidYet),
            Clock::At(now) if now > end => Err(Refusal::Expired),
            _ => Ok(end),
        }
    }

    /// webpki refuses a name of a kind whose constraints it cannot check, as if it broke them.
    fn meets_unchecked_constraint(&self, chain: &[&[u8]]) -> bool {
        let known = self.trusted.intermediates.iter().map(AsRef::as_ref);
        let chain: Vec<_> = chain.iter().copied().chain(known).filter_map(read).collect();
        let names = chain.iter().filter_map(|body| body.get_extension::<SubjectAltName>().ok()?);
        let kinds: Vec<_> =
            names.flat_map(|(_, names)| names.0).map(|name| discriminant(&name)).collect();
        let cas = chain.iter().chain(self.trusted.roots.iter().map(|(_, root)| root));
        let cas = cas.filter(|ca| chain.iter().any(|body| body.issuer() == ca.subject()));
        let limits = cas.filter_map(|ca| ca.get_extension::<NameConstraints>().ok()?);
        let mut trees = limits
            .flat_map(|(_, limits)| [limits.permitted_subtrees, limits.excluded_subtrees])
            .flatten()
            .flatten();
        trees.any(|tree| match tree.base {
            GeneralName::DnsName(_) | GeneralName::IpAddress(_) => false,
            GeneralName::DirectoryName(_) => true,
            other => kinds.contains(&discriminant(&other)),
        })
    }
}

impl Verify for Authorities {
    fn verify(&self, credential: Credential<'_>, now: Clock) -> Result<Peer, Error> {
        let Credential::Chain(chain @ [leaf, intermediates @ ..]) = credential else {
            return Err(Refusal::NoCertificate.into());
        };
        let body = read(leaf).ok_or(Refusal::DamagedCertificate)?;
        let usage = body.get_extension::<KeyUsage>().or(Err(Refusal::DamagedCertificate))?;
        if usage.is_some_and(|(_, usage)| !usage.key_encipherment()) {
            return Err(Refusal::WrongKeyUsage.into());
        }
        // webpki always checks dates. With no clock, it gets the first moment at which the whole chain can
        // have been valid.
        let time = now.time().unwrap_or_else(|| {
            chain.iter().filter_map(|der| Some(dates(&read(der)?).0)).max().unwrap_or(Time::MIN)
        });

        let leaf = CertificateDer::from(*leaf);
        let leaf = EndEntityCert::try_from(&leaf).map_err(refusal)?;
        let known = self
            .trusted
            .intermediates
            .iter()
            .map(AsRef::as_ref)
            .filter(|der| !intermediates.contains(der));
        let intermediates: Vec<_> =
            intermediates.iter().copied().chain(known).map(CertificateDer::from).collect();
        let anchors: Vec<_> = self.trusted.roots.iter().map(|(anchor, _)| anchor.clone()).collect();
        let usage = if self.server.is_some() {
            webpki::KeyUsage::server_auth()
        } else {
            webpki::KeyUsage::client_auth()
        };
        // When this refuses a path, webpki goes on to look for another.
        let verdict = Cell::new(None);
        let check = |path: &VerifiedPath<'_>| {
            let end = self.end_of(&body, path, now);
            verdict.set(Some(end));
            end.map(drop).or(Err(webpki::Error::UnknownIssuer))
        };
        let path_at = |time: UnixTime| {
            let algorithms = signatures::algorithms();
            leaf.verify_for_usage(
                algorithms,
                &anchors,
                &intermediates,
                time,
                usage,
                None,
                Some(&check),
            )
        };
        let mut path =
            path_at(UnixTime::since_unix_epoch(Duration::from_secs(time.unix_seconds())));
        // A trusted intermediate may have been renewed since. Only those can be later, each once.
        for _ in 0..self.trusted.intermediates.len().min(MAX_INTERMEDIATES) {
            let (None, Err(webpki::Error::CertNotValidYet { not_before, .. })) =
                (now.time(), &path)
            else {
                break;
            };
            path = path_at(*not_before);
        }
        let end = match (path, verdict.get()) {
            (Ok(_), Some(Ok(end))) => Ok(end),
            (_, Some(Err(own))) => Err(own),
            (Err(webpki::Error::NameConstraintViolation), _)
                if self.meets_unchecked_constraint(chain) =>
            {
                Err(Refusal::UncheckedConstraint)
            }
            (path, _) => Err(path.err().map_or(Refusal::UnknownIssuer, refusal)),
        }?;
        if let Some(name) = &self.server {
            leaf.verify_is_valid_for_subject_name(name).map_err(refusal)?;
        }
        self.names.judge(&body, || self.has_constraints(chain))?;
        Ok(Peer {
            key: credential.key()?,
            chain: chain.iter().map(|der| der.to_vec()).collect(),
            expires: Some(end),
        })
    }

    fn wants_chain(&self) -> bool {
        true
    }

    fn revokes(&self) -> bool {
        !self.lists.is_empty()
    }
}

impl Identity {
    /// From when until when all of its certificates are valid. `None` if it has none that can be read.
    #[must_use]
    pub fn validity(&self) -> Option<RangeInclusive<Time>> {
        let all = self.chain.iter().filter_map(|der| read(der)).map(|body| dates(&body));
        all.reduce(|(start, end), other| (start.max(other.0), end.min(other.1)))
            .map(|(start, end)| start..=end)
    }
}

fn read(der: &[u8]) -> Option<Body> {
    Some(CertificateInner::<Raw>::from_der(der).ok()?.tbs_certificate().clone())
}

/// Its `SubjectPublicKeyInfo`.
fn key_of(body: &Body) -> Vec<u8> {
    body.subject_public_key_info().to_der().unwrap_or_default()
}

fn may_issue(body: &Body) -> bool {
    matches!(Authority::of(body), Ok(Authority::Ca { .. }))
}

/// Its first and last second.
fn dates(body: &Body) -> (Time, Time) {
    [body.validity().not_before, body.validity().not_after]
        .map(|time| Time::MIN + time.to_unix_duration())
        .into()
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
        E::EndEntityUsedAsCa | E::PathLenConstraintViolated => Refusal::IssuerNotAllowed,
        E::NameConstraintViolation => Refusal::OutsideConstraints,
        E::UnsupportedSignatureAlgorithmContext(_) => Refusal::UnsupportedSignature,
        E::RequiredEkuNotFoundContext(_) => Refusal::WrongPurpose,
        E::UnsupportedCriticalExtension => Refusal::UnknownExtension,
        _ => Refusal::UnsuitableCertificate,
    }
}
