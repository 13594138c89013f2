//! `tacita-ssh-auth`: both sides of a login with one client key.

#[path = "../common/mod.rs"]
mod common;

use criterion::Criterion;
use tacita_core::Prg;

fn bench(criterion: &mut Criterion) {
    let rng = &mut Prg::new(&[0; 32]);
    for key_type in common::KEY_TYPES {
        let keys = common::private_keys(key_type, 1, rng);
        for count in [10, 100, 1000] {
            let authorized = common::authorized_keys(&keys[0], count, rng);
            criterion.bench_function(&format!("login/{key_type}/{count}"), |b| {
                b.iter(|| common::login(&authorized, &keys, rng));
            });
        }
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    bench(&mut criterion);
    criterion.final_summary();
}
