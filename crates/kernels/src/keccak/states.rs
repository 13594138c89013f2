//! Four Keccak states, laid out for vectors.

/// The 25 words of one state.
pub type State = [u64; 25];

/// The same word of each state.
#[derive(Clone, Copy, Default)]
#[expect(missing_debug_implementations, reason = "states may be secret")]
#[repr(C, align(32))]
pub struct Words(pub [u64; 4]);

/// The 25 words of four states.
pub type States = [Words; 25];

/// Room for the kernel to work in, where there is one.
pub type Scratch = [Words; if cfg!(target_arch = "x86_64") { 25 } else { 0 }];
