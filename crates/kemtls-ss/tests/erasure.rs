//! What is erased is gone from the process's memory. This file has one test, since it reads all of that.

#![cfg(target_os = "linux")]

mod common;

use std::convert::Infallible;
use std::fs::{self, File};
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use common::{NOW, Start, World};
use kemtls_ss::rand_core::{TryCryptoRng, TryRng};
use kemtls_ss::{Connection, Kem, KeyRing, Schedule, SemiStaticKeys};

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
    let (memory, maps) =
        (File::open("/proc/self/mem").unwrap(), fs::read_to_string("/proc/self/maps").unwrap());
    let mut buffer = vec![0; 1 << 23];
    let found = maps.lines().filter(|line| line.contains(" rw")).any(|line| {
        let mut bounds =
            line.split([' ', '-']).map(|number| u64::from_str_radix(number, 16).unwrap());
        let (start, end) = (bounds.next().unwrap(), bounds.next().unwrap());
        let len = usize::try_from(end - start).unwrap().min(buffer.len());
        let len = memory.read_at(&mut buffer[..len], start).unwrap_or(0);
        buffer[..len]
            .windows(24)
            .any(|run| run.windows(2).all(|pair| pair[1] == pair[0].wrapping_add(step)))
    });
    buffer.fill(0);
    black_box(&buffer);
    found
}

#[test]
fn an_erased_key_and_a_finished_handshakes_seed_leave_no_copy() {
    let mut ring = KeyRing::new(Kem::MlKem1024);
    ring.rotate(&Schedule::default(), 0, &mut Marked(37));
    assert!(ring.decapsulate(0, &[0; 1568]).is_some() && is_in_memory(37));
    ring.tick(u64::MAX);
    assert!(!is_in_memory(37));

    let world = World::new(Start::Pinned);
    let mut pair = world.pair();
    pair.ends[1] = Connection::server(&world.server, NOW, &mut Marked(59));
    assert!(is_in_memory(59));
    pair.settle();
    assert!(pair.ends[1].is_established() && !is_in_memory(59));
}
