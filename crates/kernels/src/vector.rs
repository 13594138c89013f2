//! Registers of 64-bit lanes, so that a kernel is written once for AVX2's four and AVX-512's eight.
//!
//! A vector can be made only from its CPU's token, so its operations are safe anywhere. They are fast only inside
//! [`outlined!`](crate::outlined).

#![expect(unsafe_code, reason = "a kernel")]
#![allow(clippy::wildcard_imports, reason = "the intrinsics")]
#![expect(clippy::inline_always, reason = "only the caller has the CPU's features")]

use core::arch::asm;
use core::arch::x86_64::*;
use core::mem::transmute;
use core::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};
use core::{array, fmt};

use tacita_core::ct::Mask;
use zeroize::Zeroize;

use crate::cpu::{Avx2, Avx512, Ifma, Token};

/// Evaluates `$body` in a function of its own, which is compiled for the features of the token `$cpu`.
#[macro_export]
macro_rules! outlined {
    ($cpu:expr, $body:expr) => {
        $crate::cpu::Token::outlined(
            $cpu,
            #[inline(always)]
            move || $body,
        )
    };
}

/// Lanes of 64 bits. Arithmetic wraps, and all of it is constant-time.
pub trait Vector:
    Copy
    + Send
    + Sync
    + Zeroize
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
    + 'static
{
    /// What proves that the CPU has such registers.
    type Cpu: Token;
    /// How many lanes it has.
    const LANES: usize;

    /// From each lane's value.
    fn from_fn(cpu: Self::Cpu, lane: impl FnMut(usize) -> u64) -> Self;
    /// The same in every lane.
    fn splat(cpu: Self::Cpu, word: u64) -> Self;
    /// The token that it was made with.
    fn cpu(self) -> Self::Cpu;
    /// Each lane's value.
    fn lanes(&self) -> &[u64];
    /// Hides the value from the compiler, which might otherwise branch on it, or choose slower instructions.
    #[must_use]
    fn opaque(self) -> Self;
    /// Each lane becomes the one whose number it has in `indices`, modulo [`LANES`](Self::LANES).
    #[must_use]
    fn permute(self, indices: Self) -> Self;

    /// The products of the low halves.
    #[must_use]
    fn times(self, other: Self) -> Self;
    /// Adds the products of the low halves of `left` and `right[J]`.
    ///
    /// Left to itself, the compiler takes many products ahead of their sums, and spills them.
    fn add_product<const J: usize>(&mut self, left: Self, right: &[Self]);
    /// The same, where the halves have signs.
    fn add_signed_product<const J: usize>(&mut self, left: Self, right: &[Self]);

    /// The sum of each half, by itself.
    #[must_use]
    fn plus_32(self, other: Self) -> Self;
    /// Each half times `factor`, modulo 2^32.
    #[must_use]
    fn times_32(self, factor: i32) -> Self;
    /// Each half shifted right, with its sign.
    #[must_use]
    fn shift_signed_32(self, bits: i32) -> Self;

    /// Another vector of this kind, with `word` in every lane.
    #[inline(always)]
    #[must_use]
    fn all(self, word: u64) -> Self {
        Self::splat(self.cpu(), word)
    }

    /// `other` in the lanes where `mask` is all ones, and `self` where it is zero.
    #[inline(always)]
    #[must_use]
    fn or_if(self, mask: Self, other: Self) -> Self {
        self ^ (self ^ other) & mask
    }

    /// A mask of the lanes whose lowest bit is set.
    #[inline(always)]
    #[must_use]
    fn is_odd(self) -> Self {
        (self.all(0) - (self & self.all(1))).opaque()
    }

    /// A mask of the lanes that are zero.
    #[inline(always)]
    #[must_use]
    fn is_zero(self) -> Self {
        (((self | (self.all(0) - self)) >> 63) - self.all(1)).opaque()
    }

    /// A mask of all lanes, or of none.
    #[inline(always)]
    fn from_mask(cpu: Self::Cpu, mask: Mask) -> Self {
        let mut word = [0];
        mask.xor(&mut word, &[u64::MAX]);
        Self::splat(cpu, word[0]).opaque()
    }
}

