//! Looking at what the stack holds below its pointer.

use core::ops::Range;

/// What `cortex-m-rt` fills the stack with.
const PAINT: u32 = 0xcccc_cccc;

/// The frames between a caller and the wipe, and whatever ran after it: a stream's, and a connection's plain work.
const ABOVE_THE_WIPE: usize = 3072;
/// Each wipe leaves the frame of its own `memset` below it. Wipes start from a few depths, since they nest.
const WORDS_OF_MEMSET: usize = 3 * 16;
/// Such a frame holds addresses and small numbers. A word of a key looks like one about once in 6000 times.
const ADDRESSES: [Range<u32>; 2] = [0..512 << 10, 0x2000_0000..0x2000_0000 + (192 << 10)];

// Symbols of the linker script.
unsafe extern "C" {
    static _stack_start: u32;
    static _stack_end: u32;
}

/// The most bytes that have ever been in use.
///
/// # Panics
/// If the stack has overflowed.
#[must_use]
pub fn used() -> usize {
    let untouched = words().take_while(|&(_, word)| word == PAINT).last();
    (&raw const _stack_start).addr() - untouched.expect("the stack overflowed").0 - 4
}

/// # Panics
/// Unless the stack is zero from just under the caller's frame down to the deepest place that was ever used. Work that
/// went deeper than the wipe would have left its frames there.
#[inline(never)]
pub fn assert_wiped() {
    let wiped = (&raw const _stack_start).addr() - used()
        ..cortex_m::register::msp::read() as usize - ABOVE_THE_WIPE;
    let left = || words().filter(|(address, word)| wiped.contains(address) && *word != 0);
    let count = left().count();
    assert!(!wiped.is_empty() && count <= WORDS_OF_MEMSET, "{count} words are left on the stack");
    let data = left()
        .find(|(_, word)| *word != PAINT && !ADDRESSES.iter().any(|range| range.contains(word)));
    assert!(data.is_none(), "data is left on the stack: {data:x?}");
}

/// Each address and its word, from the stack's far end up to its pointer.
fn words() -> impl Iterator<Item = (usize, u32)> {
    let (bottom, pointer) = (&raw const _stack_end, cortex_m::register::msp::read() as usize);
    (0..(pointer - bottom.addr()) / 4).map(move |index| {
        // SAFETY: the word is in the stack's memory, all of which was painted, and nothing refers to it.
        unsafe { (bottom.add(index).addr(), bottom.add(index).read_volatile()) }
    })
}
