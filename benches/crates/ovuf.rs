//! `ovuf`. `RAYON_NUM_THREADS=1` keeps it to one thread.

#[path = "../common/mod.rs"]
mod common;

use common::set::{items, publish, session};
use criterion::Criterion;
use ovuf::{PrivateKey, Protocol};
use tacita_core::Prg;

fn bench(criterion: &mut Criterion) {
    let rng = &mut Prg::new(&[0; 32]);
    let (key, listed) = (PrivateKey::generate(rng), items(0..1 << 16));
    let ((set, files), asked) = (publish(&key, &listed), &listed[..1024]);
    let values = key.evaluate(asked);
    let claims: Vec<_> = asked.iter().zip(values.iter().map(|value| *value.as_bytes())).collect();

    (criterion.benchmark_group("ovuf"))
        .bench_function("tags/4096", |b| b.iter(|| key.tags(&listed[..4096])))
        .bench_function("verify/1", |b| {
            b.iter(|| set.key().verify(asked[0].as_bytes(), &claims[0].1));
        })
        .bench_function("verify/1024", |b| b.iter(|| set.key().verify_batch(&claims, rng)))
        .bench_function("vole/1", |b| b.iter(|| session(&key, Protocol::Vole, &asked[..1])))
        .bench_function("vole/1024", |b| b.iter(|| session(&key, Protocol::Vole, asked)))
        .bench_function("paper/64", |b| b.iter(|| session(&key, Protocol::Paper, &asked[..64])))
        .bench_function("check/65536", |b| b.iter(|| set.segments()[0].check(&files)))
        .bench_function("look up/1024", |b| b.iter(|| set.contains(&values, &files)));
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    bench(&mut criterion);
    criterion.final_summary();
}
