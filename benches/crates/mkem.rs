//! `mkem`.

#[path = "../common/mod.rs"]
mod common;

use criterion::Criterion;
use mkem::{KeyType, Padding, PrivateKey};
use tacita_core::Prg;

fn bench(criterion: &mut Criterion) {
    let rng = &mut Prg::new(&[0; 32]);
    for key_type in common::KEY_TYPES.into_iter().chain([KeyType::EcdsaP384, KeyType::EcdsaP521]) {
        let key = PrivateKey::generate(key_type, rng).unwrap();
        let recipients = common::authorized_keys(&key, 100, rng);
        let (_, ciphertext) = mkem::encapsulate(&recipients, Padding::NONE, rng).unwrap();

        (criterion.benchmark_group(format!("mkem/{key_type}")))
            .bench_function("encapsulate to 100", |b| {
                b.iter(|| {
                    mkem::encapsulate(&recipients, Padding::NONE, rng).unwrap().0.secrets(b"")
                });
            })
            .bench_function("decapsulate", |b| {
                b.iter(|| key.decapsulate(&ciphertext, b"", rng).unwrap());
            });
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    bench(&mut criterion);
    criterion.final_summary();
}
