//! What sshd would have enforced on the real key, now that it sees only the one-time key.

use std::time::SystemTime;

use mkem::{KeyType, PublicKey};

use super::config::Config;
use super::grants;
use super::refusal::Refusal;
use super::revoked::Revoked;
use super::sources::Sources;
use crate::{AuthorizedKeys, Origin, Selection, SkipReason};

/// The keys for one login.
pub(crate) fn select(
    config: &Config,
    revoked: &Revoked,
    sources: &Sources,
    origin: &Origin,
) -> Result<Selection, Refusal> {
    let mut keys = AuthorizedKeys::parse(sources.text())?;
    let fault = |key| {
        let is_revoked = revoked.contains(key).then_some(SkipReason::Revoked);
        is_revoked.or((!accepts(config, key)).then_some(SkipReason::NotAccepted))
    };
    keys.skip(keys.keys().map(fault).collect());
    if !sources.files_outside.is_empty() {
        keys.yield_to(&AuthorizedKeys::parse(&sources.files_outside)?);
    }
    let selection = keys.select(origin, SystemTime::now());
    if selection.options().len() > grants::MAX_OPTIONS_LEN {
        return Err(Refusal::OptionsTooLong);
    }
    Ok(selection)
}

fn accepts(config: &Config, key: &PublicKey) -> bool {
    config.key_types.contains(&key.key_type())
        && (key.key_type() != KeyType::Rsa || key.bits() >= config.min_rsa_bits)
}
