//! Proofs for KEM keys: of generation, beside the authors' code, and for a key that exists.

use kem_pop::{Kem, Parameters, Preset, Proof, PublicKey, key_proof};
use tacita_core::Prg;

use crate::cost::Cost;
use crate::report::{Report, Target};
use crate::runner::Runner;

/// The search for a proof's counters takes a random time, so each figure is a mean of so many.
const PROOFS: usize = 20;
/// The bytes that a proof is bound to.
const MESSAGE: &[u8] = &[7; 1000];

/// The X and the bytes of the authors' AVX2 code with 256 parties, which proves as fast as it verifies. Then how many
/// times faster we mean to be, and any target in X for a whole command.
const KEMS: [(Kem, f64, f64, f64, Option<f64>); 4] = [
    (Kem::MlKem512, 1800.0, 35_808.0, 25.0, None),
    (Kem::MlKem768, 4200.0, 79_308.0, 25.0, Some(150.0)),
    (Kem::MlKem1024, 7800.0, 142_074.0, 25.0, None),
    (Kem::Frodo640Aes, 42_000.0, 434_146.0, 100.0, Some(350.0)),
];

pub(crate) fn section(runner: &mut Runner, report: &mut Report) {
    for (kem, authors, bytes, faster, whole) in KEMS {
        let [prove, verify, on_two] = [("prove", 1), ("verify", 1), ("prove", 2)]
            .map(|(step, threads)| runner.job(&format!("proof {step} {kem} default {threads}")));
        let (peer, target) = (Some(report.quoted(authors, bytes)), Some(Target::Faster(faster)));
        report.add(format!("Prove, {kem}"), prove, peer, target);
        report.add(format!("Verify, {kem}"), verify, peer, None);
        let Some(most) = whole else { continue };

        report.threads.push((format!("Prove, {kem}"), [prove, on_two], 1.75));
        let request = format!("--kem {kem} --subject CN=a --key-out new-key --out new-{kem}");
        for (command, rest) in [("request", request), ("verify", format!("new-{kem}"))] {
            let cost = runner.job(&format!("command pop {command} {rest}"));
            report.add(format!("`pop {command}`, {kem}"), cost, None, Some(Target::Within(most)));
        }
    }
    for (step, work, most) in [("prove", "Prove", 180.0), ("verify", "Verify", 30.0)] {
        let cost = runner.job(&format!("proof {step} {} {} 1", Kem::MlKem768, Preset::KeyProof));
        report.add(
            format!("{work}, an existing ML-KEM-768 key"),
            cost,
            None,
            Some(Target::Within(most)),
        );
    }
}

pub(crate) fn run(step: &str, kem: &str, preset: &str, threads: usize) -> Cost {
    let parameters = Parameters::new(kem.parse().unwrap(), preset.parse().unwrap()).unwrap();
    let (is_for_a_key, rng) = (parameters.preset() == Preset::KeyProof, &mut Prg::new(&[0; 32]));
    let (key, proof) = kem_pop::generate(parameters, MESSAGE, rng);
    let mut once = || match step {
        "prove" if is_for_a_key => key_proof::prove(&key, b"", MESSAGE, rng).unwrap(),
        "prove" => kem_pop::generate(parameters, MESSAGE, rng).1,
        _ => {
            let key = PublicKey::from_bytes(key.kem(), key.public_key().as_bytes()).unwrap();
            let proof = Proof::from_bytes(parameters, proof.as_bytes()).unwrap();
            assert!(kem_pop::verify(&key, MESSAGE, &proof).is_ok());
            proof
        }
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| Cost::of(2, || (0..PROOFS).map(|_| once().as_bytes().len()).sum())).per(PROOFS)
}
