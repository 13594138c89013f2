//! Where a client connects from, and the `from=` patterns that sshd matches it against.

use std::net::IpAddr;

/// sshd's buffer for one pattern. A list with a longer one matches no name.
const MAX_PATTERN_LEN: usize = 1022;

/// sshd takes a longer one for a glob.
const MAX_NETWORK_LEN: usize = 63;

/// Where a client connects from.
#[derive(Clone, Debug)]
pub struct Origin(Option<Known>);

#[derive(Clone, Debug)]
struct Known {
    address: IpAddr,
    name: Option<String>,
}

/// The value of a `from=` option.
#[derive(Debug)]
pub(crate) struct Patterns(Vec<u8>);

impl Origin {
    /// A client known by its address alone, as under sshd's default of `UseDNS no`.
    #[must_use]
    pub fn address(address: IpAddr) -> Self {
        Self(Some(Known { address: address.to_canonical(), name: None }))
    }

    /// A client whose host name the caller has verified, as under `UseDNS yes`.
    #[must_use]
    pub fn named(address: IpAddr, name: &str) -> Self {
        Self(Some(Known { address: address.to_canonical(), name: Some(name.to_ascii_lowercase()) }))
    }

    /// Satisfies every `from=`. This is for checking a file, and never for a real login.
    #[must_use]
    pub fn unchecked() -> Self {
        Self(None)
    }

    /// A negated pattern that matches the address or the name refuses. Failing that, any other match
    /// admits.
    pub(crate) fn matches(&self, patterns: &Patterns) -> bool {
        let Some(Known { address, name }) = &self.0 else { return true };
        let address_text = address.to_string();
        let name = name.as_ref().unwrap_or(&address_text);
        let names_count = patterns.iter().all(|(_, pattern)| pattern.len() <= MAX_PATTERN_LEN);

        // To sshd, an address with a zone is in no network that lacks one.
        let has_zone = matches!(address, IpAddr::V6(address) if address.is_unicast_link_local());

        let mut admitted = false;
        for (negated, pattern) in patterns.iter() {
            let by_address = match Network::parse(pattern) {
                Some(network) => network.contains(*address) && (negated || !has_zone),
                None => glob(pattern, address_text.as_bytes()),
            };
            let by_name = glob(&pattern.to_ascii_lowercase(), name.as_bytes());
            if negated && (by_address || by_name) {
                return false;
            }
            admitted |= by_address || (by_name && names_count);
        }
        admitted
    }
}

impl Patterns {
    /// sshd admits nobody under a list with an empty pattern, or with a network such as 10.0.0.1/8.
    /// Its versions disagree on other near-networks, and zones need the system, so those are refused too.
    pub(crate) fn new(list: Vec<u8>) -> Option<Self> {
        let patterns = Self(list);
        let is_valid = |pattern: &[u8]| match Network::parse(pattern) {
            Some(network) => network.is_valid() && pattern.len() <= MAX_NETWORK_LEN,
            None => !pattern.is_empty() && !pattern.iter().any(|byte| b"/%".contains(byte)),
        };
        let valid = patterns.iter().all(|(_, pattern)| is_valid(pattern));
        valid.then_some(patterns)
    }

    /// Each pattern, and whether it is negated.
    fn iter(&self) -> impl Iterator<Item = (bool, &[u8])> {
        self.0.split(|&byte| byte == b',').map(|pattern| match pattern {
            [b'!', rest @ ..] => (true, rest),
            _ => (false, pattern),
        })
    }
}

#[derive(Clone, Copy)]
struct Network {
    base: IpAddr,
    prefix: u32,
}

impl Network {
    /// `None` means that the pattern is a glob.
    fn parse(pattern: &[u8]) -> Option<Self> {
        let pattern = str::from_utf8(pattern).ok()?;
        let (base, prefix) = pattern.split_once('/').map_or((pattern, None), |(b, p)| (b, Some(p)));
        let base = base.parse().ok().or_else(|| classic_ipv4(base))?;
        let prefix = match prefix {
            Some(digits) if digits.starts_with('+') => return None,
            Some(digits) => digits.parse().ok().filter(|&prefix| prefix <= 128)?,
            None => left_aligned(base).1,
        };
        Some(Self { base, prefix })
    }

