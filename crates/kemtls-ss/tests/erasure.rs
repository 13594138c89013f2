//! What is erased is gone from the process's memory. This file has one test, since it reads all of that.

#![cfg(target_os = "linux")]

use std::convert::Infallible;
use std::fs::{self, File};
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use hmac::{Hmac, KeyInit, Mac};
use kemtls_harness::{CLIENT, NOW, PERIOD, SERVER, Start, World};
use kemtls_ss::rand_core::{TryCryptoRng, TryRng};
use kemtls_ss::{ClientAuth, Connection, Kem, KeyRing, Mode, Schedule, SemiStaticKeys, Time};
use sha2::Sha256;
use shake::{ExtendableOutput, Shake256};
use tacita_core::scrubbed;

/// Gives bytes that rise by this step, so that they can be recognised without keeping a copy.
struct Marked(u8);

impl TryRng for Marked {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        unreachable!("a seed is drawn as bytes")
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        unreachable!("a seed is drawn as bytes")
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes
            .iter_mut()
            .zip(0u8..)
            .for_each(|(byte, index)| *byte = black_box(index).wrapping_mul(self.0));
        Ok(())
    }
}

impl TryCryptoRng for Marked {}

fn is_in_memory(step: u8) -> bool {
    any_run(24, |run| run.windows(2).all(|pair| pair[1] == pair[0].wrapping_add(step)))
}

/// Whether memory has these bytes. They come widened, so that they are no copy themselves.
fn holds_bytes(bytes: &[u32]) -> bool {
    any_run(bytes.len(), |run| run.iter().zip(bytes).all(|(&a, &b)| u32::from(a) == b))
}

/// Whether memory has some of these coefficients in 16 bits each: in order, as the `ml-kem` crate keeps them,
/// or every eighth pair, as the AVX2 kernel does.
fn holds_coefficients(coefficients: &[i32; 256]) -> bool {
    any_run(32, |run| {
        let lane = |i: usize| i32::from(i16::from_ne_bytes(run.as_chunks().0[i])).rem_euclid(3329);
        [2, 16]
            .into_iter()
            .any(|step| (0..16).all(|i| lane(i) == coefficients[128 + i / 2 * step + i % 2]))
    })
}

fn any_run(run_len: usize, matches: impl Fn(&[u8]) -> bool) -> bool {
    let (memory, maps) =
        (File::open("/proc/self/mem").unwrap(), fs::read_to_string("/proc/self/maps").unwrap());
    let mut buffer = vec![0; 1 << 23];
    let found = maps.lines().filter(|line| line.contains(" rw")).any(|line| {
        let mut bounds =
            line.split([' ', '-']).map(|number| u64::from_str_radix(number, 16).unwrap());
        let (start, end) = (bounds.next().unwrap(), bounds.next().unwrap());
        let len = usize::try_from(end - start).unwrap().min(buffer.len());
        let len = memory.read_at(&mut buffer[..len], start).unwrap_or(0);
        buffer[..len].windows(run_len).any(&matches)
    });
    buffer.fill(0);
    black_box(&buffer);
    found
}

/// The first polynomial of an X-Wing key's secret, and the part of its scalar that neither clamping nor the
/// allocator changes.
#[expect(deprecated, reason = "only the expanded form shows the secret")]
fn parts_of_key(seed: &[u8]) -> ([i32; 256], Vec<u32>) {
    use ml_kem::{DecapsulationKey, ExpandedKeyEncoding, MlKem768};

    let mut seeds = [0; 96];
    Shake256::digest_xof(seed, &mut seeds);
    let key = DecapsulationKey::<MlKem768>::from_seed(seeds[..64].try_into().unwrap());
    let bytes = key.to_expanded_bytes();
    let coefficient = |i: usize| {
        i32::from(
            u16::from_le_bytes([bytes[3 * i / 2], bytes[3 * i / 2 + 1]]) >> (i % 2 * 4) & 0xfff,
        )
    };
    (std::array::from_fn(coefficient), seeds[80..95].iter().map(|&byte| byte.into()).collect())
}

/// SHA-256's state after the outer block of HMAC, under the first secret of the schedule.
fn keyed_state(period_secret: &[u8]) -> Vec<u32> {
    let mac = Hmac::<Sha256>::new_from_slice(&[0; 32]).unwrap().chain_update(period_secret);
    let mut block = [0x5c; 64];
    block.iter_mut().zip(mac.finalize().as_bytes()).for_each(|(byte, key)| *byte ^= key);
    // The initial state: the fractions of the square roots of the first primes.
    let mut state = [2u128, 3, 5, 7, 11, 13, 17, 19]
        .map(|p| u32::try_from((p << 64).isqrt() % (1 << 32)).unwrap());
    sha2::block_api::compress256(&mut state, &[block]);
    state[4..].iter().flat_map(|word| word.to_ne_bytes()).map(u32::from).collect()
}

/// A period's key and what a handshake derives from it, in each form that they are used in.
fn expanded_keys_leave_no_copy() {
    let (coefficients, scalar) = scrubbed(|| parts_of_key(&[PERIOD; 32]));
    let holds_key = || [holds_coefficients(&coefficients), holds_bytes(&scalar)];
    assert_eq!(holds_key(), [false; 2]);

    let world = World::of(Kem::MlKem768X25519, Start::Current.paper(), ClientAuth::none());
    let mut pair = world.pair();
    let flight = kemtls_harness::records(pair.ends[CLIENT].outgoing());
    pair.ends[CLIENT].consume_outgoing(usize::MAX);
    let ciphertext = &flight[0][72..][..1120];
    let state =
        scrubbed(|| keyed_state(&world.ring.decapsulate(PERIOD.into(), ciphertext).unwrap()));
    pair.deliver(SERVER, &flight[0]);
    assert!(holds_bytes(&state) && holds_key() == [true; 2]);

    world.ring.0.lock().unwrap().tick(Time::MAX);
    assert_eq!(holds_key(), [false; 2]);
    pair.deliver(SERVER, &flight[1..].concat());
    assert!(!holds_bytes(&state));
    pair.settle();
    pair.assert_works(Mode::Matching);
}

#[test]
fn an_erased_key_and_a_finished_handshakes_seed_leave_no_copy() {
    let mut ring = KeyRing::new(Kem::MlKem1024);
    ring.rotate(&Schedule::default(), Time::Unix(0), &mut Marked(37));
    assert!(ring.decapsulate(0, &[0; 1568]).is_some() && is_in_memory(37));
    ring.tick(Time::MAX);
    assert!(!is_in_memory(37));

    let world = World::new(Start::Pinned);
    let mut pair = world.pair();
    pair.ends[1] = Connection::server(&world.server, NOW, &mut Marked(59));
    assert!(is_in_memory(59));
    pair.settle();
    assert!(pair.ends[1].is_established() && !is_in_memory(59));

    expanded_keys_leave_no_copy();
}
