//! The arguments of `tacita kemtls`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Subcommand};
use kemtls_ss::{Kem, NamePattern, Suite};
use tacita_tunnel::Address;

use super::{LogFormat, duration};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a key: KEY in PKCS#8, and KEY.pub
    Keygen {
        /// ml-kem-512|768|1024, or x-wing for ML-KEM-768 with X25519
        #[arg(long, value_name = "NAME", default_value = "ml-kem-768")]
        kem: Kem,

        /// Where to write the private key
        #[arg(long, value_name = "KEY")]
        out: PathBuf,
    },
    /// Accept connections, and pass each on to a service
    ///
    /// An ADDRESS is HOST:PORT, a port on loopback, or unix:PATH. Files are read again when they change, and on SIGHUP.
    Serve(Serve),
    /// Pipe stdin and stdout to a server until it closes, or tunnel a local port to it
    ///
    /// An ADDRESS is HOST:PORT, a port on loopback, or unix:PATH. Exits 1 if either side refuses the other.
    Connect(Connect),
}

#[derive(clap::Args)]
#[command(group(ArgGroup::new("admitted").required(true)), group(ArgGroup::new("service").required(true)))]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Serve {
    /// Where clients connect
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    pub(crate) listen: Address,

    /// The server's key; while an old one is being retired, give the new one first and then that
    #[arg(long, required = true)]
    pub(crate) key: Vec<PathBuf>,

    /// A key's certificate, followed by any intermediates
    #[arg(long, value_name = "FILE")]
    pub(crate) cert: Vec<PathBuf>,

    /// Show a key that has no certificate to anyone who asks, as programs with a verifier for raw keys do
    #[arg(long)]
    pub(crate) show_key: bool,

    /// Admit these public keys, one PEM block after another
    #[arg(long, value_name = "FILE", group = "admitted")]
    pub(crate) clients: Option<PathBuf>,

    /// Admit every client that these CAs have certified
    #[arg(long, value_name = "FILE", group = "admitted")]
    pub(crate) client_ca: Option<PathBuf>,

    /// Their revocation lists, beside any in that file
    #[arg(long, value_name = "FILE", requires = "client_ca", conflicts_with_all = ["clients", "no_client_auth"])]
    pub(crate) crl: Vec<PathBuf>,

    /// Of their clients, admit only those with such a name: NAME, *.SUFFIX or PREFIX*, perhaps after dns:, ip:, uri:, email:, cn: or ou:
    #[arg(long, value_name = "NAME", requires = "client_ca", conflicts_with_all = ["clients", "no_client_auth"])]
    pub(crate) allow_name: Vec<NamePattern>,

    /// Refuse those with such a name
    #[arg(long, value_name = "NAME", requires = "client_ca", conflicts_with_all = ["clients", "no_client_auth"])]
    pub(crate) deny_name: Vec<NamePattern>,

    /// Admit anyone
    #[arg(long, group = "admitted")]
    pub(crate) no_client_auth: bool,

    /// The service
    #[arg(long, value_name = "ADDRESS", group = "service", value_parser = address)]
    pub(crate) forward: Option<Address>,

    /// Tell the service each client's address and identity, in a PROXY header of version 2
    #[arg(long, conflicts_with = "echo")]
    pub(crate) proxy_protocol: bool,

    /// Take each client's address from a balancer's PROXY header, of version 1 or 2
    #[arg(long)]
    pub(crate) accept_proxy_protocol: bool,

    /// Send each client's data back
    #[arg(long, group = "service")]
    pub(crate) echo: bool,

    /// How often the semi-static key changes; each lives for two periods
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration)]
    pub(crate) period: Duration,

    /// Give the semi-static keys to replicas that hold this server's key; keep this on a private network
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    pub(crate) share_keys: Option<Address>,

    /// Take the semi-static keys from the replica that has this as its --share-keys
    #[arg(long, value_name = "ADDRESS", value_parser = address, conflicts_with = "share_keys")]
    pub(crate) keys_from: Option<Address>,

    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(clap::Args)]