macro_rules! vector {
    (
        $(#[$doc:meta])*
        $name:ident($raw:ty, $class:ident, $lanes:literal) on $cpu:ident, $feature:literal;
        $($trait:ident::$method:ident = $intrinsic:ident,)*;
        $shl:ident, $shr:ident, $times:ident, $plus_32:ident, $times_32:ident, $shift_32:ident, $splat_32:ident,
        $permute:ident
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name($raw);

        $(impl $trait for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: the value proves that the CPU has the instruction.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        })*

        vector!(@shift $name, Shl::shl = $shl);
        vector!(@shift $name, Shr::shr = $shr);

        impl Vector for $name {
            type Cpu = $cpu;
            const LANES: usize = $lanes;

            #[inline(always)]
            fn from_fn(_: $cpu, lane: impl FnMut(usize) -> u64) -> Self {
                // SAFETY: both types are so many plain words.
                unsafe { transmute::<[u64; $lanes], Self>(array::from_fn(lane)) }
            }

            #[inline(always)]
            fn splat(_: $cpu, word: u64) -> Self {
                // SAFETY: as above.
                unsafe { transmute([word; $lanes]) }
            }

            #[inline(always)]
            fn cpu(self) -> $cpu {
                $cpu(())
            }

            #[inline(always)]
            fn lanes(&self) -> &[u64] {
                // SAFETY: as above, and a register is aligned more strictly.
                unsafe { &*(&raw const *self).cast::<[u64; $lanes]>() }
            }

            #[inline(always)]
            fn opaque(self) -> Self {
                #[inline]
                #[target_feature(enable = $feature)]
                fn hide(mut value: $raw) -> $raw {
                    // SAFETY: there is no instruction.
                    unsafe { asm!("/* {} */", inout($class) value, options(nomem, nostack, preserves_flags)) };
                    value
                }
                // SAFETY: the value proves that the CPU has the feature.
                Self(unsafe { hide(self.0) })
            }

            #[inline(always)]
            fn permute(self, indices: Self) -> Self {
                // The instruction moves halves. Each lane needs the numbers of both of its own.
                let low = (indices & self.all($lanes - 1)) << 1;
                let halves = low | low << 32 | self.all(1 << 32);
                // SAFETY: the value proves that the CPU has the instruction.
                Self(unsafe { $permute(halves.0, self.0) })
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                // SAFETY: as above.
                Self(unsafe { $times(self.0, other.0) })
            }

            vector!(@product add_product = "vpmuludq", $raw, $class, $feature);
            vector!(@product add_signed_product = "vpmuldq", $raw, $class, $feature);

            #[inline(always)]
            fn plus_32(self, other: Self) -> Self {
                // SAFETY: as above.
                Self(unsafe { $plus_32(self.0, other.0) })
            }

            #[inline(always)]
            fn times_32(self, factor: i32) -> Self {
                // SAFETY: as above.
                Self(unsafe { $times_32(self.0, $splat_32(factor)) })
            }

            #[inline(always)]
            fn shift_signed_32(self, bits: i32) -> Self {
                // SAFETY: as above.
                Self(unsafe { $shift_32(self.0, $splat_32(bits)) })
            }
        }

        impl Zeroize for $name {
            #[inline]
            fn zeroize(&mut self) {
                self.0.zeroize();
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!(stringify!($name), "(..)"))
            }
        }
    };
    (@shift $name:ident, $trait:ident::$method:ident = $intrinsic:ident) => {
        impl $trait<usize> for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, bits: usize) -> Self {
                // SAFETY: the value proves that the CPU has the instruction.
                Self(unsafe { $intrinsic(self.0, self.all(bits as u64).0) })
            }
        }
    };
    (@product $method:ident = $instruction:literal, $raw:ty, $class:ident, $feature:literal) => {
        #[inline(always)]
        fn $method<const J: usize>(&mut self, left: Self, right: &[Self]) {
            #[inline]
            #[target_feature(enable = $feature)]
            unsafe fn add<const J: usize>(mut sum: $raw, left: $raw, right: *const $raw) -> $raw {
                let product: $raw;
                // SAFETY: it reads `right[J]`, and writes only the registers that it names.
                unsafe {
                    asm!(
                        concat!($instruction, " {product}, {left}, [{right} + {offset}]"),
                        "vpaddq {sum}, {sum}, {product}",
                        sum = inout($class) sum,
                        product = out($class) product,
                        left = in($class) left,
                        right = in(reg) right,
                        offset = const J * size_of::<$raw>(),
                        options(readonly, nostack, preserves_flags),
                    );
                }
                // Without a type, the compiler fails to name a register of 512 bits.
                let _ = product;
                sum
            }
            assert!(J < right.len());
            // SAFETY: the value proves that the CPU has the feature, and `right[J]` exists.
            self.0 = unsafe { add::<J>(self.0, left.0, right.as_ptr().cast()) };
        }
    };
}

