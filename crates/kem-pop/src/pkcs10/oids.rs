//! The identifiers of keys and proofs.

use der::oid::ObjectIdentifier;
use x509_cert::spki::{AlgorithmIdentifierOwned, AlgorithmIdentifierRef};

use crate::{Kem, Parameters, Preset};

/// This project's arc, from the range that anyone may derive from a GUID.
const ARC: ObjectIdentifier = ObjectIdentifier::new_unwrap(
    "1.2.840.113556.1.8000.2554.9734.52151.60398.17992.38014.631530.9392150",
);
/// NIST's arc for KEMs.
const NIST: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.4");
/// The arc of FrodoKEM in ISO/IEC 18033-2.
const ISO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.0.18033.2.2.7");
const X_WING: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.62253.25722");

/// The algorithm of this KEM's keys.
pub(super) fn key(kem: Kem) -> AlgorithmIdentifierOwned {
    match kem {
        Kem::MlKem512 | Kem::MlKem768 | Kem::MlKem1024 => under(NIST, &[kem as u32]),
        Kem::XWing => under(X_WING, &[]),
        Kem::Frodo976Shake => under(ISO, &[1]),
        Kem::Frodo1344Shake => under(ISO, &[2]),
        Kem::Frodo976Aes => under(ISO, &[5]),
        Kem::Frodo1344Aes => under(ISO, &[6]),
        // ISO has not standardised this size.
        Kem::Frodo640Aes | Kem::Frodo640Shake => under(ARC, &[3, kem as u32]),
    }
}

/// The inverse of [`key`]. None of these algorithms takes parameters.
pub(super) fn kem(algorithm: &AlgorithmIdentifierRef<'_>) -> Option<Kem> {
    let kem = Kem::ALL.iter().copied().find(|&kem| key(kem).oid == algorithm.oid);
    kem.filter(|_| algorithm.parameters.is_none())
}

/// What a request names as its signature's algorithm: `ARC.1.id.D`, or `ARC.2.id.D` under the paper's presets.
/// A key proof has `ARC.4.id`.
pub(super) fn proof(p: Parameters) -> AlgorithmIdentifierOwned {
    if p.preset == Preset::KeyProof {
        return under(ARC, &[4, p.kem as u32]);
    }
    under(ARC, &[1 + u32::from(p.preset.is_paper()), p.kem as u32, p.preset.depth().into()])
}

/// The inverse of [`proof`].
pub(super) fn parameters(oid: ObjectIdentifier) -> Option<Parameters> {
    Kem::ALL.iter().find_map(|&kem| {
        let mut all = Preset::ALL.iter().filter_map(|&preset| Parameters::new(kem, preset).ok());
        all.find(|&p| proof(p).oid == oid)
    })
}

/// Appends numbers to an arc. That cannot fail: the longest has 35 bytes, of the 39 that there is room for.
#[inline(never)]
fn under(arc: ObjectIdentifier, numbers: &[u32]) -> AlgorithmIdentifierOwned {
    let oid = numbers.iter().fold(arc, |oid, &number| oid.push_arc(number).unwrap_or(oid));
    AlgorithmIdentifierOwned { oid, parameters: None }
}
