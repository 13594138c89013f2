//! Certificates: the whole story, and each check of the verifier.

use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use kemtls_ss::{
    Authorities, Clock, Credential, Error, KeyError, KnownServer, Refusal, Time, Verify,
};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, KeyUsagePurpose,
    date_time_ymd,
};

use super::{assert_refused, connect, handshake, keys, serve};
use crate::common::Dir;

const PERIOD: u64 = 3;
pub(super) const NOW: Clock = Clock::At(Time::Unix(1_800_000_000));

/// Writes `name` and `name.cert`.
fn enrol(dir: &Dir, name: &str, ca: &str) {
    let request = format!(
        "pop request --kem ml-kem-768 --subject CN={name} --dns {name}.example --key-out {name} --out {name}.csr"
    );
    dir.tacita(&request).assert_prints("");
    let usage = if name.starts_with("hub") { "--usage server" } else { "" };
    dir.tacita(&format!(
        "pop issue --ca-cert {ca} --ca-key {ca}.key {usage} --out {name}.cert {name}.csr"
    ))
    .assert_prints("");
}

fn sleep_into_period(period: u64) {
    let start = UNIX_EPOCH + Duration::from_millis(period * PERIOD * 1000 + 300);
    sleep(start.duration_since(SystemTime::now()).unwrap_or_default());
}

#[test]
fn from_a_request_to_a_client_that_slept() {
    let dir = keys();
    dir.authority("ca", |_| ());
    enrol(&dir, "hub", "ca");
    enrol(&dir, "sensor", "ca");
    let server =
        serve(&dir, &format!("--key hub --cert hub.cert --client-ca ca --echo --period {PERIOD}s"));
    let visit = || {
        let kind = handshake(
            &dir,
            &server,
            "--key sensor --cert sensor.cert --ca ca --name hub.example --state state",
        );
        (
            kind,
            KnownServer::from_bytes(&std::fs::read(dir.path("state")).unwrap())
                .unwrap()
                .period()
                .unwrap(),
        )
    };
    assert_eq!(visit().0, "full");
    let (kind, period) = visit();
    assert_eq!(kind, "matching");

    // Once the stored key's own period has begun, the server announces the next.
    sleep_into_period(period);
    let (kind, next) = visit();
    assert!(kind == "matching" && next > period);

    sleep_into_period(next + 2);
    assert_eq!([visit().0, visit().0], ["retry", "matching"]);
}

#[test]
fn only_the_named_server_and_the_cas_own_clients_pass() {
    let dir = keys();
    for (ca, name) in [("ca", "hub"), ("rogue", "intruder")] {
        dir.authority(ca, |_| ());
        enrol(&dir, name, ca);
    }
    enrol(&dir, "sensor", "ca");
    let server = serve(&dir, "--key hub --cert hub.cert --client-ca ca --echo");
    let client = |own: &str, rest: &str| {
        connect(&dir, &server, &format!("--key {own} --cert {own}.cert --state state {rest}"))
    };
    client("sensor", "--ca ca --name hub.example").assert_prints("hello\n");
    // What the state holds is checked again each time.
    assert_refused(&client("sensor", "--ca ca --name other.example"), "alternative names");
    assert_refused(&client("sensor", "--ca rogue --name hub.example"), "not from a trusted CA");
    assert_refused(&client("intruder", "--ca ca --name hub.example"), "bad_certificate");
    assert_refused(
        &connect(&dir, &server, "--key sensor --ca ca --name hub.example"),
        "bad_certificate",
    );
    connect(&dir, &server, "--key sensor --cert hub.cert --ca ca --name a")
        .assert_fails_with("for no --key");

    let impostor = serve(&dir, "--key sensor --cert sensor.cert --no-client-auth --echo");
    assert_refused(
        &connect(&dir, &impostor, "--ca ca --name sensor.example"),
        "extended key usage",
    );
    assert_refused(&client("hub", "--ca ca --name hub.example"), "bad_certificate");

    enrol(&dir, "hub2", "ca");
    let renewed = serve(
        &dir,
        "--key hub2 --cert hub2.cert --key hub --cert hub.cert --no-client-auth --echo",
    );
    assert_eq!(handshake(&dir, &renewed, "--ca ca --name hub.example --state state"), "retry");
    assert_eq!(
        handshake(&dir, &renewed, "--ca ca --name hub2.example --state state --bootstrap"),
        "full"
    );
}

