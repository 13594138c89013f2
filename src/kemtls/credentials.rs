//! Keys, certificates and CAs, from their files. Each reader can be called again, when those have changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kemtls_ss::{
    AllowList, Authorities, Error, Identity, PrivateKey, PublicKey, RevocationList, Time,
    certificates_from_pem,
};
use serde_json::json;
use tacita_core::{Secret, text};

use crate::log::{self, Level};
use crate::{clock, files, input, pem_files};

/// One identity for each key. A certificate goes with the key that it is for, wherever it was named.
pub(super) struct Identities {
    keys: Vec<PathBuf>,
    chains: Vec<PathBuf>,
    passphrase_file: Option<PathBuf>,
    /// Each key as it was last read, with its file's stamp. A passphrase is not needed for it again.
    unlocked: HashMap<PathBuf, (Option<String>, Identity)>,
    files: Files,
}

/// CAs, and their revocation lists.
pub(super) struct Cas {
    roots: PathBuf,
    lists: Vec<PathBuf>,
    /// The server that a client wants.
    server: Option<String>,
    /// How the lists that are in force were read, if any are.
    in_force: Option<Authorities>,
    files: Files,
}

/// Keeps what came from stdin or a pipe, which cannot be read twice.
#[derive(Default)]
pub(super) struct Files(HashMap<PathBuf, Secret<Vec<u8>>>);

impl Identities {
    pub(super) fn new(
        keys: &[PathBuf],
        chains: &[PathBuf],
        passphrase_file: Option<&Path>,
    ) -> Self {
        let (passphrase_file, unlocked, files) =
            (passphrase_file.map(Into::into), HashMap::new(), Files::default());
        Self { keys: keys.into(), chains: chains.into(), passphrase_file, unlocked, files }
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.keys.iter().chain(&self.chains).chain(&self.passphrase_file).cloned().collect()
    }

    /// A server's certificates must be valid now.
    pub(super) fn read(&mut self, is_server: bool) -> Result<Vec<Identity>> {
        let mut identities = Vec::new();
        for path in self.keys.clone() {
            identities.push((self.key(path)?, false));
        }
        for path in &self.chains {
            let (chain, name) =
                (self.files.load(path, |file| certificates_from_pem(file))?, input::name(path));
            let key =
                PublicKey::from_certificate_unchecked(&chain[0]).with_context(|| name.clone())?;
            let lacks_one = |(identity, has_chain): &&mut (Identity, bool)| {
                !has_chain && *identity.public_key() == key
            };
            let Some(entry) = identities.iter_mut().find(lacks_one) else {
                bail!("{name}: its first certificate is for no --key that still lacks one");
            };
            *entry = (entry.0.clone().with_chain(chain).with_context(|| name.clone())?, true);
            if let Some(fault) = date_fault(&entry.0) {
                ensure!(!is_server, "{name}: {fault}");
                warn(&format!("{name}: {fault}"));
            }
        }
        Ok(identities.into_iter().map(|(identity, _)| identity).collect())
    }

    fn key(&mut self, path: PathBuf) -> Result<Identity> {
        let stamp = is_regular(&path).then(|| files::stamp(&path)).flatten();
        let earlier = self.unlocked.get(&path);
        if let Some((_, identity)) = earlier.filter(|(earlier, _)| *earlier == stamp) {
            return Ok(identity.clone());
        }
        let der =
            pem_files::unlock(&path, &pem_files::read(&path)?, || match &self.passphrase_file {
                Some(file) => self.files.keep(file, input::read_passphrase),
                // Only at the start is anyone at the terminal.
                None => earlier
                    .is_none()
                    .then(|| input::ask_passphrase(&path))
                    .flatten()
                    .context(pem_files::NO_PASSPHRASE),
            })?;
        let identity =
            Identity::new(PrivateKey::from_pkcs8_der(&der).with_context(|| input::name(&path))?);
        self.unlocked.insert(path, (stamp, identity.clone()));
        Ok(identity)
    }
}

