//! `tacita-openssh`.

#[path = "../common/mod.rs"]
mod common;

use std::time::SystemTime;

use criterion::Criterion;
use mkem::PrivateKey;
use tacita_core::Prg;
use tacita_openssh::{AuthorizedKeys, Origin};

fn bench(criterion: &mut Criterion) {
    let rng = &mut Prg::new(&[0; 32]);
    let origin = Origin::address([127, 0, 0, 1].into());
    for key_type in common::KEY_TYPES {
        let member = PrivateKey::generate(key_type, rng).unwrap();
        let file = common::authorized_keys_file(&common::authorized_keys(&member, 1000, rng));
        criterion.bench_function(&format!("openssh/{key_type}/read 1000 lines"), |b| {
            b.iter(|| {
                AuthorizedKeys::parse(file.as_bytes()).unwrap().select(&origin, SystemTime::now())
            });
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    bench(&mut criterion);
    criterion.final_summary();
}
