//! sshd's effective configuration, from `sshd -T`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mkem::KeyType;

use crate::error::Context;
use crate::host::config;
use crate::{Error, system};

pub(super) struct Sshd(Vec<(String, String)>);

impl Sshd {
    /// With `user`, any `Match` blocks apply as they would to that user on loopback.
    pub(super) fn query(file: Option<&Path>, user: Option<&str>) -> Result<Self, Error> {
        let program = Some(Path::new("/usr/sbin/sshd"))
            .filter(|path| path.exists())
            .unwrap_or("sshd".as_ref());
        let mut command = Command::new(program);
        command.arg("-T").args(file.into_iter().flat_map(|file| ["-f".as_ref(), file]));
        command.args(
            user.into_iter().flat_map(|user| {
                ["-C".into(), format!("user={user},host=localhost,addr=127.0.0.1")]
            }),
        );

        let output = command.stdin(Stdio::null()).output().context("cannot run sshd")?;
        if !output.status.success() {
            let complaint =
                String::from_utf8_lossy(&output.stderr).lines().collect::<Vec<_>>().join("; ");
            return Err(Error::local(format_args!(
                "`sshd -T` failed, and usually needs root: {complaint}"
            )));
        }
        Ok(Self::parse(&String::from_utf8_lossy(&output.stdout)))
    }

    /// What an untouched configuration has of the settings that the module must know.
    pub(super) fn defaults() -> Self {
        let host_keys = ["ed25519", "ecdsa", "rsa"]
            .map(|name| ("hostkey", format!("/etc/ssh/ssh_host_{name}_key")));
        let key_files = ("authorizedkeysfile", ".ssh/authorized_keys .ssh/authorized_keys2".into());
        let types =
            KeyType::ALL.iter().map(|key_type| ("pubkeyacceptedalgorithms", key_type.to_string()));
        Self(
            host_keys
                .into_iter()
                .chain(types)
                .chain([key_files])
                .map(|(name, value)| (name.into(), value))
                .collect(),
        )
    }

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
        Path::new("/etc/pam.d").join(self.get("PAMServiceName").unwrap_or("sshd"))
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.0.iter().filter(move |line| line.0.eq_ignore_ascii_case(name));
        values.map(|line| line.1.as_str()).filter(|value| *value != "none")
    }
}
