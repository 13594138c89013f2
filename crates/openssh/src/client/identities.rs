//! The keys that take part: from files, and from the agent.

use std::path::{Path, PathBuf};
use std::{io, iter};

use mkem::rand_core::CryptoRng;
use mkem::{Ciphertext, MAX_KEY_FILE_LEN, PrivateKey, PublicKey, SharedSecret};
use sha2::{Digest, Sha256};
use tacita_core::pem;
use tacita_core::text::escape;
use tacita_ssh_auth::{Keyring, KeyringError, MAX_CLIENT_KEYS};

use super::arguments::Arguments;
use super::config::Config;
use super::failure::Failure;
use super::log::Log;
use super::terminal::Asker;
use crate::agent::{self, Agent, HeldKey};
use crate::{Error, system};

/// Our own keys come first, and then the agent's.
pub(super) struct Identities {
    own: Vec<(String, PrivateKey)>,
    held: Vec<HeldKey>,
    agent: Option<Agent>,
}

impl Identities {
    /// Everything is unlocked before connecting, since a pause later would show the server that a key
    /// had needed it.
    pub(super) fn load(
        arguments: &Arguments,
        config: &Config,
        asker: &Asker,
        log: Log,
    ) -> Result<Self, Failure> {
        let agent =
            Agent::connect(&agent::socket_path()).inspect_err(|error| log.verbose(error)).ok();
        let available = agent.as_ref().map(Agent::list).transpose()?.unwrap_or_default();
        let mut identities = Self { own: Vec::new(), held: Vec::new(), agent };

        let named: Vec<_> =
            arguments.values(b'i').map(|path| path.to_string_lossy().into_owned()).collect();
        let are_named = !named.is_empty();
        let paths = if are_named {
            named
        } else {
            config.all("identityfile").filter(|path| *path != "none").map(String::from).collect()
        };
        for path in paths {
            let path = config.expand(&path).unwrap_or(PathBuf::from(path));
            match identities.add(&path, &available, asker) {
                Ok(()) => {}
                Err(cause) if are_named => {
                    return Err(Error::File { path, cause }.into());
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => log.warn(format_args!("{}: left out: {error}", path.display())),
            }
        }
        if !are_named && !config.is("identitiesonly", "yes") {
            for held in &available {
                identities.add_held(held);
            }
        }

        match identities.keys().count() {
            0 => Err(Failure::NoKeys),
            count if count > MAX_CLIENT_KEYS => Err(Failure::TooManyKeys(count)),
            _ => Ok(identities),
        }
    }

    /// Each key and its name, in the order of [`Keyring::decapsulate`].
    pub(super) fn keys(&self) -> impl Iterator<Item = (&str, &PublicKey)> {
        let own = self.own.iter().map(|(name, key)| (name.as_str(), key.public_key()));
        own.chain(self.held.iter().map(|held| (held.name.as_str(), &held.key)))
    }

    fn add(&mut self, path: &Path, available: &[HeldKey], asker: &Asker) -> io::Result<()> {
        let (file, _) = system::read(path, MAX_KEY_FILE_LEN)?;
        // As with ssh, a .pub file names a key in the agent.
        let (hash, public): ([u8; 32], _) =
            (Sha256::digest(&*file).into(), PublicKey::from_openssh(&*file).ok());
        if let Some(held) = available
            .iter()
            .find(|held| held.file_hash == hash || Some(&held.key) == public.as_ref())
        {
            self.add_held(held);
            return Ok(());
        }

        let question = escape(&format!("Enter passphrase for key '{}': ", path.display()));
        let typed = iter::from_fn(|| asker.ask(&question, false).filter(|typed| !typed.is_empty()));
        let key = pem::try_passphrases(
            |passphrase| PrivateKey::from_file_contents(&file, passphrase),
            mkem::Error::wants_passphrase,
            typed.take(pem::PASSPHRASE_PROMPTS).map(Ok),
        );
        let key = key.map_err(|error| match error {
            mkem::Error::PassphraseRequired => {
                io::Error::other(format!("{error}: unlock it with `tacita ssh add`"))
            }
            _ => io::Error::other(error),
        })?;
        if !self.has(key.public_key()) {
            self.own.push((path.display().to_string(), key));
        }
        Ok(())
    }

    fn add_held(&mut self, held: &HeldKey) {
        if !self.has(&held.key) {
            self.held.push(held.clone());
        }
    }

    fn has(&self, key: &PublicKey) -> bool {
        self.keys().any(|(_, other)| other == key)
    }
}

impl Keyring for Identities {
    fn decapsulate(
        &self,
        ciphertext: &Ciphertext,
        context: &[u8],
        rng: &mut dyn CryptoRng,
    ) -> Result<Vec<Option<SharedSecret>>, KeyringError> {
        let mut secrets = Vec::with_capacity(self.keys().count());
        for (_, key) in &self.own {
            secrets.push(key.decapsulate(ciphertext, context, rng)?);
        }
        if let Some(agent) = self.agent.as_ref().filter(|_| !self.held.is_empty()) {
            let keys: Vec<_> = self.held.iter().map(|held| held.key.clone()).collect();
            secrets.extend(agent.decapsulate(&keys, ciphertext, context)?);
        }
        Ok(secrets)
    }
}
