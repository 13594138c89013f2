//! The wire format, frozen.

use sha2::{Digest, Sha256};
use tacita_ssh_auth::Padding;

use crate::common::{keys, login, public};

/// The same on every backend. A change here needs a new version of the format. RSA is left to `mkem`'s
/// vector, since a seed does not fix a key across versions of the library that generates it.
#[test]
fn a_seeded_login_is_frozen() {
    let keys = &keys(0)[..4];
    let login = login(&public(&keys[1..]), Padding::at_least(4), keys);
    assert_eq!(login.matches, [1, 2, 3]);
    assert_eq!(
        hex::encode(Sha256::digest(login.messages.concat())),
        "28e6ed0b170de2c15d278f0a17884b57861a7a51e84a3c37d2dc01f645517f59"
    );
}
