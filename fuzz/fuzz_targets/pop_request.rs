//! Requests, CA certificates, key files and typed subjects. A key or a subject reads back as it is written.

#![no_main]

use std::sync::LazyLock;

use kem_pop::pkcs10::{Chain, Issuer, Name, Request, Template};
use kem_pop::{Kem, KeyPair, Parameters, Preset, PublicKey};
use tacita_core::Prg;

fn generate(template: &Template) -> Option<Request> {
    let parameters = Parameters::new(Kem::MlKem512, Preset::Fast).unwrap();
    template.generate(parameters, &mut Prg::new(&[0; 32])).ok().map(|(_, request)| request)
}

static VALID: LazyLock<Request> = LazyLock::new(|| {
    generate(&Template::new("CN=a+OU=b").unwrap().name(Name::dns("c").unwrap())).unwrap()
});

libfuzzer_sys::fuzz_target!(|input: (u16, &[u8])| {
    let (offset, bytes) = input;
    let _ = (Request::from_file_contents(bytes), Issuer::from_der(bytes));
    let _ = Chain::from_file_contents(bytes);
    let _ = str::from_utf8(bytes).map(|text| (Name::dns(text), Name::email(text), Name::uri(text)));
    if let Ok(key) = PublicKey::from_file_contents(bytes) {
        assert_eq!(PublicKey::from_file_contents(&key.to_spki_der()), Ok(key));
    }
    if let Ok(key) = KeyPair::from_file_contents(bytes) {
        let again = KeyPair::from_file_contents(&key.to_pkcs8_der()).unwrap();
        assert_eq!(**again.private_key(), **key.private_key());
    }

    let mut der = VALID.as_der().to_vec();
    der.iter_mut().skip(usize::from(offset) % 1024).zip(bytes).for_each(|(old, new)| *old = *new);
    let passes =
        Request::from_der(&der).and_then(|request| request.verify(&[Preset::Fast])).is_ok();
    assert_eq!(passes, der == VALID.as_der());

    let _ = Template::new("CN=a")
        .unwrap()
        .attribute("1.2.840.113549.1.9.14", bytes)
        .map(|t| generate(&t));
    let shown = |text: &str| {
        Some(generate(&Template::new(text).ok()?)?.verify(&[Preset::Fast]).unwrap().subject())
    };
    if let Some(subject) =
        str::from_utf8(bytes).ok().and_then(shown).filter(|text| !text.contains("=#"))
    {
        assert_eq!(shown(&subject), Some(subject));
    }
});
