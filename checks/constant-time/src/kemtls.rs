//! Each kind of handshake, and data in both directions. The private keys and the data are secret.

use std::hint::black_box;

use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Connection, Identity, Kem, KeyRing, KnownServer, Mode,
    PrivateKey, PublicKey, Schedule, ServerConfig, Suite, Time,
};
use tacita_core::Prg;

use crate::{planted_branch, secret, sent};

pub(crate) fn run(kem: Kem, suite: Suite, rng: &mut Prg) {
    let [server_key, client_key] = [(); 2].map(|()| PrivateKey::generate(kem, rng));
    let (mut keys, now) = (KeyRing::new(kem), Time::Unix(0));
    keys.rotate(&Schedule::default(), Time::Unix(0), rng);
    black_box(server_key.to_pkcs8_der());
    let server_public =
        PublicKey::from_spki_der(&sent(server_key.public_key().to_spki_der())).unwrap();
    let clients = AllowList::from_iter([client_key.public_key()]);
    let server = ServerConfig::new(Identity::new(server_key), ClientAuth::required(clients));
    let server = server.ring(keys).show_raw_keys();
    let client =
        ClientConfig::new().group(kem).suites(&[suite]).identity(Identity::new(client_key));
    let client = client.verifier(AllowList::from_iter([&server_public]));

    let mut known = KnownServer::default();
    for mode in [Mode::Full, Mode::Retry, Mode::Matching] {
        if mode == Mode::Retry {
            known = KnownServer::pinned(server_public.clone());
        }
        let mut near = Connection::client(&client, &known, now, rng).unwrap();
        let mut far = Connection::server(&server, now, rng);
        while !(near.is_established() && far.is_established()) {
            exchange(&mut near, &mut far);
        }
        assert_eq!(near.mode(), Some(mode));
        known = near.take_known_server().unwrap_or(known);

        black_box(near.export(b"label", b"context", 32).unwrap());
        near.update_keys(true).unwrap();
        for end in [&mut near, &mut far] {
            end.write(&secret([7; 1000])).unwrap();
        }
        exchange(&mut near, &mut far);
        assert_eq!(near.readable().len() + far.readable().len(), 2000);
        planted_branch(far.readable());
    }
}

fn exchange(near: &mut Connection, far: &mut Connection) {
    near.consume_outgoing(far.receive(&sent(near.outgoing())).unwrap());
    far.consume_outgoing(near.receive(&sent(far.outgoing())).unwrap());
}
