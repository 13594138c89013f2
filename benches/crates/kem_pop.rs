//! `kem-pop`. `RAYON_NUM_THREADS=1` keeps it to one thread.

use criterion::Criterion;
use kem_pop::{Kem, Parameters, Preset, Proof, PublicKey};
use tacita_core::Prg;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let rng = &mut Prg::new(&[0; 32]);
    for (&kem, &preset) in
        Kem::ALL.iter().flat_map(|kem| Preset::CHEAP.iter().map(move |p| (kem, p)))
    {
        let Ok(p) = Parameters::new(kem, preset) else { continue };
        let mut made = None;
        (criterion.benchmark_group(format!("kem-pop/{kem}/{preset}")))
            .bench_function("generate", |b| b.iter(|| kem_pop::generate(p, b"", rng)))
            .bench_function("verify", |b| {
                let (key, proof) = made.get_or_insert_with(|| kem_pop::generate(p, b"", rng));
                b.iter(|| {
                    let key = PublicKey::from_bytes(kem, key.public_key().as_bytes()).unwrap();
                    kem_pop::verify(&key, b"", &Proof::from_bytes(p, proof.as_bytes()).unwrap())
                        .unwrap()
                });
            });
    }
    criterion.final_summary();
}
