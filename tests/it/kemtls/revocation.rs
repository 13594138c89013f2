//! Which revocation lists a chain is judged by.

use kemtls_ss::{
    Authorities, Clock, Credential, Error, KeyError, Refusal, RevocationList, Time, Verify,
};
use rcgen::{
    CertificateRevocationListParams, CertifiedIssuer, CrlDistributionPoint,
    CrlIssuingDistributionPoint, CrlScope, KeyPair, KeyUsagePurpose, RevokedCertParams,
    date_time_ymd,
};

use super::certificates::{Change, NOW, issuers};

const MIDDLE: u64 = 0x80;
const LEAF: u64 = 0x81;
const NUMBERED: [Change; 3] =
    [|_| (), |p| p.serial_number = Some(MIDDLE.into()), |p| p.serial_number = Some(LEAF.into())];

fn list(
    ca: &CertifiedIssuer<'_, KeyPair>,
    serials: &[u64],
    change: impl FnOnce(&mut CertificateRevocationListParams),
) -> Vec<u8> {
    let start = date_time_ymd(2000, 1, 1);
    let revoked = |&serial: &u64| RevokedCertParams {
        serial_number: serial.into(),
        revocation_time: start,
        reason_code: None,
        invalidity_date: None,
    };
    let mut parameters = CertificateRevocationListParams {
        this_update: start,
        next_update: date_time_ymd(2030, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: serials.iter().map(revoked).collect(),
        key_identifier_method: rcgen::KeyIdMethod::Sha256,
    };
    change(&mut parameters);
    parameters.signed_by(ca).unwrap().der().to_vec()
}

fn verdict(
    roots: &[&[u8]],
    chain: &[&[u8]],
    lists: &[&Vec<u8>],
    now: Clock,
) -> Result<Option<Time>, Error> {
    let lists = lists.iter().map(|der| RevocationList::from_der(der).unwrap());
    Ok(Authorities::for_clients(roots)?
        .revoking(lists)
        .verify(Credential::Chain(chain), now)?
        .expires)
}

#[test]
fn each_ca_is_asked_about_the_certificate_below_it() {
    let ((root, middle, leaf), (other_root, other_middle, _)) =
        (issuers(NUMBERED), issuers(NUMBERED));
    let [of_root, of_middle] = [(&root, LEAF), (&middle, MIDDLE)]
        .map(|(ca, serial)| list(ca, &[0x7f, serial, 0x8100], |_| ()));
    let [no_middle, no_leaf] = [(&root, MIDDLE), (&middle, LEAF)]
        .map(|(ca, serial)| list(ca, &[0x8100, serial, 1], |_| ()));
    let [old_root, old_middle] =
        [&root, &middle].map(|ca| list(ca, &[], |p| p.next_update = date_time_ymd(2020, 1, 1)));
    let [forged_root, forged_middle] =
        [&other_root, &other_middle].map(|ca| list(ca, &[MIDDLE, LEAF], |_| ()));
    let cases: [(&[_], _); 14] = [
        (&[&of_middle], None),
        (&[&of_root, &of_middle], None),
        (&[&old_middle, &forged_middle, &of_middle], None),
        (&[&no_leaf], Some(Refusal::Revoked)),
        (&[&of_middle, &no_leaf], Some(Refusal::Revoked)),
        (&[&of_middle, &no_middle], Some(Refusal::Revoked)),
        (&[&no_middle], Some(Refusal::Revoked)),
        (&[&old_middle, &no_middle], Some(Refusal::Revoked)),
        (&[&of_root], Some(Refusal::NoList)),
        (&[&old_middle], Some(Refusal::ExpiredList)),
        (&[&of_middle, &old_root], Some(Refusal::ExpiredList)),
        (&[&forged_middle], Some(Refusal::UnverifiableList)),
        (&[&of_middle, &forged_root], Some(Refusal::UnverifiableList)),
        (&[&old_middle, &forged_middle], Some(Refusal::ExpiredList)),
    ];
    for (number, (lists, refusal)) in cases.into_iter().enumerate() {
        let expected =
            refusal.map_or(Ok(Some(Time::Unix(1_893_456_000))), |refusal| Err(refusal.into()));
        assert_eq!(
            verdict(&[root.der()], &[&leaf, middle.der()], lists, NOW),
            expected,
            "{number}"
        );
        // A file of CAs may have the intermediate too.
        assert_eq!(
            verdict(&[middle.der(), root.der()], &[&leaf], lists, NOW),
            expected,
            "{number}"
        );
        let undated = verdict(&[root.der()], &[&leaf, middle.der()], lists, Clock::SkipDateChecks);
        assert_eq!(
            undated.is_ok(),
            matches!(refusal, None | Some(Refusal::ExpiredList)),
            "{number}"
        );
    }
}

#[test]
fn an_intermediate_among_the_trusted_escapes_nothing_above_it() {
    let excludes_leaf: Change = |p| {
        let excluded_subtrees = vec![rcgen::GeneralSubtree::DnsName("leaf.example".into())];
        p.name_constraints =
            Some(rcgen::NameConstraints { permitted_subtrees: vec![], excluded_subtrees });
    };
    let ((root, middle, leaf), (namesake, ..)) =
        (issuers([excludes_leaf, NUMBERED[1], NUMBERED[2]]), issuers(NUMBERED));
    assert_eq!(
        verdict(&[middle.der(), root.der()], &[&leaf], &[], NOW),
        Err(Refusal::OutsideConstraints.into())
    );
    assert!(verdict(&[middle.der(), namesake.der()], &[&leaf], &[], NOW).is_ok());

    // Without the root, its list cannot be verified. It can still refuse.
    for (serial, refusal) in [(LEAF, None), (MIDDLE, Some(Refusal::Revoked.into()))] {
        let lists = [&list(&middle, &[], |_| ()), &list(&root, &[serial], |_| ())];
        assert_eq!(verdict(&[middle.der()], &[&leaf], &lists, NOW).err(), refusal);
    }
}

#[test]
fn new_lists_that_would_shut_a_ca_out_are_told_from_those_that_mean_to() {
    let ((root, middle, _), (namesake, ..)) = (issuers(NUMBERED), issuers(NUMBERED));
    let [of_root, of_middle, forged] = [&root, &middle, &namesake].map(|ca| list(ca, &[], |_| ()));
    let no_middle = list(&root, &[MIDDLE], |_| ());
    let old_middle = list(&middle, &[], |p| p.next_update = date_time_ymd(2020, 1, 1));
    let trusting = |count: usize, lists: &[&Vec<u8>]| {
        let lists = lists.iter().map(|der| RevocationList::from_der(der).unwrap());
        Authorities::for_clients(&[root.der(), middle.der()][..count]).unwrap().revoking(lists)
    };
    let (earlier, now) = (trusting(2, &[&of_root, &of_middle]), NOW.time().unwrap());
    let cases: [(_, &[_], _); 7] = [
        (2, &[&of_middle, &of_root], None),
        (2, &[], Some(Refusal::NoList)),
        (2, &[&no_middle], None),
        (1, &[&of_root], None),
        (2, &[&of_root], Some(Refusal::NoList)),
        (2, &[&forged, &of_middle], Some(Refusal::UnverifiableList)),
        (1, &[&of_root, &old_middle], Some(Refusal::ExpiredList)),
    ];
    for (number, (count, lists, lost)) in cases.into_iter().enumerate() {
        assert_eq!(trusting(count, lists).lost_list(&earlier, now), lost, "{number}");
    }
    // A list that has expired already holds up no other change.
    let lapsed = trusting(2, &[&of_root, &old_middle]);
    assert_eq!(lapsed.lost_list(&lapsed, now), None);
    let unlisted = trusting(2, &[&of_middle]);
    assert_eq!(unlisted.lost_list(&unlisted, now), None);

    // Nor does the list of a CA below one that is revoked.
    let mut parameters = rcgen::CertificateParams::default();
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "lowest");
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let lowest =
        CertifiedIssuer::signed_by(parameters, KeyPair::generate().unwrap(), &middle).unwrap();
    let all_three = |lists: &[&Vec<u8>]| {
        let lists = lists.iter().map(|der| RevocationList::from_der(der).unwrap());
        Authorities::for_clients(&[root.der(), middle.der(), lowest.der()]).unwrap().revoking(lists)
    };
    let earlier = all_three(&[&of_root, &of_middle, &list(&lowest, &[], |_| ())]);
    assert_eq!(all_three(&[&no_middle]).lost_list(&earlier, now), None);
    assert_eq!(all_three(&[&of_root, &of_middle]).lost_list(&earlier, now), Some(Refusal::NoList));
}