impl Cas {
    pub(super) fn new(roots: &Path, lists: &[PathBuf], server: Option<&str>) -> Self {
        let server = server.map(Into::into);
        Self {
            roots: roots.into(),
            lists: lists.into(),
            server,
            in_force: None,
            files: Files::default(),
        }
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.lists.iter().chain([&self.roots]).cloned().collect()
    }

    /// It is an error if a trusted CA has a usable list among those in force, and none among the new ones.
    pub(super) fn read(&mut self) -> Result<Authorities> {
        if let Some(name) = &self.server {
            Authorities::for_server(&[[0; 0]; 0], name)
                .with_context(|| format!("--name {name}"))?;
        }
        let mut authorities = self.files.load(&self.roots, |file| {
            let roots = certificates_from_pem(file)?;
            let authorities = match &self.server {
                Some(name) => Authorities::for_server(&roots, name),
                None => Authorities::for_clients(&roots),
            };
            Ok(authorities?.revoking(RevocationList::all_from_pem(file)?))
        })?;
        for path in &self.lists {
            let lists = self.files.load(path, |file| RevocationList::all_from_pem(file))?;
            ensure!(
                !lists.is_empty(),
                "{}: it has no \"BEGIN X509 CRL\": is it the right file?",
                input::name(path)
            );
            authorities = authorities.revoking(lists);
        }

        let names: Vec<_> = self.lists.iter().map(|path| input::name(path)).collect();
        let name = if names.is_empty() { input::name(&self.roots) } else { names.join(", ") };
        let now = Time::now();
        if let Some(cause) = self.in_force.as_ref().and_then(|it| authorities.lost_list(it, now)) {
            bail!("{name}: a peer's certificate could not be checked, since {cause}");
        }
        if let Some(cause) = authorities.unusable_list(now) {
            warn(&format!("{name}: each peer of a CA is refused, since {cause}"));
        }
        Ok(self.in_force.insert(authorities).clone())
    }
}

impl Files {
    /// A file with nothing but comments admits nobody, or the last client could never be removed.
    pub(super) fn allow_list(&mut self, path: &Path) -> Result<AllowList> {
        self.load(path, |file| {
            let is_blank =
                |line: &[u8]| line.trim_ascii().first().is_none_or(|&first| first == b'#');
            if text::decode(file).split(|byte| b"\r\n".contains(byte)).all(is_blank) {
                warn(&format!("{}: it lists no client, so nobody is admitted", input::name(path)));
                return Ok(AllowList::default());
            }
            AllowList::from_pem(file)
        })
    }

    pub(super) fn public_key(&mut self, path: &Path) -> Result<PublicKey> {
        self.load(path, |file| PublicKey::from_spki_pem(file))
    }

    /// Parses a file, and names it in any error.
    fn load<T>(&mut self, path: &Path, parse: impl FnOnce(&[u8]) -> Result<T, Error>) -> Result<T> {
        parse(&self.keep(path, pem_files::read)?).with_context(|| input::name(path))
    }

    fn keep(
        &mut self,
        path: &Path,
        read: fn(&Path) -> Result<Secret<Vec<u8>>>,
    ) -> Result<Secret<Vec<u8>>> {
        if let Some(kept) = self.0.get(path) {
            return Ok(kept.clone());
        }
        // A file that is missing for a moment, while it is replaced, is no pipe.
        let is_kept = input::is_stdin(path) || path.metadata().is_ok_and(|it| !it.is_file());
        let contents = read(path)?;
        self.0.extend(is_kept.then(|| (path.into(), contents.clone())));
        Ok(contents)
    }
}

fn is_regular(path: &Path) -> bool {
    !input::is_stdin(path) && path.is_file()
}

fn date_fault(identity: &Identity) -> Option<String> {
    let (validity, now) = (identity.validity()?, Time::now());
    let date = |time: &Time| clock::date(time.unix_seconds());
    if now > *validity.end() {
        return Some(format!("a certificate in it expired at {}", date(validity.end())));
    }
    (now < *validity.start())
        .then(|| format!("a certificate in it is not valid before {}", date(validity.start())))
}

fn warn(message: &str) {
    log::record(Level::Warning, "files", message, json!({}));
}