pub(super) type Change = fn(&mut CertificateParams);

type Ca = CertifiedIssuer<'static, KeyPair>;

/// A root, a CA below it, and that one's leaf.
pub(super) fn issuers([root, middle, leaf]: [Change; 3]) -> (Ca, Ca, Vec<u8>) {
    let parameters = |name: &str, change: Change| {
        let mut parameters = CertificateParams::new([format!("{name}.example")]).unwrap();
        parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
        parameters.is_ca = if name == "leaf" {
            IsCa::ExplicitNoCa
        } else {
            IsCa::Ca(BasicConstraints::Unconstrained)
        };
        (parameters.not_before, parameters.not_after) =
            (date_time_ymd(2000, 1, 1), date_time_ymd(2040, 1, 1));
        change(&mut parameters);
        parameters
    };
    let key = || KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let root = CertifiedIssuer::self_signed(parameters("root", root), key()).unwrap();
    let middle = CertifiedIssuer::signed_by(parameters("middle", middle), key(), &root).unwrap();
    let leaf = parameters("leaf", leaf).signed_by(&KemKey, &middle).unwrap();
    let leaf = as_ml_kem(leaf.der(), middle.key());
    (root, middle, leaf)
}

/// rcgen knows no KEM, so an ML-KEM-768 key goes in as ML-DSA-44's, whose identifier is as long.
struct KemKey;

impl rcgen::PublicKeyData for KemKey {
    fn der_bytes(&self) -> &[u8] {
        &[0; 1184]
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ML_DSA_44
    }
}

fn as_ml_kem(certificate: &[u8], issuer: &KeyPair) -> Vec<u8> {
    let (mut der, len) = (certificate.to_vec(), certificate.len());
    let at = der.windows(5).position(|oid| oid == [0x65, 3, 4, 3, 17]).unwrap();
    der[at + 3..at + 5].copy_from_slice(&[4, 2]);
    let signature = rcgen::SigningKey::sign(issuer, &der[4..len - 74]).unwrap();
    der[len - 64..].copy_from_slice(&signature);
    der
}

fn verdict(changes: [Change; 3], now: Clock) -> Result<Option<Time>, Error> {
    let (root, middle, leaf) = issuers(changes);
    Ok(Authorities::for_server(&[root.der()], "leaf.example")?
        .verify(Credential::Chain(&[&leaf, middle.der()]), now)?
        .expires)
}

