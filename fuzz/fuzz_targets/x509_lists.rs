//! Raw bytes as revocation lists, as a CA's certificate, and as a file of revoked keys.

#![no_main]

use kem_pop::pkcs10::Issuer;
use kemtls_ss::{Authorities, Clock, Credential, RevocationList, Verify};

const CA: &[u8] = include_bytes!("../../crates/kem-pop/tests/it/ca.pem");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let issuer = Issuer::from_file_contents(CA).unwrap();
    for list in RevocationList::all_from_pem(bytes).into_iter().flatten() {
        assert!(!list.is_signed_by(issuer.public_key_der()));
    }
    let _ = issuer.signer_of_list(bytes);
    let _ = (issuer.clone().add_revocation_list(bytes), issuer.add_revoked_keys(bytes));
    let mut peer = kemtls_ss::Peer::new(kemtls_ss::PublicKey::unowned(kemtls_ss::Kem::MlKem512));
    peer.chain.push(bytes.into());
    drop((peer.subject(), peer.common_name(), peer.alternative_names()));
    if let Ok(authorities) = Authorities::for_clients(&[bytes]) {
        assert!(authorities.verify(Credential::Chain(&[bytes]), Clock::SkipDateChecks).is_err());
    }
});
