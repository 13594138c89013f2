//! Whether the user's `known_hosts` plainly has a key of some type for a host.
//!
//! ssh verifies the host, and nothing here has a part in that. A "no" only costs time.

use base64ct::{Base64, Encoding};
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

pub(super) fn has(file: &[u8], host: &str, key_type: &str) -> bool {
    String::from_utf8_lossy(file).lines().any(|line| {
        let mut words = line.split_ascii_whitespace();
        let (names, is_of_type) =
            (words.next().unwrap_or_default(), words.next() == Some(key_type));
        is_of_type
            && names.strip_prefix("|1|").map_or(names == host, |hashed| is_hash_of(hashed, host))
    })
}

fn is_hash_of(hashed: &str, host: &str) -> bool {
    let matches = |(salt, hash)| {
        let mac = Hmac::<Sha1>::new_from_slice(&Base64::decode_vec(salt).ok()?).ok()?;
        mac.chain_update(host).verify_slice(&Base64::decode_vec(hash).ok()?).ok()
    };
    hashed.split_once('|').and_then(matches).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_for_this_host_and_type_counts() {
        // From `ssh-keygen -H`.
        let file = b"a ssh-rsa K\n@revoked b ssh-ed25519 K\n#c ssh-ed25519 K\n|1|Q072S7onvdWEH5hjkcdPHVJ1tZg=|F4GaHnTzHrAMnwoPrqQjGxSt4p0= ssh-ed25519 K\r\n[e]:2\tssh-ed25519 K";
        let known = ["a", "b", "c", "d", "e", "[e]:2"].map(|host| has(file, host, "ssh-ed25519"));
        assert_eq!(known, [false, false, false, true, false, true]);
    }
}