#[test]
fn each_check_of_a_chain_can_refuse_it() {
    let (same, expired): (Change, Change) = (|_| (), |p| p.not_after = date_time_ymd(2020, 1, 1));
    assert_eq!(
        verdict([same, |p| p.not_after = date_time_ymd(2030, 1, 1), same], NOW),
        Ok(Some(Time::Unix(1_893_456_000)))
    );
    let early: Change = |p| p.not_before = date_time_ymd(2039, 1, 1);
    let excludes_leaf: Change = |p| {
        let excluded_subtrees = vec![rcgen::GeneralSubtree::DnsName("leaf.example".into())];
        p.name_constraints =
            Some(rcgen::NameConstraints { permitted_subtrees: vec![], excluded_subtrees });
    };
    let for_clients: Change =
        |p| p.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ClientAuth];
    let (not_ca, ca): (Change, Change) =
        (|p| p.is_ca = IsCa::ExplicitNoCa, |p| p.is_ca = IsCa::Ca(BasicConstraints::Unconstrained));
    let critical: Change = |p| {
        p.custom_extensions =
            vec![rcgen::CustomExtension::from_oid_content(&[1, 2, 3], vec![5, 0])];
        p.custom_extensions[0].set_criticality(true);
    };
    let excludes_address: Change = |p| {
        let excluded_subtrees = vec![rcgen::GeneralSubtree::Rfc822Name("b@example".into())];
        p.name_constraints =
            Some(rcgen::NameConstraints { permitted_subtrees: vec![], excluded_subtrees });
    };
    let has_address: Change =
        |p| p.subject_alt_names.push(rcgen::SanType::Rfc822Name("a@example".try_into().unwrap()));
    assert!(verdict([excludes_address, same, same], NOW).is_ok());
    let refused: [([Change; 3], Refusal); 19] = [
        ([for_clients, same, same], Refusal::IssuerNotAllowed),
        ([same, for_clients, same], Refusal::WrongPurpose),
        ([critical, same, same], Refusal::UnknownExtension),
        ([same, same, critical], Refusal::UnknownExtension),
        ([excludes_address, same, has_address], Refusal::UncheckedConstraint),
        ([same, excludes_address, has_address], Refusal::UncheckedConstraint),
        ([expired, same, same], Refusal::Expired),
        ([same, expired, same], Refusal::Expired),
        ([same, same, expired], Refusal::Expired),
        ([early, same, same], Refusal::NotValidYet),
        ([same, same, early], Refusal::NotValidYet),
        ([same, same, |p| p.subject_alt_names.clear()], Refusal::WrongName),
        (
            [same, same, |p| p.key_usages = vec![KeyUsagePurpose::DigitalSignature]],
            Refusal::WrongKeyUsage,
        ),
        ([same, same, for_clients], Refusal::WrongPurpose),
        ([same, same, ca], Refusal::UnsuitableCertificate),
        ([same, not_ca, same], Refusal::IssuerNotAllowed),
        (
            [same, |p| p.key_usages = vec![KeyUsagePurpose::CrlSign], same],
            Refusal::IssuerNotAllowed,
        ),
        (
            [|p| p.is_ca = IsCa::Ca(BasicConstraints::Constrained(0)), same, same],
            Refusal::IssuerNotAllowed,
        ),
        ([excludes_leaf, same, same], Refusal::OutsideConstraints),
    ];
    for (number, (changes, refusal)) in refused.into_iter().enumerate() {
        assert_eq!(verdict(changes, NOW), Err(refusal.into()), "{number}");
        let is_of_date = matches!(refusal, Refusal::Expired | Refusal::NotValidYet);
        assert_eq!(verdict(changes, Clock::SkipDateChecks).is_ok(), is_of_date, "{number}");
    }
    for root in [not_ca, |p| p.is_ca = IsCa::NoCa] {
        assert_eq!(verdict([root, same, same], NOW), Err(KeyError::NotAnAuthority.into()));
    }
}

#[test]
fn a_root_may_name_this_use_or_any() {
    use rcgen::ExtendedKeyUsagePurpose::{Any, ClientAuth};

    let changes: [Change; 2] =
        [|p| p.extended_key_usages = vec![ClientAuth], |p| p.extended_key_usages = vec![Any]];
    for change in changes {
        let (root, middle, leaf) = issuers([change, |_| (), |_| ()]);
        let verifier = Authorities::for_clients(&[root.der()]).unwrap();
        assert!(verifier.verify(Credential::Chain(&[&leaf, middle.der()]), NOW).is_ok());
    }
}

#[test]
fn a_common_name_allows_nobody_whom_a_constrained_ca_could_make_up() {
    let constrained: Change = |p| {
        let permitted_subtrees = vec![rcgen::GeneralSubtree::DnsName("example".into())];
        p.name_constraints =
            Some(rcgen::NameConstraints { permitted_subtrees, excluded_subtrees: vec![] });
    };
    let same: Change = |_| ();
    for (changes, name, expected) in [
        ([same; 3], "leaf", Ok(())),
        ([constrained, same, same], "leaf", Err(Refusal::NameNotAllowed.into())),
        ([same, constrained, same], "leaf", Err(Refusal::NameNotAllowed.into())),
        ([same, constrained, same], "leaf.example", Ok(())),
    ] {
        let (root, middle, leaf) = issuers(changes);
        let verifier =
            Authorities::for_clients(&[root.der()]).unwrap().allowing([name.parse().unwrap()]);
        assert_eq!(
            verifier.verify(Credential::Chain(&[&leaf, middle.der()]), NOW).map(drop),
            expected
        );
    }
}

