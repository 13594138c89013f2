//! A scratch directory, and programs that run in it.

#![allow(dead_code, reason = "each test file uses its own part")]

pub(crate) mod daemon;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use base64ct::{Base64, Encoding};
use mkem::{PrivateKey, PublicKey};
use tacita_core::Prg;
use tempfile::TempDir;

pub(crate) const TACITA: &str = env!("CARGO_BIN_EXE_tacita");

pub(crate) struct Dir(TempDir);

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Dir {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into()
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env("XDG_CACHE_HOME", self.path("cache")).env("no_proxy", "*");
        command.env("XDG_STATE_HOME", self.path("home/.local/state"));
        command
    }

    /// Runs `tacita`. The arguments are split at spaces, and may end in `< FILE`.
    pub(crate) fn tacita(&self, arguments: &str) -> Output {
        let mut command = self.command(TACITA);
        let arguments = arguments.split_once(" < ").map_or(arguments, |(arguments, stdin)| {
            command.stdin(File::open(self.path(stdin)).unwrap());
            arguments
        });
        Output::of(command.args(arguments.split_whitespace()))
    }

    /// Runs `tacita ssh check` against the file `authorized_keys`.
    pub(crate) fn check(&self, arguments: &str) -> Output {
        self.tacita(&format!("ssh check --authorized-keys authorized_keys {arguments}"))
    }

    /// Runs a script that must succeed, and returns what it prints.
    pub(crate) fn shell(&self, script: &str) -> String {
        let output = Output::of(self.command("sh").args(["-ec", script]));
        assert_eq!(output.code, 0, "{script}: {}", output.stderr);
        output.stdout
    }

    /// Runs `$TACITA_OPENSSL`, or else `openssl`, which must know ML-KEM and must succeed.
    pub(crate) fn new_openssl(&self, arguments: &str) -> String {
        self.shell(&format!("\"${{TACITA_OPENSSL:-openssl}}\" {arguments}"))
    }

    /// Writes a fresh CA's certificate to `name`, and its key to `name.key`.
    pub(crate) fn authority(&self, name: &str, change: impl FnOnce(&mut rcgen::CertificateParams)) {
        let (key, mut parameters) =
            (rcgen::KeyPair::generate().unwrap(), rcgen::CertificateParams::default());
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        change(&mut parameters);
        self.write(name, parameters.self_signed(&key).unwrap().pem());
        self.write(&format!("{name}.key"), key.serialize_pem());
    }

    /// Writes a fresh Ed25519 key in PKCS#8, with no outside program.
    pub(crate) fn ed25519_key(&self, name: &str, prg: &mut Prg) -> PublicKey {
        let der = [
            &b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20"[..],
            &prg.bytes::<32>(),
        ];
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
        let pem = format!("{begin}\n{}\n{end}\n", Base64::encode_string(&der.concat()));
        self.write(name, &pem);
        PrivateKey::from_file_contents(pem.as_bytes(), None).unwrap().public_key().clone()
    }
}

impl Output {
    /// A clean "no".
    #[track_caller]
    pub(crate) fn assert_refuses(&self, reason: &str) {
        assert!(
            self.code == 1 && self.stdout.is_empty() && self.stderr.contains(reason),
            "{self:?}"
        );
    }

    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub(crate) fn assert_prints(&self, stdout: &str) {
        assert_eq!((self.code, self.stdout.as_str()), (0, stdout), "{}", self.stderr);
    }

    #[track_caller]
    pub(crate) fn assert_fails_with(&self, message: &str) {
        assert_eq!((self.code, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        assert!(self.stderr.contains(message), "expected {message:?} in {:?}", self.stderr);
    }
}
