//! How much memory a proof takes. This file has one test, since the count is the whole process's.

use kem_pop::{Kem, Parameters, Preset, generate, verify};
use peak_alloc::PeakAlloc;
use tacita_core::Prg;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

#[test]
fn proofs_fit_their_budgets() {
    // With the smallest heap, this stack makes a microcontroller's 128 kB.
    std::thread::Builder::new().stack_size(40_960).spawn(measure).unwrap().join().unwrap();
}

fn measure() {
    let budgets = [
        (Kem::MlKem512, 87_000),
        (Kem::Frodo640Shake, 16_000_000),
        (Kem::Frodo1344Aes, 16_000_000),
    ];
    // With one thread, columns are taken in turn, as they are without the `parallel` feature.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    for (kem, budget) in budgets {
        let (p, before) = (Parameters::new(kem, Preset::Default).unwrap(), HEAP.current_usage());
        HEAP.reset_peak_usage();
        let (key, proof) = generate(p, b"abc", &mut Prg::new(&[1; 32]));
        let proving = HEAP.peak_usage() - before;
        assert!(verify(key.public_key(), b"abc", &proof).is_ok());
        let both = HEAP.peak_usage() - before;
        println!("{kem}: {proving} bytes to prove, and {both} to verify too");
        assert!(proving <= budget && both <= 2 * budget);
    }
}
