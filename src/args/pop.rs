//! The arguments of `tacita pop`.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::Subcommand;
use kem_pop::pkcs10::Name;
use kem_pop::{Kem, Preset};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Generate a KEM key, with a certificate request that proves it is yours
    ///
    /// Keep the request: this key can never make another.
    Request(Request),
    /// Check a request's proof, and print its subject, names and algorithm; exits 1 if it is invalid
    Verify(Verify),
    /// Check a request, and sign a certificate for it with an existing CA
    ///
    /// The certificate has the request's subject and names, so first see with `verify` that the sender has a
    /// right to them. It is never a CA's.
    Issue(Issue),
}

#[derive(clap::Args)]
pub(crate) struct Request {
    /// ml-kem-512|768|1024 or frodokem-640|976|1344-aes|shake
    #[arg(long, value_name = "NAME")]
    pub(crate) kem: Kem,

    /// Such as "CN=name,O=company" or "/O=company/CN=name"
    #[arg(long, value_name = "DN")]
    pub(crate) subject: String,

    /// A host name for the certificate
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = Name::dns)]
    pub(crate) dns: Vec<Name>,

    /// An IP address for the certificate
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    pub(crate) ip: Vec<IpAddr>,

    /// An email address for the certificate
    #[arg(long, value_name = "ADDRESS", value_parser = Name::email)]
    pub(crate) email: Vec<Name>,

    /// A URI for the certificate
    #[arg(long, value_parser = Name::uri)]
    pub(crate) uri: Vec<Name>,

    /// default, paper or paper-4|8|32|256|2048|65536; for ML-KEM also fast and small
    #[arg(long, value_name = "NAME", default_value = "default")]
    pub(crate) preset: Preset,

    /// Where to write the private key
    #[arg(long, value_name = "KEY")]
    pub(crate) key_out: PathBuf,

    /// Where to write the request, or `-` for stdout
    #[arg(long, value_name = "CSR")]
    pub(crate) out: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Submitted {
    /// The request, in PEM or DER
    #[arg(value_name = "CSR")]
    pub(crate) path: PathBuf,

    /// Accept only the presets named [default: all but paper-65536, which is costly to check]
    #[arg(long, value_name = "PRESET", value_delimiter = ',')]
    pub(crate) accept: Vec<Preset>,
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    #[command(flatten)]
    pub(crate) request: Submitted,

    /// Write the proven public key, in PEM
    #[arg(long, value_name = "FILE")]
    pub(crate) public_key_out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Issue {
    #[command(flatten)]
    pub(crate) request: Submitted,

    /// The CA's certificate, or a chain that has it
    #[arg(long, value_name = "FILE")]
    pub(crate) ca_cert: PathBuf,

    /// The CA's key: ML-DSA, ECDSA, Ed25519 or RSA
    #[arg(long, value_name = "FILE")]
    pub(crate) ca_key: PathBuf,

    /// Unlock the key with this file's first line, and never ask on the terminal
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,

    /// For how long the certificate is valid
    #[arg(long, value_name = "N", default_value_t = 365, value_parser = clap::value_parser!(u32).range(1..=36_600))]
    pub(crate) days: u32,

    /// Where to write the certificate, or `-` for stdout
    #[arg(long, value_name = "CERT")]
    pub(crate) out: PathBuf,
}
