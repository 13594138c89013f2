//! Key generation proofs beside the authors' code, as the table of `docs/benchmarks.md`. It needs `openssl`.

mod common;

use common::timing::{timed, use_one_thread, x25519_microseconds};
use kem_pop::{Kem, Parameters, Preset};
use tacita_core::Prg;

const ROUNDS: usize = 4;
const RUNS: usize = 5;

/// The authors' AVX2 code with 256 parties: the X that it takes to prove or to verify, and its bytes.
const AUTHORS: [(Kem, f64, usize); 4] = [
    (Kem::MlKem512, 1800.0, 35_808),
    (Kem::MlKem768, 4200.0, 79_308),
    (Kem::MlKem1024, 7800.0, 142_074),
    (Kem::Frodo640Aes, 42_000.0, 434_146),
];

fn main() {
    use_one_thread();
    let rows = [Preset::Default, Preset::Paper(256)].map(|preset| {
        AUTHORS.map(|(kem, time, bytes)| (Parameters::new(kem, preset).unwrap(), time, bytes))
    });
    let (rows, rng) = (rows.as_flattened(), &mut Prg::new(&[0; 32]));
    let (mut x, mut times) = (f64::MAX, vec![[f64::MAX; 2]; rows.len()]);
    // Noise comes in bursts, so each figure's runs are spread over the whole benchmark.
    for _ in 0..ROUNDS {
        x = x.min(x25519_microseconds());
        for (&(p, ..), [prove, verify]) in rows.iter().zip(&mut times) {
            for _ in 0..RUNS {
                let (key, proof) = timed(prove, || kem_pop::generate(p, b"", rng));
                assert!(
                    timed(verify, || kem_pop::verify(p, key.public_key(), b"", &proof)).is_ok()
                );
            }
        }
    }

    println!("X = {x:.1} µs\n");
    println!(
        "| KEM | Preset | Prove | Verify | Times faster, the slower of the two | Bytes | Authors' bytes |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (&(p, theirs, bytes), [prove, verify]) in rows.iter().zip(times) {
        let (kem, preset, ratio) = (p.kem(), p.preset(), theirs * x / prove.max(verify));
        let [prove, verify] = [prove, verify].map(|time| time / 1000.0);
        println!(
            "| {kem} | {preset} | {prove:.1} ms | {verify:.1} ms | {ratio:.1} | {} | {bytes} |",
            p.proof_len()
        );
    }
}
