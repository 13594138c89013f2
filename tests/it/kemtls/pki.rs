//! A CA under ML-DSA, which every build can verify, with its certificates and lists.

use std::sync::atomic::{AtomicU64, Ordering};

use kemtls_ss::{Kem, PrivateKey};
use rcgen::{CertificateParams, CertifiedIssuer, KeyPair, date_time_ymd};
use tacita_core::pem;

use crate::common::Dir;

pub(super) const TRUST: &str = "--ca ca --name hub.example";

pub(super) struct Pki<'a> {
    dir: &'a Dir,
    ca: CertifiedIssuer<'static, KeyPair>,
    serial: AtomicU64,
}

/// rcgen knows no KEM, so an ML-KEM-768 key goes in as ML-DSA-65's, whose identifier is as long.
struct KemKey(PrivateKey);

impl rcgen::PublicKeyData for KemKey {
    fn der_bytes(&self) -> &[u8] {
        self.0.public_key().as_bytes()
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ML_DSA_65
    }
}

impl<'a> Pki<'a> {
    /// Writes `name`, and an empty list `name.crl`.
    pub(super) fn new(dir: &'a Dir, name: &str) -> Self {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let key = KeyPair::generate_for(&rcgen::PKCS_ML_DSA_44).unwrap();
        let pki = Self {
            dir,
            ca: CertifiedIssuer::self_signed(parameters, key).unwrap(),
            serial: 1.into(),
        };
        dir.write(name, pki.ca.pem());
        pki.revoke(&format!("{name}.crl"), &[], 2100);
        pki
    }

    /// Writes a new key to `file` and its certificate to `file.cert`, and returns the serial number.
    pub(super) fn enrol(&self, file: &str, name: &str) -> u64 {
        self.enrol_with(file, name, |_| ())
    }

    pub(super) fn enrol_with(
        &self,
        file: &str,
        name: &str,
        change: impl FnOnce(&mut CertificateParams),
    ) -> u64 {
        const SIGNATURE_LEN: usize = 2420;
        let key = KemKey(PrivateKey::generate(
            Kem::MlKem768,
            &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng),
        ));
        let (mut parameters, serial) = (
            CertificateParams::new([format!("{name}.example")]).unwrap(),
            self.serial.fetch_add(1, Ordering::Relaxed),
        );
        parameters.distinguished_name.push(rcgen::DnType::CommonName, name);
        parameters.serial_number = Some(serial.into());
        change(&mut parameters);

        let mut der = parameters.signed_by(&key, &self.ca).unwrap().der().to_vec();
        let (at, end) = (
            der.windows(5).position(|oid| oid == [0x65, 3, 4, 3, 18]).unwrap(),
            der.len() - SIGNATURE_LEN,
        );
        der[at + 3..at + 5].copy_from_slice(&[4, 2]);
        let signature = rcgen::SigningKey::sign(self.ca.key(), &der[4..end - 18]).unwrap();
        der[end..].copy_from_slice(&signature);
        self.replace(file, &key.0.to_pkcs8_pem());
        self.replace(&format!("{file}.cert"), &pem::encode("CERTIFICATE", &der));
        serial
    }

    /// Writes a list that lasts until `year`.
    pub(super) fn revoke(&self, file: &str, serials: &[u64], year: i32) {
        let start = date_time_ymd(2000, 1, 1);
        let revoked = |&serial: &u64| rcgen::RevokedCertParams {
            serial_number: serial.into(),
            revocation_time: start,
            reason_code: None,
            invalidity_date: None,
        };
        let parameters = rcgen::CertificateRevocationListParams {
            this_update: start,
            next_update: date_time_ymd(year, 1, 1),
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: serials.iter().map(revoked).collect(),
            key_identifier_method: rcgen::KeyIdMethod::Sha256,
        };
        self.replace(file, &parameters.signed_by(&self.ca).unwrap().pem().unwrap());
    }

    fn replace(&self, file: &str, contents: &str) {
        self.dir.write("draft", contents);
        std::fs::rename(self.dir.path("draft"), self.dir.path(file)).unwrap();
    }
}

/// The flags of a client that has been enrolled as `file`.
pub(super) fn client(file: &str) -> String {
    format!("--key {file} --cert {file}.cert {TRUST}")
}
