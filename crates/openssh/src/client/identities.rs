//! The keys that take part: from files, and from the agent.

use std::path::{Path, PathBuf};
use std::{io, iter};

use mkem::rand_core::CryptoRng;
use mkem::{Ciphertext, MAX_KEY_FILE_LEN, PrivateKey, PublicKey, SharedSecret};
use sha2::{Digest, Sha256};
use tacita_core::text::escape;
use tacita_core::{Secret, pem};
use tacita_ssh_auth::{Keyring, KeyringError, MAX_CLIENT_KEYS};

use super::Login;
use super::config::Config;
use super::failure::{Failure, Unused};
use super::memory::Memory;
use super::terminal::Asker;
use crate::agent::{self, Agent, HeldKey};
use crate::{Error, system};

/// Our own keys come first, then the agent's, and then a dummy for each that was left locked.
#[derive(Default)]
pub(super) struct Identities {
    own: Vec<Own>,
    held: Vec<HeldKey>,
    locked: Vec<KeyFile>,
    agent: Option<Agent>,
}

struct Own {
    name: String,
    key: PrivateKey,
    tag: Tag,
    was_locked: bool,
}

struct KeyFile {
    path: PathBuf,
    contents: Secret<Vec<u8>>,
    tag: Tag,
}

/// What a key is known by even while it is locked: the hash of its public half or, failing that, of its file.
pub(super) type Tag = [u8; 32];

impl Identities {
    /// All that is unlocked is so before connecting, since a pause later would show the server that a key had
    /// needed it. So which key is needed can only be told from the last login to this account.
    pub(super) fn load(login: &Login<'_>, memory: &Memory, asker: &Asker) -> Result<Self, Failure> {
        let Login { arguments, config, log, .. } = login;
        let agent =
            Agent::connect(&agent::socket_path()).inspect_err(|error| log.verbose(error)).ok();
        let listed =
            agent.as_ref().and_then(|agent| agent.list().inspect_err(|error| log.warn(error)).ok());
        let available = listed.unwrap_or_default();
        let mut identities = Self { agent, ..Self::default() };

        let named: Vec<_> =
            arguments.values(b'i').map(|path| path.to_string_lossy().into_owned()).collect();
        let are_named = !named.is_empty();
        let paths = if are_named {
            named
        } else {
            config.all("identityfile").filter(|path| *path != "none").map(String::from).collect()
        };
        let report = |path: PathBuf, result: io::Result<()>| match result {
            Err(cause) if are_named => Err(Error::File { path, cause }),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                log.warn(format_args!("{}: left out: {error}", path.display()));
                Ok(())
            }
            _ => Ok(()),
        };
        for path in paths {
            let path = config.expand(&path).unwrap_or(PathBuf::from(path));
            report(path.clone(), identities.add(&path, &available, config))?;
        }
        if !are_named && !config.is("identitiesonly", "yes") {
            for held in &available {
                identities.add_held(held);
            }
        }

        let is_usual = |tag: &Tag| memory.is_last_key(config, login.scope.as_ref(), tag);
        while !identities.locked.is_empty() && !identities.tags().any(|tag| is_usual(&tag)) {
            // The usual key first, and the others in their own order.
            let next = identities.locked.iter().position(|file| is_usual(&file.tag));
            let file = identities.locked.remove(next.unwrap_or(0));
            report(file.path.clone(), identities.unlock(&file, asker, login))?;
        }

