//! The agent's keys: its own, and its copies of those in the ssh-agent behind it.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use mkem::PrivateKey;
use tacita_ssh_auth::MAX_CLIENT_KEYS;

use super::ssh::{self, Change};
use super::wire::HeldKey;

#[derive(Default)]
pub(super) struct Keys {
    entries: Vec<Entry>,
    is_locked: bool,
    /// The ssh-agent's socket.
    pub(super) behind: Option<PathBuf>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) held: HeldKey,
    pub(super) private: Arc<PrivateKey>,
    /// A copy lasts only as long as the ssh-agent lists its key. The others never reach that agent.
    is_copy: bool,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it holds the most keys that it can, {MAX_CLIENT_KEYS}")]
    Full,
    #[error("it is locked: run `ssh-add -X`")]
    Locked,
    #[error("the ssh-agent behind it does not answer: {0}")]
    Silent(io::Error),
}

impl Keys {
    /// Keeps a key for private logins alone.
    pub(super) fn add(
        &mut self,
        private: PrivateKey,
        name: &str,
        file_hash: [u8; 32],
    ) -> Result<(), Refusal> {
        if self.is_locked {
            return Err(Refusal::Locked);
        }
        let held = HeldKey { key: private.public_key().clone(), name: name.into(), file_hash };
        self.insert(Entry { held, private: private.into(), is_copy: false })
    }

    /// Follows a change that the ssh-agent has accepted.
    pub(super) fn follow(&mut self, change: Change) {
        match change {
            Change::Add { key, comment } => {
                let held =
                    HeldKey { key: key.public_key().clone(), name: comment, file_hash: [0; 32] };
                // With no room here, the key still serves ordinary logins.
                let _ = self.insert(Entry { held, private: key.into(), is_copy: true });
            }
            Change::Withdraw(key) => {
                self.entries.retain(|entry| !entry.is_copy || entry.held.key != key);
            }
            Change::RemoveAll => self.entries.clear(),
            Change::Lock => self.is_locked = true,
            Change::Unlock => self.is_locked = false,
        }
    }

    /// The keys that may be used now.
    pub(super) fn usable(&mut self) -> Result<Vec<Entry>, Refusal> {
        self.refresh()?;
        Ok(if self.is_locked { Vec::new() } else { self.entries.clone() })
    }

    /// Wipes each copy that the ssh-agent no longer lists. So its lifetimes hold here too, and so does whatever
    /// was done to it past us.
    pub(super) fn refresh(&mut self) -> Result<(), Refusal> {
        let has_copies = self.entries.iter().any(|entry| entry.is_copy);
        let Some(behind) = self.behind.as_ref().filter(|_| has_copies && !self.is_locked) else {
            return Ok(());
        };
        let listed = match ssh::list(behind) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
            {
                Vec::new()
            }
            other => other.map_err(Refusal::Silent)?,
        };
        self.entries.retain(|entry| {
            !entry.is_copy || listed.iter().flatten().any(|key| *key == entry.held.key)
        });
        Ok(())
    }

    fn insert(&mut self, entry: Entry) -> Result<(), Refusal> {
        self.entries.retain(|other| other.held.key != entry.held.key);
        if self.entries.len() == MAX_CLIENT_KEYS {
            return Err(Refusal::Full);
        }
        self.entries.push(entry);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tacita_core::Prg;

    use super::*;

    #[test]
    fn a_full_agent_refuses_a_new_key_and_keeps_the_others() {
        let mut keys = Keys::default();
        let mut add = |number: usize| {
            let prg = &mut Prg::new(&std::array::from_fn(|i| number.to_le_bytes()[i % 4]));
            keys.add(PrivateKey::generate(mkem::KeyType::Ed25519, prg).unwrap(), "", [0; 32])
        };
        assert!((1..=MAX_CLIENT_KEYS).all(|number| add(number).is_ok()));
        assert!(matches!(add(0), Err(Refusal::Full)) && add(1).is_ok());
        assert_eq!(keys.usable().unwrap().len(), MAX_CLIENT_KEYS);
    }
}
