//! sshd's effective configuration, from `sshd -T`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mkem::KeyType;
use nix::unistd::geteuid;

use super::config_file::{self, Block, ConfigFile};
use crate::error::Context;
use crate::host::config;
use crate::{Error, pam_service, system};

/// sshd's configuration, to be asked about any client.
pub(super) struct Configuration {
    pub(super) path: PathBuf,
    file: ConfigFile,
    /// What holds where no `Match` block applies.
    pub(super) general: Sshd,
}

/// The settings for one client.
#[derive(Default)]
pub(super) struct Sshd(Vec<(String, String)>);

impl Configuration {
    /// `path` is the system's unless it is given.
    pub(super) fn read(path: Option<&Path>) -> Result<Self, Error> {
        let path = path.unwrap_or(config_file::DEFAULT_PATH.as_ref());
        let this =
            Self { path: path.into(), file: ConfigFile::read(path)?, general: Sshd::default() };
        Ok(Self { general: this.query("", &[])?, ..this })
    }

    /// With the blocks that apply to this user on loopback.
    pub(super) fn for_user(&self, user: &str) -> Result<Sshd, Error> {
        self.query(&format!(",user={user},host=localhost,addr=127.0.0.1"), &[])
    }

    /// Each block, and what holds for a client that it alone matches.
    pub(super) fn blocks(&self) -> impl Iterator<Item = (&Block, Result<Sshd, Error>)> {
        self.file.blocks.iter().map(|block| (block, self.for_block(block)))
    }

    /// A file that has changed since the running sshd read it. sshd writes its `PidFile` at each reload.
    pub(super) fn unloaded_file(&self) -> Option<&PathBuf> {
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        let loaded = modified(self.general.get("PidFile")?.as_ref())?;
        self.file.paths.iter().find(|path| modified(path) > Some(loaded))
    }

    /// sshd refuses `AuthenticationMethods any` in its file after any such `-o`, so that line is taken as written.
    fn for_block(&self, block: &Block) -> Result<Sshd, Error> {
        const METHODS: &str = "authenticationmethods";
        let lines = block.settings.iter().cloned();
        let (methods, others): (Vec<_>, Vec<_>) =
            lines.partition(|line| system::split_setting(line).0 == METHODS);
        let mut sshd = self.query("", &others)?;
        if let Some(line) = methods.first() {
            let lists = shlex::split(system::split_setting(line).1)
                .ok_or_else(|| Error::UnreadableSetting(line.clone()))?;
            sshd.0.retain(|setting| setting.0 != METHODS);
            sshd.0.push((METHODS.into(), lists.join(" ")));
        }
        Ok(sshd)
    }

    /// `overrides` beat the file, as a block does. Without a local port, some versions refuse to answer.
    fn query(&self, client: &str, overrides: &[String]) -> Result<Sshd, Error> {
        let program = Some(Path::new("/usr/sbin/sshd"))
            .filter(|path| path.exists())
            .unwrap_or("sshd".as_ref());
        let mut command = Command::new(program);
        command.args(["-T", "-C", &format!("lport={}{client}", self.file.unmatched_port())]);
        command
            .arg("-f")
            .arg(&self.path)
            .args(overrides.iter().flat_map(|setting| ["-o", setting]));

        let output = command.stdin(Stdio::null()).output().context("cannot run sshd")?;
        if !output.status.success() {
            let complaint =
                String::from_utf8_lossy(&output.stderr).lines().collect::<Vec<_>>().join("; ");

            return Err(Error::SshdFailed { complaint, is_root: geteuid().is_root() });
        }
        Ok(Sshd::parse(&String::from_utf8_lossy(&output.stdout)))
    }
}

impl Sshd {
    pub(super) fn parse(text: &str) -> Self {
        Self(system::settings(text))
    }

    /// A setting's value, by its name in any case. `None` if it is absent or `none`.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The words of a setting that is a list.
    pub(super) fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.all(name).flat_map(str::split_whitespace)
    }

    /// The patterns of `AuthorizedKeysFile`.
    pub(super) fn key_files(&self) -> Vec<String> {
        self.words("AuthorizedKeysFile").map(String::from).collect()
    }

    /// The `.pub` file of each host key that exists.
    pub(super) fn host_keys(&self) -> impl Iterator<Item = PathBuf> {
        // sshd lists its default keys whether or not they were ever made.
        let exists = |path: &&str| Path::new(path).exists();
        let has_any = self.all("HostKey").any(|path| exists(&path));
        let keys = self.all("HostKey").filter(move |path| exists(path) || !has_any);
        keys.map(|path| format!("{}.pub", path.strip_suffix(".pub").unwrap_or(path)).into())
    }

    /// The accepted types that can take part in a private login.
    pub(super) fn key_types(&self) -> Vec<KeyType> {
        config::key_types(&self.all("PubkeyAcceptedAlgorithms").collect::<Vec<_>>().join(","))
    }

    pub(super) fn pam_file(&self) -> PathBuf {
        pam_service::file(self.get("PAMServiceName").unwrap_or("sshd"))
    }

    /// Under any other value, sshd spoils root's answers in a keyboard-interactive exchange.
    pub(super) fn admits_root(&self) -> bool {
        self.get("PermitRootLogin") == Some("yes")
    }

    /// Whether this is 9.8 or later, which runs each connection in a program of its own.
    pub(super) fn is_split(&self) -> bool {
        self.get("SshdSessionPath").is_some()
    }

    /// Whether this is 10.0 or later, which takes the names of key files for globs.
    pub(super) fn has_globs(&self) -> bool {
        self.get("SshdAuthPath").is_some()
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.0.iter().filter(move |line| line.0.eq_ignore_ascii_case(name));
        values.map(|line| line.1.as_str()).filter(|value| *value != "none")
    }
}
