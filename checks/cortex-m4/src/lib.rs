//! What each program needs on the device: a heap, an exit, and a report of the memory that they used.

#![no_std]

pub mod client;
pub mod stack;
pub mod work;

use core::alloc::{GlobalAlloc, Layout};
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cortex_m_semihosting::{debug, hprintln};
use embedded_alloc::LlffHeap;

#[global_allocator]
static HEAP: Measured = Measured { heap: LlffHeap::empty(), end: AtomicUsize::new(0) };

/// Knows the highest address that it has given out, so that its figure includes fragmentation.
struct Measured {
    heap: LlffHeap,
    end: AtomicUsize,
}

// A symbol of the linker script.
unsafe extern "C" {
    static __veneer_limit: u8;
}

/// A file that the build script wrote.
#[macro_export]
macro_rules! recorded {
    ($($name:literal),+) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $($name),+)).as_slice()
    };
}

/// Does the work with a heap of so many bytes, reports, and stops the emulator. The stack has the rest of the RAM.
#[macro_export]
macro_rules! run {
    ($name:literal, $heap_len:expr, $work:expr) => {{
        static mut ARENA: [core::mem::MaybeUninit<u8>; $heap_len] =
            [core::mem::MaybeUninit::uninit(); $heap_len];
        // SAFETY: nothing else can name the arena, and this never returns to be reached again.
        $crate::run_in(unsafe { &mut *(&raw mut ARENA as *mut [_]) }, $name, $work)
    }};
}

/// What [`run`] calls.
///
/// # Panics
/// If the stack has overflowed.
pub fn run_in(arena: &'static mut [MaybeUninit<u8>], name: &str, work: fn()) -> ! {
    let (len, arena) = (arena.len(), arena.as_mut_ptr().expose_provenance());
    // SAFETY: nothing else uses the arena, and this function never returns to be called again.
    unsafe { HEAP.heap.init(arena, len) };
    work();

    let (flash, stack) = ((&raw const __veneer_limit).addr(), stack::used());
    let heap = HEAP.end.load(Relaxed) - arena;
    hprintln!("| {} | {} | {} | {} | {} |", name, flash, heap, stack, heap + stack);
    exit(debug::EXIT_SUCCESS)
}

// SAFETY: it hands every call to a heap that keeps the contract.
unsafe impl GlobalAlloc for Measured {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        let block = unsafe { self.heap.alloc(layout) };
        self.end.fetch_max(block.addr() + layout.size(), Relaxed);
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { self.heap.dealloc(block, layout) };
    }
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    hprintln!("{}", info);
    exit(debug::EXIT_FAILURE)
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}
