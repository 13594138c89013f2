//! Additions in ristretto255 with a point in each lane, for AVX2 and for AVX-512 IFMA, from one text.
//!
//! The library does not show a point's coordinates, so points pass in and out by their encodings in RFC 9496.
//! All of them are public.

/// The curve's d, √−1, and 1/√(−1 − d), with the least significant word first.
const D: [u64; 4] =
    [0x75eb_4dca_1359_78a3, 0x0070_0a4d_4141_d8ab, 0x8cc7_4079_7779_e898, 0x5203_6cee_2b6f_fe73];
const ROOT_OF_MINUS_ONE: [u64; 4] =
    [0xc4ee_1b27_4a0e_a0b0, 0x2f43_1806_ad2f_e478, 0x2b4d_0099_3dfb_d7a7, 0x2b83_2480_4fc1_df0b];
const TWIST: [u64; 4] =
    [0x99c8_fdaa_805d_40ea, 0x9d2f_1617_5a41_72be, 0x16c2_7b91_fe01_d840, 0x786c_8905_cfaf_fca2];

/// The module that calls it names the field. Only `Factors` can be multiplied, and only `Elements` added.
macro_rules! group {
    ($token:ident, $features:literal, $lanes:literal) => {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

        use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
        use tacita_kernels::cpu::$token;

        use super::{D, ROOT_OF_MINUS_ONE, TWIST};
        use crate::backend::Group;

        /// Extended coordinates.
        #[derive(Clone, Copy)]
        pub(crate) struct Points {
            x: Elements,
            y: Elements,
            z: Elements,
            t: Elements,
        }

        /// Y + X, Y − X, 2Z and 2dT.
        type Addend = [Lane; 4];

        impl Group<$lanes> for $token {
            type Points = Points;
            type Addend = Addend;

            fn zero(self) -> Points {
                // SAFETY: the token shows that the CPU has the features.
                let (zero, one) = unsafe { (constant([0; 4]), constant([1, 0, 0, 0])) };
                Points { x: zero, y: one, z: one, t: zero }
            }

            fn import(self, points: [&RistrettoPoint; $lanes]) -> Points {
                // SAFETY: as above.
                unsafe { decode(&points.map(|point| point.compress().0)) }
            }

            fn export(self, points: &Points) -> [RistrettoPoint; $lanes] {
                // SAFETY: as above.
                let encodings = unsafe { encode(points) };
                encodings.map(|bytes| CompressedRistretto(bytes).decompress().unwrap_or_default())
            }

            fn addends(self, points: &Points) -> [Addend; $lanes] {
                // SAFETY: as above.
                unsafe { addends(points) }
            }

            #[inline]
            fn add(self, sums: &mut Points, addends: [&Addend; $lanes]) {
                // SAFETY: as above.
                unsafe { add(sums, addends) }
            }

            fn negate(self, points: &Points) -> Points {
                // SAFETY: as above.
                unsafe { Points { x: negative(&points.x), t: negative(&points.t), ..*points } }
            }
        }

        /// The complete formulas of Hisil, Wong, Carter and Dawson.
        #[target_feature(enable = $features)]
        fn add(sums: &mut Points, addends: [&Addend; $lanes]) {
            // The caller goes through far more sums than a cache holds, and in order.
            let ahead = (&raw const *sums).wrapping_add(2).cast::<i8>();
            for offset in (0..size_of::<Points>()).step_by(64) {
                _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(offset));
            }
            let Points { x, y, z, t } = &*sums;
            let a = y.minus(x).times(&Factors::from_lanes(addends.map(|[_, less, ..]| less)));
            let b = y.plus(x).times(&Factors::from_lanes(addends.map(|[more, ..]| more)));
            let c = t.times(&Factors::from_lanes(addends.map(|[.., t]| t)));
            let d = z.times(&Factors::from_lanes(addends.map(|[.., z, _]| z)));
            let (e, f, g, h) = (b.minus(&a), d.minus(&c), d.plus(&c), b.plus(&a));
            *sums = Points { x: e.times(&f), y: g.times(&h), z: f.times(&g), t: e.times(&h) };
        }

        #[expect(clippy::indexing_slicing, reason = "both arrays have one entry for each lane")]
        #[target_feature(enable = $features)]
        fn addends(Points { x, y, z, t }: &Points) -> [Addend; $lanes] {
            let dt = t.times(&constant(D));
            let parts =
                [y.plus(x), y.minus(x), z.plus(z), dt.plus(&dt)].map(|part| part.to_lanes());
            core::array::from_fn(|lane| parts.each_ref().map(|part| part[lane]))
        }

        /// Section 4.3.1, for encodings that are valid.
        #[target_feature(enable = $features)]
        fn decode(encodings: &[[u8; 32]; $lanes]) -> Points {
            let (s, one) = (Elements::from_bytes(encodings), constant([1, 0, 0, 0]));
            let (u1, u2) = (one.minus(&s.times(&s)), one.plus(&s.times(&s)));
            let v = negative(&constant(D)).times(&u1).times(&u1).minus(&u2.times(&u2));
            let root = inverse_root(&v.times(&u2).times(&u2));
            let x = absolute(&s.plus(&s).times(&root).times(&u2));
            let y = u1.times(&root).times(&root).times(&u2).times(&v);
            Points { x, y, z: one, t: x.times(&y) }
        }

        /// Section 4.3.2.
        #[target_feature(enable = $features)]
        fn encode(Points { x, y, z, t }: &Points) -> [[u8; 32]; $lanes] {
            let (u1, u2, i) =
                (z.plus(y).times(&z.minus(y)), x.times(y), constant(ROOT_OF_MINUS_ONE));
            let root = inverse_root(&u1.times(&u2).times(&u2));
            let (d1, d2) = (root.times(&u1), root.times(&u2));
            let over_z = d1.times(&d2).times(t);
            let turn = is_negative(&t.times(&over_z));
            let (x, y) = (choose(turn, &y.times(&i), x), choose(turn, &x.times(&i), y));
            let y = choose(is_negative(&x.times(&over_z)), &negative(&y), &y);
            absolute(&choose(turn, &d1.times(&constant(TWIST)), &d2).times(&z.minus(&y))).to_bytes()
        }

        /// ±1/√w for a square w, and zero for zero.
        #[target_feature(enable = $features)]
        fn inverse_root(w: &Elements) -> Elements {
            // The exponent (p − 5)/8 has 252 bits, of which only the last but one is clear.
            let mut root = *w;
            for bit in (0..251).rev() {
                root = root.times(&root);
                if bit != 1 {
                    root = root.times(w);
                }
            }
            // This is 1 or −1, of which only 1 counts as negative.
            let is_right = is_negative(&root.times(&root).times(w));
            choose(is_right, &root, &root.times(&constant(ROOT_OF_MINUS_ONE)))
        }

        #[target_feature(enable = $features)]
        fn absolute(x: &Elements) -> Elements {
            choose(is_negative(x), &negative(x), x)
        }

        #[target_feature(enable = $features)]
        fn negative(x: &Elements) -> Elements {
            constant([0; 4]).minus(x).times(&constant([1, 0, 0, 0]))
        }

        #[target_feature(enable = $features)]
        fn is_negative(x: &Elements) -> [bool; $lanes] {
            x.to_bytes().map(|[low, ..]| low & 1 == 1)
        }

        #[target_feature(enable = $features)]
        fn choose(conditions: [bool; $lanes], if_true: &Elements, if_false: &Elements) -> Elements {
            let (mut chosen, others) = (if_false.to_bytes(), if_true.to_bytes());
            for ((chosen, other), _) in
                chosen.iter_mut().zip(others).zip(conditions).filter(|c| c.1)
            {
                *chosen = other;
            }
            Elements::from_bytes(&chosen)
        }

        #[target_feature(enable = $features)]
        fn constant(words: [u64; 4]) -> Elements {
            let mut bytes = [0; 32];
            bytes.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
            Elements::from_bytes(&[bytes; $lanes])
        }
    };
}

mod avx2 {
    use tacita_kernels::field25519::{Elements, Factors, Lane};

    group!(Avx2, "avx2", 4);
}

mod ifma {
    use crate::backend::x86::ifma::{Elements, Elements as Factors, Lane};

    group!(Ifma, "avx512f,avx512ifma", 8);
}
