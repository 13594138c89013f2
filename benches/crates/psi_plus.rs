//! `psi-plus`.

use criterion::{BatchSize, Criterion};
use psi_plus::{Receiver, Sender, Set};
use tacita_core::Prg;

fn bench(criterion: &mut Criterion) {
    // Fixed coins give the same state each time, so that one round can be timed alone.
    let coins = || Prg::new(&[0; 32]);
    let items: Vec<_> = (0..1024u32).map(u32::to_be_bytes).collect();
    let (_, offer) = Sender::start(&mut coins());

    for receivers in [16, 256] {
        let start =
            || Receiver::start(Set::new(&items[..receivers]), b"", &offer, &mut coins()).unwrap();
        let (_, request) = start();
        let respond = || {
            Sender::start(&mut coins())
                .0
                .respond(Set::new(&items), b"", &request, &mut coins())
                .unwrap()
        };
        let (_, table) = respond();

        (criterion.benchmark_group(format!("psi-plus/{receivers} in 1024")))
            .bench_function("request", |b| b.iter(start))
            .bench_function("respond", |b| b.iter(respond))
            .bench_function("finish", |b| {
                b.iter_batched(
                    start,
                    |(receiver, _)| receiver.finish(&table),
                    BatchSize::PerIteration,
                );
            });
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    bench(&mut criterion);
    criterion.final_summary();
}
