//! The arguments of `tacita pop`.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Subcommand};
use kem_pop::pkcs10::{Name, Template, Usage};
use kem_pop::{Kem, Preset};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a certificate request that proves a KEM key is yours, for a new key or one that you have
    Request(Request),
    /// Check a request's proof, and print its subject, names and algorithm; exits 1 if it is invalid
    Verify(Verify),
    /// Check requests, and sign a certificate for each with an existing CA; exits 1 if any is refused
    ///
    /// The certificate has the request's subject and names, so first see with `verify` that the sender has a
    /// right to them. It is never a CA's.
    Issue(Issue),
}

#[derive(clap::Args)]
pub(crate) struct Request {
    /// An ML-KEM or X-Wing key that you have
    #[arg(long, conflicts_with_all = ["key_out", "preset"])]
    pub(crate) key: Option<PathBuf>,

    /// Unlock it with this file's first line, and never ask on the terminal
    #[arg(long, value_name = "FILE", requires = "key", conflicts_with = "key_out")]
    pub(crate) passphrase_file: Option<PathBuf>,

    /// For a new key: ml-kem-512|768|1024, x-wing or frodokem-640|976|1344-aes|shake
    #[arg(long, value_name = "NAME", required_unless_present = "key")]
    pub(crate) kem: Option<Kem>,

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

    /// A nonce from the CA, which shows that the request is new
    #[arg(long, value_name = "TEXT", value_parser = challenge, allow_hyphen_values = true)]
    pub(crate) challenge: Option<String>,

    /// For a new key: default, paper or paper-4|8|32|256|2048|65536; for ML-KEM also fast, small and key-proof
    #[arg(long, value_name = "NAME", default_value = "default")]
    pub(crate) preset: Preset,

    /// Where to write a new private key
    #[arg(long, value_name = "KEY", required_unless_present = "key")]
    pub(crate) key_out: Option<PathBuf>,

    /// Where to write the request, or `-` for stdout
    #[arg(long, value_name = "CSR")]
    pub(crate) out: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Demands {
    /// Accept only the presets named [default: all but paper-65536, which is costly to check]
    #[arg(long, value_name = "PRESET", value_delimiter = ',')]
    pub(crate) accept: Vec<Preset>,

    /// Accept only a request that was made with this nonce
    #[arg(long, value_name = "TEXT", value_parser = challenge, allow_hyphen_values = true)]
    pub(crate) challenge: Option<String>,

    /// Accept only a request from this certificate's holder, for its key, subject and names
    #[arg(long, value_name = "CERT", requires = "challenge")]
    pub(crate) renews: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The request, in PEM or DER
    #[arg(value_name = "CSR")]
    pub(crate) request: PathBuf,

    #[command(flatten)]
    pub(crate) demands: Demands,

    /// Write the proven public key, in PEM
    #[arg(long, value_name = "FILE")]
    pub(crate) public_key_out: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(group(ArgGroup::new("output").required(true)))]
pub(crate) struct Issue {
    /// The requests, in PEM or DER
    #[arg(value_name = "CSR", required = true)]
    pub(crate) requests: Vec<PathBuf>,

    #[command(flatten)]
    pub(crate) demands: Demands,

    /// The CA's certificate, with those of any CAs above it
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

    /// Which end of a connection it is for; give both for both [default: client]
    #[arg(long, value_delimiter = ',', value_parser = usage())]
    pub(crate) usage: Vec<Usage>,

    /// The CA's revocation list: refuse each key that it had a certificate revoked for
    #[arg(long, value_name = "FILE")]
    pub(crate) crl: Vec<PathBuf>,

    /// Also refuse the key of each of these certificates, and each of these public keys
    #[arg(long, value_name = "FILE")]
    pub(crate) revoked: Vec<PathBuf>,

    /// Say in the certificate where the CA's revocation list is
    #[arg(long, value_name = "URL")]
    pub(crate) crl_url: Vec<String>,

    /// Write the CAs' certificates after it, all but the root's
    #[arg(long)]
    pub(crate) chain: bool,

    /// Where to write the certificate, or `-` for stdout
    #[arg(long, value_name = "CERT", group = "output")]
    pub(crate) out: Option<PathBuf>,

    /// Write the certificate for each NAME.csr to NAME.pem here, unless that exists
    #[arg(long, value_name = "DIR", group = "output")]
    pub(crate) out_dir: Option<PathBuf>,
}

fn challenge(text: &str) -> Result<String, kem_pop::Error> {
    Template::new("")?.challenge(text).map(|_| text.into())
}

fn usage() -> impl TypedValueParser<Value = Usage> {
    PossibleValuesParser::new(["client", "server"])
        .map(|name| if name == "client" { Usage::Client } else { Usage::Server })
}
