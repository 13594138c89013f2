//! Our connections and rustls's, behind one interface.
//!
//! Both have mutual authentication, and AES-128-GCM on AWS-LC.

use std::io::{Read, Write};

use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Connection, Identity, Kem, KeyRing, KnownServer,
    PrivateKey, Schedule, SemiStaticKeys, ServerConfig, Time,
};
use tacita_core::Prg;

/// One end of a connection, of either kind.
pub(crate) trait End {
    fn is_ready(&self) -> bool;
    /// Appends all that it has to send.
    fn send(&mut self, wire: &mut Vec<u8>);
    /// Takes bytes, and returns how much data it read into `buffer`.
    fn receive(&mut self, wire: &[u8], buffer: &mut [u8]) -> usize;
    fn write(&mut self, data: &[u8]);
}

/// Makes the client's end, or the server's.
pub(crate) type Maker = Box<dyn Fn(usize) -> Box<dyn End>>;

/// The matching handshake with raw keys, where the server knows so many clients.
pub(crate) fn kemtls(kem: Kem, clients: usize) -> Maker {
    let (rng, mut periods) = (&mut Prg::new(&[0; 32]), KeyRing::new(kem));
    let [server_key, client_key] = [(); 2].map(|()| PrivateKey::generate(kem, rng));
    periods.rotate(&Schedule::default(), Time::Unix(0), rng);
    let known = KnownServer::pinned(server_key.public_key().clone())
        .with_semi_static(periods.announced().unwrap())
        .unwrap();
    let others = (1..clients).map(|_| PrivateKey::generate(kem, rng).public_key().clone());
    let clients: AllowList = others.chain([client_key.public_key().clone()]).collect();
    let server =
        ServerConfig::new(Identity::new(server_key), ClientAuth::required(clients)).ring(periods);
    let client = ClientConfig::new().group(kem).identity(Identity::new(client_key));

    let (client, server, known) = &*Box::leak(Box::new((client, server, known)));
    Box::new(move |side| {
        let (now, rng) = (Time::Unix(0), &mut kemtls_ss::rand_core::UnwrapErr(getrandom::SysRng));
        Box::new(if side == 0 {
            Connection::client(client, known, now, rng).unwrap()
        } else {
            Connection::server(server, now, rng)
        })
    })
}

/// Each side has one certificate from a common CA. Nothing is resumed.
#[cfg(feature = "aws-lc")]
pub(crate) fn rustls(algorithm: &'static rcgen::SignatureAlgorithm) -> Maker {
    use std::sync::Arc;

    use rustls::crypto::aws_lc_rs;
    use rustls::server::WebPkiClientVerifier;

    let (key, mut parameters) =
        (|| rcgen::KeyPair::generate_for(algorithm).unwrap(), rcgen::CertificateParams::default());
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let (ca, mut roots) = (
        rcgen::CertifiedIssuer::self_signed(parameters, key()).unwrap(),
        rustls::RootCertStore::empty(),
    );
    roots.add(ca.der().clone()).unwrap();
    let [(near_chain, near_key), (far_chain, far_key)] = [key(), key()].map(|key| {
        let certificate = rcgen::CertificateParams::new(["a.example".into()])
            .unwrap()
            .signed_by(&key, &ca)
            .unwrap();
        (vec![certificate.into()], key.into())
    });
    let provider = Arc::new(rustls::crypto::CryptoProvider {
        cipher_suites: vec![aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256],
        kx_groups: vec![aws_lc_rs::kx_group::X25519MLKEM768],
        ..aws_lc_rs::default_provider()
    });
    let versions = &[&rustls::version::TLS13];
    let verifier =
        WebPkiClientVerifier::builder_with_provider(roots.clone().into(), provider.clone())
            .build()
            .unwrap();
    let client = rustls::ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(versions)
        .unwrap();
    let mut client =
        client.with_root_certificates(roots).with_client_auth_cert(near_chain, near_key).unwrap();
    let server = rustls::ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(versions)
        .unwrap();
    let mut server =
        server.with_client_cert_verifier(verifier).with_single_cert(far_chain, far_key).unwrap();
    (client.resumption, server.send_tls13_tickets) = (rustls::client::Resumption::disabled(), 0);

    let (client, server) = (Arc::new(client), Arc::new(server));
    Box::new(move |side| {
        Box::new(match side {
            0 => rustls::ClientConnection::new(client.clone(), "a.example".try_into().unwrap())
                .unwrap()
                .into(),
            _ => rustls::Connection::from(rustls::ServerConnection::new(server.clone()).unwrap()),
        })
    })
}

impl End for Connection<'_> {
    fn is_ready(&self) -> bool {
        self.is_established()
    }

    fn send(&mut self, wire: &mut Vec<u8>) {
        wire.extend_from_slice(self.outgoing());
        self.consume_outgoing(usize::MAX);
    }

    fn receive(&mut self, wire: &[u8], buffer: &mut [u8]) -> usize {
        assert_eq!(Connection::receive(self, wire), Ok(wire.len()));
        let len = self.readable().read(buffer).unwrap();
        self.consume_readable(len);
        len
    }

    fn write(&mut self, data: &[u8]) {
        Connection::write(self, data).unwrap();
    }
}

impl End for rustls::Connection {
    fn is_ready(&self) -> bool {
        !self.is_handshaking()
    }

    fn send(&mut self, wire: &mut Vec<u8>) {
        while self.wants_write() {
            self.write_tls(wire).unwrap();
        }
    }

    fn receive(&mut self, mut wire: &[u8], buffer: &mut [u8]) -> usize {
        while !wire.is_empty() {
            self.read_tls(&mut wire).unwrap();
            self.process_new_packets().unwrap();
        }
        self.reader().read(buffer).unwrap_or(0)
    }

    fn write(&mut self, data: &[u8]) {
        self.writer().write_all(data).unwrap();
    }
}