        match identities.keys().count() + identities.locked.len() {
            0 => Err(Failure::NoKeys(identities.unused(config))),
            count if count > MAX_CLIENT_KEYS => Err(Failure::TooManyKeys(count)),
            _ => Ok(identities),
        }
    }

    /// Each key and its name, in the order of [`Keyring::decapsulate`].
    pub(super) fn keys(&self) -> impl Iterator<Item = (&str, &PublicKey)> {
        let own = self.own.iter().map(|own| (own.name.as_str(), own.key.public_key()));
        own.chain(self.held.iter().map(|held| (held.name.as_str(), &held.key)))
    }

    /// Of the keys at these positions, one that needed no passphrase if there is such.
    pub(super) fn handiest(&self, matches: &[usize]) -> Option<Tag> {
        let was_locked = |&&index: &&usize| self.own.get(index).is_some_and(|own| own.was_locked);
        self.tags().nth(*matches.iter().min_by_key(was_locked)?)
    }

    /// The keys that the user has, and may think were tried.
    pub(super) fn unused(&self, config: &Config) -> Unused {
        let in_ssh_agent = ssh_agent_keys(config).into_iter();
        let in_ssh_agent =
            in_ssh_agent.filter(|key| !key.as_ref().is_some_and(|key| self.has(key)));
        let held = self.agent.as_ref().and_then(|agent| agent.list().ok()).unwrap_or_default();
        let is_held = |key: &PublicKey| held.iter().any(|held| held.key == *key);
        let (loadable, others): (Vec<_>, Vec<_>) = in_ssh_agent.partition(Option::is_some);
        Unused {
            locked: self.locked.len(),
            in_ssh_agent: loadable.iter().flatten().filter(|key| !is_held(key)).count(),
            signing_only: others.len(),
        }
    }

    fn tags(&self) -> impl Iterator<Item = Tag> {
        let own = self.own.iter().map(|own| own.tag);
        own.chain(self.held.iter().map(|held| Sha256::digest(held.key.as_blob()).into()))
    }

    fn add(&mut self, path: &Path, available: &[HeldKey], config: &Config) -> io::Result<()> {
        let (contents, _) = system::read(path, MAX_KEY_FILE_LEN)?;
        let (hash, public): (Tag, _) =
            (Sha256::digest(&*contents).into(), public_half(path, &contents));
        // As with ssh, a .pub file names a key in the agent.
        if let Some(held) = available
            .iter()
            .find(|held| held.file_hash == hash || Some(&held.key) == public.as_ref())
        {
            self.add_held(held);
            return Ok(());
        }

        let tag = public.as_ref().map_or(hash, |key| Sha256::digest(key.as_blob()).into());
        let file = KeyFile { path: path.into(), contents, tag };
        match PrivateKey::from_file_contents(&file.contents, None) {
            Ok(key) => self.add_own(&file, key, false),
            Err(mkem::Error::PassphraseRequired)
                if self.locked.iter().any(|other| other.tag == tag) => {}
            Err(mkem::Error::PassphraseRequired) => self.locked.push(file),
            Err(mkem::Error::PublicKeyGiven)
                if public.is_some() && ssh_agent_keys(config).contains(&public) =>
            {
                return Err(io::Error::other(format!(
                    "its key is only in your ssh-agent, {}",
                    Unused::REMEDY
                )));
            }
            Err(error) => return Err(io::Error::other(error)),
        }
        Ok(())
    }

    fn unlock(&mut self, file: &KeyFile, asker: &Asker, login: &Login<'_>) -> io::Result<()> {
        let question = escape(&format!("Enter passphrase for key '{}': ", file.path.display()));
        let mut last = Secret::default();
        let typed = iter::from_fn(|| asker.ask(&question, false).filter(|typed| !typed.is_empty()));
        let key = pem::try_passphrases(
            |passphrase| PrivateKey::from_file_contents(&file.contents, passphrase),
            mkem::Error::wants_passphrase,
            typed.take(pem::PASSPHRASE_PROMPTS).inspect(|typed| last = typed.clone()).map(Ok),
        );
        let key = key.map_err(|error| match error {
            mkem::Error::PassphraseRequired
                if ssh_agent_keys(login.config)
                    .iter()
                    .flatten()
                    .any(|key| Sha256::digest(key.as_blob()) == file.tag) =>
            {
                io::Error::other(format!(
                    "{error}, and is unlocked only in your ssh-agent, {}",
                    Unused::REMEDY
                ))
            }
            mkem::Error::PassphraseRequired => {
                io::Error::other(format!("{error}: unlock it with `tacita ssh add`"))
            }
            _ => io::Error::other(error),
        })?;
        self.add_own(file, key, true);

        if let Some(agent) =
            self.agent.as_ref().filter(|_| login.config.is("addkeystoagent", "true"))
            && let Err(error) = agent.add(&file.path.to_string_lossy(), &file.contents, &last)
        {
            login.log.warn(error);
        }
        Ok(())
    }

    fn add_own(&mut self, file: &KeyFile, key: PrivateKey, was_locked: bool) {
        if !self.has(key.public_key()) {
            self.own.push(Own {
                name: file.path.display().to_string(),
                key,
                tag: file.tag,
                was_locked,
            });
        }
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
        let count = self.keys().count() + self.locked.len();
        let mut secrets = Vec::with_capacity(count);
        for own in &self.own {
            secrets.push(own.key.decapsulate(ciphertext, context, rng)?);
        }
        if let Some(agent) = self.agent.as_ref().filter(|_| !self.held.is_empty()) {
            let keys: Vec<_> = self.held.iter().map(|held| held.key.clone()).collect();
            secrets.extend(agent.decapsulate(&keys, ciphertext, context)?);
        }
        // The request has the same size whichever keys were unlocked.
        secrets.resize(count, None);
        Ok(secrets)
    }
}

/// From the file itself if it is a public key or states one, and else from the `.pub` file beside it.
fn public_half(path: &Path, contents: &[u8]) -> Option<PublicKey> {
    let beside = || {
        PublicKey::from_openssh(
            &*system::read(&path.with_added_extension("pub"), MAX_KEY_FILE_LEN).ok()?.0,
        )
        .ok()
    };
    PublicKey::from_openssh(contents)
        .ok()
        .or_else(|| PublicKey::stated_in_key_file(contents))
        .or_else(beside)
}

fn ssh_agent_keys(config: &Config) -> Vec<Option<PublicKey>> {
    config.ssh_agent().and_then(|path| agent::ssh::list(&path).ok()).unwrap_or_default()
}