    fn is_valid(self) -> bool {
        let (bits, width) = left_aligned(self.base);
        self.prefix <= width && bits.unbounded_shl(self.prefix) == 0
    }

    fn contains(self, address: IpAddr) -> bool {
        let ((base, base_width), (bits, width)) = (left_aligned(self.base), left_aligned(address));
        base_width == width && (base ^ bits).leading_zeros() >= self.prefix
    }
}

/// The address's bits, and how many there are.
fn left_aligned(address: IpAddr) -> (u128, u32) {
    match address {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96, 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    }
}

/// The forms of `inet_aton`, such as `127.1` and `010.0.0.1`. sshd takes them for addresses, so taking
/// them for globs would lose a negation.
fn classic_ipv4(text: &str) -> Option<IpAddr> {
    let number = |part: &str| {
        let (digits, radix) = match part.as_bytes() {
            [b'0', b'x' | b'X', ..] => (part.get(2..)?, 16),
            [b'0', ..] => (part, 8),
            _ => (part, 10),
        };
        u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
    };
    let parts = text.splitn(4, '.').map(number).collect::<Option<Vec<_>>>()?;
    let (&last, leading) = parts.split_last()?;

    // The last part fills all the bytes that the others leave.
    let mut octets = last.to_be_bytes();
    for (octet, &part) in octets.iter_mut().zip(leading) {
        *octet = u8::try_from(part).ok().filter(|_| *octet == 0)?;
    }
    Some(octets.into())
}

/// Matches `*` and `?`. Only the latest star is ever retried, so the time is at most quadratic.
pub(crate) fn glob(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        match (pattern, text, retry) {
            ([], [], _) => return true,
            ([b'*', rest @ ..], ..) => (pattern, retry) = (rest, Some((rest, text))),
            ([wanted, rest @ ..], [found, tail @ ..], _) if wanted == found || *wanted == b'?' => {
                (pattern, text) = (rest, tail);
            }
            (.., Some((after_star, [_, tail @ ..]))) => {
                (pattern, text, retry) = (after_star, tail, Some((after_star, tail)));
            }
            _ => return false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(list: &str, origin: &Origin) -> Option<bool> {
        Patterns::new(list.into()).map(|patterns| origin.matches(&patterns))
    }

    #[test]
    fn addresses_match_networks_and_globs() {
        let origin = Origin::address("::ffff:10.1.2.3".parse().unwrap());
        for list in [
            "10.1.2.3",
            "10.0.0.0/8",
            "0.0.0.0/0",
            "10.*",
            "1?.*.3",
            "*",
            "a,*,!10.1.2.4",
            "012.66051",
        ] {
            assert_eq!(admits(list, &origin), Some(true), "{list}");
        }
        for list in [
            "10.1.2.4",
            "10.2.0.0/16",
            "::/0",
            "10.1.2.?3",
            "!10.1.2.4",
            "*,!10.1.0.0/16",
            "*,!0xa.1.515",
        ] {
            assert_eq!(admits(list, &origin), Some(false), "{list}");
        }
        for list in [
            "",
            "*,",
            "!",
            "10.1.2.3/8",
            "10.0.0.0/33",
            "*,!::1%0",
            "*,10.0.0.0/200",
            "*,!10.0.0.0/+8",
        ] {
            assert_eq!(admits(list, &origin), None, "{list}");
        }
        let origin = Origin::address("2001:db8::1".parse().unwrap());
        assert_eq!(admits("2001:DB8::/32", &origin), Some(true));
        assert_eq!(admits("2001:db9::/32,0.0.0.0/0", &origin), Some(false));
        assert_eq!(admits("fe80::/10", &Origin::address("fe80::1".parse().unwrap())), Some(false));
    }

    #[test]
    fn names_match_in_any_case_and_only_when_known() {
        let address = [10, 1, 2, 3].into();
        let named = Origin::named(address, "Build.example.org");
        assert_eq!(admits("*.EXAMPLE.org", &named), Some(true));
        assert_eq!(admits("10.*,!build.*", &named), Some(false));
        assert_eq!(admits("*.example.org", &Origin::address(address)), Some(false));
    }

    #[test]
    fn many_stars_take_no_time() {
        assert!(!glob(&b"*a".repeat(500), &[b'a'; 499]));
    }
}
