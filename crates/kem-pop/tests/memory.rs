//! How much memory a proof takes, and what it leaves on the stack. This file has one test, since the count is the whole process's.

use kem_pop::{Kem, Parameters, Preset, generate, verify};
use peak_alloc::PeakAlloc;
use tacita_core::Prg;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

#[test]
fn proofs_fit_their_budgets_and_wipe_their_stack() {
    // With the smallest heap, this stack makes a microcontroller's 128 kB.
    std::thread::Builder::new().stack_size(40_960).spawn(measure).unwrap().join().unwrap();
    #[cfg(target_os = "linux")]
    the_stack_is_wiped();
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

/// The bytes that `work` leaves on a new thread's stack, below the frames that the looking needs.
#[cfg(target_os = "linux")]
fn left_by(threads: usize, work: impl FnOnce() + Send) -> usize {
    use std::os::unix::fs::FileExt;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    // The C library would hand out a used stack again, unless it is too small.
    static SIZE: AtomicUsize = AtomicUsize::new(1 << 20);
    let pool = rayon::ThreadPoolBuilder::new().stack_size(SIZE.fetch_add(4096, Relaxed));
    let pool = pool.num_threads(threads).build().unwrap();
    pool.install(work);
    let counts = pool.broadcast(|_| {
        let (mut below, marker) = (vec![0; 128 << 10], 0u8);
        let start = std::hint::black_box(&raw const marker).addr() - below.len() - 3072;
        std::fs::File::open("/proc/self/mem")
            .unwrap()
            .read_exact_at(&mut below, start as u64)
            .unwrap();
        below.iter().filter(|&&byte| byte != 0).count()
    });
    counts.into_iter().max().unwrap()
}

#[cfg(target_os = "linux")]
fn the_stack_is_wiped() {
    let fill = || _ = std::hint::black_box([1u8; 1 << 14]);
    assert!(left_by(1, fill) > 1 << 13);
    // The barrier makes another thread take one of the jobs.
    let both = std::sync::Barrier::new(2);
    let job = || (both.wait(), std::hint::black_box(&fill as &dyn Fn())());
    assert!(
        left_by(2, || _ = tacita_core::scrubbed(|| tacita_kernels::spread::join(job, job)))
            < 1 << 10
    );

    for (kem, preset) in [Kem::MlKem1024, Kem::Frodo640Aes, Kem::Frodo976Shake]
        .map(|kem| (kem, Preset::Default))
        .into_iter()
        .chain([
            (Kem::MlKem512, Preset::Paper4),
            (Kem::MlKem1024, Preset::KeyProof),
            (Kem::XWing, Preset::KeyProof),
        ])
    {
        let p = Parameters::new(kem, preset).unwrap();
        // The frames of the wipe itself are all that may stay.
        let left = left_by(1, || drop(generate(p, b"abc", &mut Prg::new(&[1; 32]))));
        assert!(left < 200, "{kem}, {preset}: {left} bytes");
    }
}