#[test]
fn chains_are_padded_alike_and_an_expired_or_revoked_one_means_a_new_bootstrap() {
    use kemtls_ss::{
        ClientAuth, ClientConfig, Connection, Identity, Mode, PrivateKey, ServerConfig,
        certificates_from_pem,
    };
    use tacita_core::Prg;

    let (dir, rng) = (keys(), &mut Prg::new(&[0; 32]));
    dir.authority("ca", |_| ());
    let certificates = |name: &str| certificates_from_pem(dir.read(name)).unwrap();
    let [hub, short, long, bare] = ["hub", "a", "a-much-longer-name", "b"].map(|name| {
        enrol(&dir, name, "ca");
        let key = PrivateKey::from_pkcs8_pem(dir.read(name)).unwrap();
        Identity::new(key).with_chain(certificates(&format!("{name}.cert"))).unwrap()
    });
    let roots = certificates("ca");
    let server =
        ServerConfig::new(hub, ClientAuth::required(Authorities::for_clients(&roots).unwrap()));
    let (mut known, mut totals) = (KnownServer::default(), Vec::new());
    let clients = [(short, 8192), (long, 8192), (bare, 1)].map(|(own, block)| {
        ClientConfig::new()
            .chain_padding(block)
            .identity(own)
            .verifier(Authorities::for_server(&roots, "hub.example").unwrap())
    });
    let mut run = |client, known: &KnownServer, now| {
        let mut near = Connection::client(client, known, now, rng).unwrap();
        let (mut far, mut total) = (Connection::server(&server, Clock::SkipDateChecks, rng), 0);
        while !far.is_established() && !near.outgoing().is_empty() {
            total += near.outgoing().len();
            near.consume_outgoing(far.receive(near.outgoing()).unwrap_or(usize::MAX));
            far.consume_outgoing(near.receive(far.outgoing()).unwrap_or(usize::MAX));
        }
        (near.mode().unwrap(), total, near.take_known_server())
    };
    for client in &clients {
        let (_, total, news) = run(client, &KnownServer::default(), Clock::SkipDateChecks);
        totals.push(total);
        known = news.unwrap();
    }
    assert!(totals[0] == totals[1] && totals[2] < totals[0]);
    let modes = [Clock::SkipDateChecks, Time::Unix(1 << 33).into()]
        .map(|now| run(&clients[0], &known, now).0);
    assert_eq!(modes, [Mode::Retry, Mode::Full]);

    for (verdict, mode) in [(true, Mode::Retry), (false, Mode::Full)] {
        let client = ClientConfig::new().verifier(Revoker(verdict));
        let mut near = Connection::client(&client, &known, Clock::SkipDateChecks, rng).unwrap();
        let mut far = Connection::server(&server, Clock::SkipDateChecks, rng);
        far.receive(near.outgoing()).unwrap();
        assert_eq!((far.mode(), near.receive(far.outgoing()).is_ok()), (Some(mode), verdict));
    }
}

/// Trusts all or none.
struct Revoker(bool);

impl Verify for Revoker {
    fn verify(&self, credential: Credential<'_>, _: Clock) -> Result<kemtls_ss::Peer, Error> {
        if self.0 {
            credential.key().map(kemtls_ss::Peer::new)
        } else {
            Err(Refusal::Revoked.into())
        }
    }

    fn wants_chain(&self) -> bool {
        true
    }

    fn revokes(&self) -> bool {
        true
    }
}
