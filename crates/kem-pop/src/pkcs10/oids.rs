//! The identifiers of keys and proofs.

use der::oid::ObjectIdentifier;
use x509_cert::spki::AlgorithmIdentifierOwned;

use crate::{Kem, Parameters, Preset};

/// This project's arc, from the range that anyone may derive from a GUID.
const ARC: ObjectIdentifier = ObjectIdentifier::new_unwrap(
    "1.2.840.113556.1.8000.2554.9734.52151.60398.17992.38014.631530.9392150",
);
const NIST: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4");
const ISO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.0.18033.2.2.7");

pub(super) fn key(kem: Kem) -> AlgorithmIdentifierOwned {
    match kem {
        Kem::MlKem512 | Kem::MlKem768 | Kem::MlKem1024 => under(NIST, &[kem as u32]),
        Kem::Frodo976Shake => under(ISO, &[1]),
        Kem::Frodo1344Shake => under(ISO, &[2]),
        Kem::Frodo976Aes => under(ISO, &[5]),
        Kem::Frodo1344Aes => under(ISO, &[6]),
        // ISO has not standardised this size.
        Kem::Frodo640Aes | Kem::Frodo640Shake => under(ARC, &[3, kem as u32]),
    }
}

pub(super) fn proof(p: Parameters) -> AlgorithmIdentifierOwned {
    under(ARC, &[1 + u32::from(p.preset.is_paper()), p.kem as u32, p.preset.parties().ilog2()])
}

pub(super) fn parameters(oid: ObjectIdentifier) -> Option<Parameters> {
    let pairs =
        Kem::ALL.iter().flat_map(|&kem| Preset::ALL.iter().map(move |&preset| (kem, preset)));
    pairs
        .filter_map(|(kem, preset)| Parameters::new(kem, preset).ok())
        .find(|&p| proof(p).oid == oid)
}

/// The longest has 35 bytes, of the 39 that there is room for.
fn under(arc: ObjectIdentifier, numbers: &[u32]) -> AlgorithmIdentifierOwned {
    let oid = numbers.iter().fold(arc, |oid, &number| oid.push_arc(number).unwrap_or(oid));
    AlgorithmIdentifierOwned { oid, parameters: None }
}
