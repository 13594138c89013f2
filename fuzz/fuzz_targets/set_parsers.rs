//! Each file and message that `tacita-set` reads around ovuf's own.

#![no_main]

use std::sync::LazyLock;

use tacita_core::Prg;
use tacita_set::keys::{KeyRing, PublisherKey};
use tacita_set::machine::{Candidate, Expected};
use tacita_set::ovuf::set::SigningKey;
use tacita_set::server::Tokens;
use tacita_set::{Manifest, Purpose, Refusal, Rule, Rules, evidence, fuzzing};

static PUBLISHER: LazyLock<PublisherKey> =
    LazyLock::new(|| SigningKey::generate(&mut Prg::new(&[0; 32])).verifying_key().into());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(key) = PublisherKey::from_file_contents(bytes) {
        assert_eq!(key.to_string().parse::<PublisherKey>().unwrap(), key);
    }
    let _ = (KeyRing::from_file_contents(bytes), Tokens::from_file_contents(bytes));
    let _ = Candidate::verify(bytes, &Expected::new(*PUBLISHER), 0);
    let _ = (Manifest::unverified_contents(bytes), Refusal::from_response("", bytes));
    let _ = evidence::verify(bytes, &PUBLISHER);
    if let Some((region, text)) = bytes.split_at_checked(2) {
        let (rules, region) =
            (Rules::new(&[Rule::Phone]).unwrap(), String::from_utf8_lossy(region).parse().ok());
        let _ = Purpose::Ask.items(rules, region, text);
    }
    fuzzing::parse_as_everything(bytes);
});
