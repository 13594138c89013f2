//! `tacita-core`.

use std::hint::black_box;

use criterion::{BatchSize, Criterion};
use tacita_core::{Label, Prg, Transcript, ct};

const LABEL: Label = Label::new("bench");

fn bench(criterion: &mut Criterion) {
    let mut prg = Prg::new(&[0; 32]);
    let prefix = Transcript::new(LABEL);
    let blocks: Vec<_> = (0..1024).map(|_| ct::to_block(&prg.bytes())).collect();

    (criterion.benchmark_group("core"))
        .bench_function("hash 32 bytes", |b| {
            b.iter(|| prefix.clone().absorb(LABEL, black_box(&[0; 32])).digest(LABEL));
        })
        .bench_function("draw 4096 bytes", |b| b.iter(|| prg.bytes::<4096>()))
        .bench_function("sort 1024 blocks", |b| {
            b.iter_batched_ref(
                || blocks.clone(),
                |blocks| ct::sort::<4, 4>(blocks),
                BatchSize::SmallInput,
            );
        })
        .bench_function("find repeats in 1024 blocks", |b| b.iter(|| ct::repeats(&blocks)));
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    bench(&mut criterion);
    criterion.final_summary();
}