vector! {
    /// Four lanes.
    Ymm(__m256i, ymm_reg, 4) on Avx2, "avx2";
    Add::add = _mm256_add_epi64, Sub::sub = _mm256_sub_epi64,
    BitAnd::bitand = _mm256_and_si256, BitOr::bitor = _mm256_or_si256, BitXor::bitxor = _mm256_xor_si256,;
    _mm256_sllv_epi64, _mm256_srlv_epi64, _mm256_mul_epu32, _mm256_add_epi32, _mm256_mullo_epi32, _mm256_srav_epi32,
    _mm256_set1_epi32, permute_256
}

vector! {
    /// Eight lanes.
    Zmm(__m512i, zmm_reg, 8) on Avx512, "avx512f";
    Add::add = _mm512_add_epi64, Sub::sub = _mm512_sub_epi64,
    BitAnd::bitand = _mm512_and_si512, BitOr::bitor = _mm512_or_si512, BitXor::bitxor = _mm512_xor_si512,;
    _mm512_sllv_epi64, _mm512_srlv_epi64, _mm512_mul_epu32, _mm512_add_epi32, _mm512_mullo_epi32, _mm512_srav_epi32,
    _mm512_set1_epi32, _mm512_permutexvar_epi32
}

impl Zmm {
    /// Shifts right, with the sign.
    #[inline(always)]
    #[must_use]
    pub fn shift_signed(self, bits: usize) -> Self {
        // SAFETY: the value proves that the CPU has the instruction.
        Self(unsafe { _mm512_srav_epi64(self.0, self.all(bits as u64).0) })
    }
}

/// Its products take the low 52 bits of each factor.
impl Ifma {
    /// `sum`, plus the low 52 bits of the product.
    #[inline(always)]
    #[must_use]
    pub fn add_low(self, sum: Zmm, a: Zmm, b: Zmm) -> Zmm {
        // SAFETY: the token proves that the CPU has the instruction.
        Zmm(unsafe { _mm512_madd52lo_epu64(sum.0, a.0, b.0) })
    }

    /// `sum`, plus the high 52 bits.
    #[inline(always)]
    #[must_use]
    pub fn add_high(self, sum: Zmm, a: Zmm, b: Zmm) -> Zmm {
        // SAFETY: as above.
        Zmm(unsafe { _mm512_madd52hi_epu64(sum.0, a.0, b.0) })
    }
}

/// With its arguments in AVX-512's order.
#[inline]
#[target_feature(enable = "avx2")]
fn permute_256(indices: __m256i, values: __m256i) -> __m256i {
    _mm256_permutevar8x32_epi32(values, indices)
}

/// For a test of a kernel: calls `$test::<V>(cpu)` for each kind of [`Vector`], and reports any that this CPU lacks.
#[macro_export]
macro_rules! with_each_vector {
    ($test:ident) => {
        if let Some(cpu) = $crate::detect_or_report!(Avx2) {
            $test::<$crate::vector::Ymm>(cpu);
        }
        if let Some(cpu) = $crate::detect_or_report!(Avx512) {
            $test::<$crate::vector::Zmm>(cpu);
        }
    };
}
