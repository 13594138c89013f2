//! No memory goes back to the allocator with a secret in it. This file has one test, since the allocator is
//! the whole process's. `kemtls-ss` has its own, which searches the stack too.

#![expect(unsafe_code, reason = "an allocator")]

#[expect(dead_code, reason = "only its session is needed")]
#[path = "../benches/common/set.rs"]
mod lookup;

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::Mutex;

use kem_pop::{Kem, Parameters, Preset};
use tacita_core::Prg;
use tacita_ssh_auth::{Client, KeyType, Padding, PrivateKey, Server};

const NEEDLE_LEN: usize = 16;

/// What to look for, and whether a freed block has had it.
struct Searching(Mutex<Option<([u8; NEEDLE_LEN], bool)>>);

#[global_allocator]
static HEAP: Searching = Searching(Mutex::new(None));

// SAFETY: every call goes to the system's allocator. A block that grows is copied and then freed.
unsafe impl GlobalAlloc for Searching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Ok(Some((needle, found))) = self.0.lock().as_deref_mut() {
            // SAFETY: the block is still allocated, and every byte of it has been written.
            let bytes = unsafe { std::slice::from_raw_parts(black_box(block), layout.size()) };
            *found |= bytes.array_windows().any(|window| window == needle);
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Whether `work` frees the end of the secret that it returns. It runs twice, and must do the same each time.
fn leaves_behind(work: impl Fn(&mut Prg) -> [u8; NEEDLE_LEN]) -> bool {
    let needle = work(&mut Prg::new(&[1; 32]));
    *HEAP.0.lock().unwrap() = Some((needle, false));
    assert_eq!(work(&mut Prg::new(&[1; 32])), needle);
    HEAP.0.lock().unwrap().take().unwrap().1
}

fn end(secret: &[u8]) -> [u8; NEEDLE_LEN] {
    *secret.last_chunk().unwrap()
}

/// Returns the authorized key.
fn log_in(key_type: KeyType, rng: &mut Prg) -> [u8; NEEDLE_LEN] {
    let keys = [match key_type {
        KeyType::Rsa => PrivateKey::generate_rsa(1024, rng).unwrap(),
        curve => PrivateKey::generate(curve, rng).unwrap(),
    }];
    let authorized = vec![keys[0].public_key().clone()];
    let (server, hello) = Server::start(&authorized, Padding::default(), rng).unwrap();
    let (client, request) = Client::start(&keys[..], b"", &hello, rng).unwrap();
    let (verifier, challenge) = server.challenge(b"", &request, rng).unwrap();
    assert!(verifier.verify(&client.finish(&challenge).prove()).is_some());
    end(authorized[0].as_blob())
}

/// Returns the key, and an item.
fn look_up(rng: &mut Prg) -> [[u8; NEEDLE_LEN]; 2] {
    let (key, items) = (Box::new(ovuf::PrivateKey::generate(rng)), [rng.bytes()]);
    let values = lookup::session(&key, ovuf::Protocol::Vole, &items);
    assert_eq!(key.tags(&items), [values[0].tag()]);
    [end(&key.to_bytes()), items[0]]
}

/// Returns part of the private key's vector.
fn prove(kem: Kem, rng: &mut Prg) -> [u8; NEEDLE_LEN] {
    let (key, _) = kem_pop::generate(Parameters::new(kem, Preset::Default).unwrap(), b"", rng);
    let private = key.private_key();
    end(&private[..if kem == Kem::MlKem512 { 100 } else { private.len() - 100 }])
}

/// Returns part of the private key's vector, after a key proof.
fn prove_key(kem: Kem, rng: &mut Prg) -> [u8; NEEDLE_LEN] {
    let (key, _) = kem_pop::generate(Parameters::new(kem, Preset::KeyProof).unwrap(), b"", rng);
    kem_pop::key_proof::prove(&key, b"", b"", rng).unwrap();
    end(&key.private_key()[..32])
}

#[test]
fn freed_memory_holds_no_secret() {
    assert!(leaves_behind(|rng| end(&black_box(rng.bytes::<32>().to_vec()))));

    for &key_type in KeyType::ALL {
        assert!(!leaves_behind(|rng| log_in(key_type, rng)), "{key_type}");
    }
    for secret in 0..2 {
        assert!(!leaves_behind(|rng| look_up(rng)[secret]), "{secret}");
    }
    for kem in [Kem::MlKem512, Kem::Frodo640Aes] {
        assert!(!leaves_behind(|rng| prove(kem, rng)), "{kem}");
    }
    for kem in [Kem::MlKem768, Kem::XWing] {
        assert!(!leaves_behind(|rng| prove_key(kem, rng)), "{kem}");
    }
}
