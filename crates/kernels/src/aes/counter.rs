//! The blocks that counter mode encrypts.

/// Block `i` is `start` XOR (`first` + `i` · `step`), with the sum taken modulo 2^64.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub(super) start: u128,
    pub(super) first: u64,
    pub(super) step: u64,
}

impl Counter {
    #[inline]
    pub(super) fn after(self, steps: usize) -> Self {
        Self { first: self.first.wrapping_add(self.step.wrapping_mul(steps as u64)), ..self }
    }
}
