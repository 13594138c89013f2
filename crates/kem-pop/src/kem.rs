//! The KEMs, and the numbers that their standards fix.

use crate::ring::Ring;

/// A KEM. ML-KEM is that of FIPS 203, and FrodoKEM that of ISO/IEC 18033-2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kem {
    /// ML-KEM-512.
    MlKem512 = 1,
    /// ML-KEM-768.
    MlKem768,
    /// ML-KEM-1024.
    MlKem1024,
    /// FrodoKEM-640-AES.
    Frodo640Aes,
    /// FrodoKEM-976-AES.
    Frodo976Aes,
    /// FrodoKEM-1344-AES.
    Frodo1344Aes,
    /// FrodoKEM-640-SHAKE.
    Frodo640Shake,
    /// FrodoKEM-976-SHAKE.
    Frodo976Shake,
    /// FrodoKEM-1344-SHAKE.
    Frodo1344Shake,
    /// X-Wing, which is ML-KEM-768 with X25519. Its only preset is [`KeyProof`](crate::Preset::KeyProof).
    XWing,
}

impl Kem {
    /// Every KEM.
    pub const ALL: &[Self] = &[
        Self::MlKem512,
        Self::MlKem768,
        Self::MlKem1024,
        Self::Frodo640Aes,
        Self::Frodo976Aes,
        Self::Frodo1344Aes,
        Self::Frodo640Shake,
        Self::Frodo976Shake,
        Self::Frodo1344Shake,
        Self::XWing,
    ];

    /// The length of an encapsulation key.
    #[must_use]
    pub fn public_key_len(self) -> usize {
        self.product_len() + self.matrix_seed_len() + if self == Self::XWing { 32 } else { 0 }
    }

    /// The length of an expanded decapsulation key. X-Wing's is its seed.
    #[must_use]
    pub fn private_key_len(self) -> usize {
        // Each holds the secret, the public key, the hash of that, and the secret for implicit rejection.
        if self == Self::XWing {
            self.key_seed_len()
        } else if self.is_frodo() {
            2 * self.dimension() * self.width() + self.public_key_len() + 2 * self.seed_len()
        } else {
            self.product_len() + self.public_key_len() + 2 * 32
        }
    }

    pub(crate) fn is_frodo(self) -> bool {
        !matches!(self, Self::MlKem512 | Self::MlKem768 | Self::MlKem1024 | Self::XWing)
    }

    /// The KEM without any curve.
    pub(crate) fn lattice(self) -> Self {
        if self == Self::XWing { Self::MlKem768 } else { self }
    }

    /// The length of the seed of an ML-KEM or X-Wing key.
    pub(crate) fn key_seed_len(self) -> usize {
        if self == Self::XWing { 32 } else { 64 }
    }

    /// Picks the entry for this KEM's security level: κ = 128, 192 or 256.
    pub(crate) fn by_level<T: Copy>(self, [low, middle, high]: [T; 3]) -> T {
        match self {
            Self::MlKem512 | Self::Frodo640Aes | Self::Frodo640Shake => low,
            Self::MlKem768 | Self::Frodo976Aes | Self::Frodo976Shake | Self::XWing => middle,
            Self::MlKem1024 | Self::Frodo1344Aes | Self::Frodo1344Shake => high,
        }
    }

    /// L = κ/8, the length of a seed. Digests, commitments and the salt are twice as long.
    pub(crate) fn seed_len(self) -> usize {
        self.by_level([16, 24, 32])
    }

    /// σ/2: the cells in the secret s, and as many in the error e.
    ///
    /// A *cell* is what the audit opens or keeps as one. For ML-KEM it is a coefficient. For FrodoKEM it is
    /// a row of S or E, where the paper audits each entry by itself.
    pub(crate) fn dimension(self) -> usize {
        self.by_level(if self.is_frodo() { [640, 976, 1344] } else { [512, 768, 1024] })
    }

    /// The entries in a cell. For FrodoKEM it is the paper's n̄.
    pub(crate) fn width(self) -> usize {
        if self.is_frodo() { 8 } else { 1 }
    }

    /// β: every entry of an honest secret or error is within ±β.
    pub(crate) fn bound(self) -> u16 {
        self.by_level(if self.is_frodo() { [12, 10, 6] } else { [3, 2, 2] })
    }

    /// The integers modulo this KEM's q.
    pub(crate) fn ring(self) -> Ring {
        if self.is_frodo() { Ring::PowerOfTwo(self.by_level([15, 16, 16])) } else { Ring::Prime }
    }

    /// The bytes that B = A s + e takes in a public key.
    pub(crate) fn product_len(self) -> usize {
        self.dimension() * self.width() * self.ring().bits() / 8
    }

    /// The length of the seed of A: FrodoKEM's `seed_A`, and ML-KEM's ρ.
    pub(crate) fn matrix_seed_len(self) -> usize {
        if self.is_frodo() { 16 } else { 32 }
    }
}
