//! The forms that a key of ML-KEM or ML-DSA takes inside PKCS#8.
//!
//! RFC 9935 and RFC 9881 have three: `seed`, `expandedKey` and `both`. OpenSSL and other vendors also write a bare
//! seed, a bare expanded key, and an expanded key with the public key after it.

/// The lengths of one algorithm's seed, expanded private key and public key.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each is a length")]
pub struct Lengths {
    pub seed: usize,
    pub expanded: usize,
    pub public: usize,
}

/// What a file holds of a key: a seed or an expanded key, and perhaps more. Nothing shows that they agree.
#[derive(Clone, Copy, Default)]
#[expect(
    missing_debug_implementations,
    missing_docs,
    reason = "they are secret, and named as in `Lengths`"
)]
pub struct Parts<'a> {
    pub seed: Option<&'a [u8]>,
    pub expanded: Option<&'a [u8]>,
    pub public: Option<&'a [u8]>,
}

impl<'a> Parts<'a> {
    /// Splits the contents of `privateKey`. Each form has a length of its own, so no byte of a key is looked at.
    #[must_use]
    pub fn of(body: &'a [u8], Lengths { seed, expanded, public }: Lengths) -> Option<Self> {
        const STRING: u8 = 0x04;
        let none = Self::default();
        Some(match body.len() {
            len if len == seed => Self { seed: Some(body), ..none },
            len if len == expanded => Self { expanded: Some(body), ..none },
            len if len == 2 + seed => Self { seed: Some(contents(0x80, body)?), ..none },
            len if len == 4 + expanded => Self { expanded: Some(contents(STRING, body)?), ..none },
            len if len == 4 + expanded + public => {
                let (expanded, public) = contents(STRING, body)?.split_at_checked(expanded)?;
                Self { expanded: Some(expanded), public: Some(public), ..none }
            }
            len if len == 4 + 2 + seed + 4 + expanded => {
                let (seed, expanded) = contents(0x30, body)?.split_at_checked(2 + seed)?;
                Self {
                    seed: Some(contents(STRING, seed)?),
                    expanded: Some(contents(STRING, expanded)?),
                    ..none
                }
            }
            _ => return None,
        })
    }
}

/// What is inside a DER value with this tag.
fn contents(tag: u8, value: &[u8]) -> Option<&[u8]> {
    let (len, contents) = match value.strip_prefix(&[tag])? {
        [len @ ..0x80, contents @ ..] => (u16::from(*len), contents),
        [0x82, high, low, contents @ ..] => (u16::from_be_bytes([*high, *low]), contents),
        _ => return None,
    };
    (contents.len() == usize::from(len)).then_some(contents)
}
