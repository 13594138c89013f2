//! What a curious sender sees.

use std::collections::BTreeMap;

use curve25519_dalek::MontgomeryPoint;
use num_bigint::BigUint;
use psi_plus::{Offer, Receiver, Sender, Set};
use tacita_core::Prg;

use crate::plain::{P, PlainSender, ladder};

/// Whether the point is on the curve, the u-coordinate of its torsion part unless that is the identity, and
/// the message's top bit.
type Class = (bool, Option<BigUint>, bool);

/// The large prime in the order of the curve, or of its twist.
fn prime_order(on_curve: bool) -> BigUint {
    let order =
        (BigUint::from(1u8) << 252) + 27_742_317_777_372_353_535_851_937_790_883_648_493_u128;
    if on_curve { order } else { (&*P * 2u8 + 2u8 - order * 8u8) / 4u8 }
}

/// By the definitions, on big integers.
fn classify_slowly(message: &[u8]) -> Class {
    let p = &*P;
    let mut u = BigUint::from_bytes_le(message);
    let top_bit = u.bit(255);
    u.set_bit(255, false);
    let on_curve = (u.pow(3) + u.pow(2) * 486_662u32 + &u).modpow(&(p / 2u8), p) == 1u8.into();
    (on_curve, ladder(&prime_order(on_curve), &u), top_bit)
}

/// The same on dalek's field, which is many times faster.
fn classify(message: &[u8]) -> Class {
    let point = MontgomeryPoint(message.try_into().unwrap());
    let times =
        |scalar: &BigUint| point.mul_bits_be((0..scalar.bits()).rev().map(|i| scalar.bit(i)));
    let on_curve = point.to_edwards(0).is_some();
    let order = prime_order(on_curve);
    let torsion = BigUint::from_bytes_le(&times(&order).0);
    // dalek writes the identity as it does the point of order 2.
    let is_identity = torsion == BigUint::ZERO && times(&(order + 1u8)) == point;
    (on_curve, (!is_identity).then_some(torsion), message[31] >= 0x80)
}

/// A sender that guesses an item can decrypt the receiver's message for it, and a wrong guess
/// decrypts to a uniform string. So a right guess must give one too.
#[test]
fn a_right_guess_is_uniform_over_curve_twist_torsion_and_top_bit() {
    const SAMPLES: u32 = 3200;
    let sender = PlainSender::new(b"");
    let offer = Offer::from_bytes(&sender.offer).unwrap();
    let rng = &mut Prg::new(&[1; 32]);

    let mut counts = BTreeMap::<Class, f64>::new();
    for _ in 0..SAMPLES {
        let (_, request) = Receiver::start(Set::new(&["item"]), b"", &offer, rng).unwrap();
        let message = sender.message(&request.to_bytes(), b"item");
        let confirm = |class: &Class| {
            assert_eq!(*class, classify_slowly(&message));
            0.0
        };
        *counts.entry(classify(&message)).or_insert_with_key(confirm) += 1.0;
    }

    // The 8 torsion points of the curve have 5 u-coordinates, and the 4 of the twist have 3.
    assert_eq!(counts.len(), (5 + 3) * 2);
    let chi_squared: f64 = (counts.iter())
        .map(|((on_curve, torsion, _), count)| {
            // A point shares its coordinate with its negative, unless its order is 1 or 2.
            let points =
                if torsion.as_ref().is_some_and(|u| *u != BigUint::ZERO) { 2.0 } else { 1.0 };
            let expected = f64::from(SAMPLES) / 4.0 * points / if *on_curve { 8.0 } else { 4.0 };
            (count - expected).powi(2) / expected
        })
        .sum();
    // With 15 degrees of freedom, chance exceeds this once in 10,000.
    assert!(chi_squared < 44.3, "{chi_squared}: {counts:?}");
}

#[test]
fn every_bit_of_a_padded_request_is_fair() {
    const RUNS: usize = 400;
    let rng = &mut Prg::new(&[1; 32]);
    let (_, offer) = Sender::start(rng);

    let mut ones = [0; 4 * 256];
    for _ in 0..RUNS {
        let set = Set::new(&["repeated", "repeated"]).padded_to(4);
        let request = Receiver::start(set, b"", &offer, rng).unwrap().1.to_bytes();
        for (bit, count) in ones.iter_mut().enumerate() {
            *count += usize::from(request[6 + bit / 8] >> (bit % 8) & 1);
        }
    }
    // Five standard deviations.
    assert!(ones.iter().all(|count| count.abs_diff(RUNS / 2) < 50), "{ones:?}");
}

#[test]
fn declining_looks_like_an_empty_intersection() {
    let answer = |item: &str, prove: bool| {
        let rng = &mut Prg::new(&[1; 32]);
        let (sender, offer) = Sender::start(rng);
        let (receiver, request) = Receiver::start(Set::new(&[item]), b"", &offer, rng).unwrap();
        let (_, table) = sender.respond(Set::new(&["a", "b"]), b"", &request, rng).unwrap();
        let intersection = receiver.finish(&table);
        if prove { intersection.prove() } else { intersection.decline() }.to_bytes()
    };
    assert_eq!(answer("a", false), answer("stranger", true));
    assert_ne!(answer("a", true), answer("stranger", true));
    assert_eq!(answer("a", true), answer("b", true), "the proof names no item");
}
