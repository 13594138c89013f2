//! Proofs for a key that exists, and what `issue` costs beyond `verify`.

use std::env;
use std::process::Command;

use kem_pop::{Kem, KeyPair, Parameters, Preset, Proof, key_proof};
use tacita_core::Prg;

use crate::cost::Cost;
use crate::report::{figure, table, time};
use crate::runner::{Runner, stdout};

/// The search for a proof's counters takes a random time, so each round is a mean of so many.
const PROOFS: usize = 200;
const ROUNDS: usize = 5;

pub(crate) fn run(runner: &mut Runner) {
    let x = (0..ROUNDS).map(|_| runner.x()).fold(f64::MAX, f64::min);
    println!("X = {}", time(x));
    let kems = [Kem::MlKem512, Kem::MlKem768, Kem::MlKem1024, Kem::XWing];
    table("Key | Prove | In X | On two threads | Verify | In X | Bytes", kems, |kem| {
        let [(prove, verify), (on_two, _)] = [1, 2].map(|threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| measure(kem))
        });
        let cells = [
            time(prove.cpu),
            figure(prove.cpu / x),
            time(on_two.elapsed),
            time(verify.cpu),
            figure(verify.cpu / x),
        ];
        let [a, b, c, d, e] = cells;
        [kem.to_string(), a, b, c, d, e, prove.bytes.to_string()]
    });

    runner.enter();
    let run =
        |program: &str, words: &str| stdout(Command::new(program).args(words.split(' '))).len();
    let (tacita, openssl) =
        (env!("CARGO_BIN_EXE_tacita"), env::var("TACITA_OPENSSL").unwrap_or("openssl".into()));
    run(tacita, "pop request --kem ml-kem-768 --subject CN=a --key-out key --out csr");
    let curve = |name| format!("EC -pkeyopt ec_paramgen_curve:{name}");
    let others = ["ED25519", "ML-DSA-44", "ML-DSA-65", "ML-DSA-87", "rsa:3072"].map(String::from);
    table(
        "The CA's key | `verify` | `issue` | More",
        ["P-256", "P-384", "P-521"].map(curve).into_iter().chain(others),
        |key| {
            run(
                &openssl,
                &format!("req -x509 -newkey {key} -noenc -subj /CN=CA -keyout ca.key -out ca"),
            );
            let [verify, issue] = ["verify csr", "issue --ca-cert ca --ca-key ca.key --out - csr"]
                .map(|words| {
                    Cost::of(ROUNDS, || {
                        (0..20).map(|_| run(tacita, &format!("pop {words}"))).count()
                    })
                    .per(20)
                    .elapsed
                });
            [
                key.replace("EC -pkeyopt ec_paramgen_curve:", ""),
                time(verify),
                time(issue),
                format!("{:.1} ms", (issue - verify) / 1e3),
            ]
        },
    );
}

fn measure(kem: Kem) -> (Cost, Cost) {
    let (p, rng) = (Parameters::new(kem, Preset::KeyProof).unwrap(), &mut Prg::new(&[0; 32]));
    let (key, _): (KeyPair, _) = kem_pop::generate(p, b"", rng);
    let mut prove = || key_proof::prove(&key, b"bench", &[7; 1000], rng).unwrap();
    let proof = prove();
    let verify = || {
        let proof = Proof::from_bytes(p, proof.as_bytes()).unwrap();
        assert!(key_proof::verify(key.public_key(), b"bench", &[7; 1000], &proof).is_ok());
        proof
    };
    let mean = |work: &mut dyn FnMut() -> Proof| {
        Cost::of(ROUNDS, || (0..PROOFS).map(|_| work().as_bytes().len()).sum()).per(PROOFS)
    };
    (mean(&mut prove), mean(&mut { verify }))
}