#[command(group(ArgGroup::new("trusted").required(true)))]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Connect {
    /// The server
    #[arg(value_parser = address)]
    pub(crate) address: Address,

    /// The client's key
    #[arg(long)]
    pub(crate) key: Option<PathBuf>,

    /// Its certificate, followed by any intermediates
    #[arg(long, value_name = "FILE", requires = "key")]
    pub(crate) cert: Option<PathBuf>,

    /// Send only a hash of the key, which only a server with --clients can look up
    #[arg(long, requires = "key", conflicts_with = "cert")]
    pub(crate) key_id: bool,

    /// Trust the server with this public key
    #[arg(long, value_name = "FILE", group = "trusted")]
    pub(crate) server_key: Option<PathBuf>,

    /// Trust a server that these CAs have certified for --name
    #[arg(long, value_name = "FILE", group = "trusted", requires = "name")]
    pub(crate) ca: Option<PathBuf>,

    /// Their revocation lists, beside any in that file
    #[arg(long, value_name = "FILE", requires = "ca", conflicts_with = "server_key")]
    pub(crate) crl: Vec<PathBuf>,

    /// The DNS name or IP address in the server's certificate; it is not sent
    #[arg(long, requires = "ca", conflicts_with = "server_key")]
    pub(crate) name: Option<String>,

    /// Keep the server's keys here between runs, for handshakes of one round trip
    #[arg(long, value_name = "FILE")]
    pub(crate) state: Option<PathBuf>,

    /// Ignore what --state holds
    #[arg(long)]
    pub(crate) bootstrap: bool,

    /// Without a semi-static key, show the client's identity only once the server has proved its key (the default)
    #[arg(long, overrides_with = "paper_retry")]
    pub(crate) anonymous_retry: bool,

    /// Show it at once, as the paper does; whoever poses as the server and later steals its key can read it
    #[arg(long)]
    pub(crate) paper_retry: bool,

    /// The KEM of the ephemeral key [default: that of the server's key, or else the client's]
    #[arg(long, value_name = "NAME")]
    pub(crate) group: Option<Kem>,

    /// The cipher
    #[arg(long, value_name = "NAME", default_value = "aes-128-gcm", value_parser = suite())]
    pub(crate) cipher: Suite,

    /// Tunnel each connection to this address; files are then read again when they change, and on SIGHUP
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    pub(crate) listen: Option<Address>,

    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(clap::Args)]
pub(crate) struct Shared {
    /// Unlock keys with this file's first line, and never ask on the terminal
    #[arg(long, value_name = "FILE")]
    pub(crate) passphrase_file: Option<PathBuf>,

    /// How long a handshake may take, and how long connections get to finish at a shutdown
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub(crate) timeout: Duration,

    /// End a connection that has carried no data for so long
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration)]
    pub(crate) idle_timeout: Duration,

    /// How many connections to hold at once; more wait their turn
    #[arg(long, value_name = "N", default_value = "4096")]
    pub(crate) max_connections: NonZero<usize>,

    /// Serve /metrics and /healthz here, to anyone and in the clear
    #[arg(long, value_name = "ADDRESS", value_parser = address, requires = "listen")]
    pub(crate) admin: Option<Address>,

    /// How to write the log
    #[arg(long, value_name = "FORMAT", default_value = "text", requires = "listen")]
    pub(crate) log_format: LogFormat,

    /// For debugging: append each connection's secrets to this file, with which anyone can read the traffic
    #[arg(long, value_name = "FILE")]
    pub(crate) key_log: Option<PathBuf>,
}

fn address(text: &str) -> Result<Address, &'static str> {
    let has_port =
        |text: &str| text.rsplit(':').next().is_some_and(|port| port.parse::<u16>().is_ok());
    match text.into() {
        Address::Tcp(text) if text.contains('/') || !has_port(&text) => {
            Err("give HOST:PORT, a port on loopback, or unix:PATH")
        }
        Address::Unix(path) if path.as_os_str().is_empty() => Err("give a path after unix:"),
        address => Ok(address),
    }
}

fn suite() -> impl TypedValueParser<Value = Suite> {
    PossibleValuesParser::new(["aes-128-gcm", "aes-256-gcm", "chacha20-poly1305"]).map(|name| {
        match &*name {
            "aes-128-gcm" => Suite::Aes128Gcm,
            "aes-256-gcm" => Suite::Aes256Gcm,
            _ => Suite::ChaCha20Poly1305,
        }
    })
}
