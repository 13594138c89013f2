//! The one place that asks what the CPU can do.
//!
//! A kernel takes a token, which only detection can make, so holding one is what makes its call sound.
//! `--cfg tacita_portable` makes every detection fail. `--cfg tacita_skylake` hides only VAES and IFMA, so that a newer
//! CPU can measure the paths of an older one.

/// Proof that the CPU has some features.
#[cfg(target_arch = "x86_64")]
pub trait Token: Copy + Send + Sync + 'static {
    /// Runs `work` in a function of its own that has the features. Only code that is inlined into it gains.
    fn outlined<T>(self, work: impl FnOnce() -> T) -> T;
}

/// Declares a token for the CPUs that have all of some features.
macro_rules! token {
    ($(#[$doc:meta])* $name:ident: $($feature:tt),+) => {
        $(#[$doc])*
        #[cfg(target_arch = "x86_64")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name(pub(crate) ());

        #[cfg(target_arch = "x86_64")]
        impl $name {
            /// The token, if this CPU has earned it. Only the first call asks the CPU.
            #[inline]
            #[must_use]
            pub fn detect() -> Option<Self> {
                cpufeatures::new!(features, $($feature),+);
                let is_newer = $(matches!($feature, "vaes" | "avx512ifma"))||+;
                let is_hidden = cfg!(tacita_portable) || cfg!(tacita_skylake) && is_newer;
                (!is_hidden && features::get()).then_some(Self(()))
            }
        }

        #[cfg(target_arch = "x86_64")]
        #[expect(unsafe_code, reason = "it calls a function that needs the features")]
        impl Token for $name {
            #[inline(always)]
            fn outlined<T>(self, work: impl FnOnce() -> T) -> T {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])+
                fn with_features<T>(work: impl FnOnce() -> T) -> T {
                    work()
                }

                // SAFETY: only a CPU with the features has the token.
                unsafe { with_features(work) }
            }
        }
    };
}

token! {
    /// Proof that the CPU has AES-NI and SSSE3.
    AesNi: "aes", "ssse3"
}

token! {
    /// Proof that the CPU has AVX2.
    Avx2: "avx2"
}

token! {
    /// Proof that the CPU has AVX-512F and AVX-512VL.
    Avx512: "avx512f", "avx512vl"
}

token! {
    /// Proof that the CPU has AVX-512F and AVX-512BW.
    Avx512Bw: "avx512f", "avx512bw"
}

token! {
    /// Proof that the CPU has AVX2 and the fused multiply-add.
    Fma: "avx2", "fma"
}

token! {
    /// Proof that the CPU has `PCLMULQDQ`, the carry-less multiplication.
    Clmul: "pclmulqdq"
}

token! {
    /// Proof that the CPU has AVX-512's 52-bit multiplications, AVX-512F, AVX-512VL and AVX2.
    Ifma: "avx2", "avx512f", "avx512vl", "avx512ifma"
}

token! {
    /// Proof that the CPU has VAES, AES-NI and AVX2.
    Vaes: "aes", "vaes", "avx2"
}

#[cfg(target_arch = "x86_64")]
impl From<Ifma> for Avx512 {
    #[inline]
    fn from(_: Ifma) -> Self {
        Self(())
    }
}

/// Runs `work`, compiled for AVX2 if the CPU has it.
///
/// Only code that is inlined gains, so mark the closure and what it calls `#[inline(always)]`. All of that is
/// compiled twice, so call this from a function that is not generic, around a loop and no more.
#[inline]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(cpu) = Avx2::detect() {
        return cpu.outlined(work);
    }
    work()
}

/// For a test of a kernel: detects a token, and reports the test as skipped if there is none.
///
/// The test harness would hide what a passing test prints, so the report goes straight to stderr. CI gathers
/// such lines in its summary.
#[macro_export]
macro_rules! detect_or_report {
    ($token:ident) => {
        $crate::cpu::$token::detect().or_else(|| {
            extern crate std;

            let thread = std::thread::current();
            let test = thread.name().unwrap_or(module_path!());
            let line = std::format!("\nskipped: {test} has no {} here\n", stringify!($token));
            std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).ok();
            None
        })
    };
}
