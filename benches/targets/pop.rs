//! Key generation proofs beside the authors' code.

use kem_pop::{Kem, Parameters, Proof, PublicKey};
use tacita_core::Prg;

use crate::cost::Cost;
use crate::primitives::{Counts, Floor};
use crate::report::{Limits, Report, Row};
use crate::runner::Runner;

const RUNS: usize = 10;
/// The bytes that a proof is bound to. They are all that can grow.
const ATTRIBUTES: usize = 1000;

/// The X and the bytes of the authors' AVX2 code with 256 parties, which proves as fast as it verifies; how
/// many times faster we mean to be; and our operations for a proof, which `docs/spec/kem-pop.md` accounts for.
const KEMS: [(Kem, f64, f64, f64, Counts); 4] = [
    (
        Kem::MlKem512,
        1800.0,
        35_808.0,
        25.0,
        &[
            (10_380.0, "AES-128 key schedule"),
            (425_240.0, "AES-128 block"),
            (1604.0, "four-lane Keccak-f"),
            (447.0, "Keccak-f"),
        ],
    ),
    (
        Kem::MlKem768,
        4200.0,
        79_308.0,
        25.0,
        &[
            (14_540.0, "AES-192 key schedule"),
            (840_158.0, "AES-192 block"),
            (2514.0, "four-lane Keccak-f"),
            (999.0, "Keccak-f"),
        ],
    ),
    (
        Kem::MlKem1024,
        7800.0,
        142_074.0,
        25.0,
        &[
            (19_207.0, "AES-256 key schedule"),
            (1_384_517.0, "AES-256 block"),
            (3692.0, "four-lane Keccak-f"),
            (1709.0, "Keccak-f"),
        ],
    ),
    (
        Kem::Frodo640Aes,
        42_000.0,
        434_146.0,
        100.0,
        &[
            (19_243.0, "AES-128 key schedule"),
            (2_069_254.0, "AES-128 block"),
            (3932.0, "four-lane Keccak-f"),
            (1052.0, "Keccak-f"),
        ],
    ),
];

pub(crate) fn section(runner: &mut Runner, report: &mut Report) {
    for (kem, authors, bytes, target, counts) in KEMS {
        let job = |step: &str, preset: &str, len: usize, threads: usize| {
            format!("proof {step} {kem} {preset} {len} {threads}")
        };
        let theirs = Cost { cpu: authors * report.x, bytes, ..Cost::default() };
        let row = |work, ours, target| Row { work, ours, peer: "authors' code", theirs, target };

        let work = format!("Prove, {kem}");
        let [ours, on_two] = [1, 2].map(|n| runner.job(&job("prove", "default", ATTRIBUTES, n)));
        let [verify, paper] = [("verify", "default"), ("prove", "paper")]
            .map(|(step, preset)| runner.job(&job(step, preset, ATTRIBUTES, 1)));
        report.rows.extend([
            row(work.clone(), ours, Some(target)),
            row(format!("Verify, {kem}"), verify, Some(target)),
            row(format!("Prove under `paper`, {kem}"), paper, None),
        ]);
        report.threads.push((work.clone(), [ours, on_two]));
        report.limits.push(Limits {
            work,
            ours,
            floor: Floor::measure(runner, counts),
            portable: runner.portable_job(&job("prove", "default", ATTRIBUTES, 1)),
            tenfold: runner.job(&job("prove", "default", 10 * ATTRIBUTES, 1)),
        });
    }
}

pub(crate) fn run(step: &str, kem: &str, preset: &str, len: usize, threads: usize) -> Cost {
    let parameters = Parameters::new(kem.parse().unwrap(), preset.parse().unwrap()).unwrap();
    let (attributes, mut rng) = (vec![7; len], Prg::new(&[0; 32]));
    let mut prove = || kem_pop::generate(parameters, &attributes, &mut rng);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
        if step == "prove" {
            return Cost::of(RUNS, || prove().1.as_bytes().len());
        }
        let (key, proof) = prove();
        Cost::of(RUNS, || {
            let key = PublicKey::from_bytes(key.kem(), key.public_key().as_bytes()).unwrap();
            let proof = Proof::from_bytes(parameters, proof.as_bytes()).unwrap();
            assert!(kem_pop::verify(&key, &attributes, &proof).is_ok());
            proof.as_bytes().len()
        })
    })
}
