//! A set's files, from a publisher who signs anything. What passes its check answers every lookup.

#![no_main]

use std::sync::LazyLock;

use ed25519_dalek::Signer;
use ovuf::set::{
    Change, Entry, Evidence, Files, Manifest, Parameters, Rules, Segment, SigningKey, VerifyingKey,
};
use ovuf::{PrivateKey, PublicKey, Tag};
use tacita_core::codec::Writer;
use tacita_core::{Label, Prg, Transcript};

static KEY: LazyLock<PrivateKey> = LazyLock::new(|| PrivateKey::generate(&mut Prg::new(&[0; 32])));

static ROWS: LazyLock<Segment> = LazyLock::new(|| {
    let entries =
        (0..=255).map(|n| Entry { tag: Tag::from_bytes([n; 16]), sealed: [0; 1029].into() });
    let parameters = Parameters::new(256, 8).and_then(|p| p.with_labels(1024)).unwrap();
    Segment::from_tags(Change::Add, parameters, entries, &mut Files::new()).unwrap()
});

fn hash(output: &'static str, inputs: &[(&'static str, &[u8])]) -> [u8; 32] {
    let mut transcript = Transcript::new(Label::new("tacita/ovuf/v1"));
    for (label, data) in inputs {
        transcript.absorb(Label::new(label), data);
    }
    transcript.digest(Label::new(output))
}

fn sign(body: &[u8]) -> Option<Manifest> {
    let key = ed25519_dalek::SigningKey::from_bytes(&[1; 32]);
    let public = key.verifying_key().to_bytes();
    let signature = key.sign(&hash("id", &[("signer", &public), ("manifest", body)]));
    let signer = VerifyingKey::from_bytes(&[&[0x62, 1][..], &public].concat()).unwrap();
    Manifest::from_bytes(&[body, &signature.to_bytes()].concat(), &signer).ok()
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, u8, u8, &[u8])| {
    let (capacity_bits, false_positive_bits, count, label_len, bytes) = input;
    let _ = (
        PrivateKey::from_bytes(bytes),
        SigningKey::from_bytes(bytes),
        VerifyingKey::from_bytes(bytes),
    );
    let _ = bytes.first_chunk().map(PublicKey::from_bytes);
    let _ = Rules::from_byte(count).map(|rules| {
        (rules.query_item(bytes), rules.listed_item(bytes), rules.untrimmed_item(bytes))
    });

    // Any bytes are a row.
    let _ = ROWS.rows().unwrap().search(Tag::from_bytes([count; 16]), bytes);

    let mut head = Writer::default();
    head.bytes(&[0x63, 2]).u64(1).u64(0).u64(1).bytes(&[0; 32]).string(b"");
    let head = head.bytes(&KEY.public_key().to_bytes()).finish();
    sign(&[&head, bytes].concat());
    sign(&[&[0x63, 1], &head[2..], bytes].concat());

    // One segment, with `bytes` as its one bucket.
    let (mut body, len) = (Writer::default(), 2 + bytes.len() as u64);
    body.bytes(&head).bytes(&[0, false_positive_bits]).u64(1 << (capacity_bits % 33));
    body.bytes(&[0, label_len]).count(1);
    body.bytes(&[0])
        .u64(count.into())
        .u64(len)
        .bytes(&hash("leaf", &[("bucket", bytes)]))
        .bytes(&[0; 35]);
    let Some(manifest) = sign(&body.finish()) else { return };
    if let Ok(evidence) = Evidence::from_bytes(bytes) {
        assert_eq!(evidence.to_bytes(), bytes);
        let _ = evidence.verify(&manifest);
    }

    let set = manifest.contents();
    let files = Files::from([
        (set.segments()[0].data_file().0.into(), [&[0x64, 1], bytes].concat()),
        (
            set.segments()[0].index_file().0.into(),
            Writer::default().bytes(&[0x65, 1]).u64(2).u64(len).finish(),
        ),
    ]);
    if set.segments()[0].check(&files).is_ok() {
        set.contains(&KEY.evaluate(&["a"]), &files).unwrap();
        let (tags, mut again) = (set.entries_after(&[], &files).map(Result::unwrap), Files::new());
        Segment::from_tags(Change::Add, set.parameters(), tags, &mut again).unwrap();
        assert_eq!(again, files);
    }
});