#[test]
fn with_no_clock_a_trusted_intermediate_may_be_younger_than_the_leaf() {
    let renewed: Change = |p| p.not_before = date_time_ymd(2025, 1, 1);
    let (root, middle, leaf) = issuers([NUMBERED[0], renewed, NUMBERED[2]]);
    assert!(verdict(&[root.der(), middle.der()], &[&leaf], &[], Clock::SkipDateChecks).is_ok());
}

#[test]
fn a_ca_must_be_allowed_to_sign_lists() {
    let (_, middle, leaf) = issuers(NUMBERED);
    let mut parameters = rcgen::CertificateParams::default();
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "middle");
    (parameters.is_ca, parameters.key_usages) = (
        rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained),
        vec![KeyUsagePurpose::KeyCertSign],
    );
    let limited = parameters.self_signed(middle.key()).unwrap();
    assert!(verdict(&[limited.der()], &[&leaf], &[], NOW).is_ok());
    assert_eq!(
        verdict(&[limited.der()], &[&leaf], &[&list(&middle, &[], |_| ())], NOW),
        Err(Refusal::UnverifiableList.into())
    );
}

#[test]
fn a_part_of_a_list_vouches_only_for_its_own_certificates() {
    let point = |name| CrlDistributionPoint { uris: vec![format!("http://ca.example/{name}")] };
    let (root, middle, leaf) = issuers([
        |_| (),
        |_| (),
        |p| {
            p.crl_distribution_points =
                vec![CrlDistributionPoint { uris: vec!["http://ca.example/a".into()] }];
        },
    ]);
    for (name, scope, covers) in [
        ("a", None, true),
        ("a", Some(CrlScope::UserCertsOnly), true),
        ("b", None, false),
        ("a", Some(CrlScope::CaCertsOnly), false),
    ] {
        let mut part = list(&middle, &[], |p| {
            p.issuing_distribution_point =
                Some(CrlIssuingDistributionPoint { distribution_point: point(name), scope });
        });
        let outcome = verdict(&[root.der()], &[&leaf, middle.der()], &[&part], NOW);
        assert_eq!(outcome.err(), (!covers).then_some(Refusal::NoList.into()));

        let (root, middle, unaddressed) = issuers(NUMBERED);
        let other = list(&middle, &[], |p| {
            p.issuing_distribution_point =
                Some(CrlIssuingDistributionPoint { distribution_point: point(name), scope });
        });
        assert_eq!(
            verdict(&[root.der()], &[&unaddressed, middle.der()], &[&other], NOW),
            Err(Refusal::NoList.into())
        );

        // Under the next identifier down, the critical extension marks a delta.
        let at = part.windows(5).position(|oid| oid == [6, 3, 0x55, 0x1d, 28]).unwrap();
        part[at + 4] = 27;
        assert_eq!(RevocationList::from_der(&part).unwrap_err(), KeyError::PartialList.into());
    }
}

#[test]
fn a_list_for_some_reasons_or_other_issuers_or_of_a_later_version_is_not_read() {
    let (_, middle, _) = issuers(NUMBERED);
    let of_users = list(&middle, &[], |p| {
        let distribution_point = CrlDistributionPoint { uris: vec!["http://ca.example".into()] };
        let scope = Some(CrlScope::UserCertsOnly);
        p.issuing_distribution_point =
            Some(CrlIssuingDistributionPoint { distribution_point, scope });
    });
    let changed = |old: [u8; 3], new: [u8; 3]| {
        let mut der = of_users.clone();
        let at = der.windows(3).position(|field| field == old).unwrap();
        der[at..at + 3].copy_from_slice(&new);
        RevocationList::from_der(&der).err()
    };
    // The fields onlySomeReasons, indirectCRL and onlyContainsAttributeCerts.
    for field in [[0x83, 1, 0], [0x84, 1, 0xff], [0x85, 1, 0xff]] {
        assert_eq!(changed([0x81, 1, 0xff], field), Some(KeyError::PartialList.into()));
    }
    assert_eq!([1, 2].map(|version| changed([2, 1, 1], [2, 1, version]).is_none()), [true, false]);
}
